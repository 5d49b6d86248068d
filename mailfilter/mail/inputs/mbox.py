"""Split an mbox into its messages, and read the marks that mail programs leave in them."""

import mmap
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from mailfilter.errors import InputError
from mailfilter.mail.inputs.packing import unpacked_blocks
from mailfilter.mail.parsing.headers import raw_fields
from mailfilter.mail.stamp import Raw, has_from_line

_MAX_IN_MEMORY = 8 << 20
_PREAMBLE = b"\xef\xbb\xbf\r\n"
# An unquoted sentence may start with "From " too. A separator has a time of day or is one word,
# and a header follows it; if no header does, it must end in a time and a year.
_SEPARATOR = re.compile(
    rb"\nFrom (?:(?:[^\n]{0,300}?\d:\d\d[^\n]{0,100}|\S{0,300} ?\r?)\n(?=[!-9;-~]{1,76}:)"
    rb"|[^\n]{0,300}? \d\d:\d\d:\d\d \d{4}\r?\n)"
)
_LONGEST_SEPARATOR = 600
_QUOTED_FROM = re.compile(rb"\n>(?=>*From )")

# The values that say "deleted", by header.
_DELETED = {
    "x-mozilla-status": r"[0-9a-f]{3}[89a-f]",  # bit 0x0008
    "x-mozilla-status2": r"[0-9a-f]{2}[2367abef][0-9a-f]{5}",  # 0x00200000: on the IMAP server
    "x-status": r"[aftr]*d[aftr]*",  # mutt, Dovecot and Alpine
    "x-evolution": r"[0-9a-f]{8}-[0-9a-f]{3}[2367abef]\b.*",  # bit 0x0002
    "x-imap": r"\d+ \d+.*",  # no mail, but the folder's own record
}
# Spares ordinary mail a closer look. Thunderbird's marks come first, and others further down.
_MARK_OR_BODY = re.compile(
    rb"\n(?:(X)-(?:Status: *[AFTR]*D|Mozilla-Status|Evolution:|IMAP:)|\r?\n)"
)


def mbox_start(first_block: bytes) -> bytes:
    """The block from its first separator on; empty if the file is no mbox."""
    start = first_block.lstrip(_PREAMBLE)
    return start if has_from_line(start) else b""


def first_message(path: str | Path) -> bytes | None:
    """How the first message of an mbox starts; None for any other file."""
    with Path(path).open("rb") as file:
        try:
            start = mbox_start(next(unpacked_blocks(str(path), file), b""))
        except InputError:
            return None
    return start.partition(b"\n")[2] if start else None


def mbox_messages(blocks: Iterator[bytes], buffer: bytes) -> Iterator[Raw]:
    """Each message, without its separator line and with one level of ">From " undone."""
    position = buffer.find(b"\n") + 1
    finished = False

    def pieces() -> Iterator[bytes]:
        nonlocal buffer, position, finished
        while not (separator := _SEPARATOR.search(buffer, position)):
            block = next(blocks, b"")
            if not block:
                finished = True
                yield _unquoted(buffer[position:])
                return
            # Cut before a line end, so that neither a separator nor a quoted line is split.
            latest = max(position, len(buffer) - _LONGEST_SEPARATOR)
            line_end = buffer.rfind(b"\n", position + 1, latest)
            cut = line_end if line_end > 0 else latest
            yield _unquoted(buffer[position:cut])
            buffer, position = buffer[cut:] + block, 0
        piece, position = buffer[position : separator.start()], separator.end()
        yield _unquoted(piece)

    while not finished:
        yield joined(pieces())


def joined(blocks: Iterator[bytes], first: bytes = b"") -> Raw:
    """One message from its blocks, in a temporary file if they are many."""
    held = [first]
    size = len(first)
    for block in blocks:
        held.append(block)
        size += len(block)
        if size > _MAX_IN_MEMORY:
            with tempfile.TemporaryFile() as file:
                file.writelines(held)
                file.writelines(blocks)
                file.flush()
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return b"".join(held)


def is_deleted(raw: Raw) -> bool:
    """Whether this copy only waits for its folder to be compacted: it was deleted or moved."""
    found = _MARK_OR_BODY.search(raw)
    if not (found and found[1]) and raw[:2] not in (b"X-", b"x-"):
        return False
    marks = _marks(raw)
    return any(re.fullmatch(value, marks.get(name, "")) for name, value in _DELETED.items())


def is_seen(raw: Raw) -> bool:
    marks = _marks(raw)
    if "x-mozilla-status" in marks:
        return marks["x-mozilla-status"].endswith(tuple("13579bdf"))  # bit 0x0001
    return "r" in marks.get("status", "")


def _marks(raw: Raw) -> dict[str, str]:
    # The topmost of each name, since Thunderbird writes its own above any that came with the mail.
    return {name: value.strip().lower() for name, value in reversed(raw_fields(raw))}


def _unquoted(text: bytes) -> bytes:
    return _QUOTED_FROM.sub(b"\n", text)
