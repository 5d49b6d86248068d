"""Read Gmail's labels from a Takeout mbox, which holds the mail of every folder, Spam included."""

import csv
import re
from pathlib import Path

from mailfilter.mail.inputs.folders import FolderPath, FolderRoles, Role
from mailfilter.mail.inputs.mbox import first_message
from mailfilter.mail.parsing.decoding import decode_words
from mailfilter.mail.stamp import Raw

# Only at the very top: one further down is the sender's, or has since been sorted elsewhere.
_LABELS = re.compile(
    rb"(?:X-GM-[\w-]+:.*\n)*X-Gmail-Labels:(.{0,9999}(?:\n[ \t].{0,9999}){0,99})|X-GM-THRID:",
    re.IGNORECASE,
)
_UNREAD = "unread|ungelesen|non lus?|no leídos?|da leggere|não lid[ao]s?|ongelezen"
# Gmail's own labels for a message's state, in the languages that most accounts have.
_STATE = re.compile(
    rf"{_UNREAD}|opened|geöffnet|ouvert|abiertos?|apert[io]|abert[ao]s?|geopend"
    r"|archived|archiviert|archivés?|archivados?|archiviat[io]|arquivad[ao]s?|gearchiveerd"
    r"|important[ei]?s?|wichtig|belangrijk|starred|markiert|suivis|destacados|speciali"
    r"|(?:categor(?:y|ía|ia|ie)|kategorie?|catégorie)\b.*|imap_.*",
    re.IGNORECASE,
)
_INBOX = re.compile(
    "inbox|posteingang|boîte de réception|recibidos|posta in arrivo|caixa de entrada", re.IGNORECASE
)


def is_takeout(path: Path) -> bool:
    return path.is_file() and gmail_labels(first_message(path) or b"") is not None


def gmail_labels(raw: Raw) -> list[FolderPath] | None:
    """None for a message that is not from Takeout."""
    if not (found := _LABELS.match(raw)):
        return None
    line = decode_words((found[1] or b"").decode(errors="replace"))[:100_000]
    names = next(csv.reader([line], skipinitialspace=True))
    return [tuple(name.strip().split("/")) for name in names]


def role_by_labels(labels: list[FolderPath], roles: FolderRoles) -> Role:
    """Any label that teaches nothing outweighs Spam, and Spam outweighs the rest."""
    if ("Chat",) in labels:
        return Role(None, "chat")
    found = {role.label: role for role in map(roles.role_of, labels)}
    return found.get(None) or found.get("spam") or Role("ham", "")


def is_unread(labels: list[FolderPath]) -> bool:
    return any(re.fullmatch(_UNREAD, label[0], re.IGNORECASE) for label in labels)


def filed_under(labels: list[FolderPath]) -> list[FolderPath]:
    """The labels that stand for folders: the user's own, or failing those the inbox."""
    folders = [label for label in labels if not _STATE.fullmatch(label[0])]
    own = [label for label in folders if not _INBOX.fullmatch("/".join(label))]
    return own or [("INBOX",)] * bool(folders)
