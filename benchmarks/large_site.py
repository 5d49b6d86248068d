"""Time a daemon's work on a new site and on one that has grown.

    python -m benchmarks.large_site INDEX [--decisions N]

Both learn the even lines of the index, and their milter is sent a thousand of the odd ones. The
grown site has a million decisions. One of its users has 5,000 labels, a hundred have 500 each, and
1,900 moves are stored as deltas. CPU is the daemon's. Linux only.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from itertools import cycle
from pathlib import Path

from benchmarks import peers
from benchmarks.daemons import trained_database
from benchmarks.frame import print_markdown
from benchmarks.scan import timed
from benchmarks.soak import class_of, varied
from benchmarks.soak_faults import age_decisions, start_settling, wait_until_settled
from benchmarks.web import fill
from mailfilter.mail.inputs.sources import Labelled
from mailfilter.mail.reader import read
from mailfilter.service.spam.settling import SETTLE_SECONDS
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings.loading import load_settings
from mailfilter.store.store import Store
from tests.support.daemon import Daemon, resident_mib
from tests.support.mails import message
from tests.support.milter import Mta

ANN = "ann@example.test"
OTHERS = [f"user{number}@example.test" for number in range(100)]
SCANS, REPLIES, MOVES = 1000, 20, 1900


def grow(db: Path, moved: Sequence[peers.Message], decisions: int) -> None:
    fill(str(db), decisions)
    age_decisions(db)
    mail = [Labelled(class_of(n), str(n), varied(class_of(n), n)) for n in range(5000)]
    with Store(str(db)) as store:
        store.counters.add("settled until", int((time.time() - SETTLE_SECONDS) * 1e6))
        spam_filter = SpamFilter(store, load_settings(db=db))
        for user in [*OTHERS, ANN]:
            spam_filter.train(mail if user == ANN else mail[:500], user)
        for user, (_, label, path) in zip(cycle(OTHERS), moved[:MOVES]):
            spam_filter.correct(read(path.read_bytes()), label, user)


def reply(mta: Mta, number: int) -> None:
    original = read(message("ham", number)).view
    raw = (
        f"From: {ANN}\r\nIn-Reply-To: {original.header('message-id')}\r\n"
        f"Message-ID: <{number}@example.test>\r\nSubject: Re: {original.subject}\r\n\r\nYes.\r\n"
    )
    mta.send(raw.encode(), ANN, [original.header("from")], login=ANN)


def measure(db: Path, raws: Sequence[bytes]) -> dict[str, str]:
    before = peers.cpu_seconds()
    with Daemon(db, "milter") as daemon, Mta(daemon.address("milter")) as mta:
        cells = {"Start, CPU seconds": f"{peers.cpu_seconds() - before:.2f}"}
        for whom, users in (("a user with no labels", ["new@example.test"]), ("one user", [ANN])):
            jobs = [partial(mta.send, raw, to=users) for raw in raws]
            cells[f"Scan for {whom}, CPU ms"] = f"{timed(jobs).cpu * 1e3:.2f}"
        jobs = [partial(mta.send, raw, to=[user]) for raw, user in zip(raws, cycle(OTHERS))]
        cells["Scan for 100 users in turn, CPU ms"] = f"{timed(jobs).cpu * 1e3:.2f}"
        timed([partial(mta.send, message("ham", n), to=[ANN]) for n in range(REPLIES)])
        cpu = timed([partial(reply, mta, number) for number in range(REPLIES)]).cpu
        cells["A user's reply, learned from, CPU ms"] = f"{cpu * 1e3:.1f}"
        before, started = peers.cpu_seconds(), time.monotonic()
        start_settling(daemon)
        wait_until_settled(db)
        cpu, wall = peers.cpu_seconds() - before, time.monotonic() - started
        cells["Settling those scans, CPU and wall seconds"] = f"{cpu:.1f}, {wall:.1f}"
        cells["The worker's peak, MiB"] = f"{resident_mib(daemon.workers()[0], 'VmHWM'):.0f}"
    return cells


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("index", type=Path)
    parser.add_argument("--decisions", type=int, default=1_000_000)
    args = parser.parse_args()
    messages = peers.read_index(args.index)
    raws = [each.path.read_bytes() for each in messages[1::2][:SCANS]]
    with tempfile.TemporaryDirectory() as folder:
        new = trained_database(Path(folder), messages[0::2])
        grown = shutil.copy(new, new.with_name("grown.db"))
        grow(grown, messages[1::2][SCANS:], args.decisions)
        small, large = measure(new, raws), measure(grown, raws)
    rows = [(name, small[name], large[name]) for name in small]
    print_markdown("", ["", "New site", "Grown site"], rows)


if __name__ == "__main__":
    main()
