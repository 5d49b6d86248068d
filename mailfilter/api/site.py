"""One database, opened for classifying and learning."""

import math
import os
import time
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, Self

from mailfilter.api.categorizer import Categorizer, fit_categories
from mailfilter.api.extractor import Extractor, fit_fields
from mailfilter.errors import InputError
from mailfilter.mail.inputs.report_safe import unwrapped
from mailfilter.mail.inputs.sources import Labelled
from mailfilter.mail.reader import read
from mailfilter.models.spam.model import Clue
from mailfilter.service.scanning.decision import Envelope
from mailfilter.service.scanning.metrics import Metrics
from mailfilter.service.scanning.pipeline import Pipeline
from mailfilter.service.spam.spamfilter import Correction, SpamFilter
from mailfilter.service.spam.training import Training
from mailfilter.service.users import user_of
from mailfilter.settings.loading import load_settings
from mailfilter.store.store import Store

Path = str | os.PathLike[str]


class Classification(NamedTuple):
    verdict: str  # spam, ham or unsure
    score: float  # higher is spammier
    probability: float
    id: str


class Scan(NamedTuple):
    verdict: str  # spam, ham or unsure; unfiltered for outgoing mail
    score: float
    probability: float
    id: str  # '' for outgoing mail
    action: str  # deliver, hold, or absorb for a correction sent to a feedback address
    reason: str  # why the model's word was not the last, or ''


def open(db: Path | None = None, *, config: Path | None = None, **settings: Any) -> "Mailfilter":
    """Open or create a database. Settings resolve as for the command, with keywords as flags."""
    resolved = load_settings(config, db=db, **settings)
    return Mailfilter(SpamFilter(Store(resolved.db), resolved))


class Mailfilter:
    """Made by `open`. Threads may share it; a forked process must open its own.

    A message is its raw bytes. Every failure that a caller can act on is a MailfilterError.
    """

    def __init__(self, spam_filter: SpamFilter) -> None:
        self._filter = spam_filter

    def classify(self, message: bytes, user: str = "") -> Classification:
        mail = read(_raw(message))
        return Classification(*self._filter.judge(mail.sample, self._user(user)), mail.id)

    def scan(
        self, message: bytes, recipients: Iterable[str], sender: str = "", login: str = ""
    ) -> Scan:
        """What the daemon does with a message, without DNS. The decision is recorded on return.

        With `login` it is that user's outgoing mail.
        """
        addresses = (recipients,) if isinstance(recipients, str) else tuple(recipients)
        envelope = Envelope("api", sender, addresses, login=login)
        made = self._pipeline.scan_and_record(_raw(message), envelope, time.time())
        return Scan(made.verdict, made.score, made.probability, made.id, made.action, made.reason)

    def settle(self, before: float) -> dict[str, int]:
        """Learn from unmoved mail that was scanned before a Unix time; how much spam and ham.

        The daemon does this by itself for mail that is a day old.
        """
        if not isinstance(before, int | float) or math.isnan(before):
            raise InputError(f"`before` is a Unix time, not {before!r}")
        learned = self._filter.settle(min(before, time.time()))
        return {label: learned[label] for label in ("spam", "ham")}

    def explain(self, message: bytes, user: str = "") -> list[Clue]:
        """What moved the score, strongest first."""
        return self._filter.explain(read(_raw(message)).sample, self._user(user))

    def learn(self, message: bytes, label: str, user: str = "") -> Correction:
        """One correction, "spam" or "ham". It is durable on return, and daemons follow it."""
        return self._filter.correct(read(_raw(message)), label, self._user(user))

    def forget(self, message: bytes, user: str = "") -> Correction:
        return self._filter.forget(read(_raw(message)), self._user(user))

    def train(self, examples: Iterable[tuple[bytes, str]], user: str = "") -> Training:
        """Learn (message, label) pairs in bulk."""
        labelled = (Labelled(label, "", unwrapped(_raw(raw))) for raw, label in examples)
        return self._filter.train(labelled, self._user(user))

    def status(self) -> dict[str, Any]:
        return self._filter.status()

    def train_category(
        self, name: str, examples: Any, labels: Any = None, *, user: str = "", **options: Any
    ) -> Categorizer:
        """Build and store a model, as `category train` does and with its options.

        `examples` are a data frame, dictionaries, (document, label) pairs, the documents for
        `labels`, or the path of a file or folder.
        """
        store, settings = self._filter.store, self._filter.settings
        fit_categories(store, settings, name, self._user(user), examples, labels, options)
        return self.category(name, user)

    def train_extraction(
        self, name: str, examples: Any, fields: Any = None, **options: Any
    ) -> Extractor:
        """As `train_category`. A document's `fields` are its values by field, or its spans."""
        fit_fields(self._filter.store, name, examples, fields, options)
        return self.extraction(name)

    def category(self, name: str, user: str = "") -> Categorizer:
        return Categorizer(self._filter.store, name, self._user(user))

    def extraction(self, name: str) -> Extractor:
        return Extractor(self._filter.store, name, self._filter.settings.extraction_confidence)

    def close(self) -> None:
        self._filter.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self._filter, Metrics())

    def _user(self, user: str) -> str:
        return user_of(user, self._filter.settings)


def _raw(message: object) -> bytes:
    if not isinstance(message, bytes | bytearray | memoryview):
        raise InputError(f"a message is its raw bytes, not {type(message).__name__}")
    return bytes(message)
