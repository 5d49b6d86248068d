"""What each mechanism of learning earns at the simulated site, shown by turning it off.

    python -m benchmarks.site_ablation [--seeds N] [--set NAME=VALUE,NAME=VALUE]...

It runs on reversed streams and with varied habits, so it may be used for tuning.
"""

import os
import random
from ast import literal_eval
from dataclasses import replace
from statistics import fmean

from benchmarks.frame import parser_for, print_markdown
from benchmarks.site_streams import REPORTED, for_tuning, whole, with_spam_share
from mailfilter.evaluation.site.service import scratch_service
from mailfilter.evaluation.site.simulation import Habits, Mistakes, simulate
from mailfilter.models.spam.tuning import TUNING
from mailfilter.parallel import in_parallel
from mailfilter.settings import Settings

STREAMS = REPORTED[:3]  # enron3 decides nothing
WITHOUT = {
    "Nothing": {},
    "Learning from unmoved mail": {"most_inferred_credit": 0},
    "Trusting the inboxes of movers": {"watched_ham_below": TUNING.unmoved_ham_below},
    "The narrow margin of unmoved mail": {"unmoved_margin": 1.0},
    "The wide margin of moves": {"move_margin": 1.0},
    "Hard cases": {"replays": 0},
    "The allowance": {"refill_a_label": 9.0, "most_allowance": 9e9},
    "Refills from others' moves": {"refill_a_move": 0.0},
    "Doubting those who contradict a sure model": {"sure_of_ham": -9.0, "self_taught_from": -1.0},
    "Nudges": {"nudge": 0.0},
    "Believing rescues once self-taught": {"self_taught_from": 9e9},
    "The balance of classes": {"most_imbalance": 9e9},
    "Fitting the curve": {
        "slope_precision": 9e9,
        "slope_precision_of_moves": 9e9,
        "intercept_precision": 9e9,
    },
    "The prior that follows the gap": {"highest_middle": TUNING.lowest_middle},
    "The caution of a young model": {"young_caution": 0.0},
}
# The sorted messages to start from, and the share of spam if it is not the stream's own.
CONDITIONS = {
    "200 sorted": (200, None),
    "None sorted": (0, None),
    "None, 75% spam": (0, 0.75),
    "None, 4% spam": (0, 0.04),
}


def varied_habits(seed: int) -> Habits:
    draw = random.Random(seed)
    return Habits(
        movers=draw.choice([4, 6, 9]),
        diligence=draw.choice([0.5, 0.7, 0.9]),
        slips=draw.choice([0.005, 0.01, 0.02]),
        delay=draw.choice([10, 20, 60]),
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--set", action="append", help="try these constants instead")
    parser.add_argument("--conditions", type=int, default=len(CONDITIONS), help="only the first N")
    options = parser.parse_args()
    variants = WITHOUT
    if options.set:
        pairs = {text: [p.split("=") for p in text.split(",") if p] for text in options.set}
        variants = {text: {k: literal_eval(v) for k, v in pair} for text, pair in pairs.items()}
    conditions = list(CONDITIONS)[: options.conditions]
    for name in STREAMS:
        whole(options.corpora, name)

    def run(job: tuple[str, str, str, int]) -> Mistakes:
        variant, condition, name, seed = job
        start, share = CONDITIONS[condition]
        mails = for_tuning(options.corpora, name, seed)
        if share:
            mails = with_spam_share(whole(options.corpora, name)[::-1], share, seed)
        with scratch_service(Settings(), replace(TUNING, **variants[variant])) as service:
            return simulate(service, mails, start, varied_habits(seed), seed)

    def cell(variant: str, condition: str) -> str:
        seeds = range(100, 100 + options.seeds * len(STREAMS))
        jobs = [(variant, condition, STREAMS[seed % len(STREAMS)], seed) for seed in seeds]
        with in_parallel(run, jobs, os.cpu_count() or 1) as results:
            mean = Mistakes(*map(fmean, zip(*results, strict=True)))
        return f"{mean.cost:.1f} ({mean.lost:.2%})"

    print_markdown(
        "Cost, and in brackets good mail lost, on reversed streams and with varied habits.",
        ["Turned off", *conditions],
        ([variant, *(cell(variant, each) for each in conditions)] for variant in variants),
    )


if __name__ == "__main__":
    main()
