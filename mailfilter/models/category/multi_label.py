"""From scores to probabilities and labels, where a document may have several categories.

The log-odds are linear in a category's score, in how far it lies behind the best other
category, and in how far ahead. They are fitted to the scores of documents that the learner had
not seen, so data in which every document has a label learns to favour the best category.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from mailfilter.arrays import Array
from mailfilter.models.category.scorers import Scores

_PRIOR_STRENGTH = 1.0
_CONTENDING = -1.0  # lower scores are the many easy cases, which would bend the fit their way


class MultiLabel(NamedTuple):
    """The defaults serve when there are too few documents to fit it."""

    score: float = 4.0
    behind: float = 0.0
    ahead: float = 1.0
    offset: float = 0.0
    threshold: float = 0.5  # the probability from which a category is given
    gives_best: bool = (
        False  # instead; single-label models of version 1 were stored with this curve
    )

    def fitted(self, scores: Scores, truth: Array) -> "MultiLabel":
        from scipy.optimize import minimize

        standing = _standing(scores.values)
        chosen = (scores.values > _CONTENDING) | (standing[..., 1] == 0)
        rows, answers, prior = standing[chosen].astype(float), truth[chosen], np.array(self[:4])

        def loss(factors: Array) -> tuple[float, Array]:
            log_odds, pull = rows @ factors, _PRIOR_STRENGTH * (factors - prior)
            misfit = np.logaddexp(0, log_odds).sum() - log_odds[answers].sum()
            return misfit + pull @ (factors - prior) / 2, (expit(log_odds) - answers) @ rows + pull

        # A higher score may never mean a lower probability.
        bounds = [(1, None), (0, None), (0, None), (None, None)]
        fitted = MultiLabel(*minimize(loss, prior, jac=True, bounds=bounds).x.tolist())
        # F1 is at its highest when the threshold is half that F1 (Lipton et al. 2014).
        assigned = fitted.probabilities(scores) > 0.4
        half_f1 = (assigned & truth).sum() / max(assigned.sum() + truth.sum(), 1)
        return fitted._replace(threshold=max(float(half_f1), 0.25))

    def probabilities(self, scores: Scores) -> Array:
        return np.asarray(expit(_standing(scores.values) @ np.array(self[:4])))

    def decide(self, scores: Scores) -> tuple[Array, Array]:
        chances = self.probabilities(scores)
        return scores.is_best if self.gives_best else chances > self.threshold, chances


def _standing(scores: Array) -> Array:
    """Document x category x (score, behind, ahead, 1)."""
    ranked = np.sort(np.column_stack([scores, scores.min(axis=1)]), axis=1)
    best, second = ranked[:, -1:], ranked[:, -2:-1]
    return np.stack(
        [scores, scores - best, np.maximum(scores - second, 0), np.ones_like(scores)], -1
    )
