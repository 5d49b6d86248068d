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
from mailfilter.service.spam.labels import is_learnable
from mailfilter.service.spam.live_models import LiveModels
from mailfilter.service.spam.mixing import mix_classes
from mailfilter.service.spam.relearning import Progress
from mailfilter.store.journal import BULK, CORRECTION, Entry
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
    live: LiveModels,
    labelled: Iterable[Labelled],
    user: str,
    processes: int,
    progress: Progress,
) -> Training:
    """`live` must be this call's own."""
    batch = _Batch(store, live, user)
    recipe = batch.models.shared.recipe
    totals: Counter[str] = Counter()

    def prepare(raws: list[Raw]) -> tuple[list[str], list[bytes], FeatureTable]:
        ids, views = read_all(raws)
        usable = zip(ids, map(_is_mail, raws, views), strict=True)
        keys = [key if is_mail else "" for key, is_mail in usable]
        return keys, [stored_sample(Sample(view)) for view in views], recipe.extract_all(views)

    mail = ((check_label(label), raw) for label, _, raw in labelled)
    for labels, (keys, stored, table) in work_through(prepare, mail, processes, LEARNING):
        # Somebody may have retrained with other features meanwhile.
        rows = table.rows() if batch.models.shared.recipe == recipe else repeat(None)
        offered = [
            (Entry(key, user, label, BULK, time.time(), [], view), features)
            for key, label, view, features in zip(keys, labels, stored, rows, strict=False)
            if key
        ]
        totals["empty"] += len(keys) - len(offered)
        batch.take(offered)
        if batch.is_due:
            totals += batch.commit()
            batch = _Batch(store, live, user)
    totals += batch.commit()
    learned = totals["spam"] + totals["ham"]
    mixed = mix_classes(store, live, user, learned + totals["known"], progress, processes)
    if not mixed and learned and (shared := live.caught_up().shared).is_batch:
        live.rebuild(shared.recipe, progress, processes)
    return Training(**totals)


def _is_mail(raw: Raw, view: View) -> bool:
    """Bare text will do, but not an image or another binary file that lies among the mail."""
    return is_learnable(view) and bool(view.headers or b"\0" not in raw[:1000])


class _Batch:
    """Learns outside any transaction, so that no writer waits for a slow source or for the work.

    If another writer got in first, the commit learns the batch again on top of that change.
    """

    def __init__(self, store: Store, live: LiveModels, user: str) -> None:
        self._store, self._live, self._user = store, live, user
        self.models = live.caught_up()
        self._deadline = time.monotonic() + _BATCH_SECONDS
        self._offered: list[Entry] = []
        self._learned: dict[str, Entry] = {}
        self._replaced: list[Entry] = []
        self._totals: Counter[str] = Counter()

    @property
    def is_due(self) -> bool:
        return len(self._offered) >= _BATCH_LABELS or time.monotonic() > self._deadline

    def take(self, offered: Sequence[tuple[Entry, Features | None]]) -> None:
        journal = self._store.journal
        stored = journal.labels_of([entry.id for entry, _ in offered], self._user)
        for entry, features in offered:
            self._offered.append(entry)
            earlier = self._learned.get(entry.id)
            if not earlier and entry.id in stored:
                earlier = journal.get(entry.id, self._user)
            self._learn(entry, features, earlier)

    def _learn(self, entry: Entry, features: Features | None, earlier: Entry | None) -> None:
        if earlier and (earlier.label == entry.label or earlier.origin == CORRECTION):
            self._totals["known" if earlier.label == entry.label else "corrected"] += 1
            return
        if earlier:
            self.models.take_back(earlier)
            self._replaced.append(earlier)
            self._totals["relabelled"] += 1
            if self._learned.pop(entry.id, None):
                self._totals[earlier.label] -= 1
        features = features or self.models.shared.recipe.extract(entry.sample.view)
        entry.effect[:] = self.models.teach(entry, features, self._live.settings())
        self._learned[entry.id] = entry
        self._totals[entry.label] += 1

    def commit(self) -> Counter[str]:
        if not self._learned:
            return self._totals
        journal = self._store.journal
        with self._store.transaction():
            if self._live.is_behind():
                self._live.discard()
                again = _Batch(self._store, self._live, self._user)
                for entry in self._offered:
                    again.take([(entry, None)])
                return again.commit()
            for entry in self._replaced:
                journal.remove(entry.id, entry.owner)
            journal.append(self._learned.values())
            self._totals["expired"] = journal.expire(self._live.settings().max_labels)
            self._live.save(self.models)
        return self._totals
