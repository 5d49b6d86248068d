"""Ask DNS without holding up the event loop, through a cache, by a deadline."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import dns.asyncresolver
import dns.exception
import dns.message
import dns.name
import dns.rdatatype
import dns.resolver
from dns.nameserver import Do53Nameserver

Question = tuple[str, str]  # a name and a type
# For TXT, each record's strings joined. For MX and PTR, names. For A and AAAA, addresses.
Records = tuple[str, ...]

_AS_TEXT: dict[str, Callable[[Any], str]] = {
    "A": lambda record: record.address,
    "AAAA": lambda record: record.address,
    "MX": lambda record: _plain(record.exchange),
    "PTR": lambda record: _plain(record.target),
    "TXT": lambda record: b"".join(record.strings).decode("latin-1"),
}
_RETRY_SECONDS = 1.5
_LONGEST_KEPT, _LONGEST_ABSENCE_KEPT = 3600, 300  # seconds
_CACHE_BYTES = 8 << 20
_ENTRY_BYTES, _RECORD_BYTES = 500, 60  # what Python adds, roughly
_MOST_UNDER_WAY = 4000  # each holds a socket


class DnsFault(Exception):
    """No answer in time, or a server's error. It says nothing about the name."""


class Resolver:
    """Use it from one event loop. Faults are not cached."""

    def __init__(self, servers: Sequence[tuple[str, int]], patience: float) -> None:
        self._stub = dns.asyncresolver.Resolver(configure=False)
        if not servers:
            with suppress(dns.resolver.NoResolverConfiguration):
                self._stub.read_resolv_conf("/etc/resolv.conf")
            # With none named there, the C library too asks this machine.
            servers = [(str(server), 53) for server in self._stub.nameservers or ["127.0.0.1"]]
        self._servers = [Do53Nameserver(*server) for server in servers]
        self._stub.nameservers = self._servers
        self._stub.timeout, self._stub.lifetime = _RETRY_SECONDS, patience
        self._stub.use_edns(0, payload=1232)
        self._cache: OrderedDict[Question, tuple[float, Records]] = OrderedDict()
        self._cached_bytes = 0
        self._under_way: dict[Question, asyncio.Task[Records | DnsFault]] = {}

    async def ask(self, name: str, kind: str, deadline: float) -> Records:
        """Nothing, if there is no such name. `deadline` is by the loop's clock."""
        question = name.lower().removesuffix("."), kind
        expires, records = self._cache.get(question, (0.0, ()))
        if expires > time.monotonic():
            return records
        if question not in self._under_way:
            if len(self._under_way) >= _MOST_UNDER_WAY:
                raise DnsFault("too many look-ups at once")
            self._under_way[question] = asyncio.create_task(self._fetch(question))
        try:
            async with asyncio.timeout_at(deadline):
                answer = await asyncio.shield(self._under_way[question])
        except TimeoutError:
            raise DnsFault("no answer in time") from None
        if isinstance(answer, DnsFault):
            raise DnsFault(*answer.args)
        return answer

    async def _fetch(self, question: Question) -> Records | DnsFault:
        """A fault is returned, since nobody may be waiting any more to catch it."""
        try:
            records, seconds = await self._query(*question)
        except dns.exception.Timeout:
            return DnsFault("no answer in time")
        except (dns.exception.DNSException, OSError):
            return DnsFault("the resolver failed or refused")
        finally:
            del self._under_way[question]
        self._keep(question, records, seconds)
        return records

    async def _query(self, text: str, kind: str) -> tuple[Records, float]:
        try:
            # Not from text, where a backslash would be an escape and "@" the root.
            name = dns.name.Name([*text.encode("latin-1").split(b"."), b""])
        except (dns.exception.DNSException, UnicodeError):
            return (), 0  # no such name can exist
        try:
            answer = await self._stub.resolve(name, kind, raise_on_no_answer=False, search=False)
        except dns.resolver.NXDOMAIN as absence:
            return (), _absence_seconds(absence.response(name))  # type: ignore[no-untyped-call]
        self._prefer(answer.nameserver, answer.port)
        if not answer.rrset:
            return (), _absence_seconds(answer.response)
        seconds = min(answer.chaining_result.minimum_ttl, _LONGEST_KEPT)
        return tuple(map(_AS_TEXT[kind], answer.rrset)), seconds

    def _prefer(self, address: str | None, port: int | None) -> None:
        """Ask first the server that answered last, so that a dead one is waited for only once."""
        self._servers.sort(key=lambda server: (server.address, server.port) != (address, port))
        self._stub.nameservers = self._servers

    def _keep(self, question: Question, records: Records, seconds: float) -> None:
        if earlier := self._cache.pop(question, None):
            self._cached_bytes -= _size(earlier[1])
        self._cache[question] = time.monotonic() + seconds, records
        self._cached_bytes += _size(records)
        while self._cached_bytes > _CACHE_BYTES:
            _, (_, oldest) = self._cache.popitem(last=False)
            self._cached_bytes -= _size(oldest)


class Lookups:
    """The resolver as one message uses it: all its questions share one deadline."""

    def __init__(self, resolver: Resolver, seconds: float) -> None:
        self._resolver = resolver
        self._deadline = asyncio.get_running_loop().time() + seconds
        self.had_fault = False

    async def ask(self, name: str, kind: str) -> Records:
        try:
            return await self._resolver.ask(name, kind, self._deadline)
        except DnsFault:
            self.had_fault = True
            raise


def _plain(name: dns.name.Name) -> str:
    return b".".join(name.labels[:-1]).decode("latin-1").lower()


def _absence_seconds(response: dns.message.Message) -> float:
    """By the zone's SOA record. Without one it is not to be cached (RFC 2308, 5)."""
    for rrset in response.authority:
        if rrset.rdtype == dns.rdatatype.SOA:
            return float(min(rrset.ttl, rrset[0].minimum, _LONGEST_ABSENCE_KEPT))
    return 0


def _size(records: Records) -> int:
    return _ENTRY_BYTES + sum(len(record) + _RECORD_BYTES for record in records)
