"""A document to sort into categories: a message, a text, a page or a vector, with its labels."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from html import unescape
from typing import Any, NamedTuple

from mailfilter.mail.parsing.html.page import read_html
from mailfilter.mail.parsing.identity import is_same_message
from mailfilter.mail.view import MAX_TEXT, View

NO_LABEL = "(none)"  # how people write that a document has no category

_LONGEST_TITLE = 300
_TITLE = re.compile(r"<title[^<>]{0,200}>([^<]{0,1000})", re.IGNORECASE)


class Document(NamedTuple):
    id: Any  # as the data gives it, for predictions to repeat
    view: View
    labels: tuple[str, ...] = ()
    arrival: float | None = None
    identity: str = ""  # of a message: it survives delivery
    vector: Sequence[Sequence[float]] | None = None  # (index, value) pairs, instead of a view
    former_identity: str = ""  # under which 0.2.0 may have stored the message, if that is another

    def content(self) -> bytes:
        """What two copies of a document share."""
        text = f"{self.view.subject}\n{self.view.text}" if self.vector is None else str(self.vector)
        return text.encode(errors="replace")

    def key(self) -> str:
        """By which a correction finds the document that it corrects."""
        return self.identity or hashlib.sha256(self.content()).hexdigest()[:32]

    def was_stored_as(self, old: "Document") -> bool:
        """Whether `old` is this message under its former identity."""
        return self.former_identity == old.key() and is_same_message(self.view, old.view)


def text_view(text: str, title: str = "", headers: str = "") -> View:
    """Without a title, a short first line of several is taken for one."""
    text = text.strip()
    if not title and 0 < (line_end := text.find("\n")) <= _LONGEST_TITLE:
        title, text = text[:line_end], text[line_end + 1 :]
    return View(header_line("subject", title) + headers, text[:MAX_TEXT])


def html_view(html: str, title: str = "", headers: str = "") -> View:
    if not title and (found := _TITLE.search(html)):
        title = unescape(found[1])
    page = read_html(html)
    return View(header_line("subject", title) + headers, page.text, links=page.links)


def header_line(name: str, value: str) -> str:
    return f"{name}: {' '.join(value[:MAX_TEXT].split())}\n" if value else ""


def tidy_label(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).split())


def label_key(label: str) -> str:
    """Labels with the same key are one category, typed in two ways."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def unify_labels(
    documents: Sequence[Document], announce: Callable[[str], None], known: Iterable[str] = ()
) -> list[Document]:
    """Spell each category one way: as it is `known`, or else as it is most often.

    NO_LABEL is taken away.
    """
    uses = Counter(label for document in documents for label in document.labels)
    uses = Counter({label: count for label, count in uses.items() if label_key(label) != NO_LABEL})
    ranked = sorted(uses, key=lambda label: (uses[label], label == label_key(label), -len(label)))
    chosen = {label_key(label): label for label in [*ranked, *known]}
    spelling = {label: chosen[label_key(label)] for label in uses}
    for label, unified in spelling.items():
        if label != unified:
            announce(f"the label {label!r} is read as {unified!r}")
    return [
        document._replace(
            labels=tuple(dict.fromkeys(filter(None, map(spelling.get, document.labels))))
        )
        for document in documents
    ]
