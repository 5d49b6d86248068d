"""An extraction model for Python callers. Its imports wait until it is wanted."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack, overload

from mailfilter.api import data as given
from mailfilter.api.data import ColumnNames
from mailfilter.errors import InputError
from mailfilter.mail.inputs.columns import Columns
from mailfilter.mail.inputs.records import Record
from mailfilter.mail.inputs.tables import cell_text
from mailfilter.store.store import Store

if TYPE_CHECKING:
    from mailfilter.models.extraction.examples import Marks

_One = bytes | str | dict[str, Any]
_TEXT = "(document)"  # a column that no field is named like


class Field(NamedTuple):
    label: str
    text: str
    start: int
    end: int
    confidence: float


class Extractor:
    """Holds the model as it was when it was asked for, or last corrected through this object."""

    def __init__(self, store: Store, name: str, minimum: float) -> None:
        from mailfilter.service import extraction

        self._store, self._name, self._minimum = store, name, minimum
        self._model = extraction.repository(store).load(name)

    @property
    def fields(self) -> list[str]:
        return self._model.fields

    @overload
    def predict(self, document: _One, **columns: Unpack[ColumnNames]) -> list[Field]: ...
    @overload
    def predict(
        self, document: Iterable[Any], **columns: Unpack[ColumnNames]
    ) -> list[list[Field]]: ...
    def predict(self, document: Any, **columns: Any) -> list[Field] | list[list[Field]]:
        """Each value once; for a list or a data frame, a list for each document.

        For a message or a row with a title, offsets count in the text that was read.
        """
        from mailfilter.models.extraction.examples import Example

        is_single, named = given.is_single(document), given.columns_from(columns)
        items = [document] if is_single else given.items_of(document, "documents")
        passages = [Example(n, _text(item, n, named)) for n, item in enumerate(items, 1)]
        results = self._model.predict(passages, self._minimum)
        found = [[Field(**value) for value in result.values()] for result in results]
        return found[0] if is_single else found

    def learn(self, document: _One, fields: Mapping[str, Any] | Iterable[Any]) -> None:
        """One correction, stored at once: values by field, or else all the document's spans."""
        from mailfilter.service import extraction

        marks = _marks([(document, fields or [])], given.columns_from({}), self.fields)
        extraction.learn(self._store, self._name, *marks)
        self._model = extraction.repository(self._store).load(self._name)


def fit_fields(
    store: Store, name: str, examples: Any, fields: Any, options: Mapping[str, Any]
) -> None:
    from mailfilter.models.extraction.reading import read_marks
    from mailfilter.service import extraction

    columns = given.columns_from(options, ["learner", "patterns"])
    if isinstance(examples, str | os.PathLike):
        marks = read_marks(os.fspath(examples), warnings.warn, columns)
    else:
        marks = _marks(given.with_answers(examples, fields, "fields"), columns)
    if not isinstance(patterns := options.get("patterns", {}), Mapping):
        raise InputError("patterns must be a dictionary of regular expressions by field")
    extraction.fit(store, name, marks.examples, options.get("learner", "svm"), patterns)


def _marks(items: list[Any], columns: Columns, known: Collection[str] = ()) -> Marks:
    from mailfilter.models.extraction import reading, tables
    from mailfilter.models.extraction.examples import Marks

    if not given.are_rows(items):
        pairs = [given.pair_of(item, number, "fields") for number, item in enumerate(items, 1)]
        items = [_row(*pair, number, columns) for number, pair in enumerate(pairs, 1)]
        names = [str(name) for row in items for name in row if name != _TEXT]
        columns = replace(columns, text=[_TEXT], title=[], label=list(dict.fromkeys(names)))
    records = given.records_of(items)
    if any(map(reading.has_spans, records)):
        return Marks(reading.marked_records(records, warnings.warn, columns))
    return tables.marks_of(_as_table(records), columns, warnings.warn, known)


def _row(document: Any, fields: Any, number: int, columns: Columns) -> dict[str, Any]:
    row = {_TEXT: _text(document, number, columns)}
    if isinstance(fields, Mapping):
        return row | dict(fields)
    if isinstance(fields, list | tuple):
        spans = [span._asdict() if isinstance(span, Field) else span for span in fields]
        return row | {"spans": spans}
    raise given.row_error(
        number, f"expected values by field or a list of spans, not {fields!r:.40}"
    )


def _as_table(records: list[Record]) -> list[Record]:
    """Each row with every column, and a list of values as cells that share a name."""
    spelled = {name: key for record in records for name, key in record.spelled.items()}

    def cell(value: Any) -> str | tuple[str, ...]:
        return tuple(map(cell_text, value)) if isinstance(value, list) else cell_text(value)

    return [
        record._replace(fields={n: cell(record.fields.get(n)) for n in spelled}, spelled=spelled)
        for record in records
    ]


def _text(item: Any, number: int, columns: Columns) -> str:
    from mailfilter.models.extraction.examples import file_text
    from mailfilter.models.extraction.tables import passages_of

    if isinstance(item, str):
        return item
    if isinstance(item, given.MESSAGE):
        return file_text(bytes(item))
    if isinstance(item, Mapping):
        return next(iter(passages_of([given.record_of(item, number)], columns).examples)).text
    raise given.not_a_document(item, number)
