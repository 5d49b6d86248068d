"""The latest messages that the model found hard, kept to be learned again."""

import random
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mailfilter.features.weighting.base import Bag
from mailfilter.models.spam.feature_tables import Features


class Lesson(NamedTuple):
    key: str
    features: Features
    y: int  # +1 for spam, -1 for ham
    margin: float = 1.0  # that its score is to have


class HardCases:
    def __init__(self, capacity: int, lessons: Iterable[Lesson] = ()) -> None:
        self._capacity = capacity
        self._lessons = {lesson.key: lesson for lesson in lessons}

    def __iter__(self) -> Iterator[Lesson]:
        return iter(self._lessons.values())

    def add(self, lesson: Lesson) -> None:
        # Copies, or each would keep the arrays of its whole chunk in memory.
        bags = (Bag(bag.slots.copy(), bag.counts.copy(), bag.header) for bag in lesson.features)
        self._lessons[lesson.key] = lesson._replace(features=tuple(bags))
        if len(self._lessons) > self._capacity:
            self.remove(next(iter(self._lessons)))

    def remove(self, key: str) -> None:
        self._lessons.pop(key, None)

    def sample(self, count: int, seed: int) -> list[Lesson]:
        """The same for the same seed, so that a journal always rebuilds the same model."""
        return random.Random(seed).sample(list(self), min(count, len(self._lessons)))
