"""Have the C library give a worker's freed memory back to the system.

Left alone, glibc keeps a heap for each thread, and once a large block has been freed it cuts later
ones from those heaps too. A replaced model or a snapshot's parts then stay resident for good.
"""

import ctypes

# From malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
# Ordinary mail needs no block this large, and so pays for no system call.
_OWN_MAPPING_BYTES = 1 << 20
_SPARE_BYTES = 2 << 20


def keep_heap_small() -> None:
    """Call it before any thread is started. Other C libraries ignore it."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(_ARENA_MAX, 1)
        set_option(_MMAP_THRESHOLD, _OWN_MAPPING_BYTES)
        set_option(_TRIM_THRESHOLD, _SPARE_BYTES)
