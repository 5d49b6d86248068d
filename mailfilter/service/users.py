"""Tell which user a login or a recipient stands for, so that both lead to the same labels."""

import functools
import os
import pwd

from mailfilter.errors import InputError, SettingsError
from mailfilter.settings import Settings
from mailfilter.store.records import storable


def user_of(address_or_login: str, settings: Settings) -> str:
    """The user's lower-cased address; '' stays ''. A user's own address maps to itself."""
    name = storable(address_or_login).strip().removeprefix("<").removesuffix(">").lower()
    if not name:
        return ""
    aliases = alias_table(settings.user_aliases)
    address = _plain_address(aliases.get(name, name), settings)
    return _plain_address(aliases[address], settings) if address in aliases else address


def vouched_user(login: str, uid: int, settings: Settings) -> str:
    """The user of a login. Raises InputError unless this system account may speak for them."""
    user = user_of(login, settings)
    try:
        account = pwd.getpwuid(uid).pw_name
    except KeyError:
        account = str(uid)
    if (
        uid in (0, os.geteuid())
        or {account, str(uid)} & set(settings.spool_accounts)
        or user == user_of(account, settings)
    ):
        return user
    raise InputError(f"{account} is not in spool_accounts, so it cannot speak for {user}")


@functools.lru_cache(maxsize=4)
def alias_table(user_aliases: tuple[str, ...]) -> dict[str, str]:
    """Raises SettingsError for a malformed entry."""
    table = {}
    for entry in user_aliases:
        name, _, address = (part.strip() for part in entry.lower().partition("="))
        if not name or not address:
            raise SettingsError(f"user_aliases: {entry!r} is not of the form name=address")
        table[name] = address
    return table


def _plain_address(name: str, settings: Settings) -> str:
    local, domain = name.rsplit("@", 1) if "@" in name else (name, settings.login_domain.lower())
    for delimiter in settings.recipient_delimiter:
        local = local.partition(delimiter)[0] or local
    return f"{local}@{domain}" if domain else local
