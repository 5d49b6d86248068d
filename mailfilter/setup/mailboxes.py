"""Find the mail that Dovecot's users have sorted already."""

import glob
import os
import pwd
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from mailfilter.mail.inputs.interleaving import interleaved
from mailfilter.mail.inputs.mailbox import read_accounts
from mailfilter.mail.inputs.sources import Labelled
from mailfilter.settings import Settings
from mailfilter.setup.dovecot import Dovecot

_HOME = re.compile(r"^~|%h|%\{home\}")
_VARIABLE = re.compile(r"%\{[^}]*\}|%[-\d.]*[A-Z]*[a-z]")
_FIRST_PERSON = 1000  # lower numbers are the system's own accounts


def find_mailboxes(dovecot: Dovecot) -> list[Path]:
    """By patterns as well as by asking, since many user databases cannot list their users."""
    location = dovecot.settings.get(("mail_location",), "").split(":")
    place = dovecot.settings.get(("mail_path",)) or "".join(location[1:2]) or "~/Maildir"
    homes = {_pattern(home) for home in dovecot.userdb_field("home")}
    if dovecot.has_system_users():
        known = [user.pw_dir for user in pwd.getpwall() if user.pw_uid >= _FIRST_PERSON]
    else:
        known = dovecot.field_of_each_user("home")
    homes |= set(map(glob.escape, known)) - {""}
    before, *after = _HOME.split(place, maxsplit=1)
    patterns = [home + _pattern(after[0]) for home in homes] if after else [_pattern(before)]
    patterns = [pattern for pattern in patterns if pattern.startswith("/")]
    found = {Path(path) for pattern in patterns for path in glob.glob(pattern)}  # noqa: PTH207
    # Root reads them, so a link would let its maker have another's files learned.
    return sorted(path for path in found if path.is_dir() and not path.is_symlink())


def sorted_mail(
    mailboxes: list[Path], settings: Settings, say: Callable[[str], None]
) -> Iterator[Labelled]:
    """All accounts together, with the classes evenly mixed. One that cannot be read is named."""
    root = Path(os.path.commonpath(mailboxes))
    return interleaved(read_accounts(mailboxes, root, say, settings))


def _pattern(template: str) -> str:
    return "*".join(map(glob.escape, _VARIABLE.split(template)))
