"""Time a lesson's two halves: Dovecot's hook, which a user waits for, and the daemon's learning.

    python -m benchmarks.feedback INDEX

The model learns the index in bulk. One user then gives every 30th message the other label.
Last, with a daemon running, that user moves 5,000 messages, and another moves some meanwhile.
"""

import argparse
import itertools
import os
import subprocess
import tempfile
import time
from pathlib import Path

import mailfilter
from mailfilter.mail.inputs.sources import read_index
from mailfilter.service.feedback_spool import FeedbackSpool
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings import Settings
from mailfilter.store.store import Store
from tests.support.command import run
from tests.support.daemon import Daemon, wait_until

HOOK = Path(__file__).parents[1] / "contrib/dovecot/mailfilter-feedback"


def children_cpu() -> float:
    return os.times().children_user + os.times().children_system


def bytes_written() -> int:
    return int(Path("/proc/self/io").read_text().split("wchar:")[1].split()[0])


def kilobytes_a_move(db: str, index: str) -> float:
    """The mean of 1,000 moves by 20 users, a third of them untrue. Snapshots are included."""
    mail = list(itertools.islice(read_index(index), 1000))
    with mailfilter.open(db) as site:
        started = bytes_written()
        for number, (label, _, raw) in enumerate(mail):
            claimed = label if number % 3 else {"spam": "ham", "ham": "spam"}[label]
            site.learn(bytes(raw) + b"moved\n", claimed, f"user{number % 20}@example.org")
        return (bytes_written() - started) / len(mail) / 1000


def longest_wait(db: str, spool: Path, hook: Path, mail: list[tuple[str, bytes]]) -> float:
    """Seconds from one user's move until it is learned, behind another's bulk move."""
    for number, (label, raw) in zip(range(5000), itertools.cycle(mail)):
        head = f"mailfilter lesson 1\0{label}\0ann@example.org\0\0".encode()
        (spool / f"bulk-{number}.lesson").write_bytes(head + raw + b"%d\n" % number)
    waits = []
    with Daemon(db, "spamd"):
        for label, raw in mail[:10]:
            subprocess.run(["sh", hook, label, "bob@example.org"], input=raw, check=True)
            started = time.monotonic()
            own = [spool / name for name in os.listdir(spool) if name[:5] != "bulk-"]  # noqa: PTH208
            wait_until(lambda own=own: not any(map(Path.exists, own)))
            waits.append(time.monotonic() - started)
        assert any(spool.iterdir()), "the bulk move was over too soon"
    return max(waits)


def measure(index: str, folder: Path) -> None:
    settings = Settings(db=str(folder / "db"))
    run("--db", settings.db, "train", "--index", index)
    spool = FeedbackSpool(settings)
    spool.prepare()
    hook = folder / "hook"
    hook.write_text(HOOK.read_text().replace("/var/spool/mailfilter", str(spool.folder)))
    lessons = [mail for number, mail in enumerate(read_index(index)) if number % 30 == 0]

    started = children_cpu()
    for label, _, raw in lessons:
        other = "ham" if label == "spam" else "spam"
        subprocess.run(["sh", hook, other, "ann@example.org"], input=bytes(raw), check=True)
    in_hook = children_cpu() - started

    with Store(settings.db) as store:
        spam_filter = SpamFilter(store, settings)
        spam_filter.warm_up()
        started = time.process_time()
        while spool.pending():
            spool.drain(spam_filter)
        in_daemon = time.process_time() - started

    print(f"| {len(lessons)} lessons | CPU ms each |\n|---|---:|")
    for name, seconds in (("The hook", in_hook), ("Learning from the spool", in_daemon)):
        print(f"| {name} | {1000 * seconds / len(lessons):.1f} |")
    print(f"\nA move writes {kilobytes_a_move(settings.db, index):.0f} kB to the database.")
    mail = [(label, bytes(raw)) for label, _, raw in lessons]
    waited = longest_wait(settings.db, spool.folder, hook, mail)
    print(f"\nBehind another user's 5,000 moves, the slowest of ten took {waited:.2f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index")
    with tempfile.TemporaryDirectory() as scratch:
        measure(parser.parse_args().index, Path(scratch))
