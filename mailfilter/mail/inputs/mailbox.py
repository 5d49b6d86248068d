"""Read labelled mail from every account below a folder, changing nothing."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from mailfilter.errors import InputError
from mailfilter.mail.inputs.accounts import (
    Folder,
    account_folders,
    dovecot_special_uses,
    find_accounts,
)
from mailfilter.mail.inputs.folders import FolderRoles, LabelledMail, Role, lies_where_we_put_it
from mailfilter.mail.inputs.listing import LeftOut, maildir_flags
from mailfilter.mail.inputs.mbox import is_seen
from mailfilter.mail.inputs.report_safe import unwrapped
from mailfilter.mail.inputs.sources import LABELS, Item, estimate_size, read_file, stored_mail
from mailfilter.mail.inputs.takeout import gmail_labels, is_takeout, is_unread, role_by_labels
from mailfilter.settings import Settings

_UNCONFIRMED = "unread where our verdict put it"
_UNREADABLE = "could not be read"


class MessageFile(NamedTuple):
    name: str  # it starts with the time of delivery
    path: str
    seen: bool


def read_mailbox(
    path: str, announce: Callable[[str], None], settings: Settings, left_out: LeftOut | None = None
) -> dict[str, LabelledMail]:
    """The mail by label, oldest first. Announces at once what each folder is taken for.

    Among several accounts, one that cannot be read is announced and passed over.
    """
    root = Path(path)
    if not (accounts := find_accounts(root, announce)):
        if root.is_file():
            next(stored_mail(path), None)  # it names an archive, or whatever else cannot be read
        raise InputError(
            f"{root}: not a Maildir, Thunderbird profile or Gmail export, nor a folder that holds"
            " any; --spam and --ham read other mail"
        )
    return read_accounts(accounts, root, announce, settings, left_out, len(accounts) == 1)


def read_accounts(
    accounts: list[Path],
    root: Path,
    announce: Callable[[str], None],
    settings: Settings,
    left_out: LeftOut | None = None,
    is_alone: bool = False,
) -> dict[str, LabelledMail]:
    """Accounts below `root`. If one `is_alone`, its folders are announced and faults raised."""
    roles = FolderRoles(dovecot_special_uses(), settings)
    gathering = _Gathering(roles, announce, LeftOut() if left_out is None else left_out, is_alone)
    for account in accounts:
        try:
            gathering.add(account, tuple(account.relative_to(root).parts))
        except (InputError, OSError) as error:
            gathering.pass_over(account, error)
    return {label: gathering.pile(label) for label in LABELS}


def live_files(folder: Path) -> Iterator[MessageFile]:
    """The folder's own messages, without drafts and those flagged as deleted."""
    for part in filter(Path.is_dir, (folder / "cur", folder / "new")):
        with os.scandir(part) as entries:
            for entry in entries:
                flags = maildir_flags(entry.name)
                # A message that was moved may stay behind, flagged as trashed.
                is_live = "T" not in flags and "D" not in flags
                if is_live and entry.is_file() and not entry.name.startswith("."):
                    yield MessageFile(entry.name, entry.path, "S" in flags)


class _Gathering:
    """The folders of all accounts together, so that no user's mail is learned as a block."""

    def __init__(
        self,
        roles: FolderRoles,
        announce: Callable[[str], None],
        left_out: LeftOut,
        is_alone: bool,
    ) -> None:
        self._roles, self._announce, self._left_out = roles, announce, left_out
        self._is_alone = is_alone
        self._files: dict[str, list[tuple[MessageFile, Path]]] = {label: [] for label in LABELS}
        self._mboxes: dict[str, list[Iterator[Item]]] = {label: [] for label in LABELS}
        self._sizes: Counter[str] = Counter()
        self._faulty: set[Path] = set()

    def add(self, account: Path, owner: tuple[str, ...]) -> None:
        """`owner` is the account's path below the folder that was named."""
        # The whole account may be a spam trap, or be named in the settings.
        whole = self._roles.role_of(tuple(name.partition("@")[0] for name in owner))
        before = self._sizes.copy()
        lines = []
        for folder in account_folders(account):
            if is_takeout(folder.place):
                lines.append(self._add_takeout(folder))
                continue
            role = self._roles.role_of(folder.name)
            role = whole if whole.reason and role.label else role
            self._add_folder(folder, role, account)
            lines.append(role.describe(folder.name))
        if not self._is_alone:
            added = self._sizes - before
            summary = f"{'/'.join(owner) or account}: {added['ham']} ham and {added['spam']} spam"
            lines = [whole.describe(owner) if whole.reason else summary]
        for line in lines:
            self._announce(line)

    def pass_over(self, account: Path, error: Exception) -> None:
        if self._is_alone:
            raise error
        self._left_out[_UNREADABLE] += 1
        if account not in self._faulty:
            self._faulty.add(account)
            self._announce(f"Skipped {error}")

    def pile(self, label: str) -> LabelledMail:
        items = chain(*self._mboxes[label], self._maildir_mail(label))
        return LabelledMail((Item(name, unwrapped(raw)) for name, raw in items), self._sizes[label])

    def _add_folder(self, folder: Folder, role: Role, account: Path) -> None:
        if role.label and folder.place.is_dir():
            files = [(file, account) for file in live_files(folder.place)]
            self._files[role.label] += files
            self._sizes[role.label] += len(files)
        elif role.label:
            self._sizes[role.label] += estimate_size(str(folder.place))
            self._mboxes[role.label].append(self._mbox_mail(folder.place, role.label))

    def _add_takeout(self, folder: Folder) -> str:
        found = Counter(role.label for role, _, _ in self._by_labels(folder.place))
        for label in filter(found.get, LABELS):
            self._sizes[label] += found[label]
            self._mboxes[label].append(self._takeout_mail(folder.place, label))
        if found[None]:
            self._left_out["in Gmail's Trash, drafts or skipped labels"] += found[None]
        return (
            f"{'/'.join(folder.name)}: {found['ham']} ham, {found['spam']} spam and"
            f" {found[None]} skipped, by Gmail's labels"
        )

    def _by_labels(self, mbox: Path) -> Iterator[tuple[Role, bool, Item]]:
        for item in stored_mail(str(mbox)):
            labels = gmail_labels(item.raw) or []
            yield role_by_labels(labels, self._roles), not is_unread(labels), item

    def _takeout_mail(self, mbox: Path, label: str) -> Iterator[Item]:
        for role, seen, item in self._by_labels(mbox):
            if role.label == label and self._teaches(item, label, seen):
                yield item

    def _mbox_mail(self, mbox: Path, label: str) -> Iterator[Item]:
        for item in stored_mail(str(mbox), self._left_out):
            if self._teaches(item, label, is_seen(item.raw)):
                yield item

    def _maildir_mail(self, label: str) -> Iterator[Item]:
        for file, account in sorted(self._files[label]):
            try:
                item = Item(file.path, read_file(file.path))
            except FileNotFoundError:  # its owner has just read or moved it; the next run will see
                continue
            except (InputError, OSError) as error:
                self.pass_over(account, error)
                continue
            if item.raw and self._teaches(item, label, file.seen):
                yield item

    def _teaches(self, item: Item, label: str, seen: bool) -> bool:
        if seen or not lies_where_we_put_it(item.raw, label):
            return True
        self._left_out[_UNCONFIRMED] += 1
        return False
