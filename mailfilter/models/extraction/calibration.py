"""Turn the evidence for a candidate into the chance that it is right.

The weights start from those that suited many tasks, and move as far as trials on the model's own
examples give reason to. So ten examples get a sensible confidence, and a thousand an exact one.
"""

import numpy as np

from mailfilter.arrays import Array
from mailfilter.learners.logistic import most_probable

# Each kind of evidence: its usual weight in log-odds, and how far tasks differ from that.
EVIDENCE = {
    "tagged": (1.6, 0.7),
    "tagger's lead": (1.3, 0.4),
    "tagger's lead up to 1": (0.3, 0.4),
    "strangeness if tagged": (-0.2, 0.1),
    "no code, in a field of codes": (-3.8, 1.0),
    "code": (2.6, 0.7),
    "code finder's score": (1.15, 0.2),
    "strangeness of a code": (-0.45, 0.1),
    "tagger agrees": (1.6, 0.5),
    "agreeing tagger's lead": (0.65, 0.2),
    "behind the text's best code": (-1.7, 0.3),
}
USUAL_WEIGHTS, _SPREADS = np.array(list(EVIDENCE.values())).T


def fit_weights(evidence: Array, is_right: Array) -> Array:
    """From candidates that a model proposed for examples that it had not learned."""
    if not len(is_right):
        return np.asarray(USUAL_WEIGHTS)
    costs = np.ones(len(is_right))
    moves = most_probable(evidence * _SPREADS, is_right, costs, evidence @ USUAL_WEIGHTS)
    return np.asarray(USUAL_WEIGHTS + moves * _SPREADS)


def chance(log_odds: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))
