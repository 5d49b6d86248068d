"""What the settings of sender checks mean. Light to import, unlike the checks themselves."""

import ipaddress
import re
import socket
from functools import lru_cache

from mailfilter.errors import SettingsError
from mailfilter.mail.sample import Delivery
from mailfilter.service.networks import lies_in, parse_networks
from mailfilter.service.scanning.decision import Action, Envelope, Override
from mailfilter.service.senders.names import domain_name
from mailfilter.settings import Settings

# From the strongest down. With none, a listing is only evidence.
_LIST_ACTIONS: dict[str, Action] = {"reject": "reject", "hold": "hold", "tag": "deliver"}

_HOST_AND_PORT = re.compile(r"\[(.+)\](?::(\d{1,5}))?|([^:]+):(\d{1,5})")


def check_setup(settings: Settings) -> None:
    name_servers(settings)
    parse_networks(settings.trusted_networks)
    parse_networks(settings.outgoing_networks, "outgoing_networks")
    if any(list_actions(settings.link_lists).values()):
        raise SettingsError("link_lists: only a list of clients can have an action")
    if "reject" in list_actions(settings.client_lists).values() and not settings.before_queue:
        raise SettingsError(
            "client_lists: reject needs before_queue = true: behind a queue, a rejection becomes"
            " a bounce to a forged sender"
        )


def name_servers(settings: Settings) -> list[tuple[str, int]]:
    servers = []
    for entry in settings.dns_servers:
        found = _HOST_AND_PORT.fullmatch(entry)
        host, port = (
            (found[1] or found[3], int(found[2] or found[4] or 53)) if found else (entry, 53)
        )
        try:
            host = str(ipaddress.ip_address("127.0.0.1" if host == "localhost" else host))
        except ValueError:
            port = 0
        if not 0 < port < 65536:
            raise SettingsError(
                f"dns_servers: write {entry!r} as an IP address and a port, such as 127.0.0.1:53"
                " or [::1]:53"
            )
        servers.append((host, port))
    return servers


@lru_cache(maxsize=4)
def list_actions(entries: tuple[str, ...]) -> dict[str, str]:
    """The action of each DNS list, by its zone."""
    actions = {}
    for entry in entries:
        name, _, action = (part.strip() for part in entry.lower().partition("="))
        if not (zone := domain_name(name)) or action not in ("", *_LIST_ACTIONS):
            raise SettingsError(
                f"{entry!r} is no DNS list: write its zone, and for clients perhaps =tag, =hold"
                " or =reject"
            )
        actions[zone] = action
    return actions


def listed_client(delivery: Delivery, settings: Settings) -> Override | None:
    """The strongest action that the lists which name the client have been given."""
    if not delivery.client_listings:
        return None
    actions = list_actions(settings.client_lists)
    zones = [listing.partition("=")[0] for listing in delivery.client_listings]
    found = (
        Override("listed client", "spam", zone, action)
        for name, action in _LIST_ACTIONS.items()
        for zone in zones
        if actions.get(zone) == name
    )
    return next(found, None)


def own_results_name(settings: Settings) -> str:
    """The name in which we write Authentication-Results; '' if we write none."""
    if not settings.verify_senders or settings.trusted_authserv_id:
        return ""
    return _as_token(settings.hostname)


def is_outgoing(envelope: Envelope, settings: Settings) -> bool:
    return bool(envelope.login) or _comes_from(envelope, settings.outgoing_networks)


def is_to_be_verified(envelope: Envelope, settings: Settings) -> bool:
    """Of mail that is not outgoing."""
    return (
        settings.verify_senders
        and _comes_from(envelope, ("0.0.0.0/0", "::/0"))
        and not _comes_from(envelope, settings.trusted_networks)
    )


def _comes_from(envelope: Envelope, networks: tuple[str, ...]) -> bool:
    return bool(networks) and envelope.hello is not None and lies_in(envelope.client, networks)


@lru_cache(maxsize=4)
def _as_token(hostname: str) -> str:
    name = hostname or socket.gethostname()
    return domain_name(name) or re.sub(r"[^a-z\d.-]", "-", name.lower())
