"""Step over the pieces of HTML's syntax. Every step accepts the end of the input."""

import numpy as np
from numba import types

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.names import extend, name_key

LT, GT, SLASH, AMP, EQUALS, QUOTE, APOSTROPHE, BANG, QUERY = b"<>/&=\"'!?"
SPACE, LF, TAB, DASH, HASH, COLON, SEMICOLON, ZERO, DOT = b" \n\t-#:;0."
_SPACES = sum(1 << byte for byte in b" \t\n\f\r")
_SCRIPT = name_key("script")
_memchr = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))


@compiled_part
def lower(byte: int) -> int:
    return byte + 32 if 65 <= byte <= 90 else byte + 0


@compiled_part
def is_letter(byte: int) -> bool:
    return 97 <= (byte | 32) <= 122


@compiled_part
def is_digit(byte: int) -> bool:
    return 48 <= byte <= 57


@compiled_part
def is_space(byte: int) -> bool:
    return byte <= SPACE and _SPACES >> byte & 1 == 1


@compiled_part
def find(html: Bytes, at: int, end: int, byte: int) -> int:
    if at >= end or html[np.uint64(at)] == byte:
        return at
    start = html.ctypes.data
    found = _memchr(start + at, byte, end - at)
    return int(found - np.int64(start)) if found else end


@compiled_part
def skip_space(html: Bytes, at: int, end: int) -> int:
    while at < end and is_space(html[np.uint64(at)]):
        at += 1
    return at


@compiled_part
def read_name(html: Bytes, at: int, end: int, stop: int) -> tuple[int, int]:
    """The key of the name at `at`, which ends at white space, / > or `stop`; and its end."""
    key = 0
    while at < end:
        byte = html[np.uint64(at)]
        if byte <= GT and (_SPACES | 1 << SLASH | 1 << GT | 1 << stop) >> byte & 1:
            break
        key = extend(key, lower(byte))
        at += 1
    return key, at


@compiled_part
def attribute_value(html: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """The start and end of the value after an attribute's name, and where the next begins."""
    at = skip_space(html, at, end)
    if at >= end or html[at] != EQUALS:
        return at, at, at
    start = at = skip_space(html, at + 1, end)
    if at < end and html[at] in (QUOTE, APOSTROPHE):
        at = find(html, at + 1, end, html[at])
        return start + 1, at, at + 1
    while at < end and not is_space(html[np.uint64(at)]) and html[np.uint64(at)] != GT:
        at += 1
    return start, at, at


@compiled_part
def comment_end(html: Bytes, at: int, end: int) -> int:
    """The end of the comment, declaration or instruction whose "<" is at `at`."""
    is_comment = at + 3 < end and html[at + 1] == BANG and html[at + 2] == html[at + 3] == DASH
    at = find(html, at + 2, end, GT)
    while is_comment and at < end:
        last = at - 1 - (html[at - 1] == BANG)
        if html[last] == html[last - 1] == DASH:
            break
        at = find(html, at + 1, end, GT)
    return at + 1


@compiled_part
def starts_with(html: Bytes, at: int, end: int, word: bytes) -> bool:
    """In any letter case."""
    matched = 0
    while matched < len(word) and at + matched < end and lower(html[at + matched]) == word[matched]:
        matched += 1
    return matched == len(word)


@compiled_part
def _is_name(html: Bytes, at: int, end: int, tag: int) -> bool:
    name, after = read_name(html, at, min(at + 12, end), GT)
    return name == tag and after < end


@compiled_part
def raw_text_end(html: Bytes, at: int, end: int, tag: int) -> int:
    # In a script, "<!--" and then "<script>" make the next "</script>" part of the text.
    in_comment = in_inner_script = False
    while at < end:
        if not in_comment:
            at = find(html, at, end, LT)
        if html[at] == LT:
            if html[at + 1] == SLASH and _is_name(html, at + 2, end, tag):
                if not in_inner_script:
                    return at
                in_inner_script = False
            elif tag == _SCRIPT:
                in_comment |= starts_with(html, at, end, b"<!--")
                in_inner_script |= in_comment and _is_name(html, at + 1, end, tag)
        elif in_comment and html[at] == GT and html[at - 1] == html[at - 2] == DASH:
            in_comment = in_inner_script = False
        at += 1
    return end
