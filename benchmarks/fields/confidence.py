"""The table that sets confidence beside the share that is right."""

from bisect import bisect
from collections.abc import Iterable
from itertools import groupby
from statistics import mean

from benchmarks.frame import print_markdown

_EDGES = (0, 0.5, 0.7, 0.9, 0.99, 1)


def print_confidence(title: str, verdicts: Iterable[tuple[float, bool]]) -> None:
    """Each verdict is a confidence, and whether that answer was right."""
    rows = []
    for band, group in groupby(sorted(verdicts), lambda v: bisect(_EDGES[:-1], v[0])):
        confidences, is_right = zip(*group, strict=True)
        shares = (f"{100 * mean(column):.0f}" for column in (confidences, is_right))
        rows.append([f"{_EDGES[band - 1]} to {_EDGES[band]}", f"{len(is_right):,}", *shares])
    print_markdown(title, ["Confidence", "Answers", "Mean confidence, %", "Right, %"], rows)
