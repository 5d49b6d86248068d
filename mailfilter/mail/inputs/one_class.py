"""Read a source that was named as spam or as ham, without what it marks as something else.

A Thunderbird profile or a Gmail export holds both classes, and its trash as well.
"""

from collections.abc import Iterator
from pathlib import Path

from mailfilter.mail.inputs.accounts import account_folders, bare_name, find_accounts
from mailfilter.mail.inputs.folders import FolderRoles, LabelledMail
from mailfilter.mail.inputs.listing import LeftOut, listed
from mailfilter.mail.inputs.report_safe import unwrapped
from mailfilter.mail.inputs.sources import Item, estimate_size, stored_mail
from mailfilter.mail.inputs.takeout import gmail_labels, is_takeout, role_by_labels
from mailfilter.settings import Settings


def read_class(source: str, label: str, settings: Settings, left_out: LeftOut) -> LabelledMail:
    roles = FolderRoles({}, settings)
    others = _other_folders(Path(source), label, roles) if Path(source).is_dir() else {}
    for name in others.values():
        left_out[f"folder {name}, which is not {label}"] += 1

    def mail(tally: LeftOut) -> Iterator[Item]:
        return _agreeing(stored_mail(source, tally, others), label, roles, tally)

    if is_takeout(Path(source)):
        return LabelledMail(mail(left_out), sum(1 for _ in mail(LeftOut())))
    return LabelledMail(mail(left_out), estimate_size(source, others))


def _other_folders(source: Path, label: str, roles: FolderRoles) -> dict[Path, str]:
    others = {}
    for account in find_accounts(source, announce=lambda _: None):
        # Of a Maildir, no subfolder is read in any case.
        folders = [] if (account / "cur").is_dir() else account_folders(account)
        # Without these, the folders may be kinds of spam that somebody has collected.
        is_whole = (account / "Trash.msf").exists() or any(
            "/".join(folder.name).lower() == "inbox" for folder in folders
        )
        for name, place in folders if label == "ham" or is_whole else ():
            if roles.role_of(name).label != label and place != account and not is_takeout(place):
                others[place] = "/".join(name)
    if label == "ham":  # Cyrus and many exporters keep a folder's messages as plain files
        for entry in listed(source):
            is_folder = entry.is_dir() and entry.name[0] != "."
            if is_folder and roles.role_of((entry.name,)).label != label:
                others[Path(entry.path)] = entry.name
    return others


def _agreeing(
    items: Iterator[Item], label: str, roles: FolderRoles, left_out: LeftOut
) -> Iterator[Item]:
    for source, raw in items:
        labels = gmail_labels(raw)
        if labels is not None and role_by_labels(labels, roles).label != label:
            # A message by itself, or an export of one label, is what somebody has picked out.
            mbox, _, number = source.rpartition("#")
            exported = bare_name(Path(mbox).name)
            if mbox and number.isdigit() and exported not in map("-".join, labels):
                left_out[f"not {label} by Gmail's labels"] += 1
                continue
        yield Item(source, unwrapped(raw))
