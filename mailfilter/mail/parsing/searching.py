"""Search bytes a block at a time. Python's `find` is this quick for a single byte only."""

from typing import Any

from mailfilter.jit import jit_lean
from mailfilter.processor import BLOCK, bytes_between, copy_block, trailing_zeros


@jit_lean
def next_between(data: Any, at: int, end: int, low: int, high: int) -> int:
    """Where the next byte from `low` to `high` is, or else `end`."""
    while at < end and at + BLOCK <= len(data):
        found = bytes_between(data, at, low, high)
        if found:
            return min(at + trailing_zeros(found), end)
        at += BLOCK
    while at < end and not low <= data[at] <= high:
        at += 1
    return min(at, end)


@jit_lean
def copy(source: Any, start: int, end: int, target: Any, to: int) -> int:
    """Returns the end of the copy, past which up to a block is overwritten too."""
    at = start
    while at < end and at + BLOCK <= len(source) and to + at - start + BLOCK <= len(target):
        copy_block(source, at, target, to + at - start)
        at += BLOCK
    for rest in range(at, end):
        target[to + rest - start] = source[rest]
    return to + end - start


@jit_lean
def find(data: Any, wanted: Any, at: int, end: int) -> int:
    """As `data.find(wanted, at, end)`, for a short `wanted` or one whose first byte is unique."""
    last = len(wanted) - 1
    stop = min(end, len(data)) - last
    while at < stop:
        candidates = -1
        if at + last + BLOCK <= len(data):
            candidates = bytes_between(data, at, wanted[0], wanted[0])
            candidates &= bytes_between(data, at + last, wanted[last], wanted[last])
        while candidates:
            start, matched = at + trailing_zeros(candidates), 0
            if start >= stop:
                return -1
            while matched <= last and data[start + matched] == wanted[matched]:
                matched += 1
            if matched > last:
                return int(start)
            candidates &= candidates - 1
        at += BLOCK
    return -1
