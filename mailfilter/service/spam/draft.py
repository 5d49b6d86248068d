"""Changes that have been made to a model in memory and are yet to be committed."""

from collections.abc import Iterable
from threading import RLock

from mailfilter.models.spam.calibration import Sign
from mailfilter.models.spam.deltas import Change, Delta
from mailfilter.models.spam.evidence import NO_EVIDENCE, evidence_slots
from mailfilter.models.spam.feature_tables import Features
from mailfilter.models.spam.labels import BULK, Effect, Label, sign_of
from mailfilter.models.spam.memory import mark_of
from mailfilter.models.spam.recipe import Recipe
from mailfilter.models.spam.site import SiteModel
from mailfilter.settings import Settings
from mailfilter.store.journal import Entry

_MOST_IN_A_DELTA = 300  # more are stored as a snapshot


def to_label(entry: Entry, recipe: Recipe, features: Features | None = None) -> Label:
    head = (entry.id, entry.owner, sign_of(entry.label), entry.origin, entry.at)
    if features and entry.origin == BULK and not entry.owner:  # the bulk of all labels
        return Label(*head, features, NO_EVIDENCE, None)
    sample = entry.sample
    mark = mark_of(sample, entry.owner) if entry.owner or entry.origin != BULK else None
    return Label(
        *head, features or recipe.extract(sample.view), evidence_slots(sample.delivery), mark
    )


class Draft:
    """Made by a repository, whose lock it takes for each change, so that scans go on between."""

    def __init__(self, model: SiteModel, lock: RLock, settings: Settings) -> None:
        self.model = model
        self._lock = lock
        self._settings = settings
        self.added: dict[tuple[str, str], Entry] = {}  # by id and owner
        self.removed: list[Entry] = []
        self.expired = 0  # old labels that had to make room, once it is committed
        self.delta: Delta | None = Delta([], [])  # None once only a snapshot can say

    def add(self, entry: Entry, features: Features | None = None) -> None:
        """Its owner must have no label on that message."""
        label = to_label(entry, self.model.recipe, features)
        with self._lock:
            effect = self.model.apply(label, self._settings)
        self.added[entry.id, entry.owner] = Entry(*entry[:5], effect, entry.stored_sample)
        self._record(Change(label, effect))

    def take_back(self, entry: Entry) -> None:
        label = to_label(entry, self.model.recipe)
        with self._lock:
            self.model.undo(label, entry.effect)
        self._record(Change(label, entry.effect, is_undone=True))
        self.drop(entry)

    def drop(self, entry: Entry) -> None:
        """From the journal alone. The model keeps its trace until it is rebuilt."""
        if not self.added.pop((entry.id, entry.owner), None):
            self.removed.append(entry)

    def displace_inferred(self, inferred: Iterable[Entry], given: Entry) -> None:
        """Inferred labels give way to a person's, who undoes them only with a say in the model."""
        has_say = self.model.has_say(given.owner, given.at)
        for entry in inferred:
            if not given.owner or (has_say and entry.label != given.label):
                self.take_back(entry)
            else:
                self.drop(entry)

    def observe(self, score: float, sign: Sign) -> None:
        with self._lock:
            self.model.shared.calibration.observe(score, sign)
        if self.delta:
            self.delta.observations.append((score, sign))

    def _record(self, change: Change) -> None:
        if self.delta and len(self.delta.changes) < _MOST_IN_A_DELTA:
            self.delta.changes.append(change)
        else:
            self.delta = None


def new_entry(key: str, owner: str, label: str, origin: str, at: float, stored: bytes) -> Entry:
    return Entry(key, owner, label, origin, at, Effect(), stored)
