"""Zstandard, and the checksummed frames in which stored data is kept."""

import sys
import threading

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["compressed", "zstd"]


class _Compressors(threading.local):
    def __init__(self) -> None:
        parameter = zstd.CompressionParameter
        options: dict[int, int] = {parameter.compression_level: 1, parameter.checksum_flag: 1}
        self.own = zstd.ZstdCompressor(options=options)


_compressors = _Compressors()


def compressed(data: bytes) -> bytes:
    return _compressors.own.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)
