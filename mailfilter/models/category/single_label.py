"""From scores to probabilities and a label, where a document has one category or none.

A softmax of the scores says which category is right, if one is. But mail about something else is
also nearer to one category than to the others. So the probability is capped by the evidence: how
much in the document speaks for any category. The price is too little confidence in mail that
does belong there but is unlike the examples.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from mailfilter.arrays import Array
from mailfilter.models.category.scorers import Scores

_PRIOR_STRENGTH = (8.0, 2.0)  # for the logarithm of `sharpness`, and for `none_score`
# With two categories the cap is 0.8 where the evidence is _LEAST_EVIDENCE plus _OF_TYPICAL times
# that of the typical held-out example.
_LEAST_EVIDENCE, _OF_TYPICAL = 0.056, 0.25
# Examples of no category teach the learner what else there is. So many halve the evidence needed.
_NONES_TO_HALVE = 100
_STEEPNESS = 1.4  # log-odds, from no evidence to that much
_FOR_BREADTH = 0.4  # the more categories, the less mail is about something else


class SingleLabel(NamedTuple):
    """The defaults serve when there are too few documents to fit it."""

    sharpness: float = 9.0
    none_score: float = -1.0  # "no category" competes with this score
    enough_evidence: float = 0.08  # 0 where evidence means nothing, as for svmlight vectors
    may_give_none: bool = False

    def fitted(self, scores: Scores, truth: Array) -> "SingleLabel":
        """To the scores of documents that the learner had not seen."""
        from scipy.optimize import minimize

        best = scores.is_best
        prior = np.array([np.log(self.sharpness), self.none_score])

        def loss(guess: Array) -> float:
            chances = _shares(scores.values, np.exp(guess[0]), guess[1])[best]
            misfit = -np.log(np.where(truth[best], chances, 1 - chances) + 1e-6).sum()
            return float(misfit + (guess - prior) ** 2 @ _PRIOR_STRENGTH / 2)

        log_sharpness, none_score = minimize(loss, prior, bounds=[(0.5, 3), (-3, 1)]).x.tolist()
        fitted = self._replace(sharpness=math.exp(log_sharpness), none_score=none_score)
        if not (self.enough_evidence and truth.any()):
            return fitted
        has_category = truth.any(axis=1)
        typical = max(float(np.median(scores.evidence.max(axis=1)[has_category])), 0)
        relief = 1 + int((~has_category).sum()) / _NONES_TO_HALVE
        return fitted._replace(enough_evidence=(_LEAST_EVIDENCE + _OF_TYPICAL * typical) / relief)

    def probabilities(self, scores: Scores) -> Array:
        chances = _shares(scores.values, self.sharpness, self.none_score)
        if not self.enough_evidence:
            return chances
        evidence = scores.evidence.max(axis=1, keepdims=True)
        at_enough = np.log(0.8 / 0.2) + _FOR_BREADTH * np.log(chances.shape[1] / 2)
        cap = expit(at_enough + _STEEPNESS * (evidence / self.enough_evidence - 1))
        return np.asarray(
            chances * cap / np.maximum(chances.max(axis=1, keepdims=True), cap + 1e-12)
        )

    def decide(self, scores: Scores) -> tuple[Array, Array]:
        chances = self.probabilities(scores)
        given = scores.is_best
        if self.may_give_none:
            given &= chances >= 1 - chances.sum(axis=1, keepdims=True)
        return given, chances


def _shares(values: Array, sharpness: float, none_score: float) -> Array:
    rivals = np.column_stack([values, np.full(len(values), none_score)])
    return np.asarray(softmax(sharpness * rivals, axis=1)[:, :-1])
