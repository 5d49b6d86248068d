"""What each mechanism of learning earns at the simulated site, shown by turning it off.

    python -m benchmarks.site_ablation [--seeds N] [--set NAME=VALUE,NAME=VALUE]...

It runs on reversed streams and with varied habits, so it may be used for tuning.
"""

import os
import random
from ast import literal_eval
from dataclasses import replace
from functools import cache
from statistics import fmean

from benchmarks.frame import parser_for, print_markdown
from benchmarks.site_streams import REPORTED, for_tuning, whole, with_spam_share
from mailfilter.evaluation.site.service import scratch_service
from mailfilter.evaluation.site.simulation import Habits, Mistakes, simulate
from mailfilter.models.spam.tuning import TUNING, Tuning
from mailfilter.parallel import in_parallel
from mailfilter.settings import Settings

STREAMS = REPORTED[:3]  # enron3 decides nothing
# The sorted messages to start from, and the share of spam if it is not the stream's own.
CONDITIONS = {
    (USUAL := "200 sorted"): (200, None),
    (UNSORTED := "Nothing sorted"): (0, None),
    (MUCH_SPAM := "Nothing sorted, 75% spam"): (0, 0.75),
    (LITTLE_SPAM := "Nothing sorted, 4% spam"): (0, 0.04),
}
NEVER = 9e9
# Each mechanism, the condition that it is meant for, and the constants that turn it off.
MECHANISMS = [
    ("Learning from unmoved mail", USUAL, {"most_inferred_credit": 0}),
    ("Its narrow margin", USUAL, {"unmoved_margin": 1.0}),
    ("Trusting the inboxes of movers", USUAL, {"watched_ham_below": TUNING.unmoved_ham_below}),
    ("The wide margin of moves", USUAL, {"move_margin": 1.0}),
    ("Hard cases", USUAL, {"replays": 0}),
    ("The allowance", USUAL, {"refill_a_label": NEVER, "most_allowance": NEVER}),
    ("Doubting a user against a sure model", USUAL, {"agreeing_users": 1, "agreeing_share": 0}),
    ("Nudges", USUAL, {"nudge": 0.0}),
    ("Refills from others' moves", UNSORTED, {"refill_a_move": 0.0}),
    ("Believing a rescue once self-taught", UNSORTED, {"self_taught_from": NEVER}),
    ("A threshold that follows the gap", MUCH_SPAM, {"highest_middle": TUNING.lowest_middle}),
    ("The caution of a young model", MUCH_SPAM, {"young_caution": 0.0}),
    ("The balance of classes", LITTLE_SPAM, {"most_imbalance": NEVER}),
]


def varied_habits(seed: int) -> Habits:
    draw = random.Random(seed)
    return Habits(
        movers=draw.choice([4, 6, 9]),
        diligence=draw.choice([0.5, 0.7, 0.9]),
        slips=draw.choice([0.005, 0.01, 0.02]),
        delay=draw.choice([10, 20, 60]),
    )


def parsed(text: str) -> dict[str, float]:
    pairs = (pair.split("=") for pair in text.split(",") if pair)
    return {name: literal_eval(value) for name, value in pairs}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--set", action="append", help="try these constants instead")
    options = parser.parse_args()
    trials = MECHANISMS
    if options.set:
        trials = [(text, each, parsed(text)) for text in options.set for each in (USUAL, UNSORTED)]
    for name in STREAMS:
        whole(options.corpora, name)

    def run(job: tuple[Tuning, str, int]) -> Mistakes:
        tuning, condition, seed = job
        name, (start, share) = STREAMS[seed % len(STREAMS)], CONDITIONS[condition]
        mails = for_tuning(options.corpora, name, seed)
        if share:
            mails = with_spam_share(whole(options.corpora, name)[::-1], share, seed)
        with scratch_service(Settings(), tuning) as service:
            return simulate(service, mails, start, varied_habits(seed), seed)

    @cache
    def cell(tuning: Tuning, condition: str) -> str:
        jobs = [(tuning, condition, 100 + n) for n in range(options.seeds * len(STREAMS))]
        with in_parallel(run, jobs, os.cpu_count() or 1) as results:
            mean = Mistakes(*map(fmean, zip(*results, strict=True)))
        return f"{mean.cost:.1f} ({mean.lost:.2%})"

    print_markdown(
        f"Cost, with good mail lost in brackets: means of {options.seeds * len(STREAMS)} runs on"
        " reversed streams, with varied habits.",
        ["Mechanism", "Start", "With", "Without"],
        (
            [title, condition, cell(TUNING, condition), cell(replace(TUNING, **off), condition)]
            for title, condition, off in trials
        ),
    )


if __name__ == "__main__":
    main()
