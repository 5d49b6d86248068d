"""Logistic regression with a Gaussian prior of variance C on each weight. Scores are log-odds.

`fit` finds the most probable weights. `learn` follows them online: it keeps the curvature that
the examples so far put on each weight (a diagonal Laplace approximation), so a feature that
has been seen often moves less than a new one.
"""

import math
from typing import Any

import numpy as np

from mailfilter.arrays import Array
from mailfilter.learners.base import Vector, add
from mailfilter.learners.convex import ConvexLearner, newton


class Logistic(ConvexLearner):
    table_names = ("weights", "curvature")

    def __init__(self, size: int, c: float = 30.0, tolerance: float = 1e-4, **costs: float) -> None:
        super().__init__(size, c, **costs)
        self._tolerance = tolerance

    def _update(self, x: Vector, y: int, margin: float) -> None:
        weight = self.class_weights[y]
        direction = x.values / (1 / self.c + self.tables["curvature"][x.slots])
        doubt = _doubt_after_step(margin, weight * float(direction @ x.values))
        add(self.tables["weights"], x.slots, direction, y * weight * doubt)
        add(self.tables["curvature"], x.slots, x.values**2, weight * doubt * (1 - doubt))

    def fit(self, matrix: Any, labels: Array) -> None:
        super().fit(matrix, labels)
        curvature = _log_loss(matrix @ self.tables["weights"] + self.scalars["bias"])[2]
        weighted = (self.weights_of(labels) * curvature).astype(np.float32)
        self.tables["curvature"][:] = weighted @ matrix.power(2)

    def _solve(self, signed: Any, costs: Array) -> Array:
        return newton(signed, costs, _log_loss, self._tolerance)


def _log_loss(margins: Array) -> tuple[Array, Array, Array]:
    doubt = (1 - np.tanh(margins / 2)) / 2
    return np.logaddexp(0, -margins), -doubt, doubt * (1 - doubt)


def _doubt_after_step(margin: float, reach: float) -> float:
    """The d with d = P(wrong class) at margin + reach * d. Taken before the step, it overshoots."""
    low, high = 0.0, 1.0
    for _ in range(24):
        doubt = (low + high) / 2
        if math.log(doubt / (1 - doubt)) + margin + reach * doubt < 0:
            low = doubt
        else:
            high = doubt
    return low


def most_probable(
    matrix: Any, truth: Array, costs: Array, prior_scores: Array | float = 0
) -> Array:
    """Weights with a standard normal prior, for scores that add to `prior_scores`. No bias.

    `truth` says which rows are positive, and `costs` how much each counts.
    """
    from scipy import sparse

    signs = np.where(truth, 1.0, -1.0)
    signed = sparse.csr_array(sparse.diags_array(signs) @ matrix)
    return newton(signed, costs, lambda margins: _log_loss(margins + signs * prior_scores), 1e-5)
