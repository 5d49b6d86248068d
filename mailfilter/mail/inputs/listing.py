"""Find the files that hold mail below a folder, among what mail programs keep beside them."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from operator import attrgetter
from pathlib import Path

from mailfilter.errors import InputError
from mailfilter.mail.inputs.mbox import first_message
from mailfilter.mail.inputs.packing import DBOX

Entry = os.DirEntry[str]
LeftOut = Counter[str]  # how many messages or files, by the reason

DELETED = "marked as deleted or moved"

_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)$")  # file systems without ":" have used the other two
_BOOKKEEPING = re.compile(
    r"\.|dovecot(\.index|\.list|\.mailbox|-uid|-keywords|-acl)|courier(imap|pop3)|cyrus\.\w+$"
    r"|(maildirfolder|maildirsize|subscriptions|table_of_contents|Thumbs\.db|desktop\.ini"
    r"|.*\.(msf|mozmsgs)|nstmp(-\d+)?|archive_browser\.html|User Settings)$"
)
_THUNDERBIRDS = (".msf", ".sbd", "msgFilterRules.dat", "popstate.dat")


def listed(folder: str | Path) -> list[Entry]:
    """By name. Of Thunderbird's folders, only what leads to mail."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=attrgetter("name"))
    names = {entry.name for entry in entries}
    if names & {"prefs.js", "times.json"} or names >= {"Mail", "ImapMail"}:  # a profile
        return [entry for entry in entries if entry.name in ("Mail", "ImapMail")]
    if "profiles.ini" in names:
        others = ("Crash Reports", "Pending Pings", "Profile Groups")
        return [entry for entry in entries if entry.is_dir() and entry.name not in others]
    return [] if "feeds.json" in names else entries


def is_thunderbirds(entries: list[Entry]) -> bool:
    return any(entry.name.endswith(_THUNDERBIRDS) for entry in entries)


def _is_thunderbirds_own(entry: Entry) -> bool:
    """A log, a setting or a folder that is empty."""
    return entry.name.endswith((".dat", "log.html", ".json", ".sqlite")) or not entry.stat().st_size


def _is_bookkeeping(entry: Entry) -> bool:
    return bool(_BOOKKEEPING.match(entry.name))


def is_mbox(entry: Entry) -> bool:
    return entry.is_file() and not _is_bookkeeping(entry) and first_message(entry.path) is not None


def maildir_parts(entries: list[Entry]) -> list[Entry]:
    """`cur` and `new`, if these are a Maildir's entries. A copy may have lost the empty ones."""
    parts = [entry for entry in entries if entry.name in ("cur", "new") and entry.is_dir()]
    if any(part.name == "cur" for part in parts):
        return parts
    is_bare = parts and all(e.name in ("new", "tmp") or _is_bookkeeping(e) for e in entries)
    return parts if is_bare else []


def maildir_flags(name: str) -> str:
    return found[1] if (found := _FLAGS.search(name)) else ""


def message_files(
    folder: str, left_out: LeftOut | None = None, without: Collection[Path] = ()
) -> Iterator[str]:
    """The files below a folder, by name. Of a Maildir: its own messages, not its subfolders'."""
    entries = listed(folder)
    in_maildir = Path(folder).name in ("cur", "new")
    in_thunderbird = is_thunderbirds(entries)
    for entry in maildir_parts(entries) or entries:
        if _BOOKKEEPING.match(entry.name) or (without and Path(entry.path) in without):
            continue
        if entry.is_file():  # not a pipe or a socket, for which reading could wait for ever
            if in_maildir and "T" in maildir_flags(entry.name):
                if left_out is not None:
                    left_out[DELETED] += 1
            elif not (in_thunderbird and _is_thunderbirds_own(entry)):
                yield entry.path
        elif entry.name == "dbox-Mails":
            raise InputError(f"{folder}: {DBOX}")
        elif entry.is_dir(follow_symlinks=False):  # a link may lead in a circle
            yield from message_files(entry.path, left_out, without)
        elif entry.is_symlink() and not entry.is_dir():
            raise InputError(f"{entry.path}: a link that leads to no file")
