"""Work out the edits that add our milter to a Postfix, after the milters that it has."""

import os
import re
import tempfile
from pathlib import Path

from mailfilter.servers.addresses import Address
from mailfilter.settings import Settings
from mailfilter.setup import files
from mailfilter.setup.files import Files
from mailfilter.setup.postfix import Postfix

_MILTERS = "smtpd_milters"
_MENTION = re.compile(r"\$[{(]?smtpd_milters\b[})]?")
_LOGIN_MACRO = "{auth_authen}"


def postfix_files(postfix: Postfix, originals: Files, settings: Settings) -> Files:
    """`originals` has main.cf and master.cf as they would be without us. postconf edits copies."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = {
            postfix.main_cf: Path(scratch, "main.cf"),
            postfix.master_cf: Path(scratch, "master.cf"),
        }
        for path, copy in copies.items():
            files.write(copy, originals[path])
        _cool(Path(scratch))
        draft = Postfix(Path(scratch))
        for name, value in _edits(draft, settings).items():
            if "/" in name:  # master.cf takes no spaces, and a comma does as well
                value = re.sub(r"[\s,]+", ",", re.sub(r"\s*=\s*", "=", value))
            draft.postconf("-P" if "/" in name else "-e", f"{name}={value}")
            _cool(draft.folder)
        return {path: files.read(copy) for path, copy in copies.items()}


def without_milter(postfix: Postfix, settings: Settings, text: str, original: str) -> str:
    if (socket := _socket(postfix, settings)) in original:
        return text
    entry = rf"\{{{re.escape(socket)},[^}}]*\}}|{re.escape(socket)}"
    text = re.sub(rf", ?(?:{entry})|(?:{entry})(?:, ?)?", "", text)
    return text if _MILTERS in original else re.sub(rf"(?m)^{_MILTERS} = *\n", "", text)


def _edits(postfix: Postfix, settings: Settings) -> dict[str, str]:
    """By name: of a setting in main.cf, or of a listener's option, as in smtp/inet/NAME."""
    written, entry = postfix.as_written(), _entry(postfix, settings)
    edits = {}

    def add(name: str, item: str) -> None:
        edits[name] = ", ".join(filter(None, (written[name], item)))

    def keep_as_it_was(name: str) -> None:
        edits[name] = _MENTION.sub(lambda _: written[_MILTERS], written.get(name, f"${_MILTERS}"))

    is_new = not postfix.names(postfix.settings[_MILTERS], settings.milter)
    if is_new:
        add(_MILTERS, entry)
    # Mail from cron, and mail that comes back from another filter, keep the milters they had.
    if is_new and _MENTION.search(written["non_smtpd_milters"]):
        keep_as_it_was("non_smtpd_milters")
    for listener in postfix.listeners():
        name = f"{listener.name}/{_MILTERS}"
        if name not in written or _MENTION.search(written[name]):
            if is_new and listener.is_way_back and postfix.runs_milters(listener):
                keep_as_it_was(name)
        elif not (
            listener.is_way_back or postfix.names(listener.overrides[_MILTERS], settings.milter)
        ):
            add(name, entry)
    if _LOGIN_MACRO not in postfix.settings["milter_mail_macros"]:
        add("milter_mail_macros", _LOGIN_MACRO)
    return edits


def _entry(postfix: Postfix, settings: Settings) -> str:
    """With options of its own where the site's, which its other milters keep, do not suit."""
    # In shadow mode no mail may wait for us.
    needed = {"default_action": "accept" if settings.shadow else "tempfail", "protocol": "6"}
    options = [f"{k}={v}" for k, v in needed.items() if postfix.settings[f"milter_{k}"] != v]
    socket = _socket(postfix, settings)
    return f"{{{','.join([socket, *options])}}}" if options else socket


def _socket(postfix: Postfix, settings: Settings) -> str:
    address = Address.parse(settings.milter)
    if not address.path:
        return f"inet:{address}"
    # Relative to the queue folder, it holds with and without chroot.
    return "unix:" + address.path.removeprefix(postfix.settings["queue_directory"] + "/")


def _cool(folder: Path) -> None:
    """Postfix waits before it reads a file that has only just changed."""
    for path in folder.iterdir():
        os.utime(path, (0, 0))
