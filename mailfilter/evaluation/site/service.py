"""The production service as the filter of a simulated site, on a database of its own."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from mailfilter.evaluation.spam.corpus import Mail
from mailfilter.mail.reader import Message
from mailfilter.mail.sample import Sample
from mailfilter.models.spam.labels import BULK
from mailfilter.models.spam.tuning import TUNING, Tuning
from mailfilter.service.scanning.decision import Envelope
from mailfilter.service.scanning.metrics import Metrics
from mailfilter.service.scanning.pipeline import Pipeline
from mailfilter.service.spam.draft import new_entry
from mailfilter.service.spam.learnable import is_learnable
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings import Settings
from mailfilter.store.records import stored_sample
from mailfilter.store.store import Store

# What bears on learning. The live site's addresses, rules and other models have no place here.
_KEPT_SETTINGS = """learner features spam_threshold ham_threshold max_labels learn_answered
    learn_unmoved""".split()


class Service:
    def __init__(self, spam_filter: SpamFilter) -> None:
        self.spam_filter = spam_filter
        self._pipeline = Pipeline(spam_filter, Metrics())

    def train(self, mails: Sequence[Mail]) -> None:
        repository = self.spam_filter.repository
        with repository.editing() as draft:
            for mail in {mail.id: mail for mail in mails if is_learnable(mail.view)}.values():
                stored = stored_sample(Sample(mail.view))
                draft.add(new_entry(mail.id, "", mail.label, BULK, time.time(), stored))
        repository.mix_if_due()

    def junks(self, mail: Mail, user: str) -> bool:
        envelope = Envelope("api", recipients=(user,))
        decision = self._pipeline.decide(Message(mail.id, mail.view), envelope, user)
        self._pipeline.record(decision, envelope, time.time())
        return decision.verdict == "spam"

    def move(self, mail: Mail, label: str, user: str) -> None:
        self.spam_filter.correct(Message(mail.id, mail.view), label, user)

    def send(self, raw: bytes, user: str, recipient: str) -> None:
        self._pipeline.learn_from_outgoing(raw, Envelope("api", user, (recipient,), login=user))

    def settle(self, before: float) -> None:
        self.spam_filter.settle(before)


@contextmanager
def scratch_service(like: Settings, tuning: Tuning = TUNING) -> Iterator[Service]:
    kept = {name: getattr(like, name) for name in _KEPT_SETTINGS}
    with tempfile.TemporaryDirectory() as folder, Store(f"{folder}/site.db") as store:
        store.database.execute("PRAGMA synchronous = OFF")  # nothing here needs to survive
        settings = replace(Settings(db=f"{folder}/site.db"), **kept)
        yield Service(SpamFilter(store, settings, tuning))
