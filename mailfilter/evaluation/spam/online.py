"""The online protocol: start empty, score each message, and only then perhaps reveal its label."""

import random
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from mailfilter.evaluation.spam.corpus import Mail, arrival_order, require, shuffled_order
from mailfilter.evaluation.spam.examiner import Examiner
from mailfilter.evaluation.spam.protocol import Protocol, lesson_of, name_of
from mailfilter.evaluation.spam.run import Judged, LearningPoint, Run, curve_of, has_both_classes
from mailfilter.models.spam.model import Lesson
from mailfilter.models.spam.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class Online(Protocol):
    name = "online"
    learning_axis = "Messages scored so far"

    order: str = "input"  # or "arrival" or "shuffled"
    delay: int = 0  # messages scored between one's verdict and its label
    feedback_share: float = 1.0
    errors_only: bool = False  # labels come as corrections, where the verdict was wrong or unsure

    def describe(self) -> str:
        labelled = "wrong and unsure verdicts" if self.errors_only else "verdicts"
        share = f"{100 * self.feedback_share:g}% of" if self.feedback_share < 1 else "all"
        when = f"{self.delay:,} messages later" if self.delay else "straight away"
        feedback = f"feedback on {share} {labelled}, {when}"
        return f"Online from an empty model, in {self.order} order; {feedback}"

    def _run(self, mails: Sequence[Mail], recipes: list[Recipe]) -> list[Run]:
        require(mails, 2, "an online replay")
        examiners = [Examiner(recipe, self.settings, self.explains) for recipe in recipes]
        draw = random.Random(f"feedback {self.seed}")
        waiting: deque[Lesson] = deque()
        for position in self.progress(self.positions(mails), "Replaying", len(mails)):
            waiting.append(lesson_of(mails[position], recipes[0]))
            for examiner in examiners:
                examiner.examine(position, mails[position], waiting[-1])
            if len(waiting) > self.delay:
                lesson = waiting.popleft()
                if draw.random() < self.feedback_share:
                    for examiner in examiners:
                        self._reveal(examiner, lesson, examiner.outcomes[-1 - self.delay])
        return [
            Run(name_of(recipe), examiner.outcomes, running_curve(examiner.outcomes))
            for recipe, examiner in zip(recipes, examiners, strict=True)
        ]

    def positions(self, mails: Sequence[Mail]) -> Sequence[int]:
        if self.order == "arrival":
            return arrival_order(mails, self.seed)
        if self.order == "shuffled":
            return shuffled_order(len(mails), self.seed)
        return range(len(mails))

    def _reveal(self, examiner: Examiner, lesson: Lesson, outcome: Judged) -> None:
        if not self.errors_only:
            examiner.teach(lesson)
        elif outcome.verdict != outcome.label:
            examiner.teach(lesson, as_correction=True)


def running_curve(outcomes: Sequence[Judged]) -> list[LearningPoint]:
    """The AUC of the first n messages for ever larger n, as the TREC spam track draws it."""
    sizes = [len(outcomes)]
    while sizes[0] >= 30:
        sizes.insert(0, round(sizes[0] / 1.5))
    return [
        LearningPoint(size, curve_of(outcomes[:size]).auc)
        for size in sizes
        if has_both_classes(outcomes[:size])
    ]
