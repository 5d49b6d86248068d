"""The shared spam model. Its score is the mean of its columns' scores; higher is spammier.

The same lessons in the same order always give the same model.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Floats
from mailfilter.learners.registry import LEARNERS
from mailfilter.mail.view import View
from mailfilter.models.spam.calibration import Calibration, Sign
from mailfilter.models.spam.clues import Clue, find_clues
from mailfilter.models.spam.column import Column
from mailfilter.models.spam.feature_tables import Features, FeatureTable
from mailfilter.models.spam.hard_cases import HardCases, Lesson
from mailfilter.models.spam.recipe import Recipe
from mailfilter.models.spam.tuning import TUNING, Tuning
from mailfilter.settings.learning import LearningSettings

__all__ = ["Clue", "Judgement", "Lesson", "SpamModel"]

BATCH_LESSONS = 10_000  # the latest that a batch learner solves over, which bounds its memory


class Judgement(NamedTuple):
    verdict: str
    score: float
    probability: float


def verdict_for(probability: float, settings: LearningSettings) -> str:
    if probability >= settings.spam_threshold:
        return "spam"
    return "ham" if probability < settings.ham_threshold else "unsure"


class SpamModel:
    def __init__(self, recipe: Recipe, tuning: Tuning = TUNING) -> None:
        self.recipe, self.tuning = recipe, tuning
        self.columns = [
            Column(column.weighting(column.size), LEARNERS[recipe.learner](column.size))
            for column in recipe.columns
        ]
        self.calibration = Calibration(tuning)
        self.hard_cases = HardCases(tuning.hard_cases)
        self.spam = self.ham = 0

    @property
    def is_mature(self) -> bool:
        return min(self.spam, self.ham) >= self.tuning.mature_from

    @property
    def is_batch(self) -> bool:
        return self.columns[0].learner.is_batch

    def score(self, features: Features, own: int = 0) -> float:
        """`own` is the class under which this very message was counted, to leave it out."""
        total = 0.0
        for column, bag in zip(self.columns, features, strict=True):
            total += column.score(bag, own)
        return total / len(features)

    def score_with_effects(self, features: Features) -> tuple[float, Floats]:
        """Each feature's effect, in the bags' order. With the learners' bias they are the score."""
        scores, effects = zip(*map(Column.score_in_terms, self.columns, features), strict=True)
        return sum(scores) / len(scores), np.concatenate(effects) / np.float32(len(scores))

    def score_all(self, table: FeatureTable) -> list[float]:
        """A column at a time, which keeps its commonest slots in the processor's cache."""
        total = np.zeros(len(table.bounds))
        for number, column in enumerate(self.columns):
            total += column.score_all(table.column(number))
        return list(map(float, total / len(self.columns)))

    def judge(self, features: Features, settings: LearningSettings) -> Judgement:
        return self.judge_score(self.score(features), settings)

    def judge_score(self, score: float, settings: LearningSettings) -> Judgement:
        probability = self.calibration.probability(score)
        verdict = verdict_for(probability, settings) if self.is_mature else "unsure"
        return Judgement(verdict, score, probability)

    def explain(self, view: View) -> list[Clue]:
        return find_clues(view, self.recipe, self.score_with_effects(self.recipe.extract(view))[1])

    def learn(self, lesson: Lesson) -> float:
        """Take a label from sorted mail, which also calibrates. Returns the score from before."""
        was_mature = self.is_mature
        before = self.absorb(lesson)
        if was_mature:
            self.calibration.observe(before, _sorted_as(lesson.y))
        return before

    def absorb(self, lesson: Lesson, keeps: bool = True) -> float:
        """Take a label that is no fair sample of the mail. Returns the score from before.

        Unless it `keeps` it, the lesson does not become a hard case.
        """
        before = self._step(lesson)
        self.count(lesson.features, lesson.y)
        if lesson.y * before < self.tuning.hard_below:
            for earlier in self.hard_cases.sample(self.tuning.replays, self.spam + self.ham):
                self._step(earlier, own=earlier.y)
            if keeps:
                self.hard_cases.add(lesson)
        return before

    def correct(self, lesson: Lesson, goal: float | None) -> float:
        """As `absorb`, and then go on to the goal, if there is one."""
        before = self.absorb(lesson)
        if goal is not None:
            self.reach(lesson.features, lesson.y, goal)
        return before

    def goal(self, features: Features, y: int, settings: LearningSettings) -> float | None:
        """Where a correction puts a score: so far past the threshold that near-copies follow."""
        if not self.is_mature:
            return None
        line, tuning = self.threshold(y, settings), self.tuning
        distance = max(y * (line - self.score(features)), 0.0)
        return line + y * (tuning.overshoot + tuning.overshoot_share * distance)

    def threshold(self, y: int, settings: LearningSettings) -> float:
        """The score at which the verdict becomes that of this class."""
        probability = settings.spam_threshold if y > 0 else settings.ham_threshold
        return self.calibration.score_at(probability)

    def reach(self, features: Features, y: int, goal: float) -> None:
        if y * (shortfall := goal - self.score(features)) > 0:
            self.move(features, shortfall)

    def move(self, features: Features, change: float) -> None:
        for column, bag in zip(self.columns, features, strict=True):
            column.move(bag, change)

    def count(self, features: Features, y: int, times: int = 1) -> None:
        """Add a message to the statistics alone; `times=-1` takes it back."""
        for column, bag in zip(self.columns, features, strict=True):
            column.observe(bag, y, times)
        if y > 0:
            self.spam += times
        else:
            self.ham += times

    def fit(self, lessons: Iterable[Lesson]) -> None:
        """Learn a whole journal of bulk labels, starting from an empty model."""
        if not self.is_batch:
            for lesson in lessons:
                self.learn(lesson)
            return
        latest: deque[Lesson] = deque(maxlen=BATCH_LESSONS)
        for lesson in lessons:
            self.count(lesson.features, lesson.y)
            latest.append(lesson)
        solved = list(latest)
        # The curve is fitted to a fifth of the lessons, as scored by a solution without them.
        self._solve([lesson for number, lesson in enumerate(solved) if number % 5 != 4])
        for _, features, y, _ in solved[4::5]:
            self.calibration.observe(self.score(features, own=y), _sorted_as(y))
        self.calibration.refit()
        self._solve(solved)

    def _step(self, lesson: Lesson, own: int = 0) -> float:
        _, features, y, margin = lesson
        before = 0.0
        for column, bag in zip(self.columns, features, strict=True):
            before += column.learn(bag, y, margin, own) / len(features)
        return before

    def _solve(self, lessons: Sequence[Lesson]) -> None:
        if not lessons:
            return
        from scipy.sparse import csr_array

        labels = np.array([lesson.y for lesson in lessons])
        for number, column in enumerate(self.columns):
            rows = [column.vector(features[number], y)[0] for _, features, y, _ in lessons]
            ends = np.cumsum([0, *(len(row.slots) for row in rows)], dtype=np.int32)
            slots, values = (np.concatenate(part) for part in zip(*rows, strict=True))
            del rows
            column.fit(
                csr_array((values, slots, ends), (len(lessons), column.learner.size)), labels
            )


def _sorted_as(y: int) -> Sign:
    return Sign.SORTED_SPAM if y > 0 else Sign.SORTED_HAM
