"""A short sketch of a text, by which its near-copies are known: a MinHash of its word pairs."""

import numpy as np

from mailfilter.arrays import Array, Bytes, Floats
from mailfilter.features.folding import fold
from mailfilter.features.tokens import tokenize
from mailfilter.jit import jit

SIZE = 64  # bytes
_MIX = np.uint64(0x9E3779B97F4A7C15)


def fingerprint(text: str) -> bytes:
    return _sketch(tokenize(fold(text)).hashes).tobytes()


def similarities(one: bytes, others: bytearray) -> Floats:
    """For each of the fingerprints laid end to end, the share of word pairs in common."""
    return _compare(np.frombuffer(one, np.uint8), np.frombuffer(others, np.uint8))


@jit
def _sketch(words: Array) -> Bytes:
    """Each pair falls into one bin, which keeps a byte of its least hash; 0 if it is empty."""
    least, sketch = np.full(SIZE, ~np.uint64(0)), np.zeros(SIZE, np.uint8)
    previous = np.uint64(0)
    for word in words:
        pair = previous * _MIX ^ word
        pair = (pair ^ pair >> np.uint64(32)) * _MIX
        place = pair >> np.uint64(58)
        if pair < least[place]:
            least[place] = pair
            sketch[place] = (pair >> np.uint64(16)) % np.uint64(255) + np.uint64(1)
        previous = word
    return sketch


@jit
def _compare(one: Bytes, others: Bytes) -> Floats:
    shares = np.empty(len(others) // SIZE, np.float32)
    for number in range(len(shares)):
        other, same, used = others[number * SIZE : (number + 1) * SIZE], 0, 0
        for place in range(SIZE):
            used += (one[place] | other[place]) != 0
            same += (one[place] == other[place]) & (one[place] != 0)
        shares[number] = same / max(used, 1)
    return shares
