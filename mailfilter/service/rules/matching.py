"""Find which of one owner's allow and deny rules applies to a message.

A pattern is an address, a domain with its subdomains, or a network of clients. Anyone can
write any sender, so a sender's allow rule counts only with proof: the client is in the network
that the rule names (`example.org via 192.0.2.0/24`), or the From address passed DMARC alignment.
"""

import ipaddress
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from mailfilter.errors import InputError
from mailfilter.mail.sample import Delivery
from mailfilter.service.networks import Network

_VIA = " via "
_SENDER = re.compile(r"([^\s@*<>]+@)?([\w-]+\.)*[\w-]*[a-z][\w-]*", re.ASCII)
_MAX_DOMAIN = 255


class Rule(NamedTuple):
    pattern: str
    action: str  # allow or deny

    @property
    def sender(self) -> str:
        """The address or domain; '' in a rule for clients."""
        sender = self.pattern.partition(_VIA)[0]
        return "" if network_of(sender) else sender

    @property
    def network(self) -> Network | None:
        return network_of(self.pattern.rpartition(_VIA)[2])

    @property
    def needs_dmarc(self) -> bool:
        return self.action == "allow" and not self.network


def pattern_of(text: str, via: str | None = None) -> str:
    """The stored spelling of what an administrator typed."""
    if network := network_of(text.strip()):
        if via:
            raise InputError(f"{text} is a network already; --via goes with a sender")
        return str(network)
    sender = folded(text.strip().strip("<>").removeprefix("*").lstrip("@").removeprefix("."))
    if not _SENDER.fullmatch(sender) or not sender.isprintable():
        raise InputError(f"{text!r} is not an address, a domain or a network")
    if via is None:
        return sender
    if network := network_of(via):
        return f"{sender}{_VIA}{network}"
    raise InputError(f"{via!r} is not a network")


class RuleSet:
    """Looks rules up by key, so that a long list costs a message no more than a short one."""

    def __init__(self, actions: Mapping[str, str]) -> None:
        self._networks: dict[Network, Rule] = {}
        self._senders: dict[str, list[tuple[Rule, Network | None]]] = {}
        for rule in map(Rule._make, actions.items()):
            if rule.sender:
                self._senders.setdefault(rule.sender, []).append((rule, rule.network))
            elif rule.network:
                self._networks[rule.network] = rule
        for rules in self._senders.values():
            rules.sort(key=lambda entry: entry[1] is None)
        self._prefixes = sorted({network.prefixlen for network in self._networks}, reverse=True)

    def match(self, delivery: Delivery, sender: str, client_address: str) -> Rule | None:
        """Client, envelope sender and author each find their narrowest rule; a deny wins."""
        client = network_of(client_address)
        found = [self._for_sender(author, client, delivery.proven) for author in delivery.authors]
        # An exception for a proven author also covers the bounce address of their mail.
        by_envelope = self._for_sender(sender.lower(), client, delivery.proven)
        if by_envelope and not (any(found) and by_envelope.sender in keys_of(delivery.proven)):
            found.insert(0, by_envelope)
        if client:
            found.insert(0, self.for_client(client))
        return max(filter(None, found), key=lambda rule: rule.action == "deny", default=None)

    def for_client(self, client: Network) -> Rule | None:
        around = (client.supernet(new_prefix=n) for n in self._prefixes if n <= client.prefixlen)
        return next(filter(None, map(self._networks.get, around)), None)

    def _for_sender(self, address: str, client: Network | None, proven: str) -> Rule | None:
        for key in keys_of(address):
            for rule, via in self._senders.get(key, ()):
                if via:
                    if client and client.network_address in via:
                        return rule
                elif rule.action == "deny" or address == proven:
                    return rule
        return None


def network_of(text: str) -> Network | None:
    try:
        network = ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None
    # A dual-stack listener reports an IPv4 client as ::ffff:a.b.c.d.
    mapped = getattr(network.network_address, "ipv4_mapped", None)
    return ipaddress.IPv4Network((mapped, network.prefixlen - 96)) if mapped else network


def folded(sender: str) -> str:
    local, at, domain = sender.lower().rpartition("@")
    domain = domain.removesuffix(".")[-_MAX_DOMAIN:]
    if not domain.isascii():
        with suppress(UnicodeError):
            domain = domain.encode("idna").decode()
    return local + at + domain


def keys_of(address: str) -> Iterator[str]:
    """The patterns that would match, narrowest first."""
    local, at, domain = folded(address).rpartition("@")
    if not at:
        return
    yield f"{local}@{domain}"
    if "+" in local:
        yield f"{local.partition('+')[0]}@{domain}"
    while domain:
        yield domain
        domain = domain.partition(".")[2]
