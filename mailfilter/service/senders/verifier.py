"""Run every DNS check on one message, side by side and under one deadline."""

import asyncio
import ipaddress
import logging
import time
from collections.abc import Sequence
from typing import NamedTuple

from mailfilter.features.links import link_domains
from mailfilter.mail.raw_header import RawHeader
from mailfilter.mail.sample import Delivery
from mailfilter.mail.stamp import Header, Raw
from mailfilter.mail.view import View
from mailfilter.service.networks import Address, address_of
from mailfilter.service.scanning.decision import Envelope
from mailfilter.service.scanning.metrics import Metrics
from mailfilter.service.senders.dkim_check import Signature, check_dkim
from mailfilter.service.senders.dmarc import CheckResult, find_policy, judge_alignment
from mailfilter.service.senders.lists import NEVER_LISTED, BrokenList, listings
from mailfilter.service.senders.names import domain_name, domain_of
from mailfilter.service.senders.resolver import Lookups, Resolver
from mailfilter.service.senders.setup import list_actions, name_servers, own_results_name
from mailfilter.service.senders.spf_check import check_spf
from mailfilter.service.senders.stub import DnsFault
from mailfilter.settings import Settings

_MOST_REVERSE_NAMES = 3
_MOST_LINK_DOMAINS = 8
_MAX_HELLO = 255
_WARNING_SECONDS = 3600

_log = logging.getLogger(__name__)


class Verification(NamedTuple):
    delivery: Delivery
    headers: list[Header]  # our Authentication-Results, unless the site has a checker of its own


class Verifier:
    """Use it from one event loop."""

    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._settings = settings
        self._metrics = metrics
        self._resolver = Resolver(name_servers(settings), settings.dns_timeout)
        self._next_warning: dict[str, float] = {}

    async def verify(self, raw: Raw, view: View, envelope: Envelope) -> Verification:
        """For an envelope whose client is known. What a DNS fault hides stays unknown."""
        client = address_of(envelope.client)
        lookups = Lookups(self._resolver, self._settings.dns_timeout)
        reversing = asyncio.create_task(_reverse_name(lookups, client))
        listing = asyncio.create_task(self._all_listings(lookups, client, view))
        delivery, headers = await self._authenticate(lookups, raw, envelope, client)
        reverse, name = await reversing
        client_listings, link_listings = await listing
        if lookups.had_fault:
            self._metrics.add("dns_faults")
        delivery = delivery._replace(
            client=str(client),
            hello=(envelope.hello or "")[:_MAX_HELLO].lower().removesuffix("."),
            reverse=reverse,
            reverse_name=name,
            client_listings=client_listings,
            link_listings=link_listings,
        )
        return Verification(delivery, headers)

    async def _authenticate(
        self, lookups: Lookups, raw: Raw, envelope: Envelope, client: Address
    ) -> Verification:
        if not (checker := own_results_name(self._settings)):
            return Verification(Delivery(), [])
        header = RawHeader(raw)
        author_domain = domain_of(header.sole_author)
        spf, signatures, policy = await asyncio.gather(
            _spf_outcome(lookups, client, envelope),
            check_dkim(lookups, raw, header),
            find_policy(lookups, author_domain),
        )
        # A key that could not be fetched might have held.
        binding = [s for s in signatures if s.covers_body or s.result == "temperror"]
        outcomes = [spf, *(CheckResult("dkim", s.result, s.domain) for s in binding)]
        dmarc, is_proven = judge_alignment(author_domain, policy, outcomes)
        if not author_domain:
            dmarc = "permerror"
        results = {signature.result for signature in binding}
        signed = next((r for r in ("pass", "temperror") if r in results), "fail")
        delivery = Delivery(
            spf=_unless_fault(spf.result),
            dkim=_unless_fault(signed if signatures else "none"),
            signers=tuple(dict.fromkeys(s.domain for s in binding if s.result == "pass")),
            dmarc=_unless_fault(dmarc),
            proven=header.sole_author if is_proven else "",
        )
        clauses = [
            _clause(
                f"spf={spf.result}", "smtp.mailfrom" if envelope.sender else "smtp.helo", spf.domain
            ),
            *(map(_dkim_clause, signatures) if signatures else ["dkim=none"]),
            _clause(f"dmarc={dmarc}", "header.from", author_domain),
        ]
        report = ("Authentication-Results", ";\r\n\t".join([checker, *clauses]))
        return Verification(delivery, [report])

    async def _all_listings(
        self, lookups: Lookups, client: Address, view: View
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Of the client, and of the links."""
        if not self._settings.client_lists and not self._settings.link_lists:
            return (), ()
        links = list(filter(None, map(domain_name, link_domains(view))))
        return await asyncio.gather(
            self._listings(lookups, "client_lists", [client.reverse_pointer.rsplit(".", 2)[0]]),
            self._listings(lookups, "link_lists", links[:_MOST_LINK_DOMAINS]),
        )

    async def _listings(
        self, lookups: Lookups, setting: str, keys: Sequence[str]
    ) -> tuple[str, ...]:
        async def ask(zone: str) -> list[str]:
            try:
                return await listings(lookups, zone, keys, NEVER_LISTED[setting])
            except BrokenList as why:
                self._report(zone, why)
                return []

        zones = list_actions(getattr(self._settings, setting)) if keys else {}
        return tuple(
            listing for found in await asyncio.gather(*map(ask, zones)) for listing in found
        )

    def _report(self, zone: str, why: BrokenList) -> None:
        self._metrics.add("ignored_lists")
        if time.monotonic() >= self._next_warning.get(zone, 0):
            self._next_warning[zone] = time.monotonic() + _WARNING_SECONDS
            _log.warning("ignoring the DNS list %s: %s", zone, why)


async def _spf_outcome(lookups: Lookups, client: Address, envelope: Envelope) -> CheckResult:
    """For a bounce, which has no sender, the client's hello stands in."""
    hello = domain_name(envelope.hello or "")
    domain = domain_of(envelope.sender) if envelope.sender else hello
    if not domain:
        return CheckResult("spf", "none", "")
    # pyspf splits at the first @, and must check the very domain that we align.
    local = envelope.sender.rpartition("@")[0].replace("@", "_")
    result = await check_spf(lookups, str(client), f"{local}@{domain}", hello or "unknown")
    return CheckResult("spf", result, domain)


async def _reverse_name(lookups: Lookups, client: Address) -> tuple[str, str]:
    """As `reverse` and `reverse_name` of a Delivery."""
    try:
        names = await lookups.ask(client.reverse_pointer, "PTR")
        for name in filter(None, map(domain_name, names[:_MOST_REVERSE_NAMES])):
            addresses = await lookups.ask(name, "A" if client.version == 4 else "AAAA")
            if client in map(ipaddress.ip_address, addresses):
                return "pass", name
    except DnsFault:
        return "", ""
    return "fail" if names else "none", ""


def _unless_fault(result: str) -> str:
    return "" if result == "temperror" else result


def _clause(start: str, name: str, value: str) -> str:
    return f"{start} {name}={value}" if value else start


def _dkim_clause(signature: Signature) -> str:
    start = f"dkim={signature.result}"
    if signature.result == "pass" and not signature.covers_body:
        start += " (but the end of the body is not signed)"
    return _clause(_clause(start, "header.d", signature.domain), "header.s", signature.selector)
