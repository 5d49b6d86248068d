"""mailfilter and its peers at a simulated site, where few users move mail.

    python -m benchmarks.site [--seeds N] [--no-peers]

The peers learn every move for the whole site. They run once, on the first seed, and their results
are cached; set TMPDIR to a tmpfs for that.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from benchmarks import peers
from benchmarks.accuracy_streams import STREAMS
from benchmarks.frame import parser_for, print_markdown
from benchmarks.site_streams import LENGTH, REPORTED, whole, with_spam_share
from mailfilter.evaluation.site.service import scratch_service
from mailfilter.evaluation.site.simulation import Habits, Mistakes, simulate
from mailfilter.evaluation.spam.corpus import Mail
from mailfilter.parallel import in_parallel
from mailfilter.settings import Settings

SORTED = 200
# Each peer's name in peers.py, the score above which it junks, and the streams that it runs on.
# rspamd has its offline rules too, which would punish the missing headers of the Enron mail.
PEERS = {
    "bogofilter": ("bogofilter", 0.99, REPORTED),
    "CRM114": ("crm114", 0.0, REPORTED),
    "rspamd, on spamassassin alone": ("rspamd", 6.0, REPORTED[:1]),
}
COLUMNS = ["Good mail lost", "In the worst run", "Spam missed", "Cost"]


class Peer:
    """No peer learns from outgoing or unmoved mail as peers.py runs it."""

    def __init__(self, peer: peers.Peer, spam_above: float, folder: Path) -> None:
        self._peer, self._spam_above, self._folder = peer, spam_above, folder

    def train(self, mails: Sequence[Mail]) -> None:
        self._peer.learn_all([self._file(mail, mail.label) for mail in mails])

    def junks(self, mail: Mail, user: str) -> bool:
        return self._peer.score(self._file(mail, mail.label)) > self._spam_above

    def move(self, mail: Mail, label: str, user: str) -> None:
        self._peer.learn(self._file(mail, label))

    def send(self, raw: bytes, user: str, recipient: str) -> None: ...

    def settle(self, before: float) -> None: ...

    def _file(self, mail: Mail, label: str) -> peers.Message:
        return peers.Message(mail.source, label, self._folder / mail.source)


def peer_result(corpora: Path, peer: str, spam_above: float, name: str, cache: Path) -> Mistakes:
    file = cache / f"site-{STREAMS[name].replace('/', '-')}.{peer}.json"
    if not file.exists():
        with peers.running(peers.PEERS[peer], rules=peer == "rspamd") as running:
            judge = Peer(running, spam_above, (corpora / STREAMS[name]).parent)
            result = simulate(judge, whole(corpora, name)[:LENGTH], SORTED, Habits(), seed=1)
        cache.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(result))
    return Mistakes(*json.loads(file.read_text()))


def row(title: str, runs: Sequence[Mistakes]) -> list[str]:
    mean, worst = Mistakes(*map(fmean, zip(*runs, strict=True))), max(run.lost for run in runs)
    return [title, f"{mean.lost:.2%}", f"{worst:.2%}", f"{mean.missed:.1%}", f"{mean.cost:.1f}"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/mailfilter/peers")
    options = parser.parse_args()
    streams = {name: whole(options.corpora, name) for name in REPORTED}

    def run(job: tuple[str, int, int, float | None]) -> Mistakes:
        name, seed, start, share = job
        mails = with_spam_share(streams[name], share, seed) if share else streams[name][:LENGTH]
        with scratch_service(Settings()) as service:
            return simulate(service, mails, start, Habits(), seed)

    def runs(names: Sequence[str], start: int, share: float | None = None) -> list[Mistakes]:
        jobs = [(name, seed + 1, start, share) for name in names for seed in range(options.seeds)]
        with in_parallel(run, jobs, os.cpu_count() or 1) as results:
            return list(results)

    by_stream = {name: runs([name], SORTED) for name in REPORTED}
    rows = [row("**mailfilter**", [each for results in by_stream.values() for each in results])]
    for title, (peer, above, names) in ({} if options.no_peers else PEERS).items():
        results = [peer_result(options.corpora, peer, above, n, options.cache) for n in names]
        rows.append(row(title, results))
    print_markdown(f"From {SORTED} sorted messages.", ["Filter", *COLUMNS], rows)
    print_markdown(
        f"mailfilter alone, with {options.seeds} seeds on each stream.",
        ["Start and stream", *COLUMNS],
        [
            *(row(f"{SORTED} sorted; {name}", results) for name, results in by_stream.items()),
            row("Nothing sorted; all four", runs(REPORTED, 0)),
            row("Nothing sorted; all four, made 75% spam", runs(REPORTED, 0, 0.75)),
            row("Nothing sorted; all four, made 4% spam", runs(REPORTED, 0, 0.04)),
        ],
    )


if __name__ == "__main__":
    main()
