"""Time the SMTP proxy, relay included, beside rspamd's scan with Bayes alone.

    python -m benchmarks.proxy INDEX [--rounds N]

Both filters learn the even lines of the index and are sent the odd ones over loopback. The next
hop is Postfix's smtp-sink. CPU is that of the filter's processes, Redis included, the client and
the next hop excluded. The rounds take turns, and each row shows its fastest. Linux only.
"""

import asyncio
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import uvloop

from benchmarks import peers
from benchmarks.daemons import messages_and_rounds, trained_database
from tests.support import needs
from tests.support.bad_mail import BAD_OR_EMPTY, cap_memory
from tests.support.daemon import Daemon, resident_mib, wait_until
from tests.support.load import Sender, on_the_wire

RSPAMD = "rspamd, scan alone"
WAYS = {
    "proxy, one connection": {},
    "proxy, a connection a message": {"reconnect": True},
    "proxy, as from Postfix: 20 clients, a connection a message, PIPELINING, XFORWARD": {
        "clients": 20,
        "reconnect": True,
        "pipelining": True,
        "xforward": True,
    },
    "proxy, in front of Postfix: 20 outsiders, a connection a message on both sides, XCLIENT": {
        "clients": 20,
        "reconnect": True,
        "pipelining": True,
        "source": "127.0.0.2",
    },
}


def relay(port: int, wires: Sequence[bytes], clients: int = 1, reconnect: bool = False, **manner):
    async def client() -> None:
        sender = Sender(port, **manner)
        for wire in waiting:
            assert await sender.send(wire) == 250
            if reconnect:
                await sender.quit()
        await sender.quit()

    async def crowd() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    waiting = iter(wires)
    uvloop.run(crowd())


@contextmanager
def smtp_sink() -> Iterator[subprocess.Popen[bytes]]:
    address = (peers.HOST, peers.free_port())
    account = ["-u", "nobody"] if os.geteuid() == 0 else []
    command = [needs.program("smtp-sink"), *account, "-h", "sink", "{}:{}".format(*address), "999"]

    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    with subprocess.Popen(command) as sink:
        try:
            wait_until(listens)
            yield sink
        finally:
            sink.terminate()


def cpu_seconds(work: Callable[[], object], sink: int) -> float:
    before = peers.descendants()
    work()
    time.sleep(0.2)  # the last decisions are still to be written, and that counts
    return sum(cpu - before.get(pid, 0) for pid, cpu in peers.descendants().items() if pid != sink)


def shared_out_mib(pid: int) -> float:
    """rspamd's processes share most of their pages, which a sum of RSS would count in each."""
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024


def compare(daemon: Daemon, sink: int, messages: Sequence[peers.Message], rounds: int) -> None:
    wires = [on_the_wire(message.path.read_bytes()) for message in messages[1::2]]
    ours = set(peers.descendants())
    with peers.running(peers.Rspamd) as rspamd:
        rspamd.learn_all(messages[0::2])
        rows = {RSPAMD: partial(rspamd.score_all, messages[1::2])}
        rows |= {name: partial(relay, daemon.port(), wires, **way) for name, way in WAYS.items()}
        runs = [{name: cpu_seconds(rows[name], sink) for name in rows} for _ in range(rounds)]
        theirs = sum(map(shared_out_mib, set(peers.descendants()) - ours))
    best = {name: min(run[name] for run in runs) for name in rows}
    print(f"| {len(wires):,} messages | A CPU-second | Times rspamd |\n|---|--:|--:|")
    for name, cpu in best.items():
        print(f"| {name} | {len(wires) / cpu:,.0f} | {best[RSPAMD] / cpu:.1f} |")
    print("\n| Resident memory | MiB |\n|---|--:|")
    print(f"| rspamd with Redis (PSS) | {theirs:.0f} |")
    print(f"| One worker, at its peak | {resident_mib(daemon.workers()[0], 'VmHWM'):.0f} |")
    print(f"| Its supervisor | {resident_mib(daemon.process.pid):.0f} |")


def bad_mail(daemon: Daemon) -> None:
    cap_memory(daemon.workers()[0])
    print("\n| Bad mail, under a 2 GB cap | Seconds from connecting to 250 |\n|---|--:|")
    for kind, make in BAD_OR_EMPTY.items():
        wire, started = on_the_wire(make()), time.perf_counter()
        relay(daemon.port(), [wire])
        print(f"| {kind} | {time.perf_counter() - started:.2f} |")
    assert "fault:" not in daemon.log


def scale(db: Path, sink: subprocess.Popen[bytes], wires: Sequence[bytes], rounds: int) -> None:
    """The client and the next hop have to share the daemon's cores."""
    cores, rates = sorted(os.sched_getaffinity(0)), []
    print("\n| Cores, and workers | Messages a second | Times one core |\n|---|--:|--:|")
    for count in (1, 2)[: len(cores)]:
        for pid in (0, sink.pid):
            os.sched_setaffinity(pid, cores[:count])
        with Daemon(db, "listen", upstream=sink.args[-2], workers=count) as daemon:
            seconds = []
            for _ in range(rounds):
                started = time.perf_counter()
                relay(daemon.port(), wires * 2, 20, reconnect=True, pipelining=True)
                seconds.append(time.perf_counter() - started)
        rates.append(2 * len(wires) / min(seconds))
        print(f"| {count} | {rates[-1]:,.0f} | {rates[-1] / rates[0]:.2f} |")


def main() -> None:
    messages, rounds = messages_and_rounds(__doc__)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        db = trained_database(folder, messages[0::2])
        sink = stack.enter_context(smtp_sink())
        with Daemon(db, "listen", upstream=sink.args[-2], local_domains="example.test") as daemon:
            compare(daemon, sink.pid, messages, rounds)
            bad_mail(daemon)
        scale(db, sink, [on_the_wire(m.path.read_bytes()) for m in messages[1::2]], rounds)


if __name__ == "__main__":
    main()
