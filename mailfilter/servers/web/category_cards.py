"""The categories of a message, to be shown and chosen. Importing it brings SciPy."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mailfilter.mail.documents import NO_LABEL
from mailfilter.mail.inputs.document_sources import message_document
from mailfilter.mail.reader import Message
from mailfilter.service import categories
from mailfilter.store.records import storable
from mailfilter.store.store import Store


class CategoryCard(NamedTuple):
    model: str  # as stored: a user's own model has their address in its name
    is_multi_label: bool
    choices: list[str]  # the last is "none of these"
    chosen: list[str]  # by a person
    guesses: dict[str, float]  # the model's, however unsure, with their probabilities


class CategoryCards:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._models = categories.repository(store)

    def of(self, message: Message, names: Sequence[str], user: str) -> Iterator[CategoryCard]:
        for name in (categories.name_in_use(self._store, name, user) for name in names):
            if model := self._models.current(name):
                (chances,) = model.probabilities([message_document(message)]).tolist()
                likely = min(max(chances), 0.5)
                named = zip(model.categories, chances, strict=True)
                guesses = {category: chance for category, chance in named if chance >= likely}
                choices, chosen = [*model.categories, NO_LABEL], self.chosen(name, message)
                yield CategoryCard(name, model.is_multi_label, choices, chosen, guesses)

    def chosen(self, model: str, message: Message) -> list[str]:
        return list(categories.corrected_labels(self._store, storable(model), message))

    def choose(self, model: str, message: Message, labels: Sequence[str]) -> None:
        """No label takes the earlier choice back."""
        if given := [storable(label) for label in labels if label.strip()]:
            categories.learn(self._store, storable(model), given, [message_document(message)])
        else:
            categories.take_back(self._store, storable(model), message)
