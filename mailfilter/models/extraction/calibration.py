"""Turn the evidence for a candidate into the chance that it is right.

The weights start from those that suited many tasks, and move as far as trials on the model's own
examples give reason to. So ten examples get a sensible confidence, and a thousand an exact one.
"""

import numpy as np

from mailfilter.arrays import Array
from mailfilter.learners.logistic import most_probable

# Each kind of evidence: its usual weight in log-odds, as `python -m benchmarks.fields.constants`
# fits it, and an estimate of how far tasks differ from that.
EVIDENCE = {
    "tagged": (0.69, 0.5),
    "tagger's lead": (1.83, 0.3),
    "strangeness if tagged": (-0.4, 0.08),
    "another value leads": (-1.54, 0.4),
    "no code, in a field of codes": (-4.54, 0.8),
    "code": (2.17, 0.5),
    "code finder's score": (0.46, 0.15),
    "strangeness of a code": (-0.35, 0.08),
    "tagger agrees": (2.07, 0.4),
    "agreeing tagger's lead": (1.21, 0.15),
    "behind the text's best code": (-3.08, 0.25),
}
_OF_A_FIELD = 0.0, 0.4  # each field has a bias of its own


def fit_weights(evidence: Array, labels: Array, is_right: Array, fields: int) -> Array:
    """From candidates that a model proposed for examples that it had not learned."""
    from scipy import sparse

    usual, spreads = np.array([*EVIDENCE.values(), *[_OF_A_FIELD] * fields]).T
    if not len(is_right):
        return np.asarray(usual)
    matrix = sparse.hstack([sparse.csr_array(evidence), sparse.eye_array(fields).tocsr()[labels]])
    moves = most_probable(matrix * spreads, is_right, np.ones(len(is_right)), matrix @ usual)
    return np.asarray(usual + moves * spreads)


def calibrated(evidence: Array, labels: Array, weights: Array) -> Array:
    return chance(evidence @ weights[: len(EVIDENCE)] + weights[len(EVIDENCE) + labels])


def chance(log_odds: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))
