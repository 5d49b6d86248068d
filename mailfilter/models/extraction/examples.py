"""A passage with its marked spans, and the same marks as one tag for each word."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from mailfilter.features.sequences.tokens import Passage, text_of
from mailfilter.mail.inputs.records import Record
from mailfilter.mail.reader import read_view
from mailfilter.mail.stamp import Raw
from mailfilter.mail.view import View

MAX_CHARACTERS = 1_000_000
OUTSIDE = "O"
# IOB1 and IOB2, and the schemes that also mark last (E, L) and single (S, U) words.
SPAN_TAG = re.compile(r"O|([BIELSU])-(.+)", re.IGNORECASE)
_SIGNS_OF_MAIL = ("from", "to", "subject", "message-id", "received", "content-type")


class Span(NamedTuple):
    start: int
    end: int
    label: str
    confidence: float = 1.0


class Example(NamedTuple):
    id: Any  # as the user gave it
    passage: Passage
    spans: Sequence[Span] = ()  # in order, and apart
    plain: bool = False  # whether each word is a span of its own, as with parts of speech

    @property
    def text(self) -> str:
        return text_of(self.passage)

    @property
    def key(self) -> str:
        """Equal for equal passages, so that new marks take the place of old ones."""
        return hashlib.blake2b(json.dumps(self.passage).encode(), digest_size=16).hexdigest()

    @property
    def marks(self) -> set[tuple[int, int, str]]:
        return {span[:3] for span in self.spans}

    def described_spans(self) -> list[dict[str, Any]]:
        """The spans as users get them, each with its text."""
        text = self.text
        return [
            {"start": s, "end": e, "label": label, "text": text[s:e], "confidence": confidence}
            for s, e, label, confidence in self.spans
        ]

    def values(self) -> list[dict[str, Any]]:
        """As `described_spans`, but of a field's value that the text repeats, the surest alone."""
        surest: dict[tuple[str, str], dict[str, Any]] = {}
        for span in self.described_spans():
            key = span["label"], " ".join(span["text"].casefold().split())
            if key not in surest or span["confidence"] > surest[key]["confidence"]:
                surest[key] = span
        return list(surest.values())

    def record(self) -> list[Any]:
        return [self.id, self.passage, [span[:3] for span in self.spans], self.plain]

    @classmethod
    def from_record(cls, record: list[Any]) -> "Example":
        name, passage, spans, plain = record
        return cls(name, passage, [Span(*span) for span in spans], plain)


class Marks(NamedTuple):
    examples: list[Example]
    # A table says nothing of fields that it has no column for. These are the others, in lower case.
    covered: set[str] | None = None


class Passages(NamedTuple):
    """Examples to predict."""

    examples: Iterable[Example]
    are_files: bool  # whether each one's id names its message file


def checked_text(record: Record, text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise record.error(f"the text is longer than {MAX_CHARACTERS:,} characters; split it")
    return text


def message_text(view: View) -> str:
    """What a model reads of a message: the sender, the subject and the visible text."""
    values = {name: view.header(name.lower()) for name in ("From", "Subject")}
    head = "".join(f"{name}: {value}\n" for name, value in values.items() if value)
    return f"{head}\n{view.text}" if head else view.text


def titled(title: str, text: str) -> str:
    """A row's text, laid out as that of a message with this subject."""
    return f"Subject: {' '.join(title.split())}\n\n{text}".rstrip() if title else text


def file_text(raw: Raw) -> str:
    """As `message_text`; but a plain text file keeps first lines that only look like headers."""
    view = read_view(raw)
    if view.headers and not any(map(view.header, _SIGNS_OF_MAIL)):
        view = read_view(b"Content-Type: text/plain\n\n" + raw[:MAX_CHARACTERS])
    return message_text(view)


def spans_of_tags(words: Sequence[str], tags: Sequence[str], plain: bool) -> list[Span]:
    """Unless `plain`, each tag must match SPAN_TAG."""
    spans: list[Span] = []
    open_label = ""
    for start, word, tag in zip(_starts(words), words, tags, strict=False):
        place, label = ("U", tag) if plain else (tag[0].upper(), tag[2:])
        if place in "IEL" and label == open_label:
            spans[-1] = Span(spans[-1].start, start + len(word), label)
        elif label:
            spans.append(Span(start, start + len(word), label))
        open_label = label if place in "BI" else ""
    return spans


def tags_of_spans(words: Sequence[str], spans: Sequence[Span], plain: bool) -> list[str]:
    """IOB2 tags, unless `plain`. The spans must begin and end with words."""
    if plain:
        return [span.label for span in spans]
    numbers = {start: number for number, start in enumerate(_starts(words))}
    tags = [OUTSIDE] * len(words)
    for start, end, label, _ in spans:
        first, last = numbers[start], numbers[end + 1]
        tags[first:last] = [f"B-{label}", *[f"I-{label}"] * (last - first - 1)]
    return tags


def _starts(words: Sequence[str]) -> list[int]:
    return list(accumulate((len(word) + 1 for word in words), initial=0))
