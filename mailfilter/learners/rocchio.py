"""Rocchio: w is the difference of the class means, and the plane passes through their midpoint.

f is scaled so that the two means score +1 and -1. The tables hold each class's sum, and
`weights` holds only what `move` has added since.
"""

from typing import Any

import numpy as np

from mailfilter.arrays import Array, Floats, Indices
from mailfilter.learners.base import LinearLearner, Vector, add, dot, examples_of, squared_norm

_CLASSES = {1: "positive", -1: "negative"}


class Rocchio(LinearLearner):
    table_names = ("weights", "positive", "negative")

    def __init__(self, size: int) -> None:
        super().__init__(size)
        # Kept up to date example by example, so that nothing ever walks a whole table.
        self.scalars["product"] = 0.0
        for name in _CLASSES.values():
            self.scalars |= {f"{name}_count": 0.0, f"{name}_square": 0.0, f"{name}_factor": 0.0}

    def _update(self, x: Vector, y: int, margin: float) -> None:
        self._add_to_class(x, y)

    def fit(self, matrix: Any, labels: Array) -> None:
        """Without the score that `learn` returns, since no step depends on it."""
        for x, y in examples_of(matrix, labels):
            self._add_to_class(x, y)

    def _add_to_class(self, x: Vector, y: int) -> None:
        own, other = _CLASSES[y], _CLASSES[-y]
        self.scalars[f"{own}_count"] += 1
        self.scalars[f"{own}_square"] += 2 * dot(self.tables[own], *x) + squared_norm(x.values)
        self.scalars["product"] += dot(self.tables[other], *x)
        add(self.tables[own], *x, 1.0)
        self._place_plane()

    def score(self, x: Vector) -> float:
        return float(self.weights_at(x.slots) @ x.values) + self.scalars["bias"]

    def score_all(self, x: Vector, bounds: Indices) -> Array:
        parts = (slice(row[0], row[-1]) for row in bounds)
        return np.array([self.score(Vector(x.slots[part], x.values[part])) for part in parts])

    def add_terms(self, x: Vector, out: Floats) -> None:
        out += self.weights_at(x.slots) * x.values

    def weights_at(self, slots: Indices | slice) -> Floats:
        weights = self.tables["weights"][slots]
        for name in _CLASSES.values():
            weights = weights + self.scalars[f"{name}_factor"] * self.tables[name][slots]
        return weights

    def _place_plane(self) -> None:
        scalars = self.scalars
        positives, negatives = (max(scalars[f"{name}_count"], 1) for name in _CLASSES.values())
        positive_square = scalars["positive_square"] / positives**2
        negative_square = scalars["negative_square"] / negatives**2
        product = scalars["product"] / (positives * negatives)
        squared_distance = positive_square + negative_square - 2 * product
        # Means that differ by rounding alone define no plane.
        apart = squared_distance > 1e-6 * (positive_square + negative_square)
        scale = 2 / squared_distance if apart else 0.0
        scalars["positive_factor"] = scale / positives
        scalars["negative_factor"] = -scale / negatives
        scalars["bias"] = scale * (negative_square - positive_square) / 2
