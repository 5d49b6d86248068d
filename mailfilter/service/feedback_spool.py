"""The folder in which other accounts leave lessons for the daemon.

Anyone may write there and only the service may read, so nothing in it is taken on trust: the
file's owner decides in whose name it may speak. A lesson is deleted only once it is learned.
One that cannot be is set aside, tried again at the next start or reload, and expires with the
decisions. contrib/dovecot/mailfilter-feedback writes the format that `_read_lesson` reads.
"""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import logging
import os
import secrets
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from mailfilter.errors import InputError, StoreError
from mailfilter.mail.gtube import is_gtube
from mailfilter.mail.inputs.report_safe import unwrapped
from mailfilter.mail.reader import read
from mailfilter.service.uploads import UPLOAD_LABELS, learn_upload
from mailfilter.service.users import user_of, vouched_user
from mailfilter.settings import Settings
from mailfilter.settings.loading import beside_database

if TYPE_CHECKING:
    from mailfilter.service.spam.spamfilter import SpamFilter

# Others may add files but neither list the folder nor remove a neighbour's; files get our group.
MODE = stat.S_ISGID | stat.S_ISVTX | 0o733
MAX_LESSON_BYTES = 100 << 20

_FORMAT = b"mailfilter lesson 1"
# Short enough for any database's index: a lesson that the store refuses would block the rest.
_MAX_HEAD_BYTES = 1024
_WAITING, _SET_ASIDE = ".lesson", ".aside"
# A long backlog is learned in turns. A newcomer's lesson waits for the end of the turn.
_TURN_SECONDS = 0.5
_DAY = 86_400

log = logging.getLogger(__name__)


class _Heading(NamedTuple):
    label: str
    user: str
    model: str  # a category model, or '' for the spam model


class FeedbackSpool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.folder = Path(settings.feedback_spool or beside_database(settings, ".spool"))
        # By name, when each waiting lesson was written and for whom: a backlog is read only once.
        self._known: dict[str, tuple[int, str]] = {}

    def prepare(self) -> None:
        """Make the folder if there is none, and give what was set aside another try."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            self.folder.mkdir(0o700)
            # systemd's RestrictSUIDSGID forbids it. The folder then stays ours, as `doctor` says.
            with contextlib.suppress(PermissionError):
                self.folder.chmod(MODE)
        for path in self.set_aside():
            _rename(path, _WAITING)

    def pending(self) -> list[Path]:
        """Lessons that wait, oldest first."""
        return self._files(_WAITING)

    def set_aside(self) -> list[Path]:
        return self._files(_SET_ASIDE)

    def drain(self, spam_filter: SpamFilter) -> int:
        """Learn for one turn, and count what was learned. Raises StoreError and keeps the rest."""
        learned = 0
        with contextlib.suppress(BlockingIOError), self.locked(fcntl.LOCK_NB):
            waiting = self._in_fair_order(self._list_and_expire())
            deadline = time.monotonic() + _TURN_SECONDS
            for path in waiting:
                learned += self._take(path, spam_filter)
                if time.monotonic() > deadline:
                    break
        return learned

    def erase_user(self, user: str) -> int:
        """Delete the user's lessons, whether waiting, set aside or half written."""
        if not self.folder.is_dir():
            return 0
        erased = 0
        with self.locked():
            for path in self.folder.iterdir():
                if user and self._describe(path)[1] == user:
                    path.unlink(missing_ok=True)
                    erased += 1
        return erased

    def _in_fair_order(self, names: list[str]) -> Iterator[Path]:
        """One lesson of each user in turn, starting with those who have the fewest waiting.

        Each user's own come oldest first: of two on one message, the later must win.
        """
        known = {
            name: self._known.get(name) or self._describe(self.folder / name) for name in names
        }
        self._known = known
        queues: dict[str, list[str]] = {}
        for name in sorted(known, key=known.__getitem__):
            queues.setdefault(known[name][1], []).append(name)
        rounds = itertools.zip_longest(*sorted(queues.values(), key=len))
        return (self.folder / name for one_each in rounds for name in one_each if name)

    def _describe(self, path: Path) -> tuple[int, str]:
        """When a lesson was written and for which user; (0, '') for what is no lesson."""
        try:
            with _open_plain_file(path) as file:
                written = os.fstat(file.fileno()).st_mtime_ns
                return written, user_of(_read_lesson(file).user, self._settings)
        except (InputError, OSError):
            return 0, ""

    def _take(self, path: Path, spam_filter: SpamFilter) -> bool:
        try:
            with _open_plain_file(path) as file:
                lesson = _read_lesson(file)
                user = vouched_user(lesson.user, os.fstat(file.fileno()).st_uid, self._settings)
                # Not mapped: the file's owner could cut it short, which would kill the worker.
                raw = file.read(MAX_LESSON_BYTES)
            learned = _learn(spam_filter, lesson._replace(user=user), raw)
        except StoreError:
            raise
        except Exception as error:  # one bad file must not hold up those behind it
            log.warning("set aside the lesson %r: %r", path.name, str(error))
            _rename(path, _SET_ASIDE)
            return False
        path.unlink(missing_ok=True)
        return learned

    def _list_and_expire(self) -> list[str]:
        """The names of the waiting lessons. Other files are deleted once they are old."""
        # At least a day, so that a file which the hook is still writing is never taken.
        limit = max(self._settings.decision_days, 1) * _DAY
        waiting = []
        for entry in os.scandir(self.folder):
            with contextlib.suppress(OSError):
                if entry.name.endswith(_WAITING):
                    waiting.append(entry.name)
                elif abs(time.time() - entry.stat(follow_symlinks=False).st_mtime) > limit:
                    Path(entry).unlink()
        return waiting

    def _files(self, suffix: str) -> list[Path]:
        written = {}
        for path in self.folder.iterdir():
            if path.suffix == suffix:
                with contextlib.suppress(FileNotFoundError):
                    written[path] = path.lstat().st_mtime_ns
        return sorted(written, key=written.__getitem__)

    @contextlib.contextmanager
    def locked(self, flags: int = 0) -> Iterator[None]:
        """Keep every other worker out, which keeps the order. It takes a reader of the folder."""
        descriptor = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
            yield
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def _open_plain_file(path: Path) -> Iterator[BinaryIO]:
    # A link would lend its maker another account's file, and a FIFO would never end.
    def without_following(name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK)

    with open(path, "rb", opener=without_following) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_nlink != 1:
            raise InputError("not a plain file")
        yield file


def _read_lesson(file: BinaryIO) -> _Heading:
    """Read the format's name and the lesson's fields, each ended by NUL. The message follows."""
    fields = file.read(_MAX_HEAD_BYTES).split(b"\0", len(_Heading._fields) + 1)[:-1]
    if len(fields) != len(_Heading._fields) + 1 or fields[0] != _FORMAT:
        raise InputError("not a lesson")
    file.seek(sum(len(field) + 1 for field in fields))
    return _Heading(*(field.decode(errors="replace") for field in fields[1:]))


def _learn(spam_filter: SpamFilter, lesson: _Heading, raw: bytes) -> bool:
    if not lesson.user or not raw:
        raise InputError("it names no user or holds no message")
    if not lesson.model:
        if lesson.label in UPLOAD_LABELS:
            return learn_upload(spam_filter, raw, UPLOAD_LABELS[lesson.label], lesson.user)
        if lesson.label not in ("spam", "ham"):
            raise InputError("its label is neither spam nor ham")
        spam_filter.correct(read(unwrapped(raw)), lesson.label, lesson.user)
        return True
    # Imported here, as it brings SciPy, which a site without categories need not load.
    from mailfilter.service.categories import give_feedback

    if is_gtube((message := read(raw)).view):  # `doctor` moves it through a user's folders
        return False
    try:
        store, settings = spam_filter.store, spam_filter.settings
        give_feedback(store, settings, lesson.model, lesson.label, message, lesson.user)
    except InputError as error:  # users move mail into many folders that are no category
        log.info("dropped a category lesson: %r", str(error))
        return False
    return True


def _rename(path: Path, suffix: str) -> None:
    # A fresh name, which nobody can have taken beforehand.
    with contextlib.suppress(FileNotFoundError):
        path.rename(path.with_name(secrets.token_hex(10) + suffix))
