"""Find fields in the mail that passes through the daemon, with the models that settings name."""

import logging
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from mailfilter.errors import SettingsError
from mailfilter.mail.view import View
from mailfilter.models.extraction.examples import Example, message_text
from mailfilter.service.extraction import repository
from mailfilter.service.scanning.decision import Findings
from mailfilter.settings import Settings
from mailfilter.store.store import Store

HEADER = "X-Mailfilter-Fields"

_MAX_RECORDED = 200  # values of one model in one message
_SAMPLE = "Subject: Order 1"
_CUT = "; truncated"
_log = logging.getLogger(__name__)


class FieldFinder:
    """Thread-safe. Each message gets a model's latest revision."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._settings = settings
        self._models = repository(store, len(settings.extraction_models))
        self._entries = [_parsed(entry, settings) for entry in settings.extraction_models]
        for name, _, _ in self._entries:
            self._spans(name, _SAMPLE)  # loads the model and its compiled code before mail waits

    def annotate(self, view: View, findings: Findings) -> None:
        """A model that is missing or damaged is logged, and the others still run."""
        for name, category_model, label in self._entries:
            is_wanted = not category_model or label in findings.categories.get(category_model, ())
            if not is_wanted or name in findings.fields:
                continue
            spans = self._spans(name, message_text(view))
            if spans is not None:
                findings.fields[name] = spans
            if spans and self._settings.extraction_header:
                value = header_value(name, spans, self._settings.extraction_header_length)
                findings.headers.append((HEADER, value))

    def _spans(self, name: str, text: str) -> list[dict[str, Any]] | None:
        try:
            model = self._models.current(name) or self._models.load(name)  # which names the cause
            [example] = model.predict([Example("", text)], self._settings.extraction_confidence)
        except Exception as error:
            _log.warning("no fields from %s: %r", name, error)
            return None
        return example.values()[:_MAX_RECORDED]


def header_value(name: str, spans: Sequence[dict[str, Any]], limit: int) -> str:
    """`NAME; label=value&...` in URL encoding. A value that does not fit is left out whole."""
    pairs = dict.fromkeys((span["label"], " ".join(span["text"].split())) for span in spans)
    kept: list[str] = []
    room = limit - len(f"{name}; {_CUT}")
    for pair in pairs:
        encoded = urlencode([pair], errors="replace")
        if len(encoded) < room:
            kept.append(encoded)
            room -= len(encoded) + 1
    return f"{name}; {'&'.join(kept)}{_CUT if len(kept) < len(pairs) else ''}"


def _parsed(entry: str, settings: Settings) -> tuple[str, str, str]:
    """The extraction model, and the category model and label that it waits for, if any."""
    name, has_condition, category = entry.partition("=")
    category_model, _, label = category.partition(":")
    if has_condition and not (label and category_model in settings.category_models):
        raise SettingsError(
            f"extraction_models: {entry!r} must be NAME=MODEL:LABEL, with MODEL in category_models"
        )
    return name, category_model, label
