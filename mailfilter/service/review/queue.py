"""The messages whose labels would teach the most: in doubt on arrival, and in doubt still."""

from collections.abc import Iterator

from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.store.decisions import DecisionRow
from mailfilter.store.review import DOUBT

_MOST_EXAMINED = 400  # each is judged anew, so this bounds the time that a page takes
_READ_AT_ONCE = 25


def label_queue(spam_filter: SpamFilter, after: int = 0) -> Iterator[tuple[int, DecisionRow]]:
    """Numbered decisions with today's verdicts, one for each message.

    With a decision's number as `after`, it starts behind that place, even if that one has left.
    """
    decisions, seen = spam_filter.store.decisions, set()
    numbers = spam_filter.store.review.uncertain(_MOST_EXAMINED, after)
    for start in range(0, len(numbers), _READ_AT_ONCE):
        rows = decisions.numbered(numbers[start : start + _READ_AT_ONCE])
        samples = decisions.samples(rows)
        for number, row in rows.items():
            if row.id in seen or number not in samples:
                continue
            seen.add(row.id)
            now = spam_filter.judge(samples[number], row.owner)
            is_no_surer = now.verdict == row.verdict and abs(now.probability - 0.5) < DOUBT
            if now.verdict == "unsure" or is_no_surer:
                yield number, row._replace(verdict=now.verdict, probability=now.probability)
