"""Time one worker with the checks on senders, against nsd on loopback.

    python -m benchmarks.senders INDEX [--rounds N]

The odd lines of the index are signed with a 2,048-bit key and sent by many clients, with a
connection for each message. Every sender passes SPF, by way of an include, DKIM and DMARC, and
its client has a reverse name. Either each message has a domain and a client of its own, so that
nothing is cached, or all have the same. CPU is the daemon's alone. Linux only.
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

CLIENTS = 300
# Whether the checks are on, the seconds by which each answer is late, and whether all is new.
ROWS = {
    "Checks off": (False, 0.0, True),
    "Checks on, answers cached": (True, 0.0, False),
    "Checks on, nothing cached": (True, 0.0, True),
    "Checks on, nothing cached, every answer 200 ms late": (True, 0.2, True),
}


class Mail(NamedTuple):
    client: str
    domain: str
    raw: bytes


def signed(number: int, message: peers.Message, key: Key) -> Mail:
    domain = f"sender{number}.example"
    header, _, body = as_sent(message.path.read_bytes()).partition(b"\r\n\r\n")
    fields = re.findall(rb"(?m)^(?!From:)[!-9;-~]+:.*(?:\n[ \t].*)*\n", header + b"\r\n", re.I)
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


def main() -> None:
    messages, rounds = messages_and_rounds(__doc__)
    key = Key(2048)
    strangers = [signed(number, message, key) for number, message in enumerate(messages[1::2])]
    regulars = [signed(0, message, key) for message in messages[1::2]]
    with ExitStack() as stack:
        db = trained_database(
            Path(stack.enter_context(tempfile.TemporaryDirectory())), messages[::2]
        )
        server = stack.enter_context(NameServer("".join(records(mail, key) for mail in strangers)))
        relay, sink = stack.enter_context(Relay(server)), stack.enter_context(smtp_sink())
        print(f"| {len(strangers):,} messages, {CLIENTS} clients | Position |", end="")
        print(" A second | A CPU-second | Proven | Peak MiB |\n|---|---|--:|--:|--:|--:|")
        for name, (verifies, relay.delay, is_new) in ROWS.items():
            with Daemon(
                db, "listen", "milter", upstream=sink.args[-2], local_domains="example.test",
                verify_senders=verifies, dns_servers=relay.address,
            ) as daemon:  # fmt: skip
                mails = strangers if is_new else regulars
                for position, send in (("proxy", by_proxy), ("milter", by_milter)):
                    runs = [timed(daemon, send, mails) for _ in range(rounds)]
                    seconds, cpu = (len(mails) / min(times) for times in zip(*runs, strict=True))
                    peak = resident_mib(daemon.workers()[0], "VmHWM")
                    print(f"| {name} | {position} | {seconds:,.0f} | {cpu:,.0f} |", end="")
                    print(f" {share_proven(db, len(mails)):.0%} | {peak:.0f} |")


def timed(daemon: Daemon, send: Callable[..., None], mails: Sequence[Mail]) -> tuple[float, float]:
    """Seconds by the clock, and of CPU."""
    daemon.reload()  # which empties the cache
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


if __name__ == "__main__":
    main()
