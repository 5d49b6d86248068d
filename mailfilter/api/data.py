"""Take what a Python caller gives as documents or examples: lists, pairs and data frames.

A data frame is known by its `columns`, so pandas and Polars work without being imported.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from mailfilter.errors import InputError
from mailfilter.mail.inputs.columns import Columns
from mailfilter.mail.inputs.records import Record, field_name
from mailfilter.mail.inputs.tables import cell_text

MESSAGE = bytes | bytearray | memoryview
DATA = Path("the data")  # in errors, where a file's name would stand

log = logging.getLogger("mailfilter")


class ColumnNames(TypedDict, total=False):
    text_column: str | Sequence[str]
    title_column: str | Sequence[str]
    label_column: str | Sequence[str]


def columns_from(options: Mapping[str, Any], allowed: Iterable[str] = ()) -> Columns:
    """Any other option must be among those `allowed`."""
    known = [*ColumnNames.__annotations__, *allowed]
    if unknown := options.keys() - known:
        raise InputError(f"unknown option {min(unknown)!r}; choose from {', '.join(known)}")
    given = (options.get(option) for option in ColumnNames.__annotations__)
    text, title, label = (
        [] if names is None else [*map(str, names if isinstance(names, list | tuple) else [names])]
        for names in given
    )
    return Columns(text, title, label, log.info, "{}_column=")


def is_single(data: object) -> bool:
    return isinstance(data, str | MESSAGE | Mapping)


def items_of(data: Any, what: str) -> list[Any]:
    """The rows of a data frame come as dictionaries."""
    if hasattr(data, "columns"):
        names = list(data.columns)
        if len(set(names)) < len(names):
            raise InputError("two columns of the data frame have the same name")
        rows = zip(*(data[name] for name in names), strict=True)
        return [dict(zip(names, map(_cell, row), strict=True)) for row in rows]
    if is_single(data) or not isinstance(data, Iterable):
        raise InputError(f"{what} must be a list or a data frame, not {type(data).__name__}")
    return list(data)


def with_answers(examples: Any, answers: Any, name: str) -> list[Any]:
    """The examples as they are, or each paired with its answer if those are given apart."""
    items = items_of(examples, "examples")
    if not items:
        raise InputError("there are no examples")
    if answers is None:
        return items
    given = items_of(answers, name)
    if len(given) != len(items):
        raise InputError(f"there are {len(items)} examples, but {name} for {len(given)}")
    return list(zip(items, given, strict=True))


def pair_of(item: Any, number: int, answer: str) -> tuple[Any, Any]:
    if not isinstance(item, tuple | list) or len(item) != 2:
        raise row_error(number, f"expected a (document, {answer}) pair, not {item!r:.40}")
    return item[0], item[1]


def are_rows(items: Sequence[Any]) -> bool:
    return all(isinstance(item, Mapping) for item in items)


def record_of(row: Mapping[Any, Any], number: int) -> Record:
    """Numbers and dates become text, and a missing value an empty cell, as in a table."""
    spelled = {field_name(str(key)): str(key) for key in row}
    fields = {field_name(str(key)): _cell(value) for key, value in row.items()}
    return Record(DATA, number, fields, spelled, "row")


def records_of(rows: Iterable[Mapping[Any, Any]]) -> list[Record]:
    return [record_of(row, number) for number, row in enumerate(rows, 1)]


def not_a_document(item: Any, number: int) -> InputError:
    found = type(item).__name__ if cell_text(item) else "a missing value"
    return row_error(number, f"a document is a text as str or a message as bytes, not {found}")


def row_error(number: int, cause: str) -> InputError:
    return InputError(f"{DATA}, row {number}: {cause}")


def _cell(value: Any) -> Any:
    if isinstance(value, str | MESSAGE | Mapping):
        return value
    return list(value) if isinstance(value, Iterable) else cell_text(value)
