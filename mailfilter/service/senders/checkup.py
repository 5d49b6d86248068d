"""For `doctor`: whether the resolver answers, and whether each DNS list can be believed."""

import asyncio

from mailfilter.errors import SettingsError
from mailfilter.service.checkup import Finding
from mailfilter.service.senders.lists import NEVER_LISTED, BrokenList, listings
from mailfilter.service.senders.resolver import Lookups, Resolver
from mailfilter.service.senders.setup import check_setup, list_actions, name_servers
from mailfilter.service.senders.stub import DnsFault
from mailfilter.settings import Settings

# Every working list names these (RFC 5782, 5).
_ALWAYS_LISTED = {"client_lists": "2.0.0.127", "link_lists": "test"}


def check_senders(settings: Settings) -> list[Finding]:
    try:
        check_setup(settings)
    except SettingsError:
        return []  # the check of the settings says why
    if settings.verify_senders:
        return asyncio.run(_ask(settings))
    if settings.client_lists or settings.link_lists:
        detail = "no DNS list is asked while verify_senders is off"
        return [Finding("dns", "warning", detail, "set verify_senders = true")]
    return []


async def _ask(settings: Settings) -> list[Finding]:
    resolver = Resolver(name_servers(settings), settings.dns_timeout)
    lookups = Lookups(resolver, settings.dns_timeout)
    lists = [
        _check_list(lookups, setting, zone)
        for setting in NEVER_LISTED
        for zone in list_actions(getattr(settings, setting))
    ]
    return await asyncio.gather(_check_resolver(lookups), *lists)


async def _check_resolver(lookups: Lookups) -> Finding:
    try:
        await lookups.ask("1.0.0.127.in-addr.arpa", "PTR")  # which a resolver answers itself
    except DnsFault as fault:
        fix = "name a working resolver in dns_servers, or set verify_senders = false"
        return Finding("dns", "warning", f"{fault}: mail is slowed, and no sender is proven", fix)
    return Finding("dns", "ok", "the resolver answers")


async def _check_list(lookups: Lookups, setting: str, zone: str) -> Finding:
    try:
        if await listings(lookups, zone, [_ALWAYS_LISTED[setting]], NEVER_LISTED[setting]):
            return Finding("dns list", "ok", f"{zone} answers")
    except BrokenList as why:
        fix = "most lists refuse public resolvers: name one of your own in dns_servers"
        return Finding("dns list", "warning", f"{zone} is ignored: {why}", fix)
    detail = f"{zone} does not list its test entry, so it may list nothing"
    return Finding("dns list", "warning", detail, f"check its spelling in {setting}")
