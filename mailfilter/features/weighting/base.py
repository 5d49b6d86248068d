"""The interface of every weighting: from how often features occur to a vector of unit length."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mailfilter.arrays import Array, Floats, Indices


class Bag(NamedTuple):
    """The distinct features of one document."""

    slots: Indices
    counts: Floats  # of each slot; may be empty for a weighting that does not use them
    header: int = 0  # how many of the slots, at the front, come from a message's header


class Bags(NamedTuple):
    """The bags of many documents, as ranges of two arrays."""

    slots: Indices
    counts: Floats
    bounds: Indices  # a row for each document: its start, the end of its header, and its end


class Weighting(ABC):
    """Its statistics are `tables` and `scalars`, so that they can be stored as deltas.

    Each table has one 4-byte entry a slot and starts as zeros. `observe` changes only the slots
    of its bag. Tables may be replaced by equal arrays, strided ones included.
    """

    table_types: ClassVar[dict[str, Any]] = {}
    uses_counts: ClassVar[bool] = True

    def __init__(self, size: int) -> None:
        self.size = size
        self.tables: dict[str, Array] = {
            name: np.zeros(size, kind) for name, kind in self.table_types.items()
        }
        self.scalars: dict[str, float] = {}

    @abstractmethod
    def observe(self, bag: Bag, y: int, times: int = 1) -> None:
        """Count a training document of class y (+1 or -1); `times=-1` takes it back."""

    @abstractmethod
    def weigh(self, bag: Bag, own: int = 0) -> tuple[Floats, float]:
        """A value for each slot, and a score that the statistics alone suggest (or 0).

        `own` is the class under which this very document was observed. A weighting that looks
        at classes then leaves the document out, or it would read its own label.
        """

    def weigh_all(self, bags: Bags) -> tuple[Floats, Array]:
        """`weigh` for each: their values, each at the place of its slot, and their scores."""
        values, hints = np.empty(len(bags.slots), np.float32), np.empty(len(bags.bounds))
        for number, (start, body, end) in enumerate(bags.bounds.tolist()):
            bag = Bag(bags.slots[start:end], bags.counts[start:end], body - start)
            values[start:end], hints[number] = self.weigh(bag)
        return values, hints

    def fade(self) -> bool:
        """Scale all statistics down if they are about to overflow; whether it did."""
        return False

    def hints(self, bag: Bag, values: Floats) -> Floats:
        """Each slot's part of the score that `weigh` suggested along with these values."""
        return np.zeros(len(bag.slots), np.float32)
