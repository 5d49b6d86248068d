"""Files that hold mail or secrets: private, and the service's own even when root makes them."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mailfilter.errors import StoreError

_DRAFTS = ".mailfilter-draft-"


def create_private(path: Path) -> None:
    """Make an empty file, and its folders, unless it is there."""
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            _hand_over(folder)
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
        _hand_over(path)


@contextmanager
def drafted(target: Path) -> Iterator[Path]:
    """A private file that replaces `target` if the block succeeds, and else leaves no trace."""
    if Path(f"{target}-wal").exists():
        raise StoreError(f"{target} is a database in use; choose another name")
    if target.is_dir() or not target.parent.is_dir():
        raise StoreError(f"{target} is not a file in a folder that exists")
    _remove_abandoned_drafts(target.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_DRAFTS, dir=target.parent) as folder,
        Path(folder, "unlocked").open("w") as lock,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        Path(lock.name).rename(Path(folder, "lock"))
        draft = Path(folder, "draft")
        draft.touch(0o600)
        yield draft
        draft.replace(target)
        _hand_over(target)


def _remove_abandoned_drafts(parent: Path) -> None:
    """Those of processes that were killed, and so have let go of their locks."""
    for lock in parent.glob(f"{_DRAFTS}*/lock"):
        with suppress(OSError), os.fdopen(os.open(lock, os.O_RDWR | os.O_NOFOLLOW)) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(lock.parent)


def _hand_over(path: Path) -> None:
    """Root gives what it makes to the folder's owner, as SQLite does with its side files."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)
