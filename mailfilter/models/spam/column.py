"""One representation's weighting and learner, over one table that holds the state of both."""

from typing import Any

import numpy as np

from mailfilter.arrays import Array, Bytes, Floats
from mailfilter.features.weighting.base import Bag, Bags, Weighting
from mailfilter.jit import jit
from mailfilter.learners.base import LinearLearner, Vector


class Column:
    def __init__(self, weighting: Weighting, learner: LinearLearner) -> None:
        self.weighting, self.learner = weighting, learner
        # A slot's counts lie beside its weight, so that scoring waits for memory once a feature.
        owners = (weighting.tables, learner.tables)
        self._cells = np.zeros((learner.size, sum(map(len, owners))), np.uint32)
        places = iter(self._cells.T)
        for tables in owners:
            tables.update({name: next(places).view(table.dtype) for name, table in tables.items()})

    def vector(self, bag: Bag, own: int = 0) -> tuple[Vector, float]:
        values, hint = self.weighting.weigh(bag, own)
        return Vector(bag.slots, values), hint

    def score(self, bag: Bag, own: int = 0) -> float:
        vector, hint = self.vector(bag, own)
        return self.learner.score(vector) + hint

    def score_in_terms(self, bag: Bag) -> tuple[float, Floats]:
        """The score, and what each slot adds to it."""
        vector, hint = self.vector(bag)
        terms = self.weighting.hints(bag, vector.values)
        self.learner.add_terms(vector, terms)
        return self.learner.score(vector) + hint, terms

    def score_all(self, bags: Bags) -> Array:
        values, hints = self.weighting.weigh_all(bags)
        scores: Array = self.learner.score_all(Vector(bags.slots, values), bags.bounds) + hints
        return scores

    def learn(self, bag: Bag, y: int, margin: float, own: int) -> float:
        """Returns the score from before."""
        vector, hint = self.vector(bag, own)
        head_start = y * (1 - margin)  # learners aim at a margin of 1
        return self.learner.learn(vector, y, hint + head_start) - head_start

    def fit(self, matrix: Any, labels: Array) -> None:
        """Replace the weights by a batch solution."""
        solver = type(self.learner)(self.learner.size)
        solver.fit(matrix, labels)
        for name, table in self.learner.tables.items():
            table[:] = solver.tables[name]
        self.learner.scalars = solver.scalars

    def move(self, bag: Bag, change: float) -> None:
        self.learner.move(self.vector(bag)[0], change)

    def observe(self, bag: Bag, y: int, times: int = 1) -> None:
        self.weighting.fade()
        self.weighting.observe(bag, y, times)

    def block(self, start: int, end: int) -> tuple[Bytes, Array]:
        """A range of slots in short: a bit for each of its entries, and those that are not zero."""
        entries = self._cells[start:end].ravel()
        return np.packbits(entries != 0, bitorder="little"), _nonzero(entries)

    def put_block(self, start: int, mask: Bytes, values: Array) -> None:
        entries = self._cells[start:].ravel()[: 8 * len(mask)]
        _spread(mask, np.append(values, np.uint32(0)), entries)


# NumPy's masks branch on every entry, which is slow on a half-full table.
@jit
def _nonzero(entries: Array) -> Array:
    values = np.empty(len(entries) + 1, np.uint32)
    count = 0
    for entry in entries:
        values[np.uint64(count)] = entry
        count += entry != 0
    return values[:count]


@jit
def _spread(mask: Bytes, values: Array, entries: Array) -> None:
    taken = 0
    for at in range(len(entries)):
        present = mask[at >> 3] >> (at & 7) & 1
        entries[at] = values[np.uint64(taken)] * present
        taken += present
