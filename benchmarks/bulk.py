"""Time `classify` and `train` beside bogofilter and CRM114.

    python -m benchmarks.bulk [--rounds N]

Each filter learns the even lines of spamassassin/index.shuffled, then classifies the odd lines
and the phishing corpus. The filters take turns. For mailfilter the time is the CPU time of the
whole command and its children, less that of the same command on the first ten messages. Rates are
the medians of the rounds, and the worst round is the one with the lowest ratio.
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benchmarks import peers
from benchmarks.frame import parser_for, print_markdown

Seconds = dict[tuple[str, str], float]

TRAIN, OLD, RECENT = "Train, durable", "Classify, spamassassin", "Classify, phishing"
TARGETS = {TRAIN: 1, OLD: 2, RECENT: 2}  # times bogofilter's rate
FEW = 10
PEERS = {"bogofilter": peers.Bogofilter, "CRM114": peers.Crm114}
OURS = "mailfilter"


def write_index(path: Path, messages: Sequence[peers.Message]) -> Path:
    path.write_text("".join(f"{message.label} {message.path}\n" for message in messages))
    return path


def command_seconds(*arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "mailfilter", *map(str, arguments)]
    subprocess.run(command, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def our_seconds(work: dict[str, list[peers.Message]]) -> Seconds:
    with tempfile.TemporaryDirectory() as name:
        folder, seconds = Path(name), {}
        for task, messages in work.items():
            command = ["train"] if task == TRAIN else ["classify", "--json"]
            few, whole = (
                command_seconds(
                    "--db", folder / db, *command, "--index", write_index(folder / "index", some)
                )
                for db, some in (
                    ("few.db" if task == TRAIN else "site.db", messages[:FEW]),
                    ("site.db", messages),
                )
            )
            seconds[task, OURS] = (whole - few) * len(messages) / (len(messages) - FEW)
        return seconds


def peer_seconds(work: dict[str, list[peers.Message]]) -> Seconds:
    seconds = {}
    for name, kind in PEERS.items():
        with peers.running(kind) as peer:
            for task, messages in work.items():
                step = peer.learn_all if task == TRAIN else peer.score_all
                seconds[task, name] = len(messages) / peers.timed(step, messages)["per_cpu_second"]
    return seconds


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    old = peers.read_index(args.corpora / "spamassassin/index.shuffled")
    recent = peers.read_index(args.corpora / "phishing/index")
    work = {TRAIN: old[0::2], OLD: old[1::2], RECENT: recent}
    our_seconds(work)  # which compiles whatever has not been compiled yet
    rounds = [peer_seconds(work) | our_seconds(work) for _ in range(args.rounds)]
    names, rows = [*PEERS, OURS], []
    for task, target in TARGETS.items():
        rates = [median(len(work[task]) / each[task, name] for each in rounds) for name in names]
        ratios = [each[task, "bogofilter"] / each[task, OURS] for each in rounds]
        times = [f"{ratio:.2f}" for ratio in (median(ratios), min(ratios))]
        rows.append([task, *(f"{rate:,.0f}" for rate in rates), *times, str(target)])
    columns = ["Work", *names, "Times bogofilter", "Worst round", "Target"]
    print_markdown("Messages a CPU-second", columns, rows)


if __name__ == "__main__":
    main()
