"""The messages whose labels would teach the most: in doubt on arrival, and in doubt still."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.store.decisions import DecisionRow
from mailfilter.store.review import DOUBT

# Each is judged anew, so these bound the time that a page takes.
_MOST_EXAMINED = 1000
_MOST_COUNTED = 200
_READ_AT_ONCE = 50


class Queue(NamedTuple):
    rows: dict[int, DecisionRow]  # by number, with today's verdicts
    is_whole: bool  # whether no more are waiting


def label_queue(spam_filter: SpamFilter) -> Queue:
    candidates = spam_filter.store.review.uncertain(_MOST_EXAMINED)
    rows = dict(islice(_still_in_doubt(spam_filter, candidates), _MOST_COUNTED))
    return Queue(rows, len(rows) < _MOST_COUNTED and len(candidates) < _MOST_EXAMINED)


def next_to_label(
    spam_filter: SpamFilter, number: int, message_id: str
) -> tuple[int, DecisionRow] | None:
    """What follows a decision's place in the queue, even once it has left it; else the first."""
    for after in (number, 0):
        candidates = spam_filter.store.review.uncertain(_MOST_EXAMINED, after)
        for other, row in _still_in_doubt(spam_filter, candidates):
            if row.id != message_id:
                return other, row
    return None


def _still_in_doubt(
    spam_filter: SpamFilter, numbers: list[int]
) -> Iterator[tuple[int, DecisionRow]]:
    decisions, seen = spam_filter.store.decisions, set()
    for start in range(0, len(numbers), _READ_AT_ONCE):
        rows = decisions.numbered(numbers[start : start + _READ_AT_ONCE])
        samples = decisions.samples(rows)
        for number, row in rows.items():
            if row.id in seen or number not in samples:
                continue
            seen.add(row.id)
            now = spam_filter.judge(samples[number], row.owner)
            has_wavered = now.verdict == row.verdict and abs(now.probability - 0.5) < DOUBT
            if now.verdict == "unsure" or has_wavered:
                yield number, row._replace(verdict=now.verdict, probability=now.probability)
