"""Bulk training: many labels a transaction, safe to interrupt and to repeat."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from mailfilter.errors import InputError
from mailfilter.mail.inputs.sources import LABELS, Labelled
from mailfilter.mail.reader import Message, read_all
from mailfilter.mail.stamp import Raw
from mailfilter.models.spam.feature_tables import Features, FeatureTable
from mailfilter.service.spam.bulk import LEARNING, work_through
from mailfilter.service.spam.draft import new_entry
from mailfilter.service.spam.former_ids import stored_id
from mailfilter.service.spam.learnable import is_mail
from mailfilter.service.spam.relearning import Progress
from mailfilter.service.spam.repository import Repository
from mailfilter.store.journal import BULK, CORRECTION, GIVEN, Entry
from mailfilter.store.records import stored_sample
from mailfilter.store.store import Store

_BATCH_SECONDS = 3.0  # a commit may write the whole model, so it should not come much oftener
_BATCH_LABELS = 10_000  # bounds the memory that waits for it, and how long others wait

# A message's id and stored form; and the message itself, if it may be stored under a former id.
_Prepared = tuple[str, bytes, Message | None]


class Training(NamedTuple):
    spam: int = 0  # messages that have this label now and did not before
    ham: int = 0
    known: int = 0  # had that label already
    corrected: int = 0  # kept the other label, which a correction gave
    relabelled: int = 0  # given as both classes, in this training or an earlier one
    empty: int = 0  # or not mail at all
    expired: int = 0
    example: str = ""  # the subject of one that was given as both


def check_label(label: str) -> str:
    if label not in LABELS:
        raise InputError(f"a label is spam or ham, not {label!r}")
    return label


def train(
    store: Store,
    repository: Repository,
    labelled: Iterable[Labelled],
    user: str,
    processes: int,
    progress: Progress,
) -> Training:
    """`repository` must be this call's own."""
    batch = _Batch(store, repository, user)
    recipe = batch.recipe
    tally = _Tally()

    def prepare(raws: list[Raw]) -> tuple[list[_Prepared | None], FeatureTable]:
        messages = read_all(raws)
        prepared = [
            (each.id, stored_sample(each.sample), each if each.former_id else None)
            if is_mail(raw, each.view)
            else None
            for raw, each in zip(raws, messages, strict=True)
        ]
        return prepared, recipe.extract_all([each.view for each in messages])

    def entry_for(label: str, key: str, stored: bytes, renamed: Message | None) -> Entry:
        key = stored_id(store, renamed) if renamed else key
        return new_entry(key, user, label, BULK, time.time(), stored)

    mail = ((check_label(label), raw) for label, _, raw in labelled)
    for labels, (prepared, table) in work_through(prepare, mail, processes, LEARNING):
        # Somebody may have retrained with other features meanwhile.
        rows = table.rows() if batch.recipe == recipe else repeat(None)
        offered = [
            (entry_for(label, *message), features)
            for label, message, features in zip(labels, prepared, rows, strict=False)
            if message
        ]
        tally.counts["empty"] += len(prepared) - len(offered)
        batch.take(offered)
        if batch.is_due:
            tally.extend(batch.commit())
            batch = _Batch(store, repository, user)
    tally.extend(batch.commit())
    is_unsolved = tally.labels and repository.draft().model.shared.is_batch
    offered_in_all = len(tally.labels) + tally.counts.total() if tally.labels else 0
    if not repository.mix_if_due(offered_in_all, progress, processes) and is_unsolved:
        repository.rebuild(None, progress, processes)
    return tally.training()


class _Tally:
    """By message, so that one whose label goes to and fro is counted once."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.labels: dict[str, str] = {}
        self.replaced: dict[str, str] = {}  # the label from before the training, or ''
        self.example = ""

    def note(self, entry: Entry, earlier: Entry | None) -> None:
        if earlier:
            self.replaced.setdefault(entry.id, "" if entry.id in self.labels else earlier.label)
            self.example = self.example or entry.sample.view.subject
        self.labels[entry.id] = entry.label

    def extend(self, later: "_Tally") -> None:
        for key, label in later.replaced.items():
            self.replaced.setdefault(key, "" if key in self.labels else label)
        self.labels |= later.labels
        self.counts += later.counts
        self.example = self.example or later.example

    def training(self) -> Training:
        new = Counter(now for key, now in self.labels.items() if now != self.replaced.get(key))
        counts: dict[str, Any] = dict(self.counts + new)
        return Training(**counts, relabelled=len(self.replaced), example=self.example)


class _Batch:
    """Learns outside any transaction, so that no writer waits for a slow source or for the work.

    If another writer got in first, the commit learns the batch again on top of that change.
    """

    def __init__(self, store: Store, repository: Repository, user: str) -> None:
        self._store, self._repository, self._user = store, repository, user
        self._draft = repository.draft()
        self.recipe = self._draft.model.recipe
        self._deadline = time.monotonic() + _BATCH_SECONDS
        self._offered: list[Entry] = []
        self._tally = _Tally()

    @property
    def is_due(self) -> bool:
        return len(self._offered) >= _BATCH_LABELS or time.monotonic() > self._deadline

    def take(self, offered: Sequence[tuple[Entry, Features | None]]) -> None:
        journal, user = self._store.journal, self._user
        stored = journal.labels_on([entry.id for entry, _ in offered])
        for entry, features in offered:
            self._offered.append(entry)
            earlier, labels = self._draft.added.get((entry.id, user)), stored.get(entry.id)
            if labels and not earlier:
                label, origin = labels.get(user, ("", ""))
                if label == entry.label and origin in GIVEN:
                    self._tally.counts["known"] += 1
                    continue
                self._draft.displace_inferred(journal.inferred_on(entry.id), entry)
                earlier = journal.get(entry.id, user) if origin in GIVEN else None
            self._learn(entry, features, earlier)

    def _learn(self, entry: Entry, features: Features | None, earlier: Entry | None) -> None:
        if earlier and (earlier.label == entry.label or earlier.origin == CORRECTION):
            self._tally.counts["known" if earlier.label == entry.label else "corrected"] += 1
            return
        if earlier:
            self._draft.take_back(earlier)
        self._draft.add(entry, features)
        self._tally.note(entry, earlier)

    def commit(self) -> _Tally:
        if not self._draft.added:
            return self._tally
        with self._store.transaction():
            if not self._repository.commit(self._draft):
                again = _Batch(self._store, self._repository, self._user)
                for entry in self._offered:
                    again.take([(entry, None)])
                return again.commit()
            self._tally.counts["expired"] = self._draft.expired
        return self._tally
