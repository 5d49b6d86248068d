"""Write mailfilter's settings file for a site, or add to the one it has what is now needed."""

import json
import os
import pwd
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from mailfilter.settings import Settings
from mailfilter.settings.loading import load_settings
from mailfilter.setup import files
from mailfilter.setup.dovecot import Dovecot
from mailfilter.setup.files import File
from mailfilter.setup.machine import Machine
from mailfilter.setup.postfix import Postfix

_POSITIONS = {"milter", "listen", "lmtp", "spamd"}


def settings_file(
    machine: Machine,
    postfix: Postfix | None = None,
    dovecot: Dovecot | None = None,
    shadow: bool | None = None,
) -> tuple[File, Settings]:
    """The file, and the settings that it will give. `shadow` is None to leave that as it is."""
    recipe = machine.recipe("mailfilter.toml")
    usual = tomllib.loads(recipe)
    file = files.read(machine.settings_file.resolve())
    if file:
        load_settings(machine.settings_file)  # for its clear errors
        given = {key.lower().replace("-", "_") for key in tomllib.loads(file.text.lstrip("\ufeff"))}
        needed = {"db", "feedback_spool", "sieve"} if given & _POSITIONS else usual.keys()
        added = {name: usual[name] for name in usual if name in needed - given}
    else:
        given, added = set(), usual | _from_postfix(postfix, dovecot)
    if dovecot and "spool_accounts" not in given and (accounts := _mail_accounts(dovecot)):
        added["spool_accounts"] = accounts
    if shadow is not None and (shadow or "shadow" in given):
        added["shadow"] = shadow
    settings = load_settings(machine.settings_file if file else os.devnull, **added)
    file = file or File(recipe)
    for name, value in added.items():
        file = file._replace(text=_assigned(file.text, name, value))
    return file, settings


def _from_postfix(postfix: Postfix | None, dovecot: Dovecot | None) -> dict[str, Any]:
    if not postfix:
        return {}
    found, theirs = {}, postfix.settings
    if theirs["recipient_delimiter"] not in ("", Settings().recipient_delimiter):
        found["recipient_delimiter"] = theirs["recipient_delimiter"]
    if dovecot and dovecot.has_system_users():
        origin = theirs["myorigin"]
        if origin.startswith("/"):  # Debian's Postfix takes a file's name
            origin = Path(origin).read_text().strip() if Path(origin).exists() else ""
        is_local = theirs["mydomain"] in re.split(r"[\s,]+", theirs["mydestination"])
        found["login_domain"] = theirs["mydomain"] if is_local else origin
    return found


def _mail_accounts(dovecot: Dovecot) -> list[str]:
    """The accounts that own everybody's mail, unless they are the usual ones."""
    accounts = dovecot.userdb_field("uid")
    if not accounts and not dovecot.has_system_users():
        owners = set(dovecot.field_of_each_user("uid"))
        accounts = owners if len(owners) == 1 else set()
    names = {_account_name(account) for account in accounts if "%" not in account}
    return [] if names <= set(Settings().spool_accounts) else sorted(names)


def _account_name(account: str) -> str:
    with suppress(KeyError, ValueError):
        return pwd.getpwuid(int(account)).pw_name
    return account


def _assigned(text: str, name: str, value: Any) -> str:
    """In place of the line that sets it, or else of the comment that shows how, or else last."""
    line = f"{name} = {json.dumps(value)}"
    for start in (r"[ \t\ufeff]*", "#"):
        if found := re.search(rf"(?mi)^{start}{name}[ \t]*=[^\r\n]*", text):
            return text[: found.start()] + line + text[found.end() :]
    return text + "\n" * (not text.endswith("\n")) + line + "\n"
