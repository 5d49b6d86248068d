"""Read examples, or passages to predict, from any DATA that `mailfilter extract` takes.

Bad data raises InputError with its file and line.
"""

import re
from collections.abc import Callable, Collection, Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeGuard

from mailfilter.errors import InputError
from mailfilter.features.sequences.tokens import tokenize
from mailfilter.mail.inputs.columns import TEXTS, USUAL_COLUMNS, Columns, joined
from mailfilter.mail.inputs.packing import is_plain
from mailfilter.mail.inputs.records import JSON_SUFFIXES, Record, read_json_lines
from mailfilter.mail.inputs.sources import Item, read_source
from mailfilter.mail.inputs.tables import as_message, is_table, read_table, refuse_table
from mailfilter.models.extraction import conll, tables
from mailfilter.models.extraction.examples import (
    Example,
    Marks,
    Passages,
    Span,
    checked_text,
    file_text,
    titled,
)

# Our own name for the list of spans, then those in doccano's exports.
_SPAN_LISTS = ("spans", "entities", "label", "labels", "annotations")
_MOST_FAULTS = 10  # named in one message
_OFFSETS = re.compile(r"-?\d{1,12}(\.0)? -?\d{1,12}(\.0)?")  # data frames write 3 as 3.0 or "3"
_JSON_START = re.compile(rb'\s*\[?\s*\{\s*"')
_MAIL_START = re.compile(rb"\s*(?:From .*\d:\d\d|[A-Za-z][\w-]*:[^\t\n])")


def read_marks(
    source: str,
    warn: Callable[[str], None],
    columns: Columns = USUAL_COLUMNS,
    known: Collection[str] = (),
) -> Marks:
    """At least one example. `warn` gets what was left out or adjusted; `known` are fields."""
    path, form = Path(source), _form(source, columns, expects_conll=True)
    if not path.exists():
        raise InputError(f"{source}: no such file")
    if form == "mail":
        raise InputError(f"{source} is no table, JSON Lines or CoNLL file with marked fields")
    if form == "json":
        marks = Marks(marked_records(read_json_lines(path), warn, columns))
    elif form == "table":
        marks = tables.marks_of(_rows(path, columns), columns, warn, known)
    else:
        marks = Marks(list(conll.read_conll(path, marked=True)))
    if not marks.examples:
        raise InputError(f"{source} holds no examples")
    return marks


def read_passages(source: str, expects_conll: bool, columns: Columns = USUAL_COLUMNS) -> Passages:
    """A file whose name and start tell nothing is CoNLL if that is expected, and else a message."""
    path, form = Path(source), _form(source, columns, expects_conll)
    if form == "json":
        return Passages((_to_predict(row, columns) for row in read_json_lines(path)), False)
    if form == "table":
        return tables.passages_of(_rows(path, columns), columns)
    if form == "conll":
        return Passages(conll.read_conll(path, marked=False), False)
    return Passages(map(_message, read_source(source)), True)


def _rows(path: Path, columns: Columns) -> Iterable[Record]:
    return read_table(path, (*tables.COLUMNS, *columns.names), columns.report)


def _message(item: Item) -> Example:
    if _JSON_START.match(item.raw):
        raise InputError(f"{item.source} holds JSON, not a message; name such a file by itself")
    refuse_table(item, tables.COLUMNS)
    return Example(item.source, file_text(as_message(item)))


def _form(source: str, columns: Columns, expects_conll: bool) -> str:
    path = Path(source)
    suffix = path.suffix.lower()
    if not path.is_file() or suffix in (".eml", ".mbox"):
        return "mail"
    if suffix in conll.SUFFIXES:
        return "conll"
    with path.open("rb") as file:
        start = file.read(1000).removeprefix(b"\xef\xbb\xbf")
    if suffix in JSON_SUFFIXES or _JSON_START.match(start):
        return "json"
    if is_table(path, (*tables.COLUMNS, *columns.names), may_be_conll=True):
        return "table"
    return "conll" if expects_conll and is_plain(start) and not _MAIL_START.match(start) else "mail"


def _unmarked(record: Record, columns: Columns) -> Example:
    name, words = record.fields.get("id", record.line), record.fields.get("tokens")
    if chosen := columns.choose(record, "text", ["text"], ["data"], [] if words else TEXTS):
        return Example(name, checked_text(record, joined(record, chosen)))
    if not _are_words(words):
        raise record.error('expected "text", or "tokens" with a list of words')
    checked_text(record, " ".join(words))
    return Example(name, words)


def _to_predict(record: Record, columns: Columns) -> Example:
    """A title is read only on request, since it moves the offsets."""
    example = _unmarked(record, columns)
    title = joined(record, columns.choose(record, "title"))
    return example._replace(passage=titled(title, example.text)) if title else example


def _are_words(value: Any) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(item, str) and item for item in value)


def has_spans(record: Record) -> bool:
    """Whether its marks are spans or tags, and not values to be looked for."""
    lists = filter(lambda value: isinstance(value, list), map(record.fields.get, _SPAN_LISTS))
    return "tokens" in record.fields or any(not marks or not _are_words(marks) for marks in lists)


def marked_records(
    records: Iterable[Record], warn: Callable[[str], None], columns: Columns
) -> list[Example]:
    """From records with a text and its spans, or with tokens and their tags."""
    examples, sentences, faults, path = [], [], [], Path()
    for record in records:
        path = record.path
        example, tags = _unmarked(record, columns), record.fields.get("tags")
        if isinstance(example.passage, str):
            try:
                examples.append(example._replace(spans=_spans(record, example.passage)))
            except InputError as error:
                faults.append(str(error).removeprefix(f"{path}, "))
                continue
            for span in _cutting_words(examples[-1]):
                warn(str(record.error(f"the span {_named(span)} cuts a word; all of it counts")))
        elif _are_words(tags) and len(tags) == len(example.passage) > 0:
            pairs = zip(example.passage, tags, strict=True)
            sentences.append([conll.Word(record.line, *pair) for pair in pairs])
        else:
            raise record.error('expected "tags" with one tag for each of the "tokens"')
        if examples and sentences:
            raise record.error('a file has either "text" or "tokens" records, not both')
    if faults:
        rest = [f"and {len(faults) - _MOST_FAULTS} more"] if faults[_MOST_FAULTS:] else []
        raise InputError(f"{path}, {'; '.join(faults[:_MOST_FAULTS] + rest)}")
    return examples or list(conll.tagged_examples(path, sentences))


def _spans(record: Record, text: str) -> list[Span]:
    lists = [
        record.fields[name] for name in _SPAN_LISTS if isinstance(record.fields.get(name), list)
    ]
    if not lists:
        raise record.error('expected "spans": a list, empty if the text has no fields')
    spans = sorted({_span(record, text, item) for item in next(filter(None, lists), [])})
    for one, other in pairwise(spans):
        if other.start < one.end:
            raise record.error(f"the spans {_named(one)} and {_named(other)} overlap")
    return spans


def _span(record: Record, text: str, item: Any) -> Span:
    quoted = None
    if isinstance(item, dict):
        item = {name.lower().removesuffix("_offset"): value for name, value in item.items()}
        item, quoted = [item.get(name) for name in ("start", "end", "label")], item.get("text")
    match item:
        case [start, end, str(label)] if label.strip() and _OFFSETS.fullmatch(f"{start} {end}"):
            start, end = int(float(start)), int(float(end))
            span = Span(start, end, label.strip())
        case _:
            raise record.error("a span needs whole numbers as its start and end, and a label")
    if not 0 <= start < end <= len(text):
        raise record.error(
            f"the span {_named(span)} is out of range: the text has {len(text)} characters"
        )
    covered = text[start:end]
    # Offsets that count bytes or UTF-16 units would otherwise teach the wrong words in silence.
    if isinstance(quoted, str) and quoted.split() != covered.split():
        raise record.error(f"the span {_named(span)} covers {covered[:60]!r}, not {quoted[:60]!r}")
    if covered.isspace():
        raise record.error(f"the span {_named(span)} covers only white space")
    return Span(end - len(covered.lstrip()), start + len(covered.rstrip()), span.label)


def _cutting_words(example: Example) -> list[Span]:
    """Often the sign of offsets that were counted in another form of the text."""
    if not example.spans:
        return []
    tokens = tokenize([example.passage])
    starts, ends = set(tokens.starts.tolist()), set(tokens.ends.tolist())
    return [span for span in example.spans if span.start not in starts or span.end not in ends]


def _named(span: Span) -> str:
    return f"{span.start}-{span.end} ({span.label[:40]})"
