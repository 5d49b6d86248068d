"""Copy CSS into a form in which every bracket, colon and space is syntax, and step over it.

Comments go, escapes are resolved, and punctuation that is quoted or escaped gets its high bit set.
"""

import numpy as np

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.state import State, has_room
from mailfilter.mail.parsing.html.syntax import (
    AMP,
    APOSTROPHE,
    DASH,
    LF,
    QUOTE,
    SLASH,
    SPACE,
    is_digit,
    is_letter,
    is_space,
    lower,
    skip_space,
    starts_with,
)
from mailfilter.mail.parsing.html.text import entity, put
from mailfilter.mail.parsing.names import extend

OPEN, CLOSE, OPEN_SQUARE, CLOSE_SQUARE, OPEN_BRACE, CLOSE_BRACE = b"()[]{}"
COMMA, STAR, PLUS, PERCENT, _BACKSLASH, _UNDERSCORE = b",*+%\\_"
_QUOTED = 0x80


@compiled_part
def is_name_byte(byte: int) -> bool:
    return is_letter(byte) or is_digit(byte) or byte in (DASH, _UNDERSCORE) or byte >= _QUOTED


@compiled_part
def hex_digit(byte: int) -> int:
    """Its value, or -1."""
    code = lower(byte)
    return code - 48 if is_digit(code) else code - 87 if 97 <= code <= 102 else -1


@compiled_part
def _next(html: Bytes, at: int, end: int, in_attribute: bool) -> tuple[int, int]:
    """A byte or a character reference, and its end. Beyond ASCII, a reference is only filler."""
    if at >= end:
        return 0, end
    if in_attribute and html[at] == AMP:
        code, at = entity(html, at, end)
        return min(code, _QUOTED), at
    return int(np.int64(html[at])), at + 1


@compiled_part
def _escape(html: Bytes, at: int, end: int, in_attribute: bool) -> tuple[int, int]:
    """The character that follows a backslash, and its end."""
    code = digits = 0
    byte, after = _next(html, at, end, in_attribute)
    while digits < 6 and hex_digit(byte) >= 0:
        code, digits, at = code * 16 + hex_digit(byte), digits + 1, after
        byte, after = _next(html, at, end, in_attribute)
    if not digits:
        return byte, after
    return min(code, 0x10FFFF), after if is_space(byte) else at


@compiled_part
def tidy(
    state: State, html: Bytes, at: int, end: int, cursor: int, limit: int, in_attribute: bool
) -> int:
    """Copy html[at:end] to `state.css` at `cursor`. Returns the end of the copy."""
    css, first = state.css, cursor
    closer = 0  # of the string or address that we are in
    is_address = after_comment = False
    while at < end and has_room(state, cursor + 4, limit):
        byte, at = _next(html, at, end, in_attribute)
        if byte == _BACKSLASH:
            byte, at = _escape(html, at, end, in_attribute)
            if byte >= _QUOTED:
                cursor = put(css, cursor, byte)
                continue
            byte |= 0 if is_name_byte(byte) else _QUOTED
        elif closer:
            if byte == closer or (byte == LF and closer != CLOSE):
                byte, is_address, closer = CLOSE if closer == CLOSE else QUOTE, False, 0
            elif is_address:  # which may be a whole image
                continue
            elif not is_name_byte(byte):
                byte |= _QUOTED
        elif byte == SLASH and _next(html, at, end, in_attribute)[0] == STAR:
            byte, at = 0, _next(html, at, end, in_attribute)[1]
            while at < end:
                last = byte
                byte, at = _next(html, at, end, in_attribute)
                if last == STAR and byte == SLASH:
                    break
            after_comment = cursor > first and is_name_byte(css[cursor - 1])
            continue
        elif byte in (QUOTE, APOSTROPHE):
            byte, closer = QUOTE, byte
        elif byte == OPEN and starts_with(css, max(cursor - 3, first), cursor, b"url"):
            following = _next(html, skip_space(html, at, end), end, in_attribute)[0]
            is_address, closer = True, 0 if following in (QUOTE, APOSTROPHE) else CLOSE
        elif is_space(byte):
            if cursor == first or css[cursor - 1] == SPACE:
                continue
            byte = SPACE
        if after_comment and is_name_byte(byte):  # a comment parts two names
            css[cursor] = SPACE
            cursor += 1
        after_comment = False
        css[cursor] = byte
        cursor += 1
    css[cursor] = 0
    return cursor


@compiled_part
def key_of(text: Bytes, at: int, end: int, any_case: bool) -> int:
    """The same for a name in HTML and for its tidied spelling in CSS."""
    key = 0
    for place in range(at, end):
        byte = text[place] & ~_QUOTED
        key = extend(key, lower(byte) if any_case else byte)
    return key


@compiled_part
def word(css: Bytes, at: int, end: int) -> tuple[int, int]:
    """The key of the name at `at` in lower case, or 0; and its end."""
    key = 0
    while at < end and is_name_byte(css[at]):
        key = extend(key, lower(css[at]))
        at += 1
    return key, at


@compiled_part
def find_outside(css: Bytes, at: int, end: int, one: int, other: int) -> int:
    """The first of two bytes that lies in no brackets, or `end`."""
    depth = 0
    while at < end:
        byte = css[np.uint64(at)] + 0
        if depth == 0 and byte in (one, other):
            break
        if byte in (OPEN, OPEN_SQUARE, OPEN_BRACE):
            depth += 1
        elif depth and byte in (CLOSE, CLOSE_SQUARE, CLOSE_BRACE):
            depth -= 1
        at += 1
    return min(at, end)


@compiled_part
def trimmed(css: Bytes, at: int, end: int) -> tuple[int, int]:
    at = skip_space(css, at, end)
    while end > at and is_space(css[end - 1]):
        end -= 1
    return at, end


@compiled_part
def piece(css: Bytes, at: int, end: int) -> tuple[int, int]:
    """The span of the next item in a list parted by spaces, commas or slashes; empty if none."""
    while at < end and css[at] + 0 in (SPACE, COMMA, SLASH):
        at += 1
    stop = at
    while stop < end and css[stop] + 0 not in (SPACE, COMMA, SLASH):
        if css[stop] == OPEN:
            return at, min(find_outside(css, stop + 1, end, CLOSE, CLOSE) + 1, end)
        stop += 1
    return at, stop
