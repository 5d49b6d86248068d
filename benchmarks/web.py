"""Time the review page, and scanning, with a million decisions stored.

    python -m benchmarks.web [--decisions N] [--postgresql]

The decisions are made up, with a sender of its own for each. A search that finds nothing is the
worst case, as it reads all of them. With --postgresql a private server is started on loopback,
and the time that a correction takes to reach a second daemon is measured too. CPU is that of the
servers. Linux only.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.scan import by_spamd, fastest
from mailfilter.mail.reader import read
from mailfilter.models.spam.labels import Effect
from mailfilter.store.decisions import DecisionRow
from mailfilter.store.journal import CORRECTION, Entry
from mailfilter.store.records import stored_sample
from mailfilter.store.store import Store
from tests.support import mails
from tests.support.command import run
from tests.support.daemon import Daemon
from tests.support.decisions import decision
from tests.support.http import TOKEN, Client
from tests.support.postgresql import Server
from tests.support.spamd import request

BATCH = 10_000
SPAN_SECONDS = 13 * 86400
ONE_CORRECTION_IN = 1000


def made_up(draw: random.Random, number: int, at: float) -> DecisionRow:
    domain = f"{draw.choice(['mail', 'news', 'deals', 'shop'])}{draw.randrange(20_000)}.example"
    probability = draw.choices([0.001, 0.999, draw.random()], [55, 37, 8])[0]
    return decision(
        number,
        at=at,
        id=f"{draw.getrandbits(96):024x}",
        sender=f"bounce-{draw.getrandbits(32):x}@{domain}",
        author=f"Customer Service <news@{domain}>",
        recipients=(f"user{draw.randrange(2000)}@office.example",),
        subject=" ".join(draw.choices(mails.TOPICS["ham"], k=5)),
        verdict="spam" if probability >= 0.9 else "unsure" if probability >= 0.4 else "ham",
        probability=probability,
    )


def fill(db: str, count: int) -> DecisionRow:
    """Returns the oldest decision."""
    draw, start = random.Random(0), time.time() - SPAN_SECONDS
    sample = read(mails.message("ham")).sample
    with Store(db) as store:
        for first in range(0, count, BATCH):
            numbers = range(first, min(first + BATCH, count))
            rows = [made_up(draw, n, start + SPAN_SECONDS * n / count) for n in numbers]
            store.decisions.add([(row, sample) for row in rows])
            store.journal.append(
                Entry(row.id, "", "ham", CORRECTION, row.at, Effect(), stored_sample(sample))
                for row in rows[::ONE_CORRECTION_IN]
            )
        if "://" in db:
            store.database.scrub()  # and the next: what autovacuum does for a table that grows
            store.database.execute("ANALYZE")
            store.database.execute("CHECKPOINT")  # or writing the fill would count as scanning
        return store.decisions.numbered([1])[1]


def milliseconds(job: Callable[[], object], repeats: int) -> str:
    times, before = [], peers.cpu_seconds()
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append((time.perf_counter() - started) * 1e3)
    cpu = (peers.cpu_seconds() - before) * 1e3 / repeats
    return f"{statistics.median(times):.0f} | {max(times):.0f} | {cpu:.0f}"


def pages(client: Client, oldest: DecisionRow, count: int) -> None:
    def fetch(path: str) -> None:
        assert client.request(path).status == 200

    paths = {
        "Decisions": "/",
        "The oldest page of them": "/?before=50",
        "To label": "/uncertain",
        "By verdict": "/?verdict=unsure",
        "A recipient": "/?search=user12@",
        "A queue id, the oldest": f"/?search={oldest.queue_id}",
        "A sender, the oldest": f"/?search={oldest.sender}",
        "A word that is nowhere": "/?search=eddie",
        "The same in Cyrillic": "/?search=%D1%81%D1%87%D1%91%D1%82",
        "Subject, recipient and verdict": "/?search=invoice+user12@&verdict=spam",
        "The last hour": "/?since=1h",
        "A message, the oldest": f"/messages/{oldest.id}",
        "Model": "/model",
    }
    print(
        f"| Page, with {count:,} decisions | Median ms | Slowest ms | CPU ms |\n|---|--:|--:|--:|"
    )
    for name, path in paths.items():
        print(f"| {name} | {milliseconds(partial(fetch, path), 9)} |")


def scanning(daemons: dict[str, Daemon]) -> None:
    raws = [mails.message(label, n, words=400) for n in range(1000) for label in mails.TOPICS]
    rows = {
        name: [partial(by_spamd, daemon.address("spamd"), request("CHECK", raw)) for raw in raws]
        for name, daemon in daemons.items()
    }
    print("\n| Decisions stored | Scans a CPU-second | p50 ms | p99 ms |\n|---|--:|--:|--:|")
    for name, (cpu, p50, p99) in fastest(rows, 3).items():
        print(f"| {name} | {1 / cpu:,.0f} | {p50 * 1e3:.2f} | {p99 * 1e3:.2f} |")


def reaching(here: Client, there: Client) -> None:
    raws = (mails.message("spam", 5000 + seed) for seed in range(20))

    def correct() -> None:
        raw = next(raws)
        score = here.api("feedback", raw, label="ham")["after"]["score"]
        while there.api("classify", raw)["score"] != score:
            pass

    print("\n| Two daemons | Median ms | Slowest ms | CPU ms |\n|---|--:|--:|--:|")
    print(f"| From sending a correction to the other's new score | {milliseconds(correct, 20)} |")


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("--decisions", type=int, default=1_000_000)
    parser.add_argument("--postgresql", action="store_true")
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        empty, full = str(folder / "empty.db"), str(folder / "full.db")
        if args.postgresql:
            server = stack.enter_context(Server())
            empty, full = server.new_database(), server.new_database()

        def serve(db: str) -> Daemon:
            home = {"XDG_DATA_HOME": tempfile.mkdtemp(dir=folder)}
            daemon = Daemon(db, "web", "spamd", env=home, workers=1, web_token=TOKEN)
            return stack.enter_context(daemon)

        run("--db", empty, "train", *mails.write_folders(folder))
        run("copy", empty, full)
        oldest = fill(full, args.decisions)
        daemons = {"none": serve(empty), f"{args.decisions:,}": (crowded := serve(full))}
        pages(Client(crowded), oldest, args.decisions)
        scanning(daemons)
        if args.postgresql:
            reaching(Client(crowded), Client(serve(full)))


if __name__ == "__main__":
    main()
