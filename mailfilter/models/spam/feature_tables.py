"""Turn views into a bag of features for each column, many messages in one compiled call."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array, Bytes, Floats, Indices
from mailfilter.features.folding import FOLDED, KINDS, NO_ORIGINS, Codes
from mailfilter.features.grams import (
    Representation,
    drop_repeats,
    marks,
    most_windows,
    write_hashes,
)
from mailfilter.features.weighting.base import Bag, Bags
from mailfilter.jit import jit
from mailfilter.mail.view import View
from mailfilter.models.spam.zones import HEADER_ZONES, ZONES, end_to_end, units_of, zone_texts

Features = tuple[Bag, ...]

_ZONES = len(ZONES)
_NO_COUNTS = np.empty(0, np.float32)


def table_bits(representation: Representation) -> int:
    """Single words and character n-grams recur, so they need half the slots that pairs do."""
    return 20 if len(representation.patterns) == 1 else 21


class FeatureTable(NamedTuple):
    """The features of many messages in three arrays, which pass cheaply between processes."""

    slots: Indices
    counts: Floats
    bounds: Indices  # by message and column, a row as in `Bags`

    def column(self, number: int) -> Bags:
        return Bags(self.slots, self.counts, np.ascontiguousarray(self.bounds[:, number]))

    def rows(self) -> list[Features]:
        """Each keeps the whole table in memory."""
        slots, counts, bounds = self
        return [
            tuple([Bag(slots[a:end], counts[a:end], body - a) for a, body, end in columns])
            for columns in bounds.tolist()
        ]


class FeatureExtractor:
    def __init__(self, columns: Sequence[tuple[Representation, bool]]) -> None:
        """Each column is a representation, and whether its bags need counts."""
        self._counted = [number for number, (_, counted) in enumerate(columns) if counted]
        self._patterns = np.concatenate([kind.patterns for kind, _ in columns])
        rows = [
            (kind.of_characters, len(kind.patterns), table_bits(kind), counted)
            for kind, counted in columns
        ]
        self._columns = np.array(rows, np.int32)

    def table(self, views: Iterable[View]) -> FeatureTable:
        source, sizes = end_to_end([text for view in views for text in zone_texts(view)])
        slots, bounds = _fill(
            source, sizes, self._columns, self._patterns, FOLDED, KINDS, NO_ORIGINS, marks.bits
        )
        if not self._counted:
            return FeatureTable(slots, _NO_COUNTS, bounds)
        counts = np.ones(len(slots), np.float32)
        for row in (columns[number] for columns in bounds for number in self._counted):
            start, _, end = row
            distinct, repeats = np.unique(slots[start:end], return_counts=True)
            end = start + len(distinct)
            slots[start:end], counts[start:end], row[1:] = distinct, repeats, (start, end)
        return FeatureTable(slots, counts, bounds)


@jit
def _fill(
    source: Codes,
    sizes: Indices,
    columns: Indices,
    all_patterns: Indices,
    folded: Array,
    kinds: Bytes,
    origins: Indices,
    seen: Array,
) -> tuple[Indices, Indices]:
    """The slots and bounds of a table, with the repeats still in the columns that count them."""
    bounds = np.empty((len(sizes) // _ZONES, len(columns), 3), np.int32)
    slots = np.empty(len(source) + 2000, np.int32)
    read = filled = 0
    for message in range(len(bounds)):
        own = sizes[message * _ZONES : (message + 1) * _ZONES]
        length = own.sum()
        units = units_of(source[read : read + length], own, folded, kinds, origins)
        read += length
        first_pattern = 0
        for column in range(len(columns)):
            of_characters, pattern_count, bits, counted = columns[column]
            patterns = all_patterns[first_pattern : first_pattern + pattern_count]
            first_pattern += pattern_count
            zones = units.spans[of_characters]
            slots = _with_room(slots, filled, most_windows(zones, patterns))
            header = count = 0
            for part in (zones[:HEADER_ZONES], zones[HEADER_ZONES:]):
                header, out = count, slots[filled + count :]
                if of_characters:
                    count += write_hashes(units.codes, part, patterns, int(bits), out)
                else:
                    count += write_hashes(units.hashes, part, patterns, int(bits), out)
            if not counted:
                header, count = drop_repeats(slots[filled : filled + count], header, seen)
            bounds[message, column] = filled, filled + header, filled + count
            filled += count
    return slots[:filled], bounds


@jit
def _with_room(slots: Indices, filled: int, needed: int) -> Indices:
    if filled + needed <= len(slots):
        return slots
    larger = np.empty(2 * filled + needed, np.int32)
    for at in range(filled):
        larger[at] = slots[at]
    return larger
