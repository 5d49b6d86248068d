"""Copy text as it reads: references resolved, white space merged, invisible characters gone."""

from html.entities import html5
from typing import Any

import numpy as np

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.syntax import (
    AMP,
    HASH,
    LF,
    SEMICOLON,
    SPACE,
    is_digit,
    is_letter,
    lower,
)
from mailfilter.mail.parsing.html.tables import ABSENT, look_up, table_of
from mailfilter.mail.parsing.names import extend

_ENTITIES = table_of({name: ord(text[0]) for name, text in html5.items()})
_WINDOWS_1252 = np.array([ord(c) for c in bytes(range(128, 160)).decode("cp1252", "replace")])


@compiled_part
def entity(html: Bytes, start: int, end: int) -> tuple[int, int]:
    """The character that the reference at `start` stands for, and where it ends."""
    at = start + 1
    if html[at] == HASH:
        base = 16 if lower(html[at + 1]) == ord("x") else 10
        first = at = at + 1 + (base == 16)
        code = 0
        while at < end:
            byte = lower(html[at])
            digit = byte - 48 if is_digit(byte) else byte - 87 if byte >= 97 else base
            if digit >= base:
                break
            code = min(code * base + digit, 0x110000)
            at += 1
        if at == first:
            return AMP, start + 1
        if 128 <= code < 160:
            code = _WINDOWS_1252[code - 128]
        elif code > 0x10FFFF or 0xD800 <= code < 0xE000:
            code = 0xFFFD
        return code, at + (html[at] == SEMICOLON)
    key, code, after = 0, AMP, at
    while at < min(end, start + 34):
        byte = html[at]
        if not (is_letter(byte) or is_digit(byte) or byte == SEMICOLON):
            break
        key = extend(key, byte)
        at += 1
        if byte == SEMICOLON or at - start <= 7:  # only short names work without the semicolon
            found = look_up(_ENTITIES, key)
            if found != ABSENT:
                code, after = found, at
        if byte == SEMICOLON:
            break
    return code, after


@compiled_part
def _character(html: Bytes, at: int, end: int) -> tuple[int, int]:
    """The reference or multi-byte character at `at`, and its end. Invisible ones give -1."""
    byte: Any = np.int64(html[at])
    if byte == AMP:
        code, at = entity(html, at, end)
    else:
        length = 2 if byte < 0xE0 else 3 if byte < 0xF0 else 4
        code = byte & (0xFF >> (length + 1))
        for offset in range(1, length):
            code = code << 6 | html[at + offset] & 0x3F
        at += length
    if code in (0xAD, 0x34F, 0xFEFF) or 0x200B <= code <= 0x200F or 0x2060 <= code <= 0x2064:
        return -1, at
    if code in (0xA0, 0x202F, 0x2800, 0x3000, 0x3164) or 0x2000 <= code <= 0x200A:
        return SPACE, at
    return code, at


@compiled_part
def put(out: Bytes, at: int, code: int) -> int:
    if code < 0x80:
        out[at] = code
        return at + 1
    length = 2 if code < 0x800 else 3 if code < 0x10000 else 4
    out[at] = (0xF00 >> length) & 0xFF | code >> 6 * (length - 1)
    for offset in range(1, length):
        out[at + offset] = 0x80 | (code >> 6 * (length - 1 - offset)) & 0x3F
    return at + length


@compiled_part
def separate(out: Bytes, start: int, at: int, separator: int) -> int:
    """Add a space or a line feed, unless one is there; a line feed replaces a space."""
    if at > start and out[at - 1] > SPACE:
        out[at] = separator
        return at + 1
    if at > start and separator == LF:
        out[at - 1] = LF
    return at


@compiled_part
def copy_text(
    html: Bytes, at: int, end: int, out: Bytes, region: tuple[int, int, int], keep_lines: bool
) -> int:
    """Append html[at:end] as it reads to a region (start, cursor, limit); the new cursor."""
    start, cursor, limit = region
    after_space = cursor == start or out[cursor - 1] <= SPACE
    while at < end and cursor < limit:
        code: Any = np.int64(html[np.uint64(at)])
        if 0 < code < 0x80 and code != AMP and not keep_lines:
            # With no branch on white space, which the processor could not foresee.
            is_space = code <= SPACE
            out[np.uint64(cursor)] = max(code, SPACE)
            cursor += not (is_space & after_space)
            after_space, at = is_space, at + 1
            continue
        if code >= 0x80 or code == AMP:
            code, at = _character(html, at, end)
        else:
            at += 1
        if code > SPACE:
            cursor, after_space = put(out, cursor, code), False
        elif code > 0:
            cursor = separate(out, start, cursor, LF if keep_lines and code == LF else SPACE)
            after_space = True
    return cursor
