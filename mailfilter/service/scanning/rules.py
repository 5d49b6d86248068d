"""Find the allow or deny rule that applies to a message.

A pattern is an address, a domain with its subdomains, or a network of clients. Anyone can
write any sender, so a sender's allow rule counts only with proof: the client is in the network
that the rule names (`example.org via 192.0.2.0/24`), or the trusted checker reports a DMARC pass.
"""

import ipaddress
import logging
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from mailfilter.errors import InputError, StoreError
from mailfilter.mail.sample import Delivery
from mailfilter.service.scanning.decision import Envelope, Override
from mailfilter.store.rules import Rules

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_VIA = " via "
_SENDER = re.compile(r"([^\s@*<>]+@)?([\w-]+\.)*[\w-]*[a-z][\w-]*", re.ASCII)
_MAX_DOMAIN = 255
_CHECK_SECONDS = 0.01
_RETRY_SECONDS = 5.0

_log = logging.getLogger(__name__)


class Rule(NamedTuple):
    pattern: str
    action: str  # allow or deny


def pattern_of(text: str, via: str | None = None) -> str:
    """The stored spelling of what an administrator typed."""
    if network := _network(text.strip()):
        if via:
            raise InputError(f"{text} is a network already; --via goes with a sender")
        return str(network)
    sender = _folded(text.strip().strip("<>").removeprefix("*").lstrip("@").removeprefix("."))
    if not _SENDER.fullmatch(sender) or not sender.isprintable():
        raise InputError(f"{text!r} is not an address, a domain or a network")
    if via is None:
        return sender
    if network := _network(via):
        return f"{sender}{_VIA}{network}"
    raise InputError(f"{via!r} is not a network")


def needs_dmarc(rule: Rule) -> bool:
    return rule.action == "allow" and _VIA not in rule.pattern and not _network(rule.pattern)


class RuleSet:
    """Looks rules up by key, so that a long list costs a message no more than a short one."""

    def __init__(self, actions: Mapping[str, str]) -> None:
        self._networks: dict[Network, Rule] = {}
        self._senders: dict[str, list[tuple[Rule, Network | None]]] = {}
        for rule in map(Rule._make, actions.items()):
            sender, _, via = rule.pattern.partition(_VIA)
            if network := _network(sender):
                self._networks[network] = rule
            else:
                self._senders.setdefault(sender, []).append((rule, _network(via)))
        for rules in self._senders.values():
            rules.sort(key=lambda entry: entry[1] is None)
        self.names_senders = bool(self._senders)
        self._prefixes = sorted({network.prefixlen for network in self._networks}, reverse=True)

    def match(self, delivery: Delivery, envelope: Envelope) -> Override | None:
        """Client, envelope sender and author each find their narrowest rule; a deny wins."""
        if not self._networks and not self._senders:
            return None
        client = _network(envelope.client)
        found = [self._for_client(client)] if client else []
        senders = [envelope.sender.lower(), *delivery.authors]
        found += [self._for_sender(sender, client, delivery.proven) for sender in senders]
        rule = max(filter(None, found), key=lambda rule: rule.action == "deny", default=None)
        if rule is None:
            return None
        verdict = "spam" if rule.action == "deny" else "ham"
        return Override(f"{rule.action} rule", verdict, rule.pattern)

    def _for_client(self, client: Network) -> Rule | None:
        around = (client.supernet(new_prefix=n) for n in self._prefixes if n <= client.prefixlen)
        return next(filter(None, map(self._networks.get, around)), None)

    def _for_sender(self, address: str, client: Network | None, proven: str) -> Rule | None:
        for key in _keys(address):
            for rule, via in self._senders.get(key, ()):
                if via:
                    if client and client.network_address in via:
                        return rule
                elif rule.action == "deny" or address == proven:
                    return rule
        return None


class LiveRules:
    """The stored rules, followed as they change. While the store is down the last ones hold."""

    def __init__(self, stored: Rules) -> None:
        self._stored = stored
        self._rules = RuleSet({})
        self._revision = -1
        self._next_check = 0.0

    def current(self) -> RuleSet:
        if time.monotonic() >= self._next_check:
            self._next_check = time.monotonic() + _CHECK_SECONDS
            try:
                if (revision := self._stored.revision()) != self._revision:
                    self._rules, self._revision = RuleSet(self._stored.actions()), revision
            except StoreError as error:
                self._next_check = time.monotonic() + _RETRY_SECONDS
                _log.warning("keeping the last known rules: %s", error)
        return self._rules


def _network(text: str) -> Network | None:
    try:
        network = ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None
    # A dual-stack listener reports an IPv4 client as ::ffff:a.b.c.d.
    mapped = getattr(network.network_address, "ipv4_mapped", None)
    return ipaddress.IPv4Network((mapped, network.prefixlen - 96)) if mapped else network


def _folded(sender: str) -> str:
    local, at, domain = sender.lower().rpartition("@")
    domain = domain.removesuffix(".")[-_MAX_DOMAIN:]
    if not domain.isascii():
        with suppress(UnicodeError):
            domain = domain.encode("idna").decode()
    return local + at + domain


def _keys(address: str) -> Iterator[str]:
    """The patterns that would match, narrowest first."""
    local, at, domain = _folded(address).rpartition("@")
    if not at:
        return
    yield f"{local}@{domain}"
    if "+" in local:
        yield f"{local.partition('+')[0]}@{domain}"
    while domain:
        yield domain
        domain = domain.partition(".")[2]
