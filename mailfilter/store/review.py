"""Questions that set decisions beside labels: what to label next, and how often we were wrong."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from datetime import date, datetime, timedelta
from operator import add

from mailfilter.store.database import Database
from mailfilter.store.decisions import in_any_block
from mailfilter.store.journal import CORRECTION

DOUBT = 0.49  # a probability this far from a half is sure

# Word for word as in the index decisions_by_doubt, which is otherwise not used.
_IN_DOUBT = f"(verdict = 'unsure' OR abs(probability - 0.5) < {DOUBT})"
_PLACE = "verdict <> 'unsure', abs(probability - 0.5), seq"


@dataclass(frozen=True)
class Day:
    """Decisions count on the day on which they were made, and so do their errors."""

    date: date
    spam: int = 0
    unsure: int = 0
    ham: int = 0
    false_alarms: int = 0  # called spam, corrected to ham
    misses: int = 0  # called ham, corrected to spam
    to_spam: int = 0  # corrections given that day
    to_ham: int = 0

    @property
    def messages(self) -> int:
        return self.spam + self.unsure + self.ham

    @property
    def false_alarm_rate(self) -> float:
        return self.share(self.false_alarms)

    @property
    def miss_rate(self) -> float:
        return self.share(self.misses)

    def share(self, messages: int) -> float:
        return messages / max(self.messages, 1)

    def __add__(self, other: "Day") -> "Day":
        return Day(other.date, *map(add, astuple(self)[1:], astuple(other)[1:]))


class Review:
    def __init__(self, database: Database) -> None:
        self._database = database

    def uncertain(self, limit: int, after: int = 0) -> list[int]:
        """The numbers of decisions on unlabelled messages: unsure ones, then the least certain.

        `after` is the number of a decision whose place the list starts behind.
        """
        behind = f"({_PLACE}) > (SELECT {_PLACE} FROM decisions WHERE seq = {after:d})"
        rows = self._database.query(
            f"SELECT seq FROM decisions WHERE {_IN_DOUBT} AND {behind if after else 'TRUE'}"
            " AND NOT EXISTS (SELECT 1 FROM labels WHERE labels.id = decisions.id)"
            f" ORDER BY {_PLACE} LIMIT ?",
            [limit],
        )
        return [seq for (seq,) in rows]

    def history(self, days: int) -> list[Day]:
        """By local date, ending today."""
        dates = [date.today() - timedelta(back) for back in reversed(range(days))]
        counts: dict[date, Counter[str]] = {day: Counter() for day in dates}
        start = datetime.combine(dates[0], datetime.min.time()).timestamp()
        for at, name, number in self._events(start):
            # By the whole hour, in which volumes are kept, so that errors fall on the same day.
            if (day := date.fromtimestamp(at // 3600 * 3600)) in counts:
                counts[day][name] += number
        return [Day(day, **counts[day]) for day in dates]

    def _events(self, since: float) -> Iterator[tuple[float, str, int]]:
        query = self._database.query
        yield from query(
            "SELECT hour * 3600, verdict, messages FROM decision_totals WHERE hour >= ?",
            [int(since // 3600)],
        )
        recent = "FROM labels WHERE origin = ? AND at >= ?"
        corrections = query(f"SELECT id, owner, label, at {recent}", [CORRECTION, since])
        yield from ((at, f"to_{label}", 1) for _, _, label, at in corrections)
        labels = {(key, owner): label for key, owner, label, _ in corrections}
        for key, owner, verdict, at in query(
            f"SELECT id, owner, verdict, at FROM decisions WHERE {in_any_block(self._database)}"
            f" AND id IN (SELECT id {recent})",
            [CORRECTION, since],
        ):
            label = labels.get((key, owner)) or labels.get((key, ""))
            if {verdict, label} == {"spam", "ham"}:
                yield at, "misses" if label == "spam" else "false_alarms", 1
