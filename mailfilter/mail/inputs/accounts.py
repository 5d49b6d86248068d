"""Find the accounts below a folder, and the folders of each: Maildirs, mboxes and Thunderbird's."""

import contextlib
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from mailfilter.errors import InputError
from mailfilter.mail.inputs.folders import FolderPath, is_usual_name
from mailfilter.mail.inputs.listing import (
    Entry,
    is_mbox,
    is_thunderbirds,
    listed,
    maildir_parts,
)
from mailfilter.mail.inputs.mbox import first_message
from mailfilter.mail.inputs.packing import DBOX
from mailfilter.mail.inputs.takeout import is_takeout

_MAX_DEPTH = 8  # enough for /home/USER/snap/thunderbird/common/.thunderbird/PROFILE/Mail/ACCOUNT
_INBOX_FOLDERS = (Path("/var/mail"), Path("/var/spool/mail"))  # an mbox for each user
_MAILDIR_NAMES = ("Maildir", ".maildir", ".Maildir")
_HIDDEN_STORES = (".thunderbird", ".icedove", ".mail", ".Mail")
_SUFFIXES = re.compile(r"(?:\.(?:mbox|mbx|sbd))?(?:\.(?:gz|bz2|xz|zst))?$", re.IGNORECASE)
_MODIFIED_UTF7 = re.compile(r"&[A-Za-z0-9+,]*-")
_MAILBOX_BLOCK = re.compile(r'^ *mailbox "?(.+?)"? \{[^{}]*?\bspecial_use = (.*)', re.MULTILINE)


class Folder(NamedTuple):
    name: FolderPath  # as its owner sees it
    place: Path  # an mbox, or the parent of `cur` and `new`


def find_accounts(root: Path, announce: Callable[[str], None]) -> list[Path]:
    """`root` itself if it is one account. Announces the folders that may not be searched."""
    if not root.exists():
        raise InputError(f"{root}: no such folder or file")
    if not root.is_dir():
        is_known = is_usual_name(bare_name(root.name)) or Path(f"{root}.msf").exists()
        return [root] if is_known or _is_account_file(root) else []
    return list({place.resolve(): place for place in _search(root, announce, 0)}.values())


def account_folders(account: Path) -> list[Folder]:
    # A subfolder that is given alone keeps its name, lest .Junk pass for an inbox.
    place = account.resolve()
    parents = takewhile(lambda parent: parent.suffix == ".sbd", place.parents)
    name = tuple(parent.stem for parent in parents)[::-1]
    if place.is_file():
        own_name = "INBOX" if place.parent in _INBOX_FOLDERS else bare_name(account.name)
        return [Folder((*name, own_name), account)]
    if _is_dbox(account):
        raise InputError(f"{account}: {DBOX}")
    is_subfolder = _holds_mail(place.parent) or Path(f"{place}.msf").exists()
    if place.suffix == ".sbd" or (is_subfolder and _holds_mail(place)):
        name += _decoded(place.name)
    return list(_folders(account, name))


def bare_name(file_name: str) -> str:
    return _SUFFIXES.sub("", file_name, count=1)


def dovecot_special_uses() -> dict[FolderPath, list[str]]:
    """A Maildir does not record special use: that stands in the local Dovecot's settings."""
    try:
        shown = subprocess.run(["doveconf", "-n"], capture_output=True, check=False).stdout
    except OSError:
        return {}
    return {
        tuple(re.split(r"[./]", name)): re.findall(r"\\\w+", uses)
        for name, uses in _MAILBOX_BLOCK.findall(shown.decode(errors="replace"))
    }


def _search(folder: Path, announce: Callable[[str], None], depth: int) -> Iterator[Path]:
    entries = listed(folder)
    holds_inboxes = folder.resolve() in _INBOX_FOLDERS
    if not holds_inboxes and _is_account(folder, entries):
        yield folder
        return
    for entry in entries:
        is_hidden = entry.name[0] == "." and entry.name not in _HIDDEN_STORES
        try:
            if entry.name in _MAILDIR_NAMES and entry.is_dir():  # it is often a link
                yield Path(entry.path)
            elif entry.is_dir(follow_symlinks=False):
                if depth < _MAX_DEPTH and not is_hidden:
                    yield from _search(Path(entry.path), announce, depth + 1)
            elif (holds_inboxes or ".mbox" in entry.name) and _is_account_file(Path(entry.path)):
                yield Path(entry.path)
        except PermissionError as error:
            announce(f"{entry.path}: skipped ({error.strerror})")


def _is_account_file(path: Path) -> bool:
    if path.resolve().parent in _INBOX_FOLDERS:
        return path.is_file() and first_message(path) is not None
    return is_takeout(path)


def _is_account(folder: Path, entries: list[Entry]) -> bool:
    if (maildir_parts(entries) and _holds_mail(folder)) or _is_dbox(folder):
        return True
    if any(entry.name in _MAILDIR_NAMES for entry in entries):  # a home
        return False
    if _has_dotted_folders(entries):
        return True
    if is_thunderbirds(entries):
        return any(map(_is_folder, entries))
    if not any(is_usual_name(bare_name(entry.name)) and _is_folder(entry) for entry in entries):
        return False
    # Or else "spam" is one user of a domain.
    return not any(map(_is_users, entries))


def _is_users(entry: Entry) -> bool:
    with contextlib.suppress(OSError):
        entries = listed(entry.path)
        return _has_dotted_folders(entries) or any(e.name in _MAILDIR_NAMES for e in entries)
    return False


def _has_dotted_folders(entries: list[Entry]) -> bool:
    dotted = (e for e in entries if e.name[0] == "." and e.name not in _HIDDEN_STORES)
    return any(entry.is_dir() and _is_folder(entry) for entry in dotted)


def _is_folder(entry: Entry) -> bool:
    with contextlib.suppress(PermissionError):
        if not entry.is_dir():
            return is_mbox(entry)
        return bool(maildir_parts(listed(entry.path))) or Path(entry.path, "mbox").is_file()
    return False


def _is_dbox(folder: Path) -> bool:
    marks = ("mailboxes/INBOX/dbox-Mails", "dbox-Mails", "storage/m.1")
    return any(os.access(folder / mark, os.F_OK) for mark in marks)


def _folders(folder: Path, name: FolderPath) -> Iterator[Folder]:
    if holds_mail := _holds_mail(folder):
        yield Folder(name or ("INBOX",), folder)
    for entry in listed(folder):
        # A linked folder is another name for one of these, or is somebody else's.
        if entry.is_dir(follow_symlinks=False):
            is_part = holds_mail and entry.name in ("cur", "new", "tmp")
            if not is_part and not entry.name.endswith(".mozmsgs"):
                yield from _folders(Path(entry.path), name + _decoded(entry.name))
        elif not holds_mail and is_mbox(entry):
            is_apples = name and entry.name == "mbox"  # it exports a folder as NAME.mbox/mbox
            yield Folder(name if is_apples else name + _decoded(entry.name), Path(entry.path))


def _holds_mail(folder: Path) -> bool:
    # An account without an inbox may have a subfolder that is called "new".
    parts = (folder / "cur", folder / "new")
    return any(part.is_dir() and not (part / "cur").is_dir() for part in parts)


def _decoded(file_name: str) -> FolderPath:
    if "&" in file_name:
        from imapclient import imap_utf7

        with contextlib.suppress(UnicodeError):  # some programs write "R&D-1" as it is
            file_name = _MODIFIED_UTF7.sub(lambda run: imap_utf7.decode(run[0].encode()), file_name)
    if file_name[:1] == ".":
        return tuple(filter(None, file_name.split(".")))
    # When it has lost track of a folder's file, Thunderbird starts another, such as "Junk-1".
    name = bare_name(file_name)
    unnumbered = re.sub(r"-\d$", "", name)
    return (unnumbered if is_usual_name(unnumbered) else name,)
