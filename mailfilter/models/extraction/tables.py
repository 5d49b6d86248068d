"""The office's form of examples and results: a row for each message, a column for each field.

A table of results, once corrected, can be read back as examples.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from mailfilter.mail.inputs.columns import IDS, SUMMARIES, TEXTS, TITLES, Columns, joined
from mailfilter.mail.inputs.listed_messages import FILE_COLUMNS, ListedMessages, listed_file
from mailfilter.mail.inputs.records import Record, field_name
from mailfilter.mail.inputs.tables import as_message, guarded
from mailfilter.models.extraction.examples import (
    Example,
    Marks,
    Passages,
    checked_text,
    file_text,
    titled,
)
from mailfilter.models.extraction.locating import Value, locate, mentions

_FILES_OR_TEXTS = ("message", "mail")
COLUMNS = (*FILE_COLUMNS, *_FILES_OR_TEXTS, *TEXTS, *TITLES, *SUMMARIES, *IDS)

_CONFIDENCE = " confidence"
_BETWEEN_VALUES = " | "
# What ticket systems and people note beside a text, in words that the text may have by chance.
_BOOKKEEPING = re.compile(
    "status|state|resolution|priority|severity|queue|group|category|type|labels?|tags?|notes?"
    "|comments?|checked|done"
)
_FOUND_SHARE, _FOUND_SHARE_OF_BOOKKEEPING = 0.3, 0.9


class _Layout(NamedTuple):
    """The columns that say what a row is about."""

    file: list[str]
    text: list[str]
    title: list[str]
    id: list[str]


def passages_of(rows: Iterable[Record], columns: Columns) -> Passages:
    read = _passages(rows, columns, marked=False)
    if not (first := next(read, None)):
        return Passages([], True)
    row, layout, _ = first
    columns.announce(row, messages=layout.file, text=layout.text, title=layout.title)
    return Passages(
        (example for _, _, example in chain([first], read)), not layout.text + layout.title
    )


def marks_of(
    rows: Iterable[Record],
    columns: Columns,
    warn: Callable[[str], None],
    known: Collection[str] = (),
) -> Marks:
    """Rows of one text are merged. Values that are not in their text are left out with a warning.

    The fields are the columns that the user names, or else those that are `known` as fields or
    whose values are to be found in the texts.
    """
    if not (read := list(_passages(rows, columns, marked=True))):
        return Marks([])
    first, layout, _ = read[0]
    about = {"id", *layout.file, *layout.text, *layout.title}
    others = [n for n in first.fields if n not in about and not n.endswith(_CONFIDENCE)]
    candidates = columns.choose(first, "label") or others
    numbers: dict[str, int] = {}
    examples: list[Example] = []
    row_of: dict[Value, Record] = {}
    for row, _, example in read:
        if (number := numbers.setdefault(example.text, len(examples))) == len(examples):
            examples.append(example)
        for name in candidates:
            for written in _values(row.fields[name], example.text):
                row_of[Value(number, row.spelled[name], written)] = row
    texts = [example.text for example in examples]
    places = {value: mentions(texts[value.text_number], value.text) for value in row_of}
    left_out = [] if columns.label else _no_fields(places, {*map(field_name, known)})
    places = {value: found for value, found in places.items() if value.label not in left_out}
    fields = [name for name in candidates if first.spelled[name] not in left_out]
    columns.announce(
        first, messages=layout.file, text=layout.text, title=layout.title, fields=fields
    )
    for label in (label for label in left_out if field_name(label) not in layout.id):
        cause = f"{label!r} is taken for no field, as the texts lack many of its values"
        warn(f"{first.path}: {cause}; {columns.option.format('label')} names the fields")
    spans, missing = locate(texts, places)
    for value in missing:
        cause = "lies within another field" if places[value] else "is not in the message as written"
        warn(str(row_of[value].error(f"{value.label} {value.text[:80]!r} {cause}; left unmarked")))
    marked = [example._replace(spans=found) for example, found in zip(examples, spans, strict=True)]
    return Marks(marked, set(fields))


def _passages(
    rows: Iterable[Record], columns: Columns, marked: bool
) -> Iterator[tuple[Record, _Layout, Example]]:
    messages, layout = ListedMessages(lambda item: file_text(as_message(item))), None
    for row in rows:
        layout = layout or _layout(row, columns, marked)
        if file := joined(row, layout.file):
            yield row, layout, Example(file, messages.fetch(row, file))
            continue
        text = checked_text(row, titled(joined(row, layout.title), joined(row, layout.text)))
        if not text and (marked or not layout.text):
            raise row.error(
                f"the column {(layout.file or layout.text or layout.title)[0]!r} is empty"
            )
        yield row, layout, Example(row.fields[layout.id[0]] if layout.id else row.line, text)


def _layout(row: Record, columns: Columns, marked: bool) -> _Layout:
    """Where a table names files, a column such as `description` or `subject` may be a field."""
    ids = columns.present(row, IDS)[:1]
    files = columns.present(row, FILE_COLUMNS) or [
        name
        for name in columns.present(row, _FILES_OR_TEXTS)
        if " " not in joined(row, [name]) or listed_file(row, joined(row, [name]))
    ]
    if files and not columns.text:
        columns.refuse_several(row, "text", files)
        return _Layout(files, columns.present(row, ["text"]), [], ids)
    text = columns.choose(row, "text", ["text"], (*TEXTS, "mail"))

    def is_field(name: str) -> bool:
        """As is the title of a talk or a book, copied out of the text."""
        cell = joined(row, [name]) if marked and name == "title" else ""
        return name + _CONFIDENCE in row.fields or bool(cell and mentions(joined(row, text), cell))

    usual = ([n for n in names if not is_field(n)] for names in (["subject"], ["title"], SUMMARIES))
    title = columns.choose(row, "title", *usual)
    if not text and (not title or len(row.fields) > len(ids + title)) and not columns.title:
        raise columns.missing(row, "text")
    return _Layout([], text, title, ids)


def _values(cell: str | tuple[str, ...], text: str) -> list[str]:
    if isinstance(cell, tuple):
        return [value for part in cell for value in _values(part, text)]
    parts = [part.strip() for part in re.split(r"[|\n]", cell) if part.strip()]
    return [cell] if len(parts) > 1 and mentions(text, cell) else parts


def _no_fields(places: dict[Value, list[tuple[int, int]]], known: Collection[str]) -> list[str]:
    given = Counter(value.label for value in places)
    found = Counter(value.label for value in places if places[value])

    def least_share(name: str) -> float:
        if name in known:
            return 0
        return _FOUND_SHARE_OF_BOOKKEEPING if _BOOKKEEPING.fullmatch(name) else _FOUND_SHARE

    return [
        label for label in given if found[label] < given[label] * least_share(field_name(label))
    ]


class ResultTable(NamedTuple):
    """A message is named by its file. Any other text is given whole, so that it can be fed back."""

    labels: Sequence[str]
    has_files: bool
    has_texts: bool

    def header(self) -> list[str]:
        fields = [label + end for label in self.labels for end in ("", _CONFIDENCE)]
        return self._row("file", "id", fields, "text")

    def row(self, example: Example, is_file: bool) -> list[str]:
        cells = []
        found = example.values()
        for label in self.labels:
            own = [value for value in found if value["label"] == label]
            cells.append(_BETWEEN_VALUES.join(" ".join(value["text"].split()) for value in own))
            cells.append(_BETWEEN_VALUES.join(f"{value['confidence']:.2f}" for value in own))
        if is_file:
            return self._row(str(example.id), "", cells, "")
        return self._row("", str(example.id), cells, example.text)

    def _row(self, file: str, name: str, fields: list[str], text: str) -> list[str]:
        before = [file] * self.has_files + [name] * self.has_texts
        return guarded(before + fields + [text] * self.has_texts)
