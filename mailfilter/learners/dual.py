"""A linear margin learner solved by coordinate ascent in the dual (Hsieh et al. 2008).

Each example owns a variable, alpha, and w is its prior plus the sum of alpha y x. A visit sets one
alpha to its best value. With the hinge loss the first pass is the online hyperplane, and later
passes may take a step back; with the squared hinge, run to the end, it is LIBLINEAR's default SVM.
"""

from typing import Any, NamedTuple

import numpy as np

from mailfilter.arrays import Array, Floats
from mailfilter.jit import jit_reordered

# The square of the constant feature whose weight is the bias.
BIAS_SQUARED = 0.1
_TOLERANCE = 0.1


class Plane(NamedTuple):
    weights: Floats
    bias: float
    # What each example adds to its own score. Without it, the score is a cautious estimate of
    # what a model that never saw the example would say (Jaakkola and Haussler 1999).
    own_parts: Array | float = 0.0


def fit_dual(
    matrix: Any, signs: Array, costs: Array, squared: bool, passes: int, prior: Array | float = 0.0
) -> Plane:
    """Minimise |w - prior|^2 / 2 + the sum of cost * loss over rows of a float32 CSR matrix."""
    ridges = 0.5 / costs if squared else np.zeros(len(costs))
    limits = np.full(len(costs), np.inf) if squared else costs
    weights = np.full(matrix.shape[1], prior, np.float32)
    bias, own_parts = _ascend(
        matrix.indptr, matrix.indices, matrix.data, signs, ridges, limits, passes, weights
    )
    return Plane(weights, bias, own_parts)


@jit_reordered
def _ascend(
    starts: Array,
    columns: Array,
    values: Floats,
    signs: Array,
    ridges: Array,
    limits: Array,
    passes: int,
    weights: Floats,
) -> tuple[float, Array]:
    rows = len(signs)
    alphas, lengths = np.zeros(rows), np.zeros(rows)
    order = np.arange(rows)
    active, bias, last_worst = rows, 0.0, np.inf
    np.random.seed(0)
    for _ in range(passes):
        np.random.shuffle(order[:active])
        was_complete, worst, kept = active == rows, 0.0, 0
        for place in range(active):
            row = order[place]
            first, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
            product = np.float32(0)
            for i in range(first, end):
                product += weights[np.uint32(columns[i])] * values[i]
            slope = signs[row] * (product + bias) - 1 + ridges[row] * alphas[row]
            # Examples well outside the margin rest until the others have settled.
            if alphas[row] > 0 or slope <= last_worst:
                order[place], order[kept] = order[kept], row
                kept += 1
            if (alphas[row] == 0 and slope >= 0) or (alphas[row] == limits[row] and slope <= 0):
                continue
            worst = max(worst, abs(slope))
            if not lengths[row]:
                length = BIAS_SQUARED
                for i in range(first, end):
                    length += values[i] * values[i]
                lengths[row] = length
            alpha = min(max(alphas[row] - slope / (lengths[row] + ridges[row]), 0), limits[row])
            step = np.float32(signs[row] * (alpha - alphas[row]))
            alphas[row] = alpha
            bias += float(step) * BIAS_SQUARED
            for i in range(first, end):
                weights[np.uint32(columns[i])] += step * values[i]
        if worst < _TOLERANCE and was_complete:
            break
        active, last_worst = (rows, _TOLERANCE) if worst < _TOLERANCE else (kept, min(worst, 0.2))
    return bias, signs * alphas * lengths
