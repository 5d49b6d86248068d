"""Category and extraction models, each as it was when it was asked for.

A document is a message as bytes, or a text as str. The imports wait until a model is wanted,
since they bring SciPy and more.
"""

from typing import NamedTuple

from mailfilter.mail.documents import Document, text_view
from mailfilter.mail.reader import read, read_view
from mailfilter.store.store import Store


class Field(NamedTuple):
    label: str
    text: str
    start: int
    end: int
    confidence: float


class Categorizer:
    def __init__(self, store: Store, name: str) -> None:
        from mailfilter.service import categories

        self._store, self._name = store, name
        self._model = categories.repository(store).load(name)

    def predict(self, document: bytes | str) -> dict[str, float]:
        """The assigned labels with their confidences, likeliest first."""
        return dict(zip(*self._model.predict([_document(document)])[0], strict=True))

    def learn(self, document: bytes | str, label: str) -> None:
        """One correction, stored at once. The label may be a new category."""
        from mailfilter.service import categories

        categories.learn(self._store, self._name, label, [_document(document)])
        self._model = categories.repository(self._store).load(self._name)


class Extractor:
    def __init__(self, store: Store, name: str) -> None:
        from mailfilter.service import extraction

        self._model = extraction.repository(store).load(name)

    def predict(self, document: bytes | str) -> list[Field]:
        """In the order of the text. For a message, offsets count in the text that was read."""
        from mailfilter.models.extraction.examples import message_text

        text = document if isinstance(document, str) else message_text(read_view(document))
        (spans,) = self._model.find([text])
        return [
            Field(label, text[start:end], start, end, sure) for start, end, label, sure in spans
        ]


def _document(document: bytes | str) -> Document:
    from mailfilter.mail.inputs.document_sources import message_document

    if isinstance(document, str):
        return Document("", text_view(document))
    return message_document(read(document))
