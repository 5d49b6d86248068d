"""Judge messages and learn from labels. Every command and transport comes through here."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from mailfilter.errors import InputError, StoreError
from mailfilter.mail.gtube import is_gtube
from mailfilter.mail.inputs.sources import Labelled
from mailfilter.mail.reader import Message, read_all
from mailfilter.mail.sample import Sample
from mailfilter.mail.stamp import Raw
from mailfilter.mail.view import View
from mailfilter.models.spam.assessment import Assessment
from mailfilter.models.spam.evidence import evidence_slots
from mailfilter.models.spam.labels import BULK, CORRECTION, GIVEN, INFERRED, Remembered
from mailfilter.models.spam.memory import author_mark, mark_of
from mailfilter.models.spam.model import Clue, Judgement
from mailfilter.models.spam.recipe import Recipe
from mailfilter.models.spam.tuning import TUNING, Tuning
from mailfilter.service.rules.owners import own_settings
from mailfilter.service.rules.rulebook import LiveRules
from mailfilter.service.senders import correspondents
from mailfilter.service.spam.bulk import SCORING, work_through
from mailfilter.service.spam.draft import new_entry
from mailfilter.service.spam.former_ids import stored_id
from mailfilter.service.spam.learnable import is_learnable
from mailfilter.service.spam.relearning import Progress
from mailfilter.service.spam.repository import Repository
from mailfilter.service.spam.settling import Settler
from mailfilter.service.spam.status import status_of
from mailfilter.service.spam.training import Training, check_label, train
from mailfilter.service.spam.warming import warm_up
from mailfilter.settings import Settings
from mailfilter.store.journal import Entry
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

    def __init__(self, store: Store, settings: Settings, tuning: Tuning = TUNING) -> None:
        self.store, self.settings, self._tuning = store, settings, tuning
        self.rules = LiveRules(store.rules)
        self.repository = self._new_repository()
        self.repository.upgrade()
        self._settler = Settler(store, self.repository)

    def gives_verdicts(self, user: str = "") -> bool:
        """To this user, or ('') to everybody."""
        with self.repository.reading() as model:
            return model.gives_verdicts(user)

    @property
    def recipe(self) -> Recipe:
        with self.repository.reading() as model:
            return model.recipe

    def warm_up(self) -> None:
        """Load the model and the compiled code now, rather than under the first message."""
        warm_up(self.repository.configured_recipe())
        self.assess(Sample(View())).packed()

    def judge(self, sample: Sample, user: str = "") -> Judgement:
        return self.assess(sample, user).judgement

    def assess(
        self, sample: Sample, user: str = "", settings: Settings | None = None
    ) -> Assessment:
        """`settings` may have other thresholds than the site's."""
        with self.repository.reading() as model:
            content, effects = model.shared.score_with_effects(model.recipe.extract(sample.view))
            evidence, recalled = model.evidence_score(evidence_slots(sample.delivery)), None
            if model.standings.has_labels(user):
                with suppress(StoreError):  # the user's own labels are out of reach
                    recalled = self.repository.recall(user, mark_of(sample, user))
            settings = settings or self._settings_for(user)
            line = model.shared.threshold(1, settings)
            filler = model.filler_score(sample, content, line - evidence)
            made = model.assess(content, effects, evidence, filler, recalled, user, settings)
        return made._replace(judgement=_as_gtube(made.judgement)) if is_gtube(sample.view) else made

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
        with self.repository.reading() as model:
            memory = self.repository.memory_of(user) if model.standings.has_labels(user) else None
        settings, near_copy = self._settings_for(user), self._tuning.near_copy
        line = model.shared.threshold(1, settings)

        def judge_chunk(raws: list[Raw]) -> tuple[list[str], list[Judgement]]:
            messages = read_all(raws, with_ids)
            ids, views = [each.id for each in messages], [each.view for each in messages]
            scores, judgements = model.shared.score_all(model.recipe.extract_all(views)), []
            for view, score in zip(views, scores, strict=True):
                sample = Sample(view)
                score += model.filler_score(sample, score, line)
                recalled = memory.recall(mark_of(sample, user), near_copy) if memory else None
                judgement = model.judge(score, recalled, user, settings)
                judgements.append(_as_gtube(judgement) if is_gtube(view) else judgement)
            return ids, judgements

        for names, judged in work_through(judge_chunk, mail, processes, SCORING.given(size)):
            yield from zip(names, *judged, strict=True)

    def explain(self, sample: Sample, user: str = "") -> list[Clue]:
        """The facts of the delivery appear as one clue, and so do the user's own labels."""
        return self.assess(sample, user).clues(sample.view, self.recipe, user)

    def recall(self, message_id: str, user: str = "") -> Message:
        """A message that was scanned lately or has a label; the user's own copy, if she has one."""
        message_id = storable(message_id).strip().lower()
        sample = self._stored(message_id, user)
        if sample is None:
            raise InputError(
                f"no message has the id {message_id!r}; scanned mail is kept for"
                f" {self.settings.decision_days:g} days, so give the message itself"
            )
        return Message(message_id, *sample)

    def with_delivery(self, message: Message, user: str = "") -> Message:
        """A copy from a mailbox, joined by its id to the stored facts of its delivery."""
        message = message._replace(id=stored_id(self.store, message))
        stored = None if any(message.delivery) else self._stored(message.id, user)
        return message._replace(delivery=stored.delivery) if stored else message

    def label_of(self, message_id: str, user: str = "") -> str | None:
        """The label that a person gave it."""
        labelled = self.store.journal.labels_of([message_id], user).get(message_id)
        return labelled[0] if labelled else None

    def last_correction(self, sample: Sample, user: str) -> Remembered | None:
        """The user's, or ('') the site's, on mail from this message's author."""
        with self.repository.reading() as model:
            if user and not model.standings.has_labels(user):
                return None
            return self.repository.memory_of(user).last_correction(author_mark(sample, user))

    def correct(self, message: Message, label: str, user: str = "") -> Correction:
        """Durable on return. A label that is there already, and is followed, stays as it is."""
        journal = self.store.journal
        check_label(label)
        message = self.with_delivery(message, user)
        if not is_learnable(message.view):
            unchanged = self.judge(message.sample, user)
            return Correction(message.id, False, unchanged, unchanged)
        stored = stored_sample(message.sample)
        with self.repository.editing() as draft:
            before = self.judge(message.sample, user)
            entry = new_entry(message.id, user, label, CORRECTION, time.time(), stored)
            earlier = journal.get(message.id, user)
            earlier = earlier if earlier and earlier.origin in GIVEN else None
            is_followed = before.verdict == label or not (user or draft.model.gives_verdicts())
            if earlier and earlier.label == label and is_followed:
                if earlier.origin == BULK:
                    journal.confirm(message.id, user, entry.at)
                return Correction(message.id, False, before, before)
            if earlier:
                draft.take_back(earlier)
            draft.displace_inferred(journal.inferred_on(message.id), entry)
            draft.add(entry)
        self.repository.mix_if_due()
        return Correction(message.id, True, before, self.judge(message.sample, user))

    def finish_corrections(self, count: int, progress: Progress = iter) -> None:
        """After one command's corrections, which may be a whole folder of one class."""
        self.repository.mix_if_due(count, progress)

    def infer(self, message: Message, label: str, origin: str, user: str = "") -> None:
        """Learn from an answer or a trap, unless a person has spoken."""
        journal, settings = self.store.journal, self.settings
        if not settings.decision_days or not is_learnable(message.view):
            return
        stored = stored_sample(message.sample)
        with self.repository.editing() as draft:
            known = journal.labels_on([message.id]).get(message.id, {}).values()
            if any(had == label or whence in GIVEN for had, whence in known):
                return
            entry = new_entry(message.id, user, label, origin, time.time(), stored)
            draft.displace_inferred(journal.inferred_on(message.id), entry)
            draft.add(entry)

    def settle_some(self, before: float) -> Counter[str] | None:
        """Learn from a little of the unmoved mail that was scanned before a time.

        Returns how much as spam and as ham, or None once there is no more to do.
        """
        is_on = self.settings.learn_unmoved and not self.settings.shadow
        return self._settler.settle_some(before) if is_on else None

    def settle(self, before: float) -> Counter[str]:
        learned: Counter[str] = Counter()
        while (some := self.settle_some(before)) is not None:
            learned += some
        return learned

    def forget(self, message: Message, user: str = "") -> Correction:
        """Take a label back: nearly at once, and without a trace at the next `retrain`.

        Where the owner gave none, those that were inferred on the message go.
        """
        message, journal = self.with_delivery(message, user), self.store.journal
        with self.repository.editing() as draft:
            before, own = self.judge(message.sample, user), journal.get(message.id, user)
            entries = [own] if own else [] if user else journal.inferred_on(message.id)
            for entry in entries:
                draft.take_back(entry)
        return Correction(message.id, bool(entries), before, self.judge(message.sample, user))

    def forget_some(
        self, user: str, origins: Collection[str], is_chosen: Callable[[Entry], bool]
    ) -> None:
        """Take back some of a user's labels as `forget` does, which needs no rebuild."""
        journal = self.store.journal
        with self.repository.editing() as draft:
            hers = [p for p in journal.places() if p.owner == user and p.origin in origins]
            for entry in filter(is_chosen, journal.entries(hers[::-1])):
                draft.take_back(entry)

    def forget_all(
        self,
        user: str | None,
        since: float = 0.0,
        progress: Progress = iter,
        origins: Collection[str] = GIVEN + INFERRED,
    ) -> int:
        """Take back a user's labels, or (None) everybody's, and rebuild the model without them."""
        removed = 0

        def remove() -> bool:
            nonlocal removed
            journal = self.store.journal
            # Erasing a user's decisions leaves these, such as on mail to her and others.
            orphans = journal.remove_inferred_without_decision() if user and not since else 0
            removed = journal.remove_all(user, since, origins)
            # The model may hold a trace of a user whose labels have all expired.
            is_known = not since and user in self.repository.draft().model.standings.users
            return bool(removed or orphans or is_known)

        self.repository.rebuild(None, progress, after=remove)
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
        ahead = self._new_repository()
        training = train(self.store, ahead, labelled, user, processes, progress)
        self.repository.adopt(ahead)
        return training

    def retrain(self, progress: Progress = iter, processes: int = 1) -> None:
        """Rebuild the spam model from the journal, with today's settings."""
        recipe = self.repository.configured_recipe()
        with self.store.transaction():
            self.store.journal.expire(self.settings.max_labels)
        self.repository.rebuild(recipe, progress, processes)

    def expire(self) -> None:
        before = time.time() - self.settings.decision_days * 86400
        self.store.decisions.expire(before)
        self.store.journal.remove_inferred_before(before)
        correspondents.expire(self.store.correspondents, self.settings)

    def status(self) -> dict[str, Any]:
        return status_of(self.store.journal, self.repository, self._settler, self.settings)

    def _settings_for(self, user: str) -> Settings:
        thresholds = self.rules.current().thresholds if user else {}
        return own_settings(self.settings, thresholds, [user])

    def _stored(self, message_id: str, user: str) -> Sample | None:
        """Copies that share an id may differ in some headers, and in how they were delivered."""
        decisions, journal = self.store.decisions, self.store.journal
        if user and (scanned := decisions.sample(message_id, user)):
            return scanned
        if user and (labelled := journal.get(message_id, user)):
            return labelled.sample
        return decisions.sample(message_id) or journal.sample(message_id)

    def _new_repository(self) -> Repository:
        return Repository(self.store, lambda: self.settings, self._tuning)
