"""Undo transfer encodings and encoded words. Nothing here raises on damaged input."""

import binascii
import re

import numpy as np

from mailfilter.arrays import Bytes
from mailfilter.jit import jit_lean
from mailfilter.mail.parsing.charsets import decode_text

_EQUALS, _SPACE, _TAB, _CR, _LF = b"= \t\r\n"
_HEX_VALUES = np.array(["0123456789abcdef".find(chr(byte).lower()) for byte in range(256)], np.int8)
_MAX_BASE64_RUNS = 200_000
_ENCODED_WORD = re.compile(r"=\?([^?\s*]{1,40})[^?\s]{0,20}\?([bBqQ])\?([^?]*+)\?=")


def decode_transfer(data: bytes, encoding: str) -> bytes:
    if encoding.startswith("quoted-printable"):
        out = np.empty(len(data), np.uint8)
        return out[: _unquote(np.frombuffer(data, np.uint8), out)].tobytes()
    if encoding.startswith("base64"):
        return _decode_base64(data)
    return data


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
        pending += _decode_base64(payload) if scheme in "bB" else binascii.a2b_qp(payload, True)
        pending_charset, position = charset, word.end()
    pieces += [decode_text(pending, pending_charset), value[position:]]
    return " ".join("".join(pieces).split())


def _decode_base64(data: bytes) -> bytes:
    # Mail programs read on after padding in the middle, and forgive its lack at the end.
    runs = data.split(b"=", _MAX_BASE64_RUNS)[:_MAX_BASE64_RUNS]
    return b"".join([_decode_run(run) for run in runs if run])


def _decode_run(run: bytes) -> bytes:
    try:
        return binascii.a2b_base64(run + b"==")
    except binascii.Error:  # one letter too many, which is less than a byte
        return binascii.a2b_base64(run + b"A==")[:-1]


@jit_lean
def _unquote(data: Bytes, out: Bytes) -> int:
    """Decode quoted-printable; the length. `binascii` misses a soft break with spaces after it."""
    at = written = 0
    end = len(data)
    while at < end:
        byte = out[np.uint64(written)] = data[np.uint64(at)]
        at += 1
        written += 1
        if byte != _EQUALS:
            continue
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
