"""Turn a score into a probability: a logistic curve fitted to scores given before learning.

Sorted mail tells its class outright. At a site, users move some of the mistakes and nothing
else, so there the curve is fitted to what became of all the mail of those who move any.
"""

import math
from collections import deque
from enum import IntEnum
from typing import Any

import numpy as np

from mailfilter.arrays import Array
from mailfilter.models.spam.tuning import TUNING, Tuning

_REMEMBERED = 2000
_REFIT_EVERY, _EARLY_REFIT_EVERY, _EARLY = 100, 25, 800
_FEWEST_SLIPS, _MOST_SLIPS = 0.0002, 0.05  # the share of sorted mail that may be plain wrong
_LONGEST_STEP = 1.0
_ASSUMED_SPAM = 10  # missed messages that the assumed share of junked ones counts for
# Until they have scores of their own, the classes count as so many, so far from 0 and so wide.
_TYPICAL_COUNT, _TYPICAL_SCORE, _TYPICAL_SPREAD = 5, 1.0, 0.5
_MIDDLE_OFFSET = 0.1  # good mail has the longer tail


class Sign(IntEnum):
    """What became of a scored message. Stored by number."""

    SORTED_SPAM = 0
    SORTED_HAM = 1
    JUNKED = 2
    LEFT_IN_INBOX = 3
    RESCUED = 4
    LEFT_IN_JUNK = 5


_IN_INBOX = (Sign.JUNKED, Sign.LEFT_IN_INBOX)


class Calibration:
    def __init__(self, tuning: Tuning = TUNING) -> None:
        self._tuning = tuning
        self.slope, self.intercept = map(float, self._prior(0.0))
        self._slips, self._junking = _FEWEST_SLIPS, tuning.junking
        self._seen, self._caution = 0, tuning.young_caution
        self._scores: deque[float] = deque(maxlen=_REMEMBERED)
        self._signs: deque[int] = deque(maxlen=_REMEMBERED)

    @property
    def middle(self) -> float:
        """The score of even odds, without the caution of a young model."""
        return -self.intercept / self.slope

    def probability(self, score: float) -> float:
        odds = min(max(self.slope * (score - self._caution) + self.intercept, -700.0), 700.0)
        return 1 / (1 + math.exp(-odds))

    def score_at(self, probability: float) -> float:
        probability = min(max(probability, 1e-9), 1 - 1e-9)
        return math.log(probability / (1 - probability)) / self.slope + self.middle + self._caution

    def observe(self, score: float, sign: Sign) -> None:
        self._scores.append(round(score, 3))
        self._signs.append(int(sign))
        self._seen += 1
        if self._seen % (_REFIT_EVERY if self._seen > _EARLY else _EARLY_REFIT_EVERY) == 0:
            self.refit()

    def of_moves(self) -> list[tuple[float, Sign]]:
        """The observations that did not come from sorted mail."""
        observed = zip(self._scores, map(Sign, self._signs), strict=True)
        return [(score, sign) for score, sign in observed if sign > Sign.SORTED_HAM]

    def refit(self) -> None:
        """Expectation-maximisation, as no sign tells a message's class for certain."""
        if not self._scores:
            return
        tuning, scores = self._tuning, np.fromiter(self._scores, float)
        signs = np.fromiter(self._signs, int)
        is_sorted = signs <= Sign.SORTED_HAM
        inputs = np.array([scores, np.ones(len(scores))])
        firmness = np.where(is_sorted, tuning.slope_precision, tuning.slope_precision_of_moves)
        precision = np.array([firmness.mean(), tuning.intercept_precision])
        is_junked, is_in_inbox = signs == Sign.JUNKED, np.isin(signs, _IN_INBOX)
        curve, prior = np.array([self.slope, self.intercept]), None
        for _ in range(30):
            foreseen = (1 + np.tanh(curve @ inputs / 2)) / 2
            if_spam, if_ham = self._chances()[:, signs]
            is_spam = if_spam * foreseen / (if_spam * foreseen + if_ham * (1 - foreseen))
            if prior is None:
                prior = self._prior(_gap(scores, is_spam) + _MIDDLE_OFFSET)
            if is_sorted.any():
                slips = abs(is_spam - (signs == Sign.SORTED_SPAM))[is_sorted].mean()
                self._slips = min(max(float(slips), _FEWEST_SLIPS), _MOST_SLIPS)
            junked = is_spam @ is_junked + _ASSUMED_SPAM * tuning.junking
            self._junking = float(junked / (is_spam @ is_in_inbox + _ASSUMED_SPAM))
            gradient = precision * (curve - prior) - inputs @ (is_spam - foreseen)
            hessian = (inputs * foreseen * (1 - foreseen)) @ inputs.T + np.diag(precision)
            step = np.linalg.solve(hessian, gradient)
            # Newton's step can overshoot where the curve is flat.
            curve -= np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
            if step @ gradient < 3e-3:
                break
        self._caution = tuning.young_caution * 0.5 ** (self._seen / tuning.caution_halves_at)
        # A higher score must stay spammier, even if the labels are noise.
        self.slope, self.intercept = max(float(curve[0]), 1e-3), float(curve[1])

    def as_json(self) -> list[Any]:
        fitted = [self.slope, self.intercept, self._caution, self._slips, self._junking]
        return [fitted, self._seen, [*self._scores], [*self._signs]]

    def restore(self, stored: list[Any]) -> None:
        fitted, self._seen, scores, signs = stored
        self.slope, self.intercept, self._caution, self._slips, self._junking = fitted
        self._scores, self._signs = deque(scores, _REMEMBERED), deque(signs, _REMEMBERED)

    def _prior(self, gap: float) -> Array:
        tuning = self._tuning
        middle = min(max(gap, tuning.lowest_middle), tuning.highest_middle)
        return np.array([tuning.prior_slope, -tuning.prior_slope * middle])

    def _chances(self) -> Array:
        """Of each sign, for a spam and for a ham. Signs come in pairs that add up to one."""
        tuning = self._tuning
        pairs = (
            (1 - self._slips, self._junking, tuning.slipping),
            (self._slips, tuning.slipping, tuning.rescuing),
        )
        return np.array([[p for chance in row for p in (chance, 1 - chance)] for row in pairs])


def _gap(scores: Array, is_spam: Array) -> float:
    """The score that is as many standard deviations from the one class as from the other."""
    means, spreads = [], []
    for weights, typical in ((is_spam, _TYPICAL_SCORE), (1 - is_spam, -_TYPICAL_SCORE)):
        count = weights.sum() + _TYPICAL_COUNT
        means.append((weights @ scores + _TYPICAL_COUNT * typical) / count)
        squares = weights @ (scores - means[-1]) ** 2 + _TYPICAL_COUNT * _TYPICAL_SPREAD**2
        spreads.append(math.sqrt(squares / count))
    return float((means[0] * spreads[1] + means[1] * spreads[0]) / sum(spreads))
