"""Time one worker with the checks on senders, against nsd on loopback.

    python -m benchmarks.senders INDEX [--rounds N]

Odd lines of the index are signed with a 2,048-bit key and sent by many clients, with a connection
for each message. Each has a domain and a client of its own, which pass SPF by way of an include,
DKIM and DMARC, and have a reverse name. CPU is the daemon's alone. Linux only.
"""

import asyncio
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import uvloop

from benchmarks import peers
from benchmarks.daemons import messages_and_rounds, trained_database
from benchmarks.proxy import smtp_sink
from mailfilter.store.store import Store
from tests.support.daemon import Daemon, resident_mib
from tests.support.dns import NameServer, Relay, txt
from tests.support.load import Sender, as_sent, on_the_wire
from tests.support.milter import Mta, steps_of
from tests.support.signing import Key

MESSAGES, CLIENTS = 1500, 300
# The seconds by which each answer is late, and whether the cache is emptied first.
WITH_CHECKS = {
    "On, nothing cached": (0.0, True),
    "On, all cached": (0.0, False),
    "On, nothing cached, every answer 200 ms late": (0.2, True),
}


class Mail(NamedTuple):
    client: str
    domain: str
    raw: bytes


Send = Callable[[Daemon, Sequence[Mail]], None]


def signed(number: int, message: peers.Message, key: Key) -> Mail:
    domain = f"sender{number}.example"
    header, _, body = as_sent(message.path.read_bytes()).partition(b"\r\n\r\n")
    fields = re.findall(rb"(?mi)^(?!From:)[!-9;-~]+:.*(?:\n[ \t].*)*\n", header + b"\r\n")
    raw = b"From: a@%b\r\n%b\r\n%b" % (domain.encode(), b"".join(fields), body)
    return Mail(f"127.1.{number // 250}.{number % 250 + 1}", domain, key.sign(raw, domain))


def records(mail: Mail, key: Key) -> str:
    client, domain, _ = mail
    return (
        txt(domain, f"v=spf1 include:hosts.{domain} -all")
        + txt(f"hosts.{domain}", f"v=spf1 ip4:{client} -all")
        + txt(f"_dmarc.{domain}", "v=DMARC1; p=reject")
        + txt(f"mail._domainkey.{domain}", key.record)
        + f"{'.'.join(client.split('.')[::-1])}.in-addr.arpa. PTR mx.{domain}.\n"
        + f"mx.{domain}. A {client}\n"
    )


def by_proxy(daemon: Daemon, mails: Sequence[Mail]) -> None:
    async def client() -> None:
        for mail in waiting:
            sender = Sender(port, source=mail.client, pipelining=True, sender=f"a@{mail.domain}")
            assert await sender.send(on_the_wire(mail.raw)) == 250
            await sender.quit()

    async def crowd() -> None:
        await asyncio.gather(*(client() for _ in range(CLIENTS)))

    waiting, port = iter(mails), daemon.port()
    uvloop.run(crowd())


def by_milter(daemon: Daemon, mails: Sequence[Mail]) -> None:
    def send(mail: Mail) -> None:
        with Mta(address, mail.client) as mta:
            mta.open(f"a@{mail.domain}")
            assert mta.finish(steps_of(mail.raw)).fate == "accept"

    address = daemon.address("milter")
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(send, mails))


def timed(daemon: Daemon, send: Send, mails: Sequence[Mail], afresh: bool) -> tuple[float, float]:
    """Seconds by the clock, and of CPU."""
    if afresh:
        daemon.reload()
    (worker,) = daemon.workers()
    cpu, started = peers.descendants()[worker], time.perf_counter()
    send(daemon, mails)
    seconds = time.perf_counter() - started
    time.sleep(0.3)  # the last decisions are still to be written, and that counts
    return seconds, peers.descendants()[worker] - cpu


def share_proven(db: Path, latest: int) -> float:
    """A check that ran out of time would make the rate look better."""
    with Store(str(db)) as store:
        found = [store.decisions.sample(row.id) for row in store.decisions.search(limit=latest)]
    return sum(each.delivery.dkim == each.delivery.spf == "pass" for each in found) / latest


def print_rows(
    daemon: Daemon, relay: Relay, rows: dict, mails: Sequence[Mail], rounds: int
) -> None:
    for position, send in (("proxy", by_proxy), ("milter", by_milter)):
        for name, (relay.delay, afresh) in rows.items():
            runs = [timed(daemon, send, mails, afresh) for _ in range(rounds)]
            rates = [f"{len(mails) / min(times):,.0f}" for times in zip(*runs, strict=True)]
            proven = f"{share_proven(daemon.db, len(mails)):.0%}"
            peak = f"{resident_mib(daemon.workers()[0], 'VmHWM'):.0f}"
            print("|", " | ".join([name, position, *rates, proven, peak]), "|")


def main() -> None:
    messages, rounds = messages_and_rounds(__doc__)
    key, messages = Key(2048), messages[: 2 * MESSAGES]
    mails = [signed(number, message, key) for number, message in enumerate(messages[1::2])]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        db = trained_database(folder, messages[::2])
        server = stack.enter_context(NameServer("".join(records(mail, key) for mail in mails)))
        relay, sink = stack.enter_context(Relay(server)), stack.enter_context(smtp_sink())
        settings = {"upstream": sink.args[-2], "local_domains": "example.test"}
        settings["dns_servers"] = relay.address
        print(f"| Checks, on {len(mails):,} messages from {CLIENTS} clients | Position |", end="")
        print(" A second | A CPU-second | Proven | Peak MiB |\n|---|---|--:|--:|--:|--:|")
        for verifies, rows in ((False, {"Off": (0.0, False)}), (True, WITH_CHECKS)):
            with Daemon(db, "listen", "milter", verify_senders=verifies, **settings) as daemon:
                print_rows(daemon, relay, rows, mails, rounds)


if __name__ == "__main__":
    main()
