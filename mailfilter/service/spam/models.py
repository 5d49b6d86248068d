"""The shared spam model and the users' adjustments as one: how a label changes them, and back."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mailfilter.models.spam.bagging import Features, FeatureTable
from mailfilter.models.spam.model import Lesson, SpamModel
from mailfilter.models.spam.personal import PersonalModel
from mailfilter.models.spam.recipe import Recipe
from mailfilter.settings import Settings
from mailfilter.store.journal import CORRECTION, Entry
from mailfilter.store.store import Store

_USERS_IN_MEMORY = 32


def lesson_of(entry: Entry, features: Features) -> Lesson:
    return Lesson(entry.id, features, 1 if entry.label == "spam" else -1)


class SpamModels:
    """Changes reach the store through `save_personal` and the caller's delta or snapshot."""

    def __init__(self, store: Store, shared: SpamModel) -> None:
        self.shared = shared
        self._store = store
        self._owners: set[str] = set()
        self._personal: dict[str, PersonalModel] = {}  # least recently used first
        self._unsaved: set[str] = set()
        # Not a method: a cycle would keep a replaced model in memory until a full collection.
        shared.hard_cases.recall = partial(_recall, store, shared.recipe)

    def refresh_personal(self) -> None:
        self._owners = self._store.weights.personal_owners()
        self._personal.clear()
        self._unsaved.clear()

    def score(self, features: Features, user: str) -> float:
        score = self.shared.score(features)
        if user in self._owners:
            score += self._of(user).adjustment(self.shared, features)
        return score

    def scorer(self, user: str) -> Callable[[FeatureTable], list[float]]:
        """`score` for many messages, as a function that needs the store no more."""
        shared = self.shared
        if user not in self._owners:
            return shared.score_all
        personal = self._of(user)
        return lambda table: [
            score + personal.adjustment(shared, features)
            for score, features in zip(shared.score_all(table), table.rows(), strict=True)
        ]

    def teach(self, entry: Entry, features: Features, settings: Settings) -> list[Any]:
        """Returns the label's effect, which `take_back` needs to find in its entry.

        An effect is the shared score before and after, whether the label was counted, and for
        a user's label that user's score before and after.
        """
        shared, lesson = self.shared, lesson_of(entry, features)
        if entry.owner:
            return self._teach_for_user(entry, lesson, settings)
        if entry.origin == CORRECTION:
            before = shared.correct(lesson, settings)
            return [before, shared.score(features), True]
        before = shared.learn(lesson)
        # A step ends on the margin; scoring again to make sure would slow training.
        return [before, lesson.y * max(lesson.y * before, 1.0), True]

    def take_back(self, entry: Entry) -> None:
        """Return the message's scores to where they were, moving no further than its label did."""
        shared = self.shared
        features = shared.recipe.extract(entry.sample.view)
        before, after, counted, *own = entry.effect
        if counted:
            shared.count(features, lesson_of(entry, features).y, times=-1)
        shared.move(features, _way_back(shared.score(features), before, after))
        if entry.owner:
            change = _way_back(self.score(features, entry.owner), *own)
            self._edited(entry.owner).move(shared, features, change)
        else:
            shared.hard_cases.remove(entry.id)

    def save_personal(self) -> None:
        while self._unsaved:
            self._save(self._unsaved.pop())

    def _teach_for_user(self, entry: Entry, lesson: Lesson, settings: Settings) -> list[Any]:
        shared, features = self.shared, lesson.features
        before, own_before = shared.score(features), self.score(features, entry.owner)
        personal = self._edited(entry.owner)
        counted = personal.teach_shared(shared, lesson)
        if entry.origin == CORRECTION:
            personal.correct(shared, lesson, own_before, settings)
        else:
            personal.learn(shared, lesson)
        own_after = self.score(features, entry.owner)
        return [before, shared.score(features), counted, own_before, own_after]

    def _edited(self, user: str) -> PersonalModel:
        personal = self._of(user)
        self._owners.add(user)
        self._unsaved.add(user)
        return personal

    def _of(self, user: str) -> PersonalModel:
        personal = self._personal.pop(user, None)
        if personal is None:
            data = self._store.weights.personal(user)
            personal = PersonalModel.unpacked(data) if data else PersonalModel()
        self._personal[user] = personal
        if len(self._personal) > _USERS_IN_MEMORY:
            oldest = next(iter(self._personal))
            if oldest in self._unsaved:
                self._unsaved.remove(oldest)
                self._save(oldest)
            del self._personal[oldest]
        return personal

    def _save(self, user: str) -> None:
        self._store.weights.put_personal(user, self._personal[user].packed())


def _recall(store: Store, recipe: Recipe, message_id: str) -> Features | None:
    entry = store.journal.get(message_id, "")
    return recipe.extract(entry.sample.view) if entry else None


def _way_back(now: float, before: float, after: float) -> float:
    reach = abs(after - before)
    return min(max(before - now, -reach), reach)
