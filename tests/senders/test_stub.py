"""Questions to resolvers that are dead, slow or confused."""

import asyncio
import socket
from contextlib import suppress

import dns.message
import dns.name
import dns.query
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfilter.service.senders import stub
from mailfilter.service.senders.stub import DnsFault, Stub
from tests.senders.world import FRIENDLY
from tests.support.dns import Relay


def ask(ports, name="mx.friend.example", kind="A", times=1):
    async def asking():
        servers = Stub([("127.0.0.1", port) for port in ports])
        async with asyncio.timeout(30):
            return [await servers.ask(name, kind) for _ in range(times)][-1]

    return asyncio.run(asking())


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(stub, "_RETRY_SECONDS", 0.05)


def test_records_aliases_absences_and_errors(name_server):
    ports = [name_server.port]
    assert ask(ports, "alias.example") == ((FRIENDLY,), 60)
    assert ask(ports, "friend.example", "MX") == (("mx.friend.example",), 300)
    assert ask(ports, "nothing.example") == ask(ports, "friend.example") == ((), 300)
    assert ask(ports, "a..example") == ask(ports, "a" * 64) == ((), 0)
    for name in ("broken.example", "a.delegated.example"):
        with pytest.raises(DnsFault):
            ask(ports, name)


def test_a_dead_server_is_passed_over_and_then_left_alone(name_server, impatient):
    with socket.socket(type=socket.SOCK_DGRAM) as closed:
        closed.bind(("127.0.0.1", 0))
        unreachable = closed.getsockname()[1]
    with Relay(name_server, delay=None) as silent:
        assert ask([unreachable, silent.port, name_server.port], times=20).records == (FRIENDLY,)
        assert 0 < len(silent.queries) < 20


def test_an_answer_counts_though_it_comes_after_the_question_was_repeated(name_server, impatient):
    with Relay(name_server, delay=0.2) as slow:
        assert ask([slow.port]).records == (FRIENDLY,)


def test_a_damaged_reply_is_read_or_refused_and_raises_nothing_else(name_server):
    query = dns.message.make_query("alias.example", "A")
    sound = dns.query.udp(query, "127.0.0.1", 30, name_server.port).to_wire()

    @given(st.integers(0, len(sound) - 1), st.binary(max_size=3), st.integers(0, 4))
    def check(at, new, dropped):
        with suppress(*stub._UNUSABLE):
            reply = sound[:at] + new + sound[at + dropped :]
            assert len(stub._read(reply, dns.name.from_text("alias.example"), "A").records) <= 1

    check()
