"""Weigh the facts of a delivery by how often they came with spam and with ham.

Only labels that have such facts are counted, and only mail that has them is scored, so their
absence, as from mail in a mailbox, is no sign of either class.
"""

import math
import zlib

import numpy as np

from mailfilter.arrays import Floats, Indices
from mailfilter.features.delivery import evidence
from mailfilter.mail.sample import Delivery

NO_EVIDENCE = np.empty(0, np.int32)

_SLOTS = 1 << 17
_FADE_AT = 20_000  # labels, after which all counts are halved, as networks change hands
_HEAD_START = 2.0  # messages that each fact is assumed to have had, in the classes' proportion
_HALF_TRUSTED_AT = 10  # labels of the rarer class


def evidence_slots(delivery: Delivery) -> Indices:
    if not any(delivery):
        return NO_EVIDENCE
    words = evidence(delivery)
    return np.array([zlib.crc32(w.encode(errors="replace")) % _SLOTS for w in words], np.int32)


class Evidence:
    def __init__(self) -> None:
        # Spam and ham for each slot. The last row counts the labels themselves.
        self.counts: Floats = np.zeros((_SLOTS + 1, 2), np.float32)

    def count(self, slots: Indices, y: int, times: int = 1) -> None:
        if len(slots):
            rows, column = np.append(slots, _SLOTS), int(y < 0)
            self.counts[rows, column] = np.maximum(self.counts[rows, column] + times, 0)
            if self.counts[_SLOTS].sum() >= _FADE_AT:
                self.counts /= 2

    def log_odds(self, slots: Indices) -> list[float]:
        """Of each fact; positive is spammy."""
        spam, ham = self.counts[_SLOTS].tolist()
        if not (spam and ham):
            return [0.0] * len(slots)
        start, trust = _HEAD_START / (spam + ham), 1 / (1 + _HALF_TRUSTED_AT / min(spam, ham))
        return [
            trust * math.log((in_spam / spam + start) / (in_ham / ham + start))
            for in_spam, in_ham in self.counts[slots].tolist()
        ]
