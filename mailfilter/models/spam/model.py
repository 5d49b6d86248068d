"""The shared spam model. Its score is the mean of its columns' scores; higher is spammier.

The same lessons in the same order always give the same model.
"""

import secrets
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mailfilter.learners.registry import LEARNERS
from mailfilter.mail.view import View
from mailfilter.models.spam.bagging import Features, FeatureTable
from mailfilter.models.spam.calibration import Calibration
from mailfilter.models.spam.clues import Clue, find_clues
from mailfilter.models.spam.column import Column
from mailfilter.models.spam.hard_cases import HardCases, Lesson
from mailfilter.models.spam.recipe import Recipe
from mailfilter.settings.learning import LearningSettings

__all__ = ["MATURE_FROM", "Clue", "Judgement", "Lesson", "SpamModel"]

MATURE_FROM = 20  # labels of each class
BATCH_LESSONS = 10_000  # the latest that a batch learner solves over, which bounds its memory

_HARD_BELOW = 0.5
_REPLAYS = 8


class Judgement(NamedTuple):
    verdict: str
    score: float
    probability: float


def verdict_for(probability: float, settings: LearningSettings) -> str:
    if probability >= settings.spam_threshold:
        return "spam"
    return "ham" if probability < settings.ham_threshold else "unsure"


class SpamModel:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.columns = [
            Column(column.weighting(column.size), LEARNERS[recipe.learner](column.size))
            for column in recipe.columns
        ]
        self.calibration = Calibration()
        self.hard_cases = HardCases()
        self.spam = self.ham = 0
        self.lineage = secrets.token_hex(8)  # shared by all that this model later becomes

    @property
    def is_mature(self) -> bool:
        return self.spam >= MATURE_FROM and self.ham >= MATURE_FROM

    @property
    def is_batch(self) -> bool:
        return self.columns[0].learner.is_batch

    def score(self, features: Features) -> float:
        total = 0.0
        for column, bag in zip(self.columns, features, strict=True):
            total += column.score(bag)
        return total / len(features)

    def score_all(self, table: FeatureTable) -> list[float]:
        """A column at a time, which keeps its commonest slots in the processor's cache."""
        total = np.zeros(len(table.bounds))
        for number, column in enumerate(self.columns):
            total += column.score_all(table.column(number))
        return list(map(float, total / len(self.columns)))

    def probability(self, score: float) -> float:
        return self.calibration.probability(score)

    def judge(self, features: Features, settings: LearningSettings) -> Judgement:
        return self.judge_score(self.score(features), settings)

    def judge_score(self, score: float, settings: LearningSettings) -> Judgement:
        probability = self.calibration.probability(score)
        verdict = verdict_for(probability, settings) if self.is_mature else "unsure"
        return Judgement(verdict, score, probability)

    def explain(self, view: View) -> list[Clue]:
        return find_clues(view, self.recipe, self.columns)

    def learn(self, lesson: Lesson) -> float:
        """Take a label from bulk training. Returns the score from before."""
        was_mature = self.is_mature
        before = self._absorb(lesson)
        if was_mature:
            self.calibration.observe(before, lesson.y)
        return before

    def correct(self, lesson: Lesson, settings: LearningSettings) -> float:
        """Take a correction, after which the verdict agrees. Returns the score from before.

        Corrections are mostly the model's mistakes, so they say nothing about its calibration.
        """
        before = self._absorb(lesson)
        if self.is_mature:
            goal = self.goal(before, lesson.y, settings)
            shortfall = goal - self.score(lesson.features)
            if lesson.y * shortfall > 0:
                self.move(lesson.features, shortfall)
        return before

    def goal(self, score: float, y: int, settings: LearningSettings) -> float:
        """Where a correction puts a score: so far past the threshold that near-copies follow."""
        line = self.calibration.score_at(
            settings.spam_threshold if y > 0 else settings.ham_threshold
        )
        return line + y * (0.3 + 0.6 * max(y * (line - score), 0.0))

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
        for _, features, y in solved[4::5]:
            scores = [c.score(bag, y) for c, bag in zip(self.columns, features, strict=True)]
            self.calibration.observe(sum(scores) / len(scores), y)
        self.calibration.refit()
        self._solve(solved)

    def _absorb(self, lesson: Lesson) -> float:
        _, features, y = lesson
        before = 0.0
        for column, bag in zip(self.columns, features, strict=True):
            before += column.learn(bag, y) / len(features)
        self.count(features, y)
        if y * before < _HARD_BELOW:
            # A large step can undo what earlier ones won, so those get another turn.
            for _, earlier, label in self.hard_cases.sample(_REPLAYS, self.spam + self.ham):
                for column, bag in zip(self.columns, earlier, strict=True):
                    column.learn(bag, label, own=label)
            self.hard_cases.add(lesson)
        return before

    def _solve(self, lessons: Sequence[Lesson]) -> None:
        if not lessons:
            return
        from scipy.sparse import csr_array

        labels = np.array([lesson.y for lesson in lessons])
        for number, column in enumerate(self.columns):
            rows = [column.vector(features[number], y)[0] for _, features, y in lessons]
            ends = np.cumsum([0, *(len(row.slots) for row in rows)], dtype=np.int32)
            slots, values = (np.concatenate(part) for part in zip(*rows, strict=True))
            del rows
            column.fit(
                csr_array((values, slots, ends), (len(lessons), column.learner.size)), labels
            )
