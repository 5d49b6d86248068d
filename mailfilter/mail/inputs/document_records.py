"""Documents from the rows of JSON Lines, tables and svmlight. A bad row raises with its line."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mailfilter.mail.documents import Document, header_line, html_view, text_view, tidy_label
from mailfilter.mail.inputs.columns import IDS, SUMMARIES, TEXTS, TITLES, Columns, joined
from mailfilter.mail.inputs.records import Record, line_error, read_lines
from mailfilter.mail.view import View

_IDS = (*IDS, "number")
_LABEL_LISTS = ("labels", "categories")
_LABELS = ("labels", "label", "categories", "category", "class", "queue", "folder", "topic")
# Where ticket systems say who got a ticket. Beside these, only a column named `label` is certain.
_ASSIGNMENTS = (
    *("group", "assignment_group", "assignment group", "team", "department"),
    *("component", "components", "component/s"),
)
_PEOPLE = ("from", "to", "cc")
COLUMNS = (*_IDS, *TEXTS, "html", *TITLES, *SUMMARIES, *_LABELS, *_ASSIGNMENTS, *_PEOPLE)

_VECTOR_LABEL = r"[\w+./-]+"
SVMLIGHT_LINE = re.compile(
    rf"\s*({_VECTOR_LABEL}(?:,{_VECTOR_LABEL})*(?!\S))?((?:\s*(?:\d{{1,9}}|qid):\S++)*)\s*"
)
_LARGEST_VALUE = 1e15  # its square fits a float32


class _Layout(NamedTuple):
    """The columns that hold each part of a document."""

    text: list[str]
    html: list[str]
    title: list[str]
    label: list[str]
    id: list[str]


def record_documents(
    records: Iterable[Record], labelled: bool, columns: Columns
) -> Iterator[Document]:
    """A record without an id gets its number, from 1."""
    layouts: dict[tuple[str, ...], _Layout] = {}  # JSON records may differ in their fields
    blank: Record | None = None
    categories: set[str] = set()
    most_labels = 0
    for number, record in enumerate(records, 1):
        filled = tuple(name for name, value in record.fields.items() if value is not None)
        if not (layout := layouts.get(filled)):
            layout = _layout(record, labelled, columns)
            if layout not in layouts.values():
                columns.announce(record, **layout._asdict())
            layouts[filled] = layout
        labels = tuple(label for name in layout.label for label in _labels(record, name))
        if labelled and not labels and [] not in map(record.fields.get, layout.label):
            blank = blank or record
        categories.update(labels)
        most_labels = max(most_labels, len(labels))
        name = record.fields[layout.id[0]] if layout.id else number
        yield Document(name, _view(record, layout), labels)
    # Where no row has two labels, a blank is more likely a slip than a document of no category.
    if blank and most_labels < 2 and len(categories) != 1:
        raise blank.error("the label is blank; fill it in, or write (none) for no category")


def svmlight_documents(path: Path) -> Iterator[Document]:
    """The id is the comment after `#`, or else the row's number."""
    number = 0
    for line, text in enumerate(read_lines(path), 1):
        row, _, comment = text.partition("#")
        if not row.strip():
            continue
        number += 1
        try:
            labels, vector = _vector(row)
        except ValueError:
            raise line_error(path, line, "expected LABEL[,LABEL] INDEX:NUMBER ...") from None
        yield Document(comment.strip() or number, View(), labels, vector=vector)


def split_labels(text: str, separators: str = ";|") -> tuple[str, ...]:
    if text.startswith("[") and text.endswith("]"):  # a list, as JSON or Python writes it
        parts = [part.strip(" '\"") for part in text[1:-1].split(",")]
    else:
        parts = re.split(f"[{separators}]", text)
    return tuple(filter(None, map(tidy_label, parts)))


def _vector(row: str) -> tuple[tuple[str, ...], list[tuple[int, float]]]:
    if not (found := SVMLIGHT_LINE.fullmatch(row)):
        raise ValueError(row)
    pairs = (entry.split(":") for entry in found[2].split())
    vector = [(int(index), float(value)) for index, value in pairs if index != "qid"]
    if not all(abs(value) < _LARGEST_VALUE for _, value in vector):
        raise ValueError(row)
    return split_labels(found[1] or "", ","), vector


def _layout(record: Record, labelled: bool, columns: Columns) -> _Layout:
    text, html = columns.choose(record, "text", TEXTS), columns.present(record, ["html"])
    title = columns.choose(record, "title", TITLES, SUMMARIES)
    label = columns.choose(record, "label", _LABELS) if labelled else []
    if label and label != ["label"] and not columns.label:
        columns.refuse_several(record, "label", label + columns.present(record, _ASSIGNMENTS))
    if not (text or html or title):
        raise columns.missing(record, "text")
    if labelled and not label:
        raise columns.missing(record, "label")
    return _Layout(text, html, title, label, columns.present(record, _IDS)[:1])


def _view(record: Record, layout: _Layout) -> View:
    text, html, title = (joined(record, names) for names in layout[:3])
    headers = "".join(header_line(name, _addresses(record.fields.get(name))) for name in _PEOPLE)
    if html and not text:
        return html_view(html, title, headers)
    return text_view(text, title, headers)


def _addresses(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value or "")


def _labels(record: Record, name: str) -> tuple[str, ...]:
    value = record.fields[name]
    if isinstance(value, tuple):  # Jira gives each label a column of the same name
        value = "|".join(value)
    if isinstance(value, str):
        return split_labels(value, ";|," if name in _LABEL_LISTS else ";|")
    labels = [_label(item) for item in (value if isinstance(value, list) else [value])]
    if not all(labels):
        raise record.error(f"{name} must be a name or a list of names")
    return tuple(labels)


def _label(value: Any) -> str:
    if isinstance(value, float) and math.isfinite(value):
        return str(value).removesuffix(".0")
    return tidy_label(str(value)) if isinstance(value, str | int) else ""
