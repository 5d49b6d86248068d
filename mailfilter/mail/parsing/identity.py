"""A message's id, which is the same before and after delivery.

Labels are stored under it, so its definition must not change. The first half covers the subject,
the body and how the body is to be read; the second the other headers that the author wrote. Both
ignore white space, and the body's ">" too, since line ends, refolding, the breaking of long lines
and mbox quoting change those.
"""

import hashlib
import re
from collections.abc import Iterator
from itertools import product

import numpy as np

from mailfilter.arrays import Bytes
from mailfilter.jit import jit_lean
from mailfilter.mail.parsing.headers import Block
from mailfilter.mail.parsing.implied import is_declared_as_implied, is_utf8
from mailfilter.mail.parsing.parts import Part
from mailfilter.mail.parsing.scratch import scratch
from mailfilter.mail.stamp import release
from mailfilter.mail.view import View

_HALF = 12
_ID = re.compile(r"[0-9a-f]{24}")
_CHUNK = 1 << 18
_QUOTE_MARK = ord(">")
_DOMAIN = re.compile(r"@[\w.-]++")
_NO_RECIPIENTS = "undisclosed-recipients:;"  # what Postfix adds
_TELLING_HEADER = re.compile(r"^(?:subject|from|to|date|message-id|content-[td][\w-]++): .*", re.M)


def identify(message: Part) -> tuple[str, str]:
    """The id; and the one that 0.2.0 gave the message, or '' if that is the same.

    Anybody can make a message with the second: see `is_same_message`.
    """
    header = message.header
    content, size = _content_hash(message)
    former_half = first_half = content.hexdigest()[:_HALF]
    shown = header.subject + header.author
    is_plain = shown.isascii() or is_utf8(shown.encode("latin-1"))
    if not (is_plain and is_declared_as_implied(message, size)):
        content.update(b"\0" + _declaration(message) + shown.replace(" ", "").encode())
        first_half = content.hexdigest()[:_HALF]
    second_half = _hashed(header.author, header.to, header.date, header.message_id)
    former = former_half + second_half
    if (stamp := header.stamped_id) and stamp[:_HALF] in (first_half, former_half):
        if stamp.startswith(former_half) and _ID.fullmatch(stamp):
            former = stamp
        if stamp[_HALF:] != second_half and stamp[_HALF:] in _halves_before_completion(header):
            second_half = stamp[_HALF:]
    found = first_half + second_half
    return found, "" if former == found else former


def is_same_message(view: View, stored: View) -> bool:
    """Whether what is stored under a message's former id is that message, and not a look-alike."""
    ours, theirs = (_TELLING_HEADER.findall(each.headers) for each in (view, stored))
    # 0.2.0 could not decode raw 8-bit headers.
    return len(ours) == len(theirs) and all(
        a.split() == b.split() or "\ufffd" in b for a, b in zip(ours, theirs, strict=True)
    )


def _content_hash(message: Part) -> tuple["hashlib._Hash", int]:
    """And how many bytes of the body count."""
    raw, size = message.raw, 0
    content = hashlib.sha256(_squeezed(message.header.subject) + b"\n")
    for start in range(message.header.body, message.end, _CHUNK):
        count = _significant(raw[start : start + _CHUNK], scratch.array)
        content.update(scratch.written[:count])
        size += count
        release(raw)
    return content, size


def _declaration(message: Part) -> bytes:
    header = message.header
    written = [header.content_type, header.encoding, header.disposition]
    written += [header.later_content_type, header.later_encoding]
    # Refolding may add spaces, but inside these they change the meaning.
    taken = [message.media_type, message.encoding]
    taken += [message.parameters.get(name, "") for name in ("boundary", "charset")]
    return "\n".join([*(value.replace(" ", "") for value in written), *taken, ""]).encode()


def _halves_before_completion(header: Block) -> Iterator[str]:
    """An MTA behind us may add a missing header, or its domain to a bare address.

    Our stamp then holds the second half from before that. Any other stamp is somebody's forgery.
    """
    authors, recipients = _uncompleted(header.author), _uncompleted(header.to)
    recipients += [""] * (header.to == _NO_RECIPIENTS)
    for written in product([*authors, ""], recipients, (header.date, ""), (header.message_id, "")):
        yield _hashed(*written)


def _uncompleted(addresses: str) -> list[str]:
    domains = list(dict.fromkeys(_DOMAIN.findall(addresses)))[:5]
    return [addresses, *(addresses.replace(domain, "") for domain in domains)]


def _hashed(*values: str) -> str:
    return hashlib.sha256(_squeezed("\n".join(values))).hexdigest()[:_HALF]


def _squeezed(value: str) -> bytes:
    return value.encode("latin-1").decode("utf-8", "replace").encode().translate(None, b" ")


@jit_lean
def _significant(data: bytes, kept: Bytes) -> int:
    count = 0
    for byte in data:
        kept[np.uint64(count)] = byte
        count += (byte > 32) & (byte != _QUOTE_MARK)
    return count
