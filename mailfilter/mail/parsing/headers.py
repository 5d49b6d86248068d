"""Read a header block in one pass and in bounded memory.

The standard library's parsers take seconds on a 100 KB Content-Type and, at their fastest,
longer than all the rest of a scan.
"""

from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Bytes
from mailfilter.jit import inlined, jit
from mailfilter.mail.parsing.names import extend, keys, name_key
from mailfilter.mail.parsing.scratch import SIZE, scratch
from mailfilter.mail.parsing.searching import copy, next_between
from mailfilter.mail.stamp import Raw, has_from_line

MAX_BLOCK_BYTES = 256 << 10  # beyond it, only the fields of `Block` are still looked for
MAX_FIELD_BYTES = 128 << 10


class Block(NamedTuple):
    body: int  # where the body starts
    lines: bytes  # "name: value" and a line feed for each field: unfolded, names in lower case
    # The first value of each field that reading or identifying a message depends on. They are
    # not decoded: each character stands for one byte.
    content_type: str
    encoding: str
    disposition: str
    subject: str
    author: str
    to: str
    date: str
    message_id: str
    stamped_id: str
    # The last value of the first two, if there is more than one. Some mail programs go by that.
    later_content_type: str
    later_encoding: str


_VITAL_NAMES = (
    "content-type content-transfer-encoding content-disposition"
    " subject from to date message-id x-mailfilter-id"
)
_VITAL = keys(_VITAL_NAMES)
_REPEATABLE = 2
_ENVELOPE = name_key("from"), name_key(">from")
_MAX_NAME = 998
_MOST_WRITTEN = MAX_BLOCK_BYTES + (2 * (len(_VITAL) + _REPEATABLE) + 2) * (
    MAX_FIELD_BYTES + _MAX_NAME
)
assert _MOST_WRITTEN <= SIZE
_TAB, _LF, _CR, _ESCAPE, _SPACE, _COLON = b"\t\n\r\x1b :"


def message_start(raw: Raw) -> int:
    """Past a byte order mark, empty lines above the first header and an mbox "From " line."""
    if has_from_line(raw):
        return raw.find(b"\n") + 1 or len(raw)
    if raw[:1] not in b"\xef\r\n":
        return 0
    head = raw[:1000]
    start = len(head) - len(head.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n"))
    if head.startswith(b"From ", start):
        return raw.find(b"\n", start) + 1 or len(raw)
    return start


def read_block(raw: Raw, start: int, end: int) -> Block:
    """The header of the entity at raw[start:end].

    The body starts at the first line that is no header, as it does for an MTA.
    """
    body, lines_end, vital_end = _unfold(np.frombuffer(raw, np.uint8), start, end, scratch.array)
    written = scratch.written
    vital = str(written[lines_end:vital_end], "latin-1").split("\n")
    return Block._make([body, written[:lines_end].tobytes(), *vital])


def raw_fields(raw: Raw) -> list[tuple[str, str]]:
    """A message's headers in order, verdicts included: lower-case names, undecoded values."""
    lines = read_block(raw, message_start(raw), len(raw)).lines.decode(errors="replace")
    return [(name, value) for name, _, value in (f.partition(": ") for f in lines.split("\n")[:-1])]


@inlined
def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB)


@jit
def _unfold(raw: Bytes, at: int, end: int, out: Bytes) -> tuple[int, int, int]:
    """Write the lines, then the vital values. Returns the body's start and the end of each."""
    spans = np.zeros((len(_VITAL) + _REPEATABLE, 2), np.int64)
    written = 0
    while at < end:
        line, cursor, key = at, written, 0
        while at < min(end, line + _MAX_NAME - 3) and _SPACE < raw[at] < 127 and raw[at] != _COLON:
            byte = raw[at] + 32 * (65 <= raw[at] <= 90)
            key = extend(key, byte)
            out[cursor] = byte
            cursor += 1
            at += 1
        is_named = at > line
        while at < end and _is_blank(raw[at]):
            at += 1
        lacks_colon = is_named and (at == end or raw[at] != _COLON)
        if lacks_colon and written and key in _ENVELOPE:
            is_named, key = False, 0  # an mbox line below the headers that delivery added
        elif at == line or lacks_colon:
            at = line
            break
        at += is_named
        while at < end and _is_blank(raw[at]):
            at += 1
        out[cursor], out[cursor + 1] = _COLON, _SPACE
        value = cursor = cursor + 2
        limit = value + MAX_FIELD_BYTES
        while at < end:
            control = next_between(raw, at, end, 0, _SPACE - 1)
            cursor = copy(raw, at, min(control, at + limit - cursor), out, cursor)
            byte, at = raw[control] if control < end else 0, min(control + 1, end)
            if byte == _LF and (at == end or not _is_blank(raw[at])):
                break
            if byte != _LF and byte != _CR and byte != 0:
                out[cursor] = byte if byte == _ESCAPE else _SPACE  # which ISO-2022 text needs
                cursor += cursor < limit
        keep = is_named and written < MAX_BLOCK_BYTES
        for number in range(len(_VITAL)):
            if key == _VITAL[number]:
                is_repeated = number < _REPEATABLE and spans[number, 1] > 0
                place = len(_VITAL) + number if is_repeated else number
                if not spans[place, 1] or (is_repeated and keep):
                    spans[place] = value, cursor
                    keep = True
        if keep:
            out[cursor] = _LF
            written = cursor + 1
    if at + 1 < end and raw[at] == _CR and raw[at + 1] == _LF:
        at += 1
    cursor = written
    for number in range(len(spans)):
        start, stop = spans[number]
        while start < stop and out[start] == _SPACE:
            start += 1
        while start < stop and out[stop - 1] == _SPACE:
            stop -= 1
        first, cursor = cursor, copy(out, start, stop, out, cursor)
        for place in range(next_between(out, first, cursor, _ESCAPE, _ESCAPE), cursor):
            out[place] = max(out[place], _SPACE)
        out[cursor] = _LF
        cursor += 1
    return at + (at < end and raw[at] == _LF), written, cursor - 1
