"""Judge messages and learn from labels. Every command and transport comes through here."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from mailfilter.errors import InputError
from mailfilter.mail.gtube import is_gtube
from mailfilter.mail.inputs.sources import LABELS, Labelled
from mailfilter.mail.reader import Message, read_all
from mailfilter.mail.sample import Sample
from mailfilter.mail.stamp import Raw
from mailfilter.mail.view import View
from mailfilter.models.spam.model import Clue, Judgement
from mailfilter.service.senders import correspondents
from mailfilter.service.spam.bulk import SCORING, work_through
from mailfilter.service.spam.labels import is_learnable
from mailfilter.service.spam.live_models import LiveModels
from mailfilter.service.spam.mixing import FOLDER_MESSAGES, mix_classes
from mailfilter.service.spam.models import SpamModels
from mailfilter.service.spam.relearning import Progress
from mailfilter.service.spam.training import Training, check_label, train
from mailfilter.service.spam.warming import warm_up
from mailfilter.settings import Settings
from mailfilter.store.journal import BULK, CORRECTION, Entry
from mailfilter.store.records import storable, stored_sample
from mailfilter.store.store import Store


class Correction(NamedTuple):
    id: str
    changed: bool
    before: Judgement
    after: Judgement


def _as_gtube(judgement: Judgement) -> Judgement:
    return judgement._replace(verdict="spam", probability=1.0)


class SpamFilter:
    """Safe to share between threads. `user` is a lower-cased address, or '' for the site."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self._live = LiveModels(store, lambda: self.settings)

    @property
    def is_mature(self) -> bool:
        with self._live.lock:
            return self._live.current().shared.is_mature

    def warm_up(self) -> None:
        """Load the model and the compiled code now, rather than under the first message."""
        warm_up(self._live.configured_recipe())
        self.judge(Sample(View()))

    def judge(self, sample: Sample, user: str = "") -> Judgement:
        judgement = self._live.judge(sample, user)
        return _as_gtube(judgement) if is_gtube(sample.view) else judgement

    def judge_all(
        self,
        mail: Iterable[tuple[str, Raw]],
        user: str,
        processes: int,
        with_ids: bool,
        size: int = 0,
    ) -> Iterator[tuple[str, str, Judgement]]:
        """Each message's name, id (or '') and judgement, in order, by the models of this moment.

        `size` is as many bytes as the mail is known to have.
        """
        with self._live.lock:
            models = self._live.current()
            score_all = models.scorer(user)
        shared, settings = models.shared, self.settings

        def score_chunk(raws: list[Raw]) -> tuple[list[str], list[float], list[int]]:
            ids, views = read_all(raws, with_ids)
            tests = [number for number, view in enumerate(views) if is_gtube(view)]
            return ids, score_all(shared.recipe.extract_all(views)), tests

        chunks = work_through(score_chunk, mail, processes, SCORING.given(size))
        for names, (ids, scores, tests) in chunks:
            judgements = [shared.judge_score(score, settings) for score in scores]
            for number in tests:
                judgements[number] = _as_gtube(judgements[number])
            yield from zip(names, ids, judgements, strict=True)

    def explain(self, sample: Sample, user: str = "") -> list[Clue]:
        """A user's own adjustment appears as one clue."""
        with self._live.lock:
            models = self._live.current()
        clues = models.shared.explain(sample.view)
        if user and (own := self.judge(sample, user).score - self.judge(sample).score):
            clues.append(Clue(f"labels given by {user}", "personal", own))
        return sorted(clues, key=lambda clue: -abs(clue.weight))

    def recall(self, message_id: str) -> Message:
        """A message that was scanned lately or has a label."""
        message_id = storable(message_id).strip().lower()
        sample = self._stored(message_id)
        if sample is None:
            raise InputError(
                f"no message has the id {message_id!r}; scanned mail is kept for"
                f" {self.settings.decision_days:g} days, so give the message itself"
            )
        return Message(message_id, *sample)

    def with_delivery(self, message: Message) -> Message:
        """A copy from a mailbox, joined by its id to the stored facts of its delivery."""
        stored = None if any(message.delivery) else self._stored(message.id)
        return message._replace(delivery=stored.delivery) if stored else message

    def label_of(self, message_id: str, user: str = "") -> str | None:
        entry = self.store.journal.get(message_id, user)
        return entry.label if entry else None

    def correct(self, message: Message, label: str, user: str = "") -> Correction:
        """Durable on return. A label that is there already, and is followed, stays as it is."""
        journal = self.store.journal
        check_label(label)
        message = self.with_delivery(message)
        with self._live.editing() as models:
            before = self.judge(message.sample, user)
            if not is_learnable(message.view):
                return Correction(message.id, False, before, before)
            if self.settings.correspondent_days:
                correspondents.note_label(self.store.correspondents, message, user)
            earlier = journal.get(message.id, user)
            followed = before.verdict == label or not models.shared.is_mature
            if earlier and earlier.label == label and followed:
                journal.mark_as_correction(message.id, user)
                return Correction(message.id, False, before, before)
            if earlier:
                self._remove(models, earlier)
            stored = stored_sample(message.sample)
            entry = Entry(message.id, user, label, CORRECTION, time.time(), [], stored)
            features = models.shared.recipe.extract(message.view)
            with self._live.lock:
                entry.effect[:] = models.teach(entry, features, self.settings)
            journal.append([entry])
            journal.expire(self.settings.max_labels)
            self._live.save(models)
            return Correction(message.id, True, before, self.judge(message.sample, user))

    def finish_corrections(self, count: int, user: str, progress: Progress = iter) -> bool:
        """After one command's corrections, which may be a whole folder. Whether it rebuilt."""
        is_folder = count >= FOLDER_MESSAGES
        return is_folder and mix_classes(self.store, self._live, user, count, progress, 1)

    def forget(self, message: Message, user: str = "") -> Correction:
        """Take a label back: nearly at once, and without a trace at the next `retrain`."""
        message = self.with_delivery(message)
        with self._live.editing() as models:
            before = self.judge(message.sample, user)
            earlier = self.store.journal.get(message.id, user)
            if earlier:
                self._remove(models, earlier)
                self._live.save(models)
            return Correction(message.id, bool(earlier), before, self.judge(message.sample, user))

    def forget_all(self, user: str | None, since: float = 0.0, progress: Progress = iter) -> int:
        """Take back a user's labels, or (None) everybody's, and rebuild the models without them."""
        with self._live.editing() as models:
            removed = self.store.journal.remove_all(user, since)
            # A personal model outlives labels that have expired.
            if removed or (user and not since and self.store.weights.personal(user)):
                self._live.rebuild(models.shared.recipe, progress)
        return removed

    def train(
        self,
        labelled: Iterable[Labelled],
        user: str = "",
        processes: int = 1,
        progress: Progress = iter,
    ) -> Training:
        """Learn in bulk, committing as it goes; after an interruption, just run it again.

        `progress` follows the rebuild with which some trainings end.
        """
        # On models of its own, since they run ahead of the store between commits.
        ahead = LiveModels(self.store, lambda: self.settings)
        training = train(self.store, ahead, labelled, user, processes, progress)
        self._live.adopt(ahead)
        return training

    def retrain(self, progress: Progress = iter, processes: int = 1) -> None:
        """Rebuild the spam models from the journal, with today's settings."""
        recipe = self._live.configured_recipe()
        with self.store.transaction():
            self.store.journal.expire(self.settings.max_labels)
        self._live.rebuild(recipe, progress, processes)

    def expire(self) -> None:
        self.store.decisions.expire(time.time() - self.settings.decision_days * 86400)
        correspondents.expire(self.store.correspondents, self.settings)

    def status(self) -> dict[str, Any]:
        journal = self.store.journal
        with self._live.lock:
            shared = self._live.current().shared
        counts = journal.counts()
        return {
            "labels": {label: counts[BULK, label] + counts[CORRECTION, label] for label in LABELS},
            "corrections": sum(counts[CORRECTION, label] for label in LABELS),
            "expired": journal.expired(),
            "mature": shared.is_mature,
            "last_correction_at": journal.last_correction_at(),
            "users": len(self.store.weights.personal_owners()),
            "recipe": {"learner": shared.recipe.learner, "features": shared.recipe.features},
            "needs_retrain": shared.recipe != self._live.configured_recipe(),
        }

    def _stored(self, message_id: str) -> Sample | None:
        return self.store.decisions.sample(message_id) or self.store.journal.sample(message_id)

    def _remove(self, models: SpamModels, entry: Entry) -> None:
        self.store.journal.remove(entry.id, entry.owner)
        with self._live.lock:
            models.take_back(entry)
