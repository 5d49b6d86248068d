"""A category model for Python callers. Its imports wait until it is wanted, as they bring SciPy."""

import os
import time
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, Unpack, overload

from mailfilter.api import data as given
from mailfilter.api.data import ColumnNames
from mailfilter.errors import InputError
from mailfilter.mail.documents import Document, text_view, tidy_label, unify_labels
from mailfilter.mail.inputs.columns import Columns
from mailfilter.mail.inputs.document_records import record_documents
from mailfilter.mail.inputs.document_sources import mail_document, read_examples
from mailfilter.mail.inputs.sources import Item
from mailfilter.mail.inputs.tables import cell_text
from mailfilter.settings import Settings
from mailfilter.store.store import Store

_One = bytes | str | dict[str, Any]
_Scores = dict[str, float]


class Categorizer:
    """Holds the model as it was when it was asked for, or last corrected through this object.

    Given one document, a method gives one answer; given a list or a data frame, a list of them.
    """

    def __init__(self, store: Store, name: str, user: str = "") -> None:
        from mailfilter.service import categories

        self._store, self._user = store, user
        self._name = categories.name_in_use(store, name, user)
        self._model = categories.repository(store).load(self._name)

    @property
    def categories(self) -> list[str]:
        return list(self._model.categories)

    @overload
    def predict(self, document: _One, **columns: Unpack[ColumnNames]) -> _Scores: ...
    @overload
    def predict(self, document: Iterable[Any], **columns: Unpack[ColumnNames]) -> list[_Scores]: ...
    def predict(self, document: Any, **columns: Any) -> _Scores | list[_Scores]:
        """The assigned labels with their confidences, likeliest first."""
        documents = _documents(document, columns)
        predictions = self._model.predict(documents) if documents else []
        found = [dict(zip(p.labels, p.confidences, strict=True)) for p in predictions]
        return found[0] if given.is_single(document) else found

    @overload
    def scores(self, document: _One, **columns: Unpack[ColumnNames]) -> _Scores: ...
    @overload
    def scores(self, document: Iterable[Any], **columns: Unpack[ColumnNames]) -> list[_Scores]: ...
    def scores(self, document: Any, **columns: Any) -> _Scores | list[_Scores]:
        """The probability of every category, in the order of `categories`."""
        documents = _documents(document, columns)
        rows = self._model.probabilities(documents).tolist() if documents else []
        found = [dict(zip(self._model.categories, row, strict=True)) for row in rows]
        return found[0] if given.is_single(document) else found

    def learn(self, document: _One, label: str | Iterable[str] | None) -> None:
        """One correction, stored at once. The label may be a new category."""
        from mailfilter.service import categories

        lesson = _document(document, 1, given.columns_from({}))._replace(arrival=time.time())
        categories.learn(self._store, self._name, _labels(label, 1), [lesson], self._user)
        self._model = categories.repository(self._store).load(self._name)


def fit_categories(
    store: Store,
    settings: Settings,
    name: str,
    user: str,
    examples: Any,
    labels: Any,
    options: Mapping[str, Any],
) -> None:
    from mailfilter.models.category.recipe import Recipe, make_recipe
    from mailfilter.service import categories

    choices = ["preset", *(field.name for field in fields(Recipe))]
    columns = given.columns_from(options, choices)
    try:
        recipe = make_recipe(**{choice: options.get(choice) for choice in choices})
    except (TypeError, AttributeError) as error:
        raise InputError(f"a recipe option has the wrong type: {error}") from None
    if isinstance(examples, str | os.PathLike):
        documents = read_examples(os.fspath(examples), warnings.warn, settings, columns=columns)
    else:
        items = given.with_answers(examples, labels, "labels")
        documents = unify_labels(_examples(items, columns), warnings.warn)
    categories.fit(store, categories.stored_name(name, user), documents, recipe)


def _examples(items: list[Any], columns: Columns) -> list[Document]:
    if given.are_rows(items):
        return list(record_documents(given.records_of(items), True, columns))
    examples = []
    for number, item in enumerate(items, 1):
        document, label = given.pair_of(item, number, "label")
        examples.append(
            _document(document, number, columns)._replace(labels=_labels(label, number))
        )
    return examples


def _labels(label: Any, number: int) -> tuple[str, ...]:
    is_list = isinstance(label, Iterable) and not given.is_single(label)
    parts = [] if label is None else list(label) if is_list else [label]
    if any(isinstance(part, Iterable) and not isinstance(part, str) for part in parts):
        raise given.row_error(number, f"a label is a name or a list of names, not {label!r:.40}")
    if not all(labels := tuple(tidy_label(cell_text(part)) for part in parts)):
        raise given.row_error(number, "the label is blank; give [] for no category")
    return labels


def _documents(data: Any, options: Mapping[str, Any]) -> list[Document]:
    columns = given.columns_from(options)
    items = [data] if given.is_single(data) else given.items_of(data, "documents")
    if given.are_rows(items):
        return list(record_documents(given.records_of(items), False, columns))
    return [_document(item, number, columns) for number, item in enumerate(items, 1)]


def _document(item: Any, number: int, columns: Columns) -> Document:
    if isinstance(item, str):
        return Document(number, text_view(item))
    if isinstance(item, given.MESSAGE):
        return mail_document(Item(str(number), bytes(item)))
    if isinstance(item, Mapping):
        return next(record_documents([given.record_of(item, number)], False, columns))
    raise given.not_a_document(item, number)
