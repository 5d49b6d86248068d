"""Find the folders in which Dovecot keeps its users' mail."""

import glob
import pwd
import re
from pathlib import Path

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
    found = {Path(path) for pattern in patterns for path in glob.glob(pattern)}  # noqa: PTH207
    # Root reads them, so a link would let its maker have another's files learned.
    return sorted(path for path in found if path.is_dir() and not path.is_symlink())


def _pattern(template: str) -> str:
    return "*".join(map(glob.escape, _VARIABLE.split(template)))
