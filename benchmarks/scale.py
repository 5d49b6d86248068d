"""Time every spam command from one message up to the default limit of 100,000 labels.

    python -m benchmarks.scale

The typical mailbox is the spamassassin corpus as two mbox files. Larger ones repeat it with new
Message-IDs and 30 new words in each copy: they fill the model's tables as real mail would, but
are easier to learn. Times are of whole commands, start-up included, unless a table says otherwise.
"""

import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import mailfilter
from benchmarks import peers
from benchmarks.bulk import write_index
from benchmarks.frame import parser_for, print_markdown
from benchmarks.timed_command import timed
from mailfilter.mail.inputs.sources import LABELS, read_index
from mailfilter.mail.parsing.headers import message_start
from tests.support.bad_mail import BAD_OR_EMPTY, cap_memory
from tests.support.command import COMMAND
from tests.support.mails import message

Mail = list[tuple[str, bytes]]

_TURNS = 5


def start_up_mail(folder: Path) -> Path:
    """Enough to load every compiled function."""
    mail = [
        message("spam"),
        message("ham"),
        "Content-Type: text/html\n\n<a href=//a.example>a.org é".encode(),
    ]
    entries = []
    for number, raw in enumerate(mail):
        (path := folder / f"{number}.eml").write_bytes(raw)
        entries.append(peers.Message("", "ham" if number == 1 else "spam", path))
    return write_index(folder / "start-up", entries)


def copies(mail: Mail, count: int, seed: int) -> Iterator[tuple[str, bytes]]:
    draw = random.Random(seed)
    for number in range(count):
        label, raw = mail[number % len(mail)]
        head, _, body = raw.partition(b"\n\n")
        words = draw.randbytes(120).hex(" ", 4).encode()
        yield (
            label,
            b"Message-ID: <%d.%d@a.example>\n%s\n\n%s\n%s" % (seed, number, head, words, body),
        )


def write_mboxes(folder: Path, mail: Iterator[tuple[str, bytes]]) -> list[Path]:
    folder.mkdir()
    with (folder / "spam").open("wb") as spam, (folder / "ham").open("wb") as ham:
        for label, raw in mail:
            quoted = re.sub(rb"\n(>*From )", rb"\n>\1", raw)
            (spam if label == "spam" else ham).write(b"From - 00:00\n" + quoted + b"\n\n")
    return [folder / label for label in LABELS]


def as_options(mboxes: list[Path]) -> list[object]:
    return ["--spam", mboxes[0], "--ham", mboxes[1]]


def command_times(db: Path, mboxes: list[Path], one: Path) -> dict[str, str]:
    commands: dict[str, list[object]] = {
        "`train`, all": ["train", *as_options(mboxes)],
        "`train` again": ["train", *as_options(mboxes)],
        "`classify`, all": ["classify", *mboxes],
        "`retrain`": ["retrain"],
        "`backup`": ["backup", db.with_suffix(".copy")],
        "`classify`, one": ["classify", one],
        "`explain`, one": ["explain", one],
        "`feedback`, one": ["feedback", "spam", one],
        "`status`": ["status"],
        "`log`": ["log"],
    }
    costs = {name: timed(["--db", db, *command]) for name, command in commands.items()}
    return {name: f"{cost.wall:.2f} s, {cost.peak_mib:.0f} MiB" for name, cost in costs.items()}


def stored_costs(db: Path, mail: Mail) -> dict[str, str]:
    latencies = []
    with mailfilter.open(db) as site:
        site.classify(b"")
        for label, raw in copies(mail, 300, seed=0):
            started = time.perf_counter()
            site.learn(raw, label)
            latencies.append(1000 * (time.perf_counter() - started))
        started = time.process_time()
        for _, raw in mail[:3000]:
            site.classify(raw)
        classifying = (time.process_time() - started) / 3000
    median, worst = statistics.median(latencies), max(latencies[1:])
    return {
        "API `classify`": f"{classifying * 1e6:.0f} µs",
        "API `learn`, median and worst of 300": f"{median:.1f}, {worst:.0f} ms",
        "Database": f"{db.stat().st_size / 1e6:.0f} MB",
    }


def two_cores(folder: Path, mboxes: list[Path]) -> Iterator[list[str]]:
    start_up = ["--db", folder / "start-up.db", "train", "--index", start_up_mail(folder)]
    commands = {"train": as_options(mboxes), "classify": mboxes, "retrain": []}

    def seconds(name: str, jobs: int, turn: int) -> float:
        command = ["--db", folder / f"{jobs}.{turn}.db", name, *commands[name], "--jobs", jobs]
        os.sync()
        return timed(command, after=start_up).wall

    for name in commands:
        turns = [[seconds(name, jobs, turn) for jobs in (1, 2)] for turn in range(_TURNS)]
        one, two = map(statistics.median, zip(*turns, strict=True))
        yield [f"`{name}`", f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x"]


def bad_mail(db: Path, folder: Path) -> Iterator[list[str]]:
    for name, build in BAD_OR_EMPTY.items():
        (folder / "bad.eml").write_bytes(build())
        cost = timed(["--db", db, "classify", folder / "bad.eml"])
        yield [name, f"{cost.wall:.2f}", f"{cost.peak_mib:.0f}"]


def median_ms(command: list[str]) -> float:
    def once() -> float:
        started = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return 1000 * (time.perf_counter() - started)

    return statistics.median(once() for _ in range(30))


def main() -> None:
    parser = parser_for(__doc__)
    index = parser.parse_args().corpora / "spamassassin/index.shuffled"
    mail = [(label, raw[message_start(raw) :]) for label, _, raw in read_index(index)]
    sizes = (1, len(mail), 10 * len(mail), 100_000)
    with tempfile.TemporaryDirectory() as name:
        folder, columns = Path(name), []
        (one := folder / "one.eml").write_bytes(next(raw for k, raw in mail if k == "ham"))
        for size in sizes:
            mboxes = write_mboxes(folder / str(size), copies(mail, size, seed=size))
            os.sync()  # or the first commit would wait for these files too
            db = folder / f"{size}.site"
            columns.append(command_times(db, mboxes, one) | stored_costs(db, mail))
        print_markdown(
            "Wall time, and the main process's peak memory.",
            ["Messages", *(f"{size:,}" for size in sizes)],
            ([row, *(column[row] for column in columns)] for row in columns[0]),
        )
        print_markdown(
            f"Wall seconds for {sizes[2]:,} messages, start-up apart; medians of {_TURNS}.",
            ["Command", "`--jobs 1`", "`--jobs 2`", "Gain"],
            two_cores(folder, [folder / str(sizes[2]) / label for label in LABELS]),
        )
        cap_memory()
        print_markdown(
            "`classify` on bad mail, under a 2 GB cap.",
            ["Message", "Wall seconds", "Peak MiB"],
            bad_mail(folder / f"{sizes[1]}.site", folder),
        )
    ours, click = median_ms([*COMMAND, "--help"]), median_ms([sys.executable, "-c", "import click"])
    print(f"`mailfilter --help` takes {ours:.0f} ms, {ours / click:.2f}x `import click`.")


if __name__ == "__main__":
    main()
