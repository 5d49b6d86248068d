"""Undo a file's compression, and refuse by name what cannot be read as mail."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

from mailfilter.compressing import zstd
from mailfilter.errors import InputError

BLOCK = 1 << 18

DBOX = (
    "mail in Dovecot's mdbox or sdbox format, which only Dovecot can read; use --imap,"
    " or copy it with: doveadm backup -u USER maildir:FOLDER"
)
_ENCRYPTED = "encrypted by Dovecot's mail_crypt, so only Dovecot can read it; use --imap"
ARCHIVE = "an archive or Outlook file; unpack it to .eml or mbox"

_LZ4_MAGIC = b"Dovecot-LZ4\r*\x9b\xc5"
_LZ4_LARGEST_CHUNK = 1 << 20  # as in Dovecot
_FORMAT = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh\d1AY&SY)|(?P<xz>\xfd7zXZ)|(?P<zstd>\x28\xb5\x2f\xfd)"
    rb"|(?P<LZ4>" + re.escape(_LZ4_MAGIC) + rb")"
    rb"|(?P<encrypted>CRYPTED\x03\x07)|(?P<dbox>2 M[0-9a-f]+ C[0-9a-f]+\n)"
    # Zip, tar and 7-Zip; Outlook's .pst and .msg.
    rb"|(?P<archive>PK\x03\x04|(?s:.{256})\0ustar|7z\xbc\xaf|!BDN|\xd0\xcf\x11\xe0)"
)


class ArchiveError(InputError):
    """It may hold mail, or be a saved attachment that lies among the mail."""


def is_plain(start: bytes) -> bool:
    """Whether a file that starts so is read as it is."""
    return not _FORMAT.match(start)


def unpacked_blocks(name: str, stream: BinaryIO) -> Iterator[bytes]:
    """The content, in blocks of which only the last is shorter than BLOCK."""
    block = stream.read(BLOCK)
    blocks = _plain(stream) if len(block) == BLOCK else iter(())
    if (kind := _format_of(block)) in _UNPACKERS:
        blocks = _unpacked(name, kind, _Rejoined(block, stream))
        block = next(blocks, b"")
        kind = _format_of(block)
    if kind == "encrypted":
        raise InputError(f"{name}: {_ENCRYPTED}")
    if kind == "dbox":
        raise InputError(f"{name}: {DBOX}")
    if kind:
        raise ArchiveError(f"{name}: {ARCHIVE}")
    if block:
        yield block
        yield from blocks


def _format_of(start: bytes) -> str:
    return str(found.lastgroup) if (found := _FORMAT.match(start)) else ""


class _Rejoined:
    """A stream with its first block put back, since a pipe cannot rewind."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head, self._position, self._rest = head, 0, rest

    def read(self, size: int, /) -> bytes:
        block = self._head[self._position : self._position + size]
        self._position += len(block)
        return block + self._rest.read(size - len(block))


def _unpacked(name: str, kind: str, stream: _Rejoined) -> Iterator[bytes]:
    held = bytearray()
    try:
        for piece in _UNPACKERS[kind](stream):
            held += piece
            if len(held) >= BLOCK:
                yield bytes(held)
                held.clear()
    except (EOFError, OSError, ValueError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise InputError(f"{name}: damaged {kind} file ({error})") from None
    if held:
        yield bytes(held)


def _plain(stream: Any, size: int = BLOCK) -> Iterator[bytes]:
    return iter(partial(stream.read, size), b"")


def _dovecot_lz4(stream: _Rejoined) -> Iterator[bytes]:
    """Dovecot's own framing: the size of a chunk, then LZ4 blocks that each follow their length."""
    from lz4 import block

    chunk_size = int.from_bytes(stream.read(len(_LZ4_MAGIC) + 4)[-4:])
    for length in map(int.from_bytes, _plain(stream, 4)):
        if max(chunk_size, length) > _LZ4_LARGEST_CHUNK:
            raise ValueError("a chunk is too large")
        try:
            yield block.decompress(stream.read(length), chunk_size)
        except block.LZ4BlockError:
            raise ValueError("a chunk cannot be unpacked") from None


_UNPACKERS: dict[str, Callable[[Any], Iterator[bytes]]] = {
    "gzip": lambda stream: _plain(gzip.GzipFile(fileobj=stream, mode="rb")),
    "bzip2": lambda stream: _plain(bz2.BZ2File(stream)),
    "xz": lambda stream: _plain(lzma.LZMAFile(stream)),  # noqa: SIM115 (its caller owns the file)
    "zstd": lambda stream: _plain(zstd.ZstdFile(stream)),
    "LZ4": _dovecot_lz4,
}
