"""What one filter said of each message that it was tested on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from mailfilter.evaluation.metrics import Curve
from mailfilter.models.spam.model import Clue


class Judged(NamedTuple):
    position: int  # of the message in the input
    label: str
    score: float
    verdict: str  # empty for a rival that gave none
    probability: float = float("nan")  # rivals have none
    warming_up: bool = False  # our model had too few labels to say anything but unsure
    clues: Sequence[Clue] = ()  # kept for the worst mistakes only

    @property
    def wrongness(self) -> float:
        return self.probability if self.label == "ham" else 1 - self.probability


class LearningPoint(NamedTuple):
    messages: int
    auc: float


@dataclass
class Run:
    name: str
    outcomes: list[Judged]  # in the order of judging
    learning_curve: list[LearningPoint] = field(default_factory=list)

    @cached_property
    def curve(self) -> Curve:
        return curve_of(self.outcomes)

    @cached_property
    def counted(self) -> list[Judged]:
        """Those whose verdict counts: all after the warm-up, unless that leaves out a class."""
        mature = [outcome for outcome in self.outcomes if not outcome.warming_up]
        return mature if has_both_classes(mature) else self.outcomes

    @property
    def is_mature(self) -> bool:
        return not any(outcome.warming_up for outcome in self.counted)


def curve_of(outcomes: Sequence[Judged]) -> Curve:
    return Curve.of([o.label == "spam" for o in outcomes], [o.score for o in outcomes])


def has_both_classes(outcomes: Sequence[Judged]) -> bool:
    return any(outcome.label != outcomes[0].label for outcome in outcomes)
