"""Weigh each feature by how rare it is and how well it tells the two classes apart."""

from typing import Any, ClassVar

import numpy as np

from mailfilter.arrays import Array, Floats, Indices
from mailfilter.features.weighting.base import Bag, Bags, Weighting
from mailfilter.jit import inlined, jit, jit_reordered
from mailfilter.processor import prefetch

_MAX_COUNT = 0xFFFF
_FLOOR = np.float32(0.5)  # lets a feature that says nothing yet take part in learning
_HINT = 0.45  # the share of the mean log-odds in the score
# A header has at least this share of a vector's squared length, however much text follows, so
# that good words piled onto a spam cannot drown it. One with few features has less, pro rata.
_HEADER_SHARE, _FULL_HEADER = 0.55, 300


class LogOdds(Weighting):
    """value = (|smoothed log-odds| + 0.5) * IDF, at unit length.

    The suggested score is the mean log-odds, weighted by squared value. A table entry holds two
    16-bit counts: the positive and the negative documents with that feature. Before either
    could overflow, all are halved, which also lets old mail fade.
    """

    table_types: ClassVar[dict[str, Any]] = {"class_counts": np.uint32}
    uses_counts = False

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.scalars = {"positives": 0.0, "negatives": 0.0}

    def observe(self, bag: Bag, y: int, times: int = 1) -> None:
        total = "positives" if y > 0 else "negatives"
        _count(self.tables["class_counts"], bag.slots, 16 if y > 0 else 0, times)
        self.scalars[total] = max(self.scalars[total] + times, 0.0)

    def weigh(self, bag: Bag, own: int = 0) -> tuple[Floats, float]:
        values, counts = np.empty(len(bag.slots), np.float32), self.tables["class_counts"]
        positives, negatives = self.scalars["positives"], self.scalars["negatives"]
        return values, _weigh(counts, bag.slots, bag.header, positives, negatives, own, values)

    def weigh_all(self, bags: Bags) -> tuple[Floats, Array]:
        values, counts = np.empty(len(bags.slots), np.float32), self.tables["class_counts"]
        positives, negatives = self.scalars["positives"], self.scalars["negatives"]
        return values, _weigh_each(counts, bags.slots, bags.bounds, positives, negatives, values)

    def hints(self, bag: Bag, values: Floats) -> Floats:
        positives, negatives = self.scalars["positives"], self.scalars["negatives"]
        hints = np.empty(len(values), np.float32)
        _hints(self.tables["class_counts"], bag.slots, positives, negatives, values, hints)
        return hints

    def odds(self, slots: Indices) -> Floats:
        """The log-odds of each."""
        ones = np.ones(len(slots), np.float32)
        return self.hints(Bag(slots, ones), ones) / np.float32(_HINT)

    def fade(self) -> bool:
        if max(self.scalars.values()) < _MAX_COUNT - 1:
            return False
        counts = self.tables["class_counts"]
        counts >>= 1
        counts &= 0x7FFF7FFF
        self.scalars = {name: total // 2 for name, total in self.scalars.items()}
        return True


@jit
def _count(counts: Array, slots: Indices, shift: int, times: int) -> None:
    for slot in slots:
        entry: Any = np.int64(counts[np.uint32(slot)])
        old = entry >> shift & _MAX_COUNT
        counts[np.uint32(slot)] = entry + (min(max(old + times, 0), _MAX_COUNT) - old << shift)


@inlined
def _log(value: Any) -> Any:
    """Within 0.004, from the bits of a float: libm's would take longer than all other scoring."""
    bits = np.float32(value).view(np.int32)
    fraction = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(1 / 0x800000)
    bend = np.float32(0.3466) * fraction * (np.float32(1) - fraction)
    return (np.float32(np.int32((bits >> 23) - 127)) + fraction + bend) * np.float32(0.693147)


@inlined
def _log_odds(positive: Any, negative: Any, positives: float, negatives: float) -> Any:
    per_positive, per_negative = np.float32(1 / positives), np.float32(1 / negatives)
    # Both rates get the same head start, so a feature that was never seen has odds of one.
    start = np.float32(1 / (positives + negatives))
    return _log((positive * per_positive + start) / (negative * per_negative + start))


@inlined
def _gathered(table: Array, slots: Indices) -> Array:
    # Loops that do nothing else let the processor wait for many entries at once.
    for slot in slots:
        prefetch(table, slot)
    counts = np.empty(len(slots), np.uint32)
    for i in range(len(slots)):
        counts[i] = table[np.uint32(slots[i])]
    return counts


@jit_reordered
def _hints(
    table: Array, slots: Indices, positives: float, negatives: float, values: Floats, out: Floats
) -> None:
    counts = _gathered(table, slots)
    for i in range(len(counts)):
        positive, negative = np.int32(counts[i] >> 16), np.int32(counts[i] & 0xFFFF)
        odds = _log_odds(np.float32(positive), np.float32(negative), positives + 1, negatives + 1)
        out[i] = np.float32(_HINT) * odds * values[i] * values[i]


@jit_reordered
def _raw_values(
    counts: Array, positives: float, negatives: float, own: int, values: Floats
) -> tuple[float, float]:
    """Fill in unscaled values; the sum of their squares, and of their squares times their odds."""
    own_positive, own_negative, zero = np.float32(own > 0), np.float32(own < 0), np.float32(0)
    positives = max(positives - (own > 0), 0) + 1
    negatives = max(negatives - (own < 0), 0) + 1
    log_documents = _log(positives + negatives)
    length = weighted_odds = zero
    for i in range(len(counts)):
        positive = max(np.float32(np.int32(counts[i] >> 16)) - own_positive, zero)
        negative = max(np.float32(np.int32(counts[i] & 0xFFFF)) - own_negative, zero)
        odds = _log_odds(positive, negative, positives, negatives)
        value = (abs(odds) + _FLOOR) * (log_documents - _log(positive + negative + np.float32(1)))
        values[i] = value
        length += value * value
        weighted_odds += value * value * odds
    return float(length), float(weighted_odds)


@jit_reordered
def _weigh(
    table: Array,
    slots: Indices,
    header: int,
    positives: float,
    negatives: float,
    own: int,
    values: Floats,
) -> float:
    counts = _gathered(table, slots)
    head, head_odds = _raw_values(counts[:header], positives, negatives, own, values[:header])
    body, body_odds = _raw_values(counts[header:], positives, negatives, own, values[header:])
    if head + body == 0:
        return 0.0
    share = max(head / (head + body), _HEADER_SHARE * min(header / _FULL_HEADER, 1.0))
    head_scale = share / head if head else 0.0
    body_scale = (1 - share) / body if body else 0.0
    for part, scale in ((values[:header], head_scale), (values[header:], body_scale)):
        factor = np.float32(np.sqrt(scale))
        for i in range(len(part)):
            part[i] *= factor
    return _HINT * (head_scale * head_odds + body_scale * body_odds)


@jit
def _weigh_each(
    table: Array, slots: Indices, bounds: Indices, positives: float, negatives: float, out: Floats
) -> Array:
    hints = np.empty(len(bounds))
    for number in range(len(bounds)):
        start, body, end = bounds[number]
        hints[number] = _weigh(
            table, slots[start:end], int(body - start), positives, negatives, 0, out[start:end]
        )
    return hints
