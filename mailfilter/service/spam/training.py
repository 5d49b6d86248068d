"""Bulk training: many labels a transaction, safe to interrupt and to repeat."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

from mailfilter.errors import InputError
from mailfilter.mail.inputs.sources import LABELS, Labelled
from mailfilter.mail.reader import read_all
from mailfilter.mail.sample import Sample
from mailfilter.mail.stamp import Raw
from mailfilter.mail.view import View
from mailfilter.models.spam.bagging import Features, FeatureTable
from mailfilter.service.spam.bulk import LEARNING, work_through
from mailfilter.service.spam.draft import new_entry
from mailfilter.service.spam.learnable import is_learnable
from mailfilter.service.spam.relearning import Progress
from mailfilter.service.spam.repository import Repository
from mailfilter.store.journal import BULK, CORRECTION, GIVEN, Entry
from mailfilter.store.records import stored_sample
from mailfilter.store.store import Store

_BATCH_SECONDS = 3.0  # a commit may write the whole model, so it should not come much oftener
_BATCH_LABELS = 10_000  # bounds the memory that waits for it, and how long others wait


class Training(NamedTuple):
    spam: int = 0
    ham: int = 0
    known: int = 0  # had that label already
    corrected: int = 0  # kept the other label, which a correction gave
    relabelled: int = 0  # had the other bulk label, which gave way
    empty: int = 0  # or not mail at all
    expired: int = 0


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
    totals: Counter[str] = Counter()

    def prepare(raws: list[Raw]) -> tuple[list[str], list[bytes], FeatureTable]:
        ids, views = read_all(raws)
        usable = zip(ids, map(_is_mail, raws, views), strict=True)
        keys = [key if is_mail else "" for key, is_mail in usable]
        return keys, [stored_sample(Sample(view)) for view in views], recipe.extract_all(views)

    mail = ((check_label(label), raw) for label, _, raw in labelled)
    for labels, (keys, stored, table) in work_through(prepare, mail, processes, LEARNING):
        # Somebody may have retrained with other features meanwhile.
        rows = table.rows() if batch.recipe == recipe else repeat(None)
        offered = [
            (new_entry(key, user, label, BULK, time.time(), view), features)
            for key, label, view, features in zip(keys, labels, stored, rows, strict=False)
            if key
        ]
        totals["empty"] += len(keys) - len(offered)
        batch.take(offered)
        if batch.is_due:
            totals += batch.commit()
            batch = _Batch(store, repository, user)
    totals += batch.commit()
    is_unsolved = (totals["spam"] or totals["ham"]) and repository.draft().model.shared.is_batch
    if not repository.mix_if_due(totals.total(), progress, processes) and is_unsolved:
        repository.rebuild(None, progress, processes)
    return Training(**totals)


def _is_mail(raw: Raw, view: View) -> bool:
    """Bare text will do, but not an image or another binary file that lies among the mail."""
    return is_learnable(view) and bool(view.headers or b"\0" not in raw[:1000])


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
        self._totals: Counter[str] = Counter()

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
                    self._totals["known"] += 1
                    continue
                self._draft.displace_inferred(journal.inferred_on(entry.id), entry)
                earlier = journal.get(entry.id, user) if origin in GIVEN else None
            self._learn(entry, features, earlier)

    def _learn(self, entry: Entry, features: Features | None, earlier: Entry | None) -> None:
        if earlier and (earlier.label == entry.label or earlier.origin == CORRECTION):
            self._totals["known" if earlier.label == entry.label else "corrected"] += 1
            return
        if earlier:
            self._totals[earlier.label] -= (entry.id, self._user) in self._draft.added
            self._totals["relabelled"] += 1
            self._draft.take_back(earlier)
        self._draft.add(entry, features)
        self._totals[entry.label] += 1

    def commit(self) -> Counter[str]:
        if not self._draft.added:
            return self._totals
        with self._store.transaction():
            if not self._repository.commit(self._draft):
                again = _Batch(self._store, self._repository, self._user)
                for entry in self._offered:
                    again.take([(entry, None)])
                return again.commit()
            self._totals["expired"] = self._draft.expired
        return self._totals
