"""Keep libraries from filling a worker with memory that it does not use."""

import ctypes
import sys
from typing import Any, cast

# From malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
# Ordinary mail needs no block this large, and so pays for no system call.
_OWN_MAPPING_BYTES = 1 << 20
_SPARE_BYTES = 2 << 20


def keep_heap_small() -> None:
    """Call it before any thread is started. Other C libraries ignore it.

    Left alone, glibc keeps a heap for each thread, and once a large block has been freed it cuts
    later ones from those heaps too. A replaced model then stays resident for good.
    """
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(_ARENA_MAX, 1)
        set_option(_MMAP_THRESHOLD, _OWN_MAPPING_BYTES)
        set_option(_TRIM_THRESHOLD, _SPARE_BYTES)


def keep_pandas_out() -> None:
    """sqlite-utils, which migrates the database, loads its 30 MiB wherever it is installed."""
    sys.modules.setdefault("pandas", cast(Any, None))  # Python's way to make an import fail
