"""Name the categories of a message in the daemon, or abstain. No fault leaves this module."""

import logging
from contextlib import suppress
from email.header import Header as EncodedWords

from mailfilter.errors import StoreError
from mailfilter.mail.documents import Document
from mailfilter.mail.view import View
from mailfilter.service.categories import name_in_use, repository
from mailfilter.service.scanning.decision import Findings
from mailfilter.settings import Settings
from mailfilter.store.store import Store

log = logging.getLogger(__name__)

_MOST_LABELS = 10
_LONGEST_VALUE = 900  # a header line ends at 998


class CategoryRouter:
    """Thread-safe. A correction or a new model counts from the next message."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._models = repository(store, len(settings.category_models))
        with suppress(StoreError):
            stored = {summary["name"].partition(":")[0] for summary in self._models.summaries()}
            for name in set(settings.category_models) - stored:
                log.warning("category_models names %r, which has not been trained yet", name)
        self.annotate(View(), Findings())  # loads the shared models before mail has to wait

    def annotate(self, view: View, findings: Findings) -> None:
        for name in self._settings.category_models:
            try:
                self._annotate(name, view, findings)
            except Exception as error:  # the other models, and the mail, go on
                log.warning("category model %s failed: %r", name, error)

    def _annotate(self, name: str, view: View, findings: Findings) -> None:
        model = self._models.current(name_in_use(self._store, name, findings.user))
        if model is None:  # as is usual where only some users have their own
            return
        prediction = model.predict([Document("", view)])[0]
        sure = {
            label: confidence
            for label, confidence in list(zip(*prediction, strict=True))[:_MOST_LABELS]
            if confidence >= self._settings.category_confidence
            and len(_encoded(label)) <= _LONGEST_VALUE
        }
        findings.categories[name] = list(sure)
        findings.headers += [(f"X-Mailfilter-Category-{name}", _encoded(label)) for label in sure]
        if sure:
            confidences = " ".join(f"{confidence:.2f}" for confidence in sure.values())
            findings.headers.append((f"X-Mailfilter-Confidence-{name}", confidences))


def _encoded(label: str) -> str:
    if label.isascii() and label.isprintable() and "=?" not in label:
        return label
    return EncodedWords(label, "utf-8").encode(linesep="")
