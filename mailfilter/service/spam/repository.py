"""Keep a process's spam model equal to the stored one, and commit changes to both.

It alone knows of locks, snapshots and deltas.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from mailfilter.arrays import unpack
from mailfilter.errors import StoreError
from mailfilter.models.spam import deltas, snapshots
from mailfilter.models.spam.labels import CORRECTION, Mark, Remembered
from mailfilter.models.spam.memory import Match, Memory
from mailfilter.models.spam.recipe import Recipe
from mailfilter.models.spam.site import SiteModel
from mailfilter.models.spam.tuning import Tuning
from mailfilter.service.spam.draft import Draft
from mailfilter.service.spam.relearning import Progress, is_out_of_order, relearn
from mailfilter.settings import Settings
from mailfilter.store.store import Store

_UNKNOWN = -1
# Deltas are redone at every start, and a snapshot is costly to write, the more so as it grows.
_MOST_DELTAS = 2000
_SNAPSHOT_TO_DELTAS = 3  # in bytes
_MOST_REMEMBERED = 10_000  # labels of one user
_MOST_IN_MEMORY = 100_000  # labels of all users
# Mixing takes a rebuild, which must not come with every label.
_FEWEST_TO_MIX, _GROWTH_TO_MIX = 10, 16

_log = logging.getLogger(__name__)


class Repository:
    """Safe to share between threads."""

    def __init__(self, store: Store, settings: Callable[[], Settings], tuning: Tuning) -> None:
        self._store, self._settings, self._tuning = store, settings, tuning
        # Held while the model is read or changed, but never while waiting for the database's lock.
        self._lock = threading.RLock()
        self._model: SiteModel | None = None
        self._memories: dict[str, Memory] = {}  # least recently used first
        self._version = _UNKNOWN
        self._snapshot_bytes = self._delta_bytes = self._deltas = 0
        self._orderly = 0  # the model's `unordered` when the journal was last found in order
        self._store_is_down = False

    def configured_recipe(self) -> Recipe:
        settings = self._settings()
        return Recipe(settings.learner, settings.features)

    def upgrade(self) -> None:
        """Rebuild a model that an older version stored, or that a salvage left behind."""
        with suppress(StoreError):  # whoever needs the model will say what is wrong with it
            if recipe := self._outdated_recipe():
                _log.warning("no model of this version is stored; rebuilding it from the labels")
                # Unless another process was first.
                self.rebuild(recipe, after=self._outdated_recipe, mixes=True)

    @contextmanager
    def reading(self) -> Iterator[SiteModel]:
        """The model, up to date; or, while the store cannot be read, as it last was."""
        with self._lock:
            try:
                model = self._caught_up()
                self._store_is_down = False
            except StoreError as error:
                if self._model is None:
                    raise
                if not self._store_is_down:
                    _log.warning("scoring with the last model: %s", error)
                model, self._store_is_down = self._model, True
            yield model

    def memory_of(self, user: str) -> Memory:
        """Use it while `reading`, or in a process that changes nothing."""
        if (memory := self._memories.pop(user, None)) is None:
            memory = Memory(
                _MOST_REMEMBERED, self._store.journal.remembered(user, _MOST_REMEMBERED)
            )
            room = _MOST_IN_MEMORY - len(memory) - sum(map(len, self._memories.values()))
            while room < 0:
                room += len(self._memories.pop(next(iter(self._memories))))
        self._memories[user] = memory
        return memory

    def recall(self, user: str, mark: Mark) -> Match | None:
        """The user's own label that decides on such a message, if there is one."""
        with self._lock:
            return self.memory_of(user).recall(mark, self._tuning.near_copy)

    @contextmanager
    def editing(self) -> Iterator[Draft]:
        """A transaction in which the journal and the model change together or not at all."""
        with self._transaction():
            draft = self.draft()
            yield draft
            if not self.commit(draft):  # another thread's failure has put the model in doubt
                raise StoreError("the model changed during a correction; try again")
        self._remember(draft.delta)

    def draft(self) -> Draft:
        """Outside `editing` the model runs ahead of the store, so the repository must be yours."""
        with self._lock:
            return Draft(self._caught_up(), self._lock, self._settings())

    def commit(self, draft: Draft) -> bool:
        """False, with the draft given up, if another writer has got in first."""
        journal, delta = self._store.journal, draft.delta
        with self._transaction():
            if self._store.weights.version() > self._version:
                self._version = _UNKNOWN
                return False
            for entry in draft.removed:
                journal.remove(entry.id, entry.owner)
            journal.append(draft.added.values())
            if draft.added:
                writer = next(iter(draft.added.values())).owner
                draft.expired = journal.expire(self._settings().max_labels, writer)
            if delta is None or any(delta):
                self._save(draft.model, delta)
        return True

    def rebuild(
        self,
        recipe: Recipe | None = None,
        progress: Progress = iter,
        processes: int = 1,
        after: Callable[[], object] = lambda: True,
        mixes: bool = False,
    ) -> bool:
        """Replace the stored model by one learned afresh from the journal; by default, its like.

        `after` runs first, in the same transaction. Nothing is rebuilt if its result is false.
        Only if it `mixes` do the site's latest corrections change their order.
        """
        with self._transaction():
            if not after():
                return False
            if mixes:
                self._store.journal.mark_all_mixed()
            model = SiteModel(recipe or self.draft().model.recipe, self._tuning)
            relearn(model, self._store.journal, self._settings(), progress, processes)
            with suppress(StoreError):  # a rebuild is also the cure for a damaged model
                model.succeed(self.draft().model)
            self._save(model, None)
        self._remember(None)
        return True

    def mix_if_due(self, offered: int = 1, progress: Progress = iter, processes: int = 1) -> bool:
        """Rebuild if labels have come a class at a time, after a call that gave so many."""
        with self.reading() as model:
            given, unordered = model.brakes.given, model.unordered
        if max(unordered - self._orderly, offered) < max(_FEWEST_TO_MIX, given // _GROWTH_TO_MIX):
            return False
        if not is_out_of_order(self._store.journal):
            self._orderly = unordered
            return False
        return self.rebuild(None, progress, processes, mixes=True)

    def adopt(self, other: "Repository") -> None:
        """Take over another's model if it is newer, which spares loading it."""
        with self._lock:
            if other._model and other._version > self._version:
                self._hold(other._model, other._version)
                self._snapshot_bytes, self._delta_bytes = other._snapshot_bytes, other._delta_bytes
                self._deltas, self._memories = other._deltas, {}

    def _outdated_recipe(self) -> Recipe | None:
        if part := self._store.weights.first_part():
            return snapshots.outdated_recipe(part)
        return None if self._store.journal.is_empty() else self.configured_recipe()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        begun = False
        try:
            with self._store.transaction():
                begun = True
                yield
        except BaseException:
            if begun:  # memory may hold what the store does not
                self._version = _UNKNOWN
            raise

    def _save(self, model: SiteModel, delta: deltas.Delta | None) -> None:
        weights, data = self._store.weights, deltas.encode(delta) if delta else b""
        is_small = _SNAPSHOT_TO_DELTAS * (self._delta_bytes + len(data)) <= self._snapshot_bytes
        if delta and is_small and self._deltas < _MOST_DELTAS:
            weights.append_delta(data)
            self._note_delta(len(data))
        else:
            self._note_snapshot(weights.replace_all(snapshots.snapshot(model)))
        version = weights.version()
        with self._lock:
            self._hold(model, version)

    def _caught_up(self) -> SiteModel:
        if self._model is None or self._store.weights.version() > self._version:
            return self._load()
        return self._model

    def _drop_if_rebuilt(self) -> None:
        """So that two models are never in memory; but only for a successor that can be read."""
        weights = self._store.weights
        if not self._model or weights.oldest_version() <= self._version:
            return
        if snapshots.is_successor(weights.first_part(), self._model):
            for _, is_delta, data in weights.parts_after(self._version):
                (deltas.decode if is_delta else unpack)(data)
            self._model = None

    def _load(self) -> SiteModel:
        self._drop_if_rebuilt()
        model, version, snapshot_bytes = self._model, self._version, 0
        for version, is_delta, data in self._store.weights.parts_after(self._version):
            if is_delta and model:
                delta = deltas.decode(data)
                delta.redo(model)
                self._hold(model, version)  # at once, as no delta may be redone twice
                self._note_delta(len(data))
                self._remember(delta)
            else:
                model = snapshots.restore(model, data, self._tuning)
                snapshot_bytes += len(data)
                self._note_snapshot(snapshot_bytes)
                self._remember(None)
        if model is None or version == _UNKNOWN:  # nothing is stored yet
            model, version = SiteModel(self.configured_recipe(), self._tuning), 0
            self._note_snapshot(0)
        self._hold(model, version)
        return model

    def _hold(self, model: SiteModel, version: int) -> None:
        if model is not self._model:
            self._orderly = 0
        self._model, self._version = model, version

    def _note_snapshot(self, size: int) -> None:
        self._snapshot_bytes, self._delta_bytes, self._deltas = size, 0, 0

    def _note_delta(self, size: int) -> None:
        self._delta_bytes += size
        self._deltas += 1

    def _remember(self, delta: deltas.Delta | None) -> None:
        """Bring users' memories up to a committed change, or (None) have them read again."""
        with self._lock:
            if delta is None:
                self._memories.clear()
            for label, effect, is_undone in delta.changes if delta else ():
                if not effect.mark or (memory := self._memories.get(label.owner)) is None:
                    continue
                if is_undone:
                    memory.remove(label.key, label.owner)
                else:
                    at = label.at * (label.origin == CORRECTION)
                    memory.add(Remembered(label.key, label.owner, label.y, effect.mark, at))
