"""Relay mail, check its senders and learn from it, while everything around the daemon fails.

    python -m benchmarks.soak [--messages N] [--clients N] [--seed N]

Senders retry until they get 250, and some attach a PDF. DNS answers late, from nsd on loopback.
Labels come by spamd's TELL and as users' moves through the spool. A fault strikes after every 2%
of the mail; soak_faults.py has them. At the end each worker must score as the stored model does.
Exits 1 if a promise was broken. Linux only.
"""

import argparse
import asyncio
import os
import random
import re
import resource
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import uvloop

from benchmarks.soak_faults import Faults, start_settling, wait_until_settled
from mailfilter.mail.reader import read
from mailfilter.models.spam.labels import UNMOVED
from mailfilter.service.feedback_spool import FeedbackSpool
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings.loading import load_settings
from mailfilter.store.store import Store
from tests.support.attachments import pdf, with_files, writing
from tests.support.command import run_process
from tests.support.daemon import Daemon, resident_mib, wait_until
from tests.support.dns import NameServer, Relay, txt
from tests.support.load import Sender, as_sent, on_the_wire
from tests.support.mails import TOPICS, message, write_folders
from tests.support.milter import Mta
from tests.support.sink import Mail, Sink
from tests.support.spamd import exchange, request

WORKERS = 2
USERS = [f"user{number}@example.test" for number in range(20)]
MESSAGES_A_LABEL = MESSAGES_A_MOVE = 50
MESSAGES_A_PDF = 200
DNS_DELAY = 0.05
FLAT_MIB, MOST_MIB = 15, 250
MUST_BE_NONE = (
    "Messages lost or changed",
    "Replies 5xx",
    "Messages passed without a score",
    "Tracebacks",
    "Labels and moves lost",
    "Workers that differ from the stored model",
)


def class_of(number: int) -> str:
    return "ham" if number % 3 else "spam"


def varied(label: str, number: int) -> bytes:
    """With words of its own, and some of the other class, so that there is always more to learn."""
    draw = random.Random(number)
    words = draw.choices([*TOPICS["spam"], *TOPICS["ham"]], k=draw.randrange(30))
    words += [f"w{draw.randrange(50_000)}" for _ in range(40)]
    raw = message(label, number, words=20, extra=" ".join(words))
    return raw.replace(b"@", b"%d@" % draw.randrange(1000), 1)


def numbered(number: int) -> bytes:
    raw = varied(class_of(number), number)
    if number % MESSAGES_A_PDF == 1:
        raw = as_sent(with_files(("application/pdf", "a.pdf", pdf(writing(f"Invoice {number}")))))
    return b"X-Number: %d\r\n" % number + raw


class Soak:
    def __init__(self, faults: Faults, seed: int) -> None:
        self.faults, self.daemon, self.sink = faults, faults.daemon, faults.sink
        self.settings = load_settings(db=self.daemon.db)
        self.spool = FeedbackSpool(self.settings)
        self.random = random.Random(seed)
        self.counts: Counter[str] = Counter()
        self.accepted: set[int] = set()
        self.arrivals: Counter[int] = Counter()
        self.told: dict[tuple[bytes, str], str] = {}  # labels, by message and user
        self.moved: dict[tuple[bytes, str], str] = {}
        self.memory: list[float] = []
        self.longest_wait = 0.0
        self.done = False

    async def run(self, messages: int, clients: int, faults: int) -> None:
        waiting, port = iter(range(messages)), self.daemon.port()
        with self.milter_of(self.faults.survivor) as mta:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self.teach())
                tasks.create_task(self.watch(mta))
                tasks.create_task(self.strike(messages // (faults + 1), faults))
                senders = (Sender(port, xforward=True) for _ in range(clients))
                await asyncio.gather(*(self.send(sender, waiting) for sender in senders))
                self.done = True
        self.collect()
        wait_until(lambda: not self.spool.pending())
        start_settling(self.daemon)
        wait_until_settled(self.daemon.db)

    async def send(self, sender: Sender, waiting) -> None:
        for number in waiting:
            client = f"198.18.{number % 251}.{number % 241}"
            sender.address(f"a@{number}.senders.example", USERS[number % len(USERS)], client)
            while (code := await self.attempt(sender, on_the_wire(numbered(number)))) // 100 == 4:
                await asyncio.sleep(self.random.uniform(0, self.faults.seconds / 2))
            if code == 250:
                self.accepted.add(number)
        sender.close()

    async def attempt(self, sender: Sender, wire: bytes) -> int:
        try:
            code = await sender.send(wire)
        except (OSError, EOFError):
            sender.close()
            self.counts["Connections broken"] += 1
            return 421
        self.counts[f"Replies {code // 100}xx"] += code != 250
        return code

    async def teach(self) -> None:
        while not self.done:
            if len(self.told) * MESSAGES_A_LABEL > len(self.accepted):
                await asyncio.sleep(0.02)
                continue
            label = self.random.choice(["spam", "ham"])
            raw = varied(label, self.random.getrandbits(60))
            tell = request("TELL", raw, f"Message-class: {label}", "Set: local")
            with suppress(OSError):
                reply = await asyncio.to_thread(exchange, f"unix:{self.daemon.db}.sock", tell)
                if b" 0 EX_OK" in reply:
                    self.told[raw, ""] = label
                    continue
            self.counts["Labels not acknowledged"] += 1
            await asyncio.sleep(0.1)

    async def watch(self, mta: Mta) -> None:
        def seconds_to_a_verdict() -> float:
            started = time.monotonic()
            mta.send(message("ham", self.random.getrandbits(60)))
            return time.monotonic() - started

        while not self.done:
            self.collect()
            self.memory.append(resident_mib(self.faults.survivor))
            waited = await asyncio.to_thread(seconds_to_a_verdict)
            self.longest_wait = max(self.longest_wait, waited)
            await asyncio.sleep(0.1)

    def collect(self) -> None:
        while self.sink.delivered:
            mail = self.sink.delivered.pop()
            number = int(mail.header("X-Number"))
            self.arrivals[number] += mail.data.endswith(numbered(number))
            self.counts["Deliveries with SPF checked"] += b"spf=pass" in mail.data
            if self.arrivals[number] == 1 and not self.random.randrange(MESSAGES_A_MOVE):
                self.move(mail, number)

    def move(self, mail: Mail, number: int) -> None:
        """As Dovecot's hook does. One move in ten is a mistake."""
        label = class_of(number) if self.random.randrange(10) else "spam" if number % 3 else "ham"
        user, draft = USERS[number % len(USERS)], self.spool.folder / str(number)
        draft.write_bytes(f"mailfilter lesson 1\0{label}\0{user}\0\0".encode() + mail.data)
        draft.rename(draft.with_suffix(".lesson"))
        self.moved[mail.data, user] = label

    async def strike(self, every: int, count: int) -> None:
        faults = self.random.sample(self.faults.all, len(self.faults.all))
        for turn in range(count):
            due = every * (turn + self.random.random())
            while len(self.accepted) < due and not self.done:
                await asyncio.sleep(0.01)
            fault = faults[turn % len(faults)]
            await fault()
            self.counts[f"Faults: {fault.__name__.replace('_', ' ')}"] += 1

    def milter_of(self, worker: int) -> Mta:
        """The other workers are held still while it connects."""
        others = set(self.daemon.workers()) - {worker}
        with ExitStack() as stack:
            for other in others:
                os.kill(other, signal.SIGSTOP)
                stack.callback(os.kill, other, signal.SIGCONT)
            return Mta(self.daemon.address("milter"), client="127.0.0.1")

    def differs(self, worker: int, stored: SpamFilter) -> bool:
        """On mail that nobody has seen, and on the latest that users have moved."""
        probes = [(varied(class_of(n), -n), USERS[0]) for n in range(1, 20)]
        with self.milter_of(worker) as mta:
            return any(
                mta.send(raw, to=[user]).headers["X-Mailfilter-Score"]
                != f"{stored.judge(read(raw).sample, user).score:.6f}"
                for raw, user in probes + list(self.moved)[-20:]
            )

    def results(self) -> dict[str, int]:
        wait_until(lambda: len(self.daemon.workers()) == WORKERS)
        with Store(str(self.daemon.db)) as store:
            stored, labels = SpamFilter(store, self.settings), self.told | self.moved
            lost = sum(stored.label_of(read(raw).id, u) != y for (raw, u), y in labels.items())
            settled = sum(n for kind, n in store.journal.counts().items() if UNMOVED in kind)
            differing = sum(self.differs(worker, stored) for worker in self.daemon.workers())
        quarter, log = max(len(self.memory) // 4, 1), self.daemon.log
        return {
            "Messages that got 250": len(self.accepted),
            "Messages lost or changed": sum(not self.arrivals[n] for n in self.accepted),
            "Arrived twice, the 250 having been lost": sum(n > 1 for n in self.arrivals.values()),
            "Messages passed without a score": log.count('reason="fault'),
            "Replies 5xx": 0,
            **dict(sorted((+self.counts).items())),
            "Workers replaced": log.count("ended with status"),
            "Tracebacks": log.count("Traceback"),
            "Labels acknowledged": len(self.told),
            "Moves": len(self.moved),
            "Labels and moves lost": lost,
            "Labels inferred from unmoved mail": settled,
            "Workers that differ from the stored model": differing,
            "Longest wait for a verdict, ms": round(self.longest_wait * 1e3),
            "Worker's peak MiB, second quarter": round(max(self.memory[quarter : 2 * quarter])),
            "Worker's peak MiB, last quarter": round(max(self.memory[-quarter:])),
            "Worker's peak MiB at any moment": round(resident_mib(self.faults.survivor, "VmHWM")),
        }


def soak(db: Path, messages: int, clients: int, faults: int, fault_seconds: float, seed: int = 0):
    with (
        Sink() as sink,
        NameServer(txt("*.senders.example", "v=spf1 ip4:198.18.0.0/15 -all")) as server,
        Relay(server, DNS_DELAY) as dns,
        Daemon(
            db,
            "listen",
            "milter",
            upstream=sink.address,
            workers=WORKERS,
            verify_senders=True,
            dns_servers=dns.address,
            dns_timeout=2 * fault_seconds,
        ) as daemon,
    ):
        trial = Soak(Faults(daemon, sink, dns, fault_seconds), seed)
        uvloop.run(trial.run(messages, clients, faults))
        for traceback in re.findall(r"(?m)^.*\nTraceback.*(?:\n .*)*\n.*", daemon.log)[:3]:
            print(traceback, file=sys.stderr)
        return trial.results()


def broken_promises(results: dict[str, int]) -> list[str]:
    return [name for name in MUST_BE_NONE if results[name]]


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    with tempfile.TemporaryDirectory() as name:
        db = Path(name) / "site.db"
        run_process("--db", db, "train", *write_folders(Path(name)))
        results = soak(db, args.messages, args.clients, 49, 1.0, args.seed)
    print("| Soak | Count |\n|---|--:|")
    for name, count in results.items():
        print(f"| {name} | {count:,} |")
    *_, early, late, peak = results.values()
    broken = broken_promises(results) + ["flat memory"] * (late - early > FLAT_MIB)
    if broken := broken + [f"under {MOST_MIB} MiB"] * (peak >= MOST_MIB):
        sys.exit(f"broken: {'; '.join(broken)}")


if __name__ == "__main__":
    main()
