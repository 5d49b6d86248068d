"""Read DATA: JSON Lines, a table, svmlight, a folder for each label, or any source of mail."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from mailfilter.errors import InputError
from mailfilter.mail.documents import Document, html_view, text_view, tidy_label, unify_labels
from mailfilter.mail.inputs.accounts import (
    Folder,
    account_folders,
    bare_name,
    dovecot_special_uses,
    find_accounts,
)
from mailfilter.mail.inputs.columns import USUAL_COLUMNS, Columns
from mailfilter.mail.inputs.document_records import (
    COLUMNS,
    SVMLIGHT_LINE,
    record_documents,
    svmlight_documents,
)
from mailfilter.mail.inputs.folders import FolderPath, FolderRoles
from mailfilter.mail.inputs.listing import message_files
from mailfilter.mail.inputs.mailbox import live_files
from mailfilter.mail.inputs.packing import ArchiveError
from mailfilter.mail.inputs.records import JSON_SUFFIXES, read_json_lines
from mailfilter.mail.inputs.sources import Item, arrival_time, read_source
from mailfilter.mail.inputs.tables import as_message, is_table, read_table, refuse_table
from mailfilter.mail.inputs.takeout import filed_under, gmail_labels, is_takeout, role_by_labels
from mailfilter.mail.reader import Message, read
from mailfilter.settings import Settings

_SVMLIGHT_SUFFIXES = (".svm", ".svmlight", ".libsvm")
_MOST_FILE_BYTES = 2 << 20
# What shows a folder to be a Maildir, a home, or Thunderbird's at any level.
_ACCOUNT_MARKS = (
    "cur/", ".*/cur/", "Maildir/cur/", "*.msf", "Local Folders/", "Mail/*/*.msf", "prefs.js",
    "profiles.ini",
)  # fmt: skip
# Sent mail, and archives, where mail goes once it is read whatever it is about.
_NO_TOPIC = re.compile(
    r"sent(?: items| messages| mail)?|outbox|gesendet(?:e \w+)?|(?:éléments )?envoyés|enviados"
    r"|posta inviata|verzonden(?: items)?|skickat|отправленные|已发送|送信済み\w*"
    r"|archives?|archiv(?:o|io)?|archief|arquivo|arkiv|архив",
    re.IGNORECASE,
)


def read_examples(
    data: str,
    announce: Callable[[str], None],
    settings: Settings,
    known: Iterable[str] = (),
    columns: Columns = USUAL_COLUMNS,
) -> list[Document]:
    """Labelled documents, all of them or an error. Labels are spelled as in `known` if there.

    `announce` hears which folders were left out and which spellings were unified.
    """
    path = Path(data)
    if not path.exists():
        raise InputError(f"{data}: no such file or folder")
    if _is_account(path):
        documents = _account_examples(path, announce, settings)
    elif path.is_dir():
        documents = _folder_examples(path, announce)
    elif records := _records(path, columns, labelled=True):
        documents = records
    else:
        raise InputError(
            f"{data}: expected .jsonl, .csv, .xlsx, svmlight or a folder for each label"
        )
    if not (examples := unify_labels(list(documents), announce, known)):
        raise InputError(f"{data} holds no examples")
    if examples[0].view.subject and not any(example.view.text for example in examples):
        announce("the examples have titles alone; name the column of their text with --text-column")
    return examples


def read_documents(data: str, columns: Columns = USUAL_COLUMNS) -> Iterator[Document]:
    """Documents to predict, in input order. Their labels are not read."""
    path = Path(data)
    if _is_account(path):
        places = (str(folder.place) for folder in _folders(path, announce=lambda _: None))
        return map(mail_document, chain.from_iterable(map(read_source, places)))
    if path.is_dir():
        return map(mail_document, read_source(data))
    records = _records(path, columns, labelled=False) if path.is_file() else None
    return records or map(_lone_document, read_source(data))


def _lone_document(item: Item) -> Document:
    if item.raw[:2] == b'{"':  # it would pass for one long text
        raise InputError(f"{item.source}: JSON Lines must be in a plain file, not piped or packed")
    refuse_table(item, COLUMNS)
    return mail_document(item)


def mail_document(item: Item, labels: tuple[str, ...] = ()) -> Document:
    """A file with no sender and no subject is taken for plain text, or for a page by its name."""
    raw = as_message(item)
    message = read(raw)
    view = message.view
    if not (view.header("from") or view.subject or view.header("content-type")):
        text = str(raw[:_MOST_FILE_BYTES], "utf-8-sig", "replace")
        view = (html_view if item.source.lower().endswith((".html", ".htm")) else text_view)(text)
    return message_document(message)._replace(
        id=item.source, view=view, labels=labels, arrival=arrival_time(raw)
    )


def message_document(message: Message) -> Document:
    """A message in transit or just filed. It counts as the newest mail when a model is rebuilt."""
    document = Document(message.id, message.view, arrival=time.time())
    return document._replace(identity=message.id, former_identity=message.former_id)


def is_topic(folder: FolderPath, roles: FolderRoles) -> bool:
    """Whether incoming mail belongs in this folder for what it is about."""
    return roles.role_of(folder).label == "ham" and not any(map(_NO_TOPIC.fullmatch, folder))


def _records(path: Path, columns: Columns, labelled: bool) -> Iterator[Document] | None:
    suffix, known = path.suffix.lower(), (*COLUMNS, *columns.names)
    if is_table(path, known):
        return record_documents(read_table(path, known, columns.report), labelled, columns)
    start = _first_line(path)
    if suffix in JSON_SUFFIXES or start.startswith('{"'):
        return record_documents(read_json_lines(path), labelled, columns)
    is_vector = re.search(r"\d:\S", start) and SVMLIGHT_LINE.fullmatch(start)
    if suffix in _SVMLIGHT_SUFFIXES or is_vector:
        return svmlight_documents(path)
    return None


def _first_line(path: Path) -> str:
    """Its first few words, comments aside."""
    if not path.is_file():  # a pipe could not be read again
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = (line.partition("#")[0].split() for line in file.read(4096).splitlines())
    return " ".join(next(filter(None, lines), [])[:4])


def _is_account(path: Path) -> bool:
    exports = [path, *path.glob("*.mbox"), *path.glob("Mail/*.mbox")]
    return any(any(path.glob(mark)) for mark in _ACCOUNT_MARKS) or any(map(is_takeout, exports))


def _folders(root: Path, announce: Callable[[str], None]) -> Iterator[Folder]:
    return chain.from_iterable(map(account_folders, find_accounts(root, announce)))


def _account_examples(
    root: Path, announce: Callable[[str], None], settings: Settings
) -> Iterator[Document]:
    roles = FolderRoles(dovecot_special_uses(), settings)
    for name, place in _folders(root, announce):
        label = tidy_label("/".join(name))
        if is_takeout(place):
            yield from _takeout_examples(place, roles)
        elif not is_topic(name, roles):
            announce(f"{label}: skipped, as no mail is filed there by topic")
        else:
            files = [f.path for f in sorted(live_files(place))] if place.is_dir() else [str(place)]
            items = chain.from_iterable(map(read_source, files))
            yield from (mail_document(item, (label,)) for item in items)


def _takeout_examples(mbox: Path, roles: FolderRoles) -> Iterator[Document]:
    for item in read_source(str(mbox)):
        labels = gmail_labels(item.raw) or []
        topics = [tidy_label("/".join(f)) for f in filed_under(labels) if is_topic(f, roles)]
        if topics and role_by_labels(labels, roles).label == "ham":
            yield mail_document(item, tuple(topics))


def _folder_examples(root: Path, announce: Callable[[str], None]) -> Iterator[Document]:
    """Nested folders give labels that are paths. An mbox at the top gives its own name."""
    for file in message_files(str(root)):
        *folders, name = Path(file).relative_to(root).parts
        in_maildir = len(folders) > 1 and Path(file).parent.with_name("cur").is_dir()
        if in_maildir:
            folders.pop()
        try:
            items = list(read_source(file))
        except ArchiveError as error:
            announce(f"Skipped {error}")
            continue
        if not folders and (len(items) > 1 or bare_name(name) != name):
            folders = [bare_name(name)]
        if folders:
            yield from (mail_document(item, (tidy_label("/".join(folders)),)) for item in items)
        else:
            announce(f"{file}: skipped, as it lies in no label's folder")
