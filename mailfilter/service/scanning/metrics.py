"""Counts that all workers of one daemon share.

They live in anonymous shared memory, made before the workers fork. Each worker adds to a row of
its own, so that no lock is needed, and any of them can report the sum. prometheus-client's own
multi-process mode maps files instead, and a mapped file kills its writer when the disk is full.
"""

import copy
import itertools
import math
import mmap
import time
from bisect import bisect_left
from typing import NamedTuple, Self, get_args

from mailfilter.service.scanning.decision import UNFILTERED, Action

POSITIONS = ("proxy", "lmtp", "milter", "spamd", "filter", "web", "sieve")
VERDICTS = ("spam", "ham", "unsure", UNFILTERED)
ACTIONS = get_args(Action)
SECONDS_BUCKETS = (0.0005, 0.001, 0.0025, 0.01, 0.05, 0.25, 1.0, 5.0, float("inf"))

# A (position, verdict, action), the upper bound of a bucket, or the name of a plain total.
Key = tuple[str, ...] | float | str

MESSAGE_KEYS = tuple(itertools.product(POSITIONS, VERDICTS, ACTIONS))
_TOTALS = ("seconds", "faults", "unrecorded", "dns_faults", "ignored_lists", "spam_runs")
_OF_THE_BACKLOG = ("waiting", "waiting since", "failing")
_KEYS: tuple[Key, ...] = (
    *MESSAGE_KEYS,
    *SECONDS_BUCKETS,
    *_TOTALS,
    *_OF_THE_BACKLOG,
    "relaying since",
)
_COLUMNS = {key: column for column, key in enumerate(_KEYS)}
_STUCK_SECONDS = 10  # longer than a correction or a step of training keeps the database


class Backlog(NamedTuple):
    """The decisions that wait to be stored."""

    messages: int
    since: float  # when the oldest was made; infinite if there is none
    is_stuck: bool


class Metrics:
    def __init__(self, workers: int = 1) -> None:
        self._table = memoryview(mmap.mmap(-1, workers * len(_KEYS) * 8)).cast("d")
        self._row_start = 0

    def of_worker(self, number: int) -> Self:
        """A worker that replaces another takes over its number, so totals never fall."""
        own = copy.copy(self)
        own._row_start = number * len(_KEYS)
        return own

    def add(self, key: Key, amount: float = 1) -> None:
        self._table[self._row_start + _COLUMNS[key]] += amount

    def time_scan(self, seconds: float) -> None:
        self.add(SECONDS_BUCKETS[bisect_left(SECONDS_BUCKETS, seconds)])
        self.add("seconds", seconds)

    def set(self, key: Key, value: float) -> None:
        self._table[self._row_start + _COLUMNS[key]] = value

    def set_backlog(self, messages: int, since: float, is_failing: bool) -> None:
        for key, value in zip(_OF_THE_BACKLOG, (messages, since, is_failing), strict=True):
            self.set(key, value)

    def earliest(self, key: Key) -> float:
        """Of the times that the workers have set, where 0 is none; infinite if there is none."""
        return min(filter(None, self._of_each_worker(key)), default=math.inf)

    def backlog(self) -> Backlog:
        since = self.earliest("waiting since")
        is_stuck = bool(self.total("failing")) or since < time.time() - _STUCK_SECONDS
        return Backlog(int(self.total("waiting")), since, is_stuck)

    def total(self, key: Key) -> float:
        return sum(self._of_each_worker(key))

    def _of_each_worker(self, key: Key) -> "memoryview[float]":
        return self._table[_COLUMNS[key] :: len(_KEYS)]
