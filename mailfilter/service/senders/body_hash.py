"""The hash of a body as DKIM defines it (RFC 6376, 3.4 and 3.7), a chunk at a time.

dkimpy's own needs many copies of the whole message, and quadratic time on a run of spaces.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

_SPACES = re.compile(rb"  +")
_LINES_AT_ONCE = 1 << 16


class BodyHash(NamedTuple):
    digest: bytes
    is_whole: bool  # false if the body goes on past the length that was asked for


def body_hash(chunks: Iterable[bytes], relaxed: bool, length: int | None) -> BodyHash:
    sha, size = hashlib.sha256(), 0
    for piece in _canonical(chunks, relaxed):
        if length is not None and size + len(piece) > length:
            sha.update(piece[: length - size])
            return BodyHash(sha.digest(), False)
        sha.update(piece)
        size += len(piece)
    return BodyHash(sha.digest(), True)


def _canonical(chunks: Iterable[bytes], relaxed: bool) -> Iterator[bytes]:
    """Line ends are held back until more text follows, as empty lines at the end do not count."""
    held_line_ends, is_empty = 0, True
    for lines in _with_plain_line_ends(chunks, relaxed):
        if text := lines.rstrip(b"\n"):
            for start in range(0, held_line_ends, _LINES_AT_ONCE):
                yield b"\r\n" * min(held_line_ends - start, _LINES_AT_ONCE)
            yield text.replace(b"\n", b"\r\n")
            held_line_ends, is_empty = 0, False
        held_line_ends += len(lines) - len(text)
    if not (is_empty and relaxed):
        yield b"\r\n"


def _with_plain_line_ends(chunks: Iterable[bytes], relaxed: bool) -> Iterator[bytes]:
    """With LF for CRLF. A space or CR that ends a chunk waits to see what follows it."""
    waiting = b""
    for chunk in chain(chunks, [b"\r\n"]):
        text = waiting + chunk
        waiting = b"\r" if text.endswith(b"\r") else b""
        text = text.removesuffix(waiting).replace(b"\r\n", b"\n")
        if relaxed:
            text = _SPACES.sub(b" ", text.replace(b"\t", b" ")).replace(b" \n", b"\n")
            if text.endswith(b" "):
                text, waiting = text[:-1], b" " + waiting
        yield text
