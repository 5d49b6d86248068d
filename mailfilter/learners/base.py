"""The interface of every binary linear learner: f(x) = w.x + bias, with labels +1 and -1."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mailfilter.arrays import Array, Floats, Indices
from mailfilter.jit import jit, jit_reordered
from mailfilter.processor import prefetch


class Vector(NamedTuple):
    """A sparse vector. No slot occurs twice."""

    slots: Indices
    values: Floats


def examples_of(matrix: Any, labels: Array) -> Iterator[tuple[Vector, int]]:
    """The rows of a SciPy CSR matrix, each with its label."""
    for row, label in enumerate(labels):
        part = slice(matrix.indptr[row], matrix.indptr[row + 1])
        yield Vector(matrix.indices[part], matrix.data[part]), int(label)


class LinearLearner(ABC):
    """Its whole state is `tables` and `scalars`, so that it can be stored as deltas.

    Each table has one float32 a slot and starts as zeros. `learn` and `move` change only the
    slots of their vector. Tables may be replaced by equal arrays, strided ones included.
    """

    table_names: ClassVar[tuple[str, ...]] = ("weights",)
    # Whether `fit` solves a problem that a pass of `learn` only approaches.
    is_batch: ClassVar[bool] = False

    def __init__(self, size: int) -> None:
        self.size = size
        self.tables: dict[str, Floats] = {
            name: np.zeros(size, np.float32) for name in self.table_names
        }
        self.scalars: dict[str, float] = {"bias": 0.0}

    def learn(self, x: Vector, y: int, offset: float = 0.0) -> float:
        """Take one example. Returns its score from before; that and its margin include `offset`."""
        score = self.score(x) + offset
        self._update(x, y, y * score)
        return score

    @abstractmethod
    def _update(self, x: Vector, y: int, margin: float) -> None: ...

    def fit(self, matrix: Any, labels: Array) -> None:
        """Learn from the rows of a SciPy CSR matrix, starting from an empty model."""
        for x, y in examples_of(matrix, labels):
            self.learn(x, y)

    def score(self, x: Vector) -> float:
        return dot(self.tables["weights"], x.slots, x.values) + self.scalars["bias"]

    def score_all(self, x: Vector, bounds: Indices) -> Array:
        """`score` for many vectors: the first and last entry of a row bound one within x."""
        return _dot_each(self.tables["weights"], *x, bounds) + self.scalars["bias"]

    def add_terms(self, x: Vector, out: Floats) -> None:
        """Add to `out` what each slot of x adds to its score."""
        _add_products(self.tables["weights"], x.slots, x.values, out)

    def weights_at(self, slots: Indices | slice) -> Floats:
        """The w of f(x), for explanations and for scoring a matrix."""
        return self.tables["weights"][slots]

    def move(self, x: Vector, change: float) -> None:
        """Make the smallest change to w that adds `change` to the score of x."""
        if length := squared_norm(x.values):
            add(self.tables["weights"], x.slots, x.values, change / length)


@jit_reordered
def dot(weights: Floats, slots: Indices, values: Floats) -> float:
    total = 0.0
    for i in range(len(slots)):
        total += weights[np.uint32(slots[i])] * values[i]
    return total


@jit
def _dot_each(weights: Floats, slots: Indices, values: Floats, bounds: Indices) -> Array:
    products = np.empty(len(bounds))
    for number in range(len(bounds)):
        start, end = bounds[number, 0], bounds[number, -1]
        for slot in slots[start:end]:
            prefetch(weights, slot)
        products[number] = dot(weights, slots[start:end], values[start:end])
    return products


@jit_reordered
def add(weights: Floats, slots: Indices, values: Floats, factor: float) -> None:
    for i in range(len(slots)):
        weights[np.uint32(slots[i])] += factor * values[i]


@jit_reordered
def _add_products(weights: Floats, slots: Indices, values: Floats, out: Floats) -> None:
    for i in range(len(slots)):
        out[i] += weights[np.uint32(slots[i])] * values[i]


@jit_reordered
def squared_norm(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i] * values[i]
    return total
