"""What keeps a model that learns from its own verdicts from running away, or from being led."""

from typing import Any

from mailfilter.models.spam.labels import CORRECTION, GIVEN, UNMOVED, Label, Mark, Remembered
from mailfilter.models.spam.memory import Memory
from mailfilter.models.spam.model import SpamModel
from mailfilter.models.spam.tuning import Tuning

_REMEMBERED = 1000


class Brakes:
    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self._credit = 0  # unmoved messages that may still be learned
        self._latest = Memory(_REMEMBERED)
        self.given = self.inferred = 0  # labels that the shared model has learned

    def allow_unmoved(self, shared: SpamModel, y: int, mark: Mark) -> bool:
        alike, others = (shared.spam, shared.ham) if y > 0 else (shared.ham, shared.spam)
        is_balanced = alike <= self._tuning.most_imbalance * others
        return self._credit > 0 and is_balanced and not self.is_repeat(mark)

    def is_repeat(self, mark: Mark) -> bool:
        """Whether this text, or its sender, has lately taught enough."""
        matches = self._latest.matches(mark, self._tuning.repeat)
        return len(matches) >= self._tuning.most_of_a_sender or any(m.is_near_copy for m in matches)

    def note_learned(self, label: Label) -> None:
        tuning = self._tuning
        if label.origin in GIVEN:
            self.given += 1
        else:
            self.inferred += 1
            if label.mark:
                self._latest.add(Remembered(label.key, "", label.y, label.mark))
        earned = {UNMOVED: -1, CORRECTION: tuning.inferred_a_correction}.get(label.origin, 1)
        self._credit = min(max(self._credit + earned, 0), tuning.most_inferred_credit)

    def as_json(self) -> list[Any]:
        return [self._credit, self.given, self.inferred, self._latest.as_json()]

    def restore(self, stored: list[Any]) -> None:
        self._credit, self.given, self.inferred, latest = stored
        self._latest = Memory.from_json(_REMEMBERED, latest)
