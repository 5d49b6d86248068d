"""What each feature of a message added to its score, in a form small enough to keep.

With the message's view, from which its features follow, that explains the score for good,
whatever the model learns afterwards.
"""

import struct

import numpy as np

from mailfilter.arrays import Array, Floats
from mailfilter.jit import jit
from mailfilter.models.spam.feature_tables import Features
from mailfilter.models.spam.recipe import VERSION

_HEAD = struct.Struct("<Hf")  # the version of the features, and the size of a step
_FINEST_STEP = 0.001
_FRACTION_BITS = 12


def packed(effects: Floats) -> bytes:
    steps = np.empty(len(effects), np.int8)
    return _HEAD.pack(VERSION, _round(effects, steps)) + steps.tobytes()


def unpacked(data: bytes, features: Features) -> Floats | None:
    """None if the message's features are no longer those that were scored."""
    (version, step), steps = _HEAD.unpack_from(data), np.frombuffer(data, np.int8, -1, _HEAD.size)
    if version != VERSION or len(steps) != sum(len(bag.slots) for bag in features):
        return None
    return steps * np.float32(step)


@jit
def _round(effects: Floats, steps: Array) -> float:
    """Rounds the running total, so that the sum of any stretch is right to within one step."""
    largest = 0
    for bits in effects.view(np.int32):  # without its sign, a float sorts as its bits do
        largest = max(largest, bits & 0x7FFFFFFF)
    step = max(float(np.int32(largest).view(np.float32)) / 126, _FINEST_STEP)
    scale, left = np.float32((1 << _FRACTION_BITS) / step), 1 << _FRACTION_BITS - 1
    for i in range(len(effects)):
        left += int(effects[i] * scale)
        steps[i] = left >> _FRACTION_BITS
        left &= (1 << _FRACTION_BITS) - 1
    return step
