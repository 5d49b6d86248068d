"""Put one question to the resolvers, in turn, until one of them answers (RFC 1035).

dnspython reads names and records here. Its own resolver costs nearly three times the CPU, and a
message from a stranger takes six questions or more.
"""

import asyncio
import secrets
import socket
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import dns.exception
import dns.name
import dns.rdata
import dns.resolver
from dns.rdataclass import IN
from dns.rdatatype import RdataType

Server = tuple[str, int]
# For TXT, each record's strings joined. For MX and PTR, names. For A and AAAA, addresses.
Records = tuple[str, ...]

_AS_TEXT: dict[str, Callable[[Any], str]] = {
    "A": lambda record: record.address,
    "AAAA": lambda record: record.address,
    "MX": lambda record: _plain(record.exchange),
    "PTR": lambda record: _plain(record.target),
    "TXT": lambda record: b"".join(record.strings).decode("latin-1"),
}
_RETRY_SECONDS = 1.0
_MOST_ALIASES = 16
_HEADER_BYTES = 12
_NAME_AS_ASKED = b"\xc0\x0c"  # a pointer to the question
_RECORD = struct.Struct("!HHIH")  # type, class, lifetime and length
_AUTHORITATIVE, _TRUNCATED, _RECURSE, _CAN_RECURSE, _CODE = 0x400, 0x200, 0x100, 0x80, 0xF
_NO_ERROR, _NO_SUCH_NAME = 0, 3
_AFTER_ID = struct.pack("!5H", _RECURSE, 1, 0, 0, 1)  # one question, and the record below
_TAKES_LONG_ANSWERS = struct.pack("!BHHIH", 0, RdataType.OPT, 1232, 0, 0)  # RFC 6891


class DnsFault(Exception):
    """No answer in time, or a server's error. It says nothing about the name."""


_UNUSABLE = (DnsFault, dns.exception.DNSException, struct.error, OSError, EOFError)


class Answer(NamedTuple):
    records: Records  # none if there is no such name
    seconds: float  # for which it holds


class Stub:
    def __init__(self, servers: Sequence[Server]) -> None:
        self._servers = list(servers) or _system_servers()

    async def ask(self, text: str, kind: str) -> Answer:
        """It waits for as long as a server is only silent, so give it a time-out."""
        try:
            # Not from text, where a backslash would be an escape and "@" the root.
            name = dns.name.Name([*text.encode("latin-1").split(b"."), b""])
        except (dns.exception.DNSException, UnicodeError):
            return Answer((), 0)  # no such name can exist
        exchange = _Exchange(name.to_digestable() + struct.pack("!HH", RdataType[kind], IN))
        servers = self._servers.copy()
        try:
            while servers:
                server, reply = await exchange.over_udp(servers[0])
                if reply is None:
                    servers.append(servers.pop(0))
                    continue
                with suppress(*_UNUSABLE):
                    if int.from_bytes(reply[2:4]) & _TRUNCATED:
                        reply = await exchange.over_tcp(server)
                    answer = _read(reply, name, kind)
                    # So that a dead server is waited for only once.
                    self._servers.sort(key=lambda other: other != server)
                    return answer
                servers = [other for other in servers if other != server]
        finally:
            exchange.close()
        raise DnsFault("the resolver failed or refused")


class _Exchange:
    """A socket for each server gives the query a random port. They stay open for late replies."""

    def __init__(self, question: bytes) -> None:
        self._question = question
        self._query = secrets.token_bytes(2) + _AFTER_ID + question + _TAKES_LONG_ANSWERS
        self._loop = asyncio.get_running_loop()
        self._sockets: dict[Server, socket.socket] = {}
        # Not a Queue, which takes 3 kB for each of the thousands of questions under way.
        self._replies: list[tuple[Server, bytes | None]] = []
        self._news: asyncio.Future[None] | None = None

    async def over_udp(self, server: Server) -> tuple[Server, bytes | None]:
        """The next reply of any server asked so far: empty if it is unreachable, None if late."""
        try:
            (self._sockets.get(server) or self._connect(server)).send(self._query)
        except OSError:
            return server, b""
        if not self._replies:
            self._news = self._loop.create_future()
            alarm = self._loop.call_later(_RETRY_SECONDS, self._put, server, None)
            try:
                await self._news
            finally:
                alarm.cancel()
        return self._replies.pop(0)

    async def over_tcp(self, server: Server) -> bytes:
        reader, writer = await asyncio.open_connection(*server)
        try:
            writer.write(len(self._query).to_bytes(2) + self._query)
            reply = await reader.readexactly(int.from_bytes(await reader.readexactly(2)))
        finally:
            writer.close()
        return reply if self._is_answered_by(reply) else b""

    def close(self) -> None:
        for sock in self._sockets.values():
            self._loop.remove_reader(sock.fileno())
            sock.close()

    def _connect(self, server: Server) -> socket.socket:
        family = socket.AF_INET6 if ":" in server[0] else socket.AF_INET
        sock = self._sockets[server] = socket.socket(family, socket.SOCK_DGRAM)
        sock.setblocking(False)
        sock.connect(server)
        self._loop.add_reader(sock.fileno(), self._receive, server)
        return sock

    def _receive(self, server: Server) -> None:
        try:
            reply = self._sockets[server].recv(1 << 16)
        except BlockingIOError:
            return
        except OSError:
            reply = b""
        if not reply or self._is_answered_by(reply):
            self._put(server, reply)

    def _put(self, server: Server, reply: bytes | None) -> None:
        self._replies.append((server, reply))
        if self._news and not self._news.done():
            self._news.set_result(None)

    def _is_answered_by(self, reply: bytes) -> bool:
        """A server that refuses need not repeat the question."""
        asked = reply[_HEADER_BYTES : _HEADER_BYTES + len(self._question)]
        return reply[:2] == self._query[:2] and asked.lower() in (self._question.lower(), b"")


def _read(reply: bytes, name: dns.name.Name, kind: str) -> Answer:
    """A damaged reply raises one of _UNUSABLE."""
    _, flags, _, answers, authorities, _ = struct.unpack_from("!6H", reply)
    if flags & _CODE not in (_NO_ERROR, _NO_SUCH_NAME):
        raise DnsFault
    wanted, end = RdataType[kind], _HEADER_BYTES + len(name.to_digestable()) + 4
    found: list[tuple[dns.name.Name, int, Any]] = []
    lifetimes = []
    for number in range(answers + authorities):
        if number == answers and found and found[-1][1] == wanted:
            break  # the rest only names the zone's servers
        is_as_asked = reply.startswith(_NAME_AS_ASKED, end)
        owner, used = (name, 2) if is_as_asked else dns.name.from_wire(reply, end)
        its_kind, _, seconds, length = _RECORD.unpack_from(reply, end + used)
        start = end + used + _RECORD.size
        end = start + length
        if number < answers and its_kind in (wanted, RdataType.CNAME):
            found.append((owner, its_kind, dns.rdata.from_wire(IN, its_kind, reply, start, length)))
            lifetimes.append(seconds)
        elif its_kind == RdataType.SOA:  # its last field says how long an absence holds (RFC 2308)
            lifetimes += [seconds, int.from_bytes(reply[end - 4 : end])]
    if authorities and not lifetimes and not flags & (_AUTHORITATIVE | _CAN_RECURSE | _CODE):
        raise DnsFault  # it only refers us to others
    for _ in range(_MOST_ALIASES):
        here = [(its_kind, record) for owner, its_kind, record in found if owner == name]
        if not here or here[0][0] == wanted:
            records = [record for its_kind, record in here if its_kind == wanted]
            return Answer(tuple(map(_AS_TEXT[kind], records)), min(lifetimes, default=0))
        name = here[0][1].target
    raise DnsFault


def _plain(name: dns.name.Name) -> str:
    return b".".join(name.labels[:-1]).decode("latin-1").lower()


def _system_servers() -> list[Server]:
    """With none in resolv.conf, the C library too asks this machine."""
    try:
        return [(str(address), 53) for address in dns.resolver.Resolver().nameservers]
    except dns.resolver.NoResolverConfiguration:
        return [("127.0.0.1", 53)]
