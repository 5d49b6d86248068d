"""One user's adjustment to the shared score, and that user's limited say in the shared model."""

from typing import Self

import numpy as np

from mailfilter.arrays import pack, unpack
from mailfilter.learners.base import Vector
from mailfilter.learners.hyperplane import Hyperplane
from mailfilter.models.spam.bagging import Features
from mailfilter.models.spam.model import Lesson, SpamModel
from mailfilter.settings.learning import LearningSettings

_BITS = 17  # 512 KiB a user

MAX_SHARED_STEP = 0.2  # how far one label moves the shared score of its message
_ALLOWANCE = 3.0  # how far all of a user's labels do, until others' labels have refilled it
_REFILL = 0.01  # for each label from somebody else
_COUNT_PRICE = 0.2  # of a label that enters the counts, which shift every other score
_AGREEING_PRICE = 0.1  # a step the way that the shared model already leans is cheaper


class PersonalModel:
    def __init__(self) -> None:
        self._plane = Hyperplane(1 << _BITS)
        self._spent = 0.0
        self._shared_labels = 0  # as of this user's last label

    def adjustment(self, shared: SpamModel, features: Features) -> float:
        return self._plane.score(_vector(shared, features))

    def teach_shared(self, shared: SpamModel, lesson: Lesson) -> bool:
        """Move the shared model by a capped step. Whether the label entered its statistics."""
        _, features, y = lesson
        others = max(shared.spam + shared.ham - self._shared_labels, 0)
        self._spent = max(self._spent - _REFILL * others, 0.0)
        before = shared.score(features)
        # A label against the model's lean would reach further through the counts than any step.
        is_cheap = y * before > 0 or not shared.is_mature
        counted = not shared.is_mature or (is_cheap and self._spent + _COUNT_PRICE <= _ALLOWANCE)
        if counted:
            shared.count(features, y)
            self._spent = min(self._spent + _COUNT_PRICE, _ALLOWANCE)
        price = _AGREEING_PRICE if is_cheap else 1.0
        room = min(MAX_SHARED_STEP, 1 - y * before) - y * (shared.score(features) - before)
        step = min(room, (_ALLOWANCE - self._spent) / price)
        if step > 0:
            shared.move(features, y * step)
            self._spent += price * step
        self._shared_labels = shared.spam + shared.ham
        return counted

    def learn(self, shared: SpamModel, lesson: Lesson) -> None:
        vector = _vector(shared, lesson.features)
        self._plane.learn(vector, lesson.y, shared.score(lesson.features))

    def correct(
        self, shared: SpamModel, lesson: Lesson, before: float, settings: LearningSettings
    ) -> None:
        """`before` is this user's score from before the correction."""
        self.learn(shared, lesson)
        if shared.is_mature:
            now = shared.score(lesson.features) + self.adjustment(shared, lesson.features)
            shortfall = shared.goal(before, lesson.y, settings) - now
            if lesson.y * shortfall > 0:
                self.move(shared, lesson.features, shortfall)

    def move(self, shared: SpamModel, features: Features, change: float) -> None:
        self._plane.move(_vector(shared, features), change)

    def packed(self) -> bytes:
        weights = self._plane.tables["weights"]
        slots = np.flatnonzero(weights).astype(np.int32)
        facts = {"spent": self._spent, "shared_labels": self._shared_labels}
        return pack(facts, {"slots": slots, "weights": weights[slots]})

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        facts, arrays = unpack(data)
        model = cls()
        model._spent, model._shared_labels = facts["spent"], facts["shared_labels"]
        model._plane.tables["weights"][arrays["slots"]] = arrays["weights"]
        return model


def _vector(shared: SpamModel, features: Features) -> Vector:
    """All columns in the small table. Signs from a spare bit make collisions cancel out."""
    parts = [column.vector(bag)[0] for column, bag in zip(shared.columns, features, strict=True)]
    slots, values = (np.concatenate(part) for part in zip(*parts, strict=True))
    signs = (slots >> _BITS & 1).astype(np.float32) * 2 - 1
    return Vector(slots & (1 << _BITS) - 1, values * signs / np.float32(len(parts) ** 0.5))
