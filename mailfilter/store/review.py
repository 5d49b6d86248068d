"""Questions that set decisions beside labels: what to label next, and how often we were wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from datetime import date, timedelta
from operator import add

from mailfilter.store.database import Database
from mailfilter.store.decisions import in_any_block
from mailfilter.store.journal import CORRECTION, IS_GIVEN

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

    @property
    def messages(self) -> int:
        return self.spam + self.unsure + self.ham

    def __add__(self, other: "Day") -> "Day":
        return Day(other.date, *map(add, astuple(self)[1:], astuple(other)[1:]))


class Review:
    def __init__(self, database: Database) -> None:
        self._database = database

    def uncertain(self, among: int, after: int = 0) -> list[int]:
        """The numbers of decisions on unlabelled messages: unsure ones, then the least certain.

        They are `among` so many of the latest in doubt. With a decision's number as `after`, the
        list starts behind that one's place, and comes round to those before it.
        """
        # Adding 0 keeps the planner from reading the whole table backwards.
        latest = f"SELECT seq FROM decisions WHERE {_IN_DOUBT} ORDER BY seq + 0 DESC LIMIT ?"
        rows = self._database.query(
            f"SELECT seq FROM decisions WHERE seq IN ({latest})"
            " AND NOT EXISTS (SELECT 1 FROM labels WHERE labels.id = decisions.id) ORDER BY"
            f" ({_PLACE}) <= (SELECT {_PLACE} FROM decisions WHERE seq = ?), {_PLACE}",
            [among, after],
        )
        return [seq for (seq,) in rows]

    def history(self) -> list[Day]:
        """Every kept decision, by local date, from the first day that has one to today."""
        counts: dict[date, Counter[str]] = defaultdict(Counter)
        totals = self._database.query("SELECT hour * 3600, verdict, messages FROM decision_totals")
        for at, name, number in [*totals, *self._errors(min(totals)[0] if totals else 0)]:
            # By the whole hour, in which volumes are kept, so that errors fall on the same day.
            counts[date.fromtimestamp(at // 3600 * 3600)][name] += number
        first, last = min(dates := [*counts, date.today()]), max(dates)
        days = (first + timedelta(later) for later in range((last - first).days + 1))
        return [Day(day, **counts[day]) for day in days]

    def outvoted(self) -> dict[str, set[str]]:
        """By owner: the messages that most of the other people labelled differently."""
        votes: dict[str, dict[str, str]] = defaultdict(dict)
        for key, owner, label in self._database.query(
            f"SELECT id, owner, label FROM labels WHERE {IS_GIVEN}"
            " AND id IN (SELECT id FROM labels GROUP BY id HAVING count(*) > 1)"
        ):
            votes[key][owner] = label
        outvoted: dict[str, set[str]] = defaultdict(set)
        for key, labels in votes.items():
            sides = Counter(labels.values())
            for owner, label in labels.items():
                if 2 * sides[label] <= len(labels):
                    outvoted[owner].add(key)
        return outvoted

    def _errors(self, since: float) -> Iterator[tuple[float, str, int]]:
        """Decisions that their owner or the site corrected, or any user who had none of her own."""
        query, recent = self._database.query, "FROM labels WHERE origin = ? AND at >= ?"
        labels: dict[str, dict[str, str]] = defaultdict(dict)
        for key, owner, label in query(f"SELECT id, owner, label {recent}", [CORRECTION, since]):
            labels[key][owner] = label
        decisions = query(
            f"SELECT id, owner, verdict, at FROM decisions WHERE {in_any_block(self._database)}"
            f" AND id IN (SELECT id {recent})",
            [CORRECTION, since],
        )
        owned = {(key, owner) for key, owner, *_ in decisions}
        for key, owner, verdict, at in decisions:
            given = labels[key]
            others = (label for who, label in given.items() if (key, who) not in owned)
            label = given.get(owner) or given.get("") or ("" if owner else next(others, ""))
            if {verdict, label} == {"spam", "ham"}:
                yield at, "misses" if label == "spam" else "false_alarms", 1
