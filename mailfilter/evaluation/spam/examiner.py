"""Put messages before a model and note what it says, with its reasons for the worst mistakes."""

import heapq

from mailfilter.evaluation.spam.corpus import Mail
from mailfilter.evaluation.spam.run import Judged
from mailfilter.mail.inputs.sources import LABELS
from mailfilter.models.spam.filler import gain_without_filler
from mailfilter.models.spam.model import Lesson, SpamModel
from mailfilter.models.spam.recipe import Recipe
from mailfilter.settings import Settings

MISTAKES_SHOWN = 8  # of each class
_CLUES_SHOWN = 8


class Examiner:
    def __init__(self, recipe: Recipe, settings: Settings, explains: bool = False) -> None:
        self.model = SpamModel(recipe)
        self.outcomes: list[Judged] = []
        self._settings = settings
        self._explains = explains
        self._taught: dict[str, int] = {}
        self._worst: dict[str, list[float]] = {
            label: [float("-inf")] * MISTAKES_SHOWN for label in LABELS
        }

    def teach(self, lesson: Lesson, as_correction: bool = False) -> None:
        """As in the journal, the same label twice is no lesson."""
        if self._taught.get(lesson.key) == lesson.y:
            return
        self._taught[lesson.key] = lesson.y
        if as_correction:
            self.model.correct(lesson, self.model.goal(lesson.features, lesson.y, self._settings))
        else:
            self.model.learn(lesson)

    def examine(self, position: int, mail: Mail, lesson: Lesson) -> Judged:
        score = self.model.score(lesson.features)
        line = self.model.threshold(1, self._settings)
        score += gain_without_filler(self.model, mail.view, score, line)
        verdict, score, probability = self.model.judge_score(score, self._settings)
        outcome = Judged(
            position, mail.label, score, verdict, probability, not self.model.is_mature
        )
        worst = self._worst[mail.label]
        # The reasons must be asked for now: a model that has learned the message has others.
        if self._explains and is_mistake(outcome) and outcome.wrongness > worst[0]:
            heapq.heapreplace(worst, outcome.wrongness)
            outcome = outcome._replace(clues=self.model.explain(mail.view)[:_CLUES_SHOWN])
        self.outcomes.append(outcome)
        return outcome


def is_mistake(outcome: Judged) -> bool:
    return outcome.verdict != outcome.label and not outcome.warming_up
