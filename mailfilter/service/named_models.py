"""The one repository of named models, for categories and for extraction.

A model and its examples change in one transaction, so after a failure the model in use is as it
was. A change is worked out before the write lock is taken, and once more under the lock if
someone else has saved the same model meanwhile.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, Protocol, TypeVar

from mailfilter.errors import InputError, OutdatedModel
from mailfilter.store.catalog import Example, Kind
from mailfilter.store.store import Store

_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)  # it becomes part of a header's name
_MODELS_HELD = 16


class _Storable(Protocol):
    def to_bytes(self) -> bytes: ...


_Model = TypeVar("_Model", bound=_Storable)
_Result = TypeVar("_Result")


@dataclass
class Update(Generic[_Model]):
    """A model's next state."""

    model: _Model
    summary: dict[str, Any]
    added: Sequence[Example] = ()  # each takes the place of a stored one with its id
    removed: Sequence[str] = ()  # ids
    replaces_examples: bool = False  # whether `added` are all that the model has from now on


def checked_name(name: str) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a model: use up to 64 letters, digits, - _ and .")
    return name


class NamedModels(Generic[_Model]):
    """The stored models of one kind. Thread-safe."""

    def __init__(
        self,
        store: Store,
        kind: Kind,
        restore: Callable[[bytes], _Model],
        in_use: int = 0,
        rebuild: Callable[[str], None] | None = None,
    ) -> None:
        """`current` keeps the `in_use` models that all mail needs in memory, and a few more.

        `rebuild` stores a model anew when `restore` finds it outdated.
        """
        self._rebuild = rebuild
        self._store, self._kind, self._restore = store, kind, restore
        self._held: Callable[[str], dict[int, _Model]] = lru_cache(in_use + _MODELS_HELD)(
            lambda _: {}
        )

    def exists(self, name: str) -> bool:
        return self._revision(name) is not None

    def load(self, name: str) -> _Model:
        """A copy of the caller's own. Raises InputError, with the names there are, if absent."""
        try:
            return self._restore(self._store.catalog.load(self._kind, name)[1])
        except OutdatedModel:
            if not self._rebuild:
                raise
        self._rebuild(name)
        return self._restore(self._store.catalog.load(self._kind, name)[1])

    def current(self, name: str) -> _Model | None:
        """The latest revision, or None. Callers share it, so they must not change it."""
        if (revision := self._revision(name)) is None:
            return None
        held = self._held(name)
        if (model := held.get(revision)) is None:
            held.clear()
            model = held[revision] = self.load(name)
        return model

    def summaries(self) -> list[dict[str, Any]]:
        entries = self._store.catalog.entries(self._kind)
        return [{"name": entry.name} | entry.summary for entry in entries]

    def summary(self, name: str) -> dict[str, Any]:
        """Empty if there is no such model."""
        return next((summary for summary in self.summaries() if summary["name"] == name), {})

    def examples(self, name: str) -> Iterator[Example]:
        """Oldest first."""
        return self._store.catalog.examples(self._kind, name)

    def example(self, name: str, key: str) -> Example | None:
        return self._store.catalog.example(self._kind, name, key)

    def oldest_examples(self, name: str, prefix: str, count: int) -> list[Example]:
        return self._store.catalog.oldest_examples(self._kind, name, prefix, count)

    def update(self, name: str, work: Callable[[], tuple[Update[_Model], _Result]]) -> _Result:
        """Store the update that `work` gives, and return its result. It may be called twice."""
        revision, catalog = self._revision(name), self._store.catalog
        update, result = work()
        with self._store.transaction():
            if self._revision(name) != revision:
                update, result = work()
            if update.replaces_examples:
                catalog.clear_examples(self._kind, name)
            catalog.delete_examples(self._kind, name, update.removed)
            catalog.put_examples(self._kind, name, update.added)
            catalog.save(self._kind, name, update.summary, update.model.to_bytes())
        return result

    def delete(self, name: str) -> None:
        self._store.catalog.delete(self._kind, name)

    def _revision(self, name: str) -> int | None:
        return self._store.catalog.revision(self._kind, name)
