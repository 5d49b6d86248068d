"""Keep a process's spam models equal to the stored ones, and commit its changes to them."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mailfilter.errors import StoreError
from mailfilter.mail.sample import Sample
from mailfilter.models.spam import pieces
from mailfilter.models.spam.model import Judgement, SpamModel
from mailfilter.models.spam.recipe import Recipe
from mailfilter.service.spam.models import SpamModels
from mailfilter.service.spam.relearning import Progress, relearn
from mailfilter.settings import Settings
from mailfilter.store.store import Store

_log = logging.getLogger(__name__)
_UNKNOWN = -1


class LiveModels:
    def __init__(self, store: Store, settings: Callable[[], Settings]) -> None:
        # Held while models are read or changed, but never while waiting for the database's lock.
        self.lock = threading.RLock()
        self._store = store
        self.settings = settings
        self._models: SpamModels | None = None
        self._version = _UNKNOWN
        self._store_is_down = False

    def configured_recipe(self) -> Recipe:
        settings = self.settings()
        return Recipe(settings.learner, settings.features)

    def current(self) -> SpamModels:
        """Up to date; or, while the store cannot be read, as it last was. Use it under `lock`."""
        try:
            models = self.caught_up()
        except StoreError as error:
            if self._models is None:
                raise
            if not self._store_is_down:
                _log.warning("scoring with the last model: %s", error)
            self._store_is_down = True
            return self._models
        self._store_is_down = False
        return models

    def judge(self, sample: Sample, user: str) -> Judgement:
        with self.lock:
            models = self.current()
            features = models.shared.recipe.extract(sample.view)
            try:
                score = models.score(features, user)
            except StoreError:  # the user's adjustment is out of reach
                score = models.score(features, "")
            return models.shared.judge_score(score, self.settings())

    @contextmanager
    def editing(self) -> Iterator[SpamModels]:
        """A transaction in which the journal and the models change together or not at all.

        Change the models under `lock`, then call `save`.
        """
        with self._transaction():
            with self.lock:
                models = self.caught_up()
            yield models

    def save(self, models: SpamModels) -> None:
        weights = self._store.weights
        with self.lock:
            models.save_personal()
        delta = pieces.delta(models.shared)
        if delta is None or weights.wants_snapshot(len(delta)):
            weights.replace_all(pieces.snapshot(models.shared))
        else:
            weights.append_delta(delta)
        self._version = weights.version()

    def is_behind(self) -> bool:
        return self._store.weights.version() > self._version

    def discard(self) -> None:
        """Give up changes that were not saved."""
        self._version = _UNKNOWN

    def adopt(self, other: "LiveModels") -> None:
        """Take over another's models if they are newer, which spares loading them."""
        with self.lock:
            if other._version > self._version:
                self._models, self._version = other._models, other._version

    def rebuild(self, recipe: Recipe, progress: Progress = iter, processes: int = 1) -> None:
        """Replace the stored models by ones learned afresh from the journal."""
        with self._transaction():
            models = relearn(self._store, recipe, self.settings(), progress, processes)
            self._store.weights.replace_all(pieces.snapshot(models.shared))
            with self.lock:
                self._models, self._version = models, self._store.weights.version()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        begun = False
        try:
            with self._store.transaction():
                begun = True
                yield
        except BaseException:
            if begun:  # memory may hold what the store does not
                self.discard()
            raise

    def caught_up(self) -> SpamModels:
        """As `current`, but raising StoreError rather than giving a stale model."""
        if self._models is None or self.is_behind():
            try:
                return self._load()
            except pieces.OlderVersion as stored:
                _log.warning("the stored model is from an older version; rebuilding it")
                self.rebuild(stored.recipe)
        assert self._models is not None
        return self._models

    def _load(self) -> SpamModels:
        models, version = self._models, self._version
        shared = models.shared if models else None
        for piece in self._store.weights.pieces_after(version):
            shared, version = pieces.apply(shared, piece.data), piece.version
        if shared is None or version == _UNKNOWN:  # nothing is stored yet
            shared = SpamModel(self.configured_recipe())
        if models is None or models.shared is not shared:
            models = SpamModels(self._store, shared)
        models.refresh_personal()
        self._models, self._version = models, max(version, 0)
        return models
