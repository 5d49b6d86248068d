"""Put our headers on a message and take forged ones off, leaving every other byte alone."""

import mmap
import re
from collections.abc import Iterable, Iterator

from mailfilter.mail.auth_results import may_be_from

Raw = bytes | mmap.mmap
Header = tuple[str, str]

_RESERVED_NAME = rb"(?:x-mailfilter-[!-9;-~]*+|x-spam-(?:flag|status)|x-spam)"
_RESERVED = re.compile(rb"\0((?i:" + _RESERVED_NAME + rb")[ \t]*+)(?=\0)")
_RESERVED_FIELD = re.compile(_RESERVED_NAME + rb"[ \t]*+:", re.IGNORECASE)
_RESULTS_FIELD = re.compile(rb"authentication-results[ \t]*+:", re.IGNORECASE)
_RESULTS_VALUE = re.compile(
    rb"^" + _RESULTS_FIELD.pattern + rb"(.*+(?>(?:\n[ \t].*+)*))", re.IGNORECASE | re.MULTILINE
)
_FIELD_END = re.compile(rb"\n(?![ \t])")
_CANDIDATE_OR_END = re.compile(rb"\n(?=[xX]-[mMsS]|[aA][uU]|\r?\n)")
_BOM = b"\xef\xbb\xbf"
_CHUNK = 1 << 18
_MOST_RESULTS = 100  # any more are removed unread, or a flood of them would hold up other mail


def reserved_among(names: bytes) -> list[bytes]:
    """Those of the header names, each followed by NUL, that only we may write."""
    return _RESERVED.findall(b"\0" + names)


def results_among(lines: bytes, checker: str) -> Iterator[bool]:
    """For each Authentication-Results field in turn, whether it is in the checker's name."""
    return (may_be_from(checker, value) for value in _RESULTS_VALUE.findall(lines))


def stamp(raw: Raw, headers: Iterable[Header], checker: str = "") -> Iterator[bytes]:
    """The message in chunks: `headers` first, with its own line ends, and no reserved header.

    Authentication-Results in the name of `checker` count as reserved.
    An mbox "From " line or a byte order mark stays in front.
    """
    first_line_end = raw.find(b"\n") + 1
    newline = "\r\n" if raw[max(first_line_end - 2, 0) : first_line_end] == b"\r\n" else "\n"
    start = first_line_end if has_from_line(raw) else len(_BOM) * (raw[: len(_BOM)] == _BOM)
    # Folded lines with nothing to continue would otherwise extend our last header.
    if raw[start : start + 1] in (b" ", b"\t") and (folds := _FIELD_END.search(raw, start)):
        start = folds.end()
    added = "".join(f"{name}: {value}{newline}" for name, value in headers)
    yield from chunks_of(raw, 0, start)
    yield added.encode()
    for field_start, field_end in _reserved_fields(raw, start, checker):
        yield from chunks_of(raw, start, field_start)
        start = field_end
    yield from chunks_of(raw, start, len(raw))


def release(raw: Raw) -> None:
    """Let go of what has been read of a message on disk, or all of it would end up in memory."""
    if isinstance(raw, mmap.mmap):
        raw.madvise(mmap.MADV_DONTNEED)


def has_from_line(raw: Raw) -> bool:
    return raw[:5] == b"From " and not raw[5:80].lstrip(b" \t").startswith(b":")


def _reserved_fields(raw: Raw, line: int, checker: str) -> Iterator[tuple[int, int]]:
    results_read = 0
    # Up to the empty line, not the first malformed one: Sieve reads that far.
    while raw[line : line + 1] != b"\n" and raw[line : line + 2] != b"\r\n":
        results = _RESULTS_FIELD.match(raw, line) if checker else None
        if results or _RESERVED_FIELD.match(raw, line):
            field_end = _FIELD_END.search(raw, line)
            start, line = line, field_end.end() if field_end else len(raw)
            if results and (results_read := results_read + 1) <= _MOST_RESULTS:
                value = raw[results.end() : min(line, start + _CHUNK)]
                if not may_be_from(checker, value):
                    continue
            yield start, line
        elif candidate := _CANDIDATE_OR_END.search(raw, line):
            line = candidate.end()
        else:
            return


def chunks_of(raw: Raw, start: int, end: int) -> Iterator[bytes]:
    for offset in range(start, end, _CHUNK):
        yield raw[offset : min(offset + _CHUNK, end)]
        release(raw)
