"""Undo transfer encodings and encoded words. Nothing here raises on damaged input.

Bodies are not decoded by `binascii`: it misses a soft break with spaces after it, stops at padding
in the middle of base64, and holds up every other thread for as long as a large file takes.
"""

import binascii
import re

import numpy as np

from mailfilter.arrays import Bytes
from mailfilter.jit import jit_lean
from mailfilter.mail.parsing.charsets import decode_text
from mailfilter.mail.parsing.searching import copy, next_between

ENCODINGS = ("base64", "quoted-printable")  # any other leaves the bytes as they are

_EQUALS, _SPACE, _TAB, _CR, _LF = b"= \t\r\n"
_HEX_VALUES = np.array(["0123456789abcdef".find(chr(byte).lower()) for byte in range(256)], np.int8)
_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_BASE64_VALUES = np.array([_ALPHABET.find(byte) for byte in range(256)], np.int8)
_ENCODED_WORD = re.compile(r"=\?([^?\s*]{1,40})[^?\s]{0,20}\?([bBqQ])\?([^?]*+)\?=")


def decode_transfer(data: bytes, encoding: str) -> bytes:
    if not encoding.startswith(ENCODINGS):
        return data
    out = np.empty(len(data), np.uint8)
    length = _decode(np.frombuffer(data, np.uint8), out, encoding.startswith("base64"))
    return out[:length].tobytes()


def decode_words(value: str) -> str:
    """A header value with its RFC 2047 words decoded, on one line."""
    # Neighbouring words are decoded together, since senders split characters between them.
    pieces: list[str] = []
    pending, pending_charset, position = b"", "", 0
    for word in _ENCODED_WORD.finditer(value):
        charset, scheme, payload = word[1].lower(), word[2], word[3].encode()
        between = value[position : word.start()]
        if position and between.isspace():
            between = ""
        # ISO-2022 words each end in an escape, and two escapes in a row are an error.
        if between or charset != pending_charset or "2022" in charset:
            pieces += [decode_text(pending, pending_charset), between]
            pending = b""
        pending += (
            decode_transfer(payload, "base64") if scheme in "bB" else binascii.a2b_qp(payload, True)
        )
        pending_charset, position = charset, word.end()
    pieces += [decode_text(pending, pending_charset), value[position:]]
    return " ".join("".join(pieces).split())


@jit_lean
def _decode(data: Bytes, out: Bytes, is_base64: bool) -> int:
    """Returns the length. One entry for both, so that the first use compiles all."""
    return _from_base64(data, out) if is_base64 else _from_quoted_printable(data, out)


@jit_lean
def _from_base64(data: Bytes, out: Bytes) -> int:
    written = bits = spare = 0
    for byte in data:
        value = _BASE64_VALUES[byte]
        if value >= 0:
            bits = bits << 6 | value
            # A letter completes a byte unless it is the first of four.
            spare, is_whole = (spare + 6) & 7, spare > 0
            out[np.uint64(written)] = bits >> spare & 0xFF
            written += is_whole
        elif byte == _EQUALS:
            spare = 0
    return written


@jit_lean
def _from_quoted_printable(data: Bytes, out: Bytes) -> int:
    at = written = 0
    end = len(data)
    while at < end:
        stop = min(next_between(data, at, end, _EQUALS, _EQUALS) + 1, end)
        at, written = stop, copy(data, at, stop, out, written)
        if data[at - 1] != _EQUALS:
            break
        if at + 1 < end and min(_HEX_VALUES[data[at]], _HEX_VALUES[data[at + 1]]) >= 0:
            out[written - 1] = 16 * _HEX_VALUES[data[at]] + _HEX_VALUES[data[at + 1]]
            at += 2
            continue
        line_end = at
        while line_end < end and data[line_end] in (_SPACE, _TAB, _CR):
            line_end += 1
        if line_end == end or data[line_end] == _LF:
            written -= 1
            at = line_end + 1
    return written
