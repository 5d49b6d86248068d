"""The journal of labels, each with its sample: the record from which models are rebuilt."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mailfilter.mail.sample import Sample
from mailfilter.store.counters import Counters
from mailfilter.store.database import Database, Row, damaged
from mailfilter.store.records import loaded_sample

BULK, CORRECTION = "bulk", "correction"

_COLUMNS = "id, owner, label, origin, at, effect, view"
_MOVED_AT_ONCE = 500


class Entry(NamedTuple):
    id: str
    owner: str  # a user, or '' for the site
    label: str
    origin: str
    at: float
    effect: list[Any]  # what the label did to the models, for taking it back
    stored_sample: bytes

    @property
    def sample(self) -> Sample:
        return loaded_sample(self.stored_sample)


class Place(NamedTuple):
    number: int
    id: str
    label: str
    origin: str


class Journal:
    """A message has at most one label from each owner. Writers hold a transaction."""

    def __init__(self, database: Database, counters: Counters) -> None:
        self._database = database
        self._counters = counters

    def get(self, message_id: str, owner: str) -> Entry | None:
        rows = self._database.query(
            f"SELECT {_COLUMNS} FROM labels WHERE id = ? AND owner = ?", [message_id, owner]
        )
        return _entry(rows[0]) if rows else None

    def sample(self, message_id: str) -> Sample | None:
        """Whoever labelled it."""
        rows = self._database.query("SELECT view FROM labels WHERE id = ? LIMIT 1", [message_id])
        return loaded_sample(rows[0][0]) if rows else None

    def labels_of(self, message_ids: Sequence[str], owner: str) -> dict[str, tuple[str, str]]:
        """The label and origin of those among a page of messages that have one."""
        marks = ", ".join("?" * len(message_ids)) or "NULL"
        rows = self._database.query(
            f"SELECT id, owner, label, origin FROM labels WHERE id IN ({marks})", message_ids
        )
        return {key: (label, origin) for key, who, label, origin in rows if who == owner}

    def entries(self) -> Iterator[Entry]:
        """In the order in which they were learned."""
        return map(_entry, self._database.stream(f"SELECT {_COLUMNS} FROM labels ORDER BY seq"))

    def order(self, owner: str) -> list[Place]:
        """An owner's labels, as learned."""
        rows = self._database.query(
            "SELECT seq, id, label, origin FROM labels WHERE owner = ? ORDER BY seq", [owner]
        )
        return list(map(Place._make, rows))

    def reorder(self, sources: Mapping[int, int]) -> None:
        """Permute entries: each place in `sources` gets the entry that its value names."""
        # The database hands out places, so every entry moves to the end in turn.
        places = self._database.query("SELECT seq FROM labels ORDER BY seq")
        order = [sources.get(place, place) for (place,) in places]
        for start in range(0, len(order), _MOVED_AT_ONCE):
            moved = order[start : start + _MOVED_AT_ONCE]
            these = f"FROM labels WHERE seq IN ({', '.join('?' * len(moved))})"
            rows = self._database.query(f"SELECT seq, {_COLUMNS} {these}", moved)
            entries = {row[0]: _entry(row[1:]) for row in rows}
            self._database.execute(f"DELETE {these}", moved)
            self.append(entries[place] for place in moved)

    def append(self, entries: Iterable[Entry]) -> None:
        self._database.execute_many(
            f"INSERT INTO labels ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)",
            ((*entry[:5], json.dumps(entry.effect), entry.stored_sample) for entry in entries),
        )

    def set_effects(self, effects: Iterable[tuple[list[Any], str, str]]) -> None:
        """Each with its message's id and its owner."""
        self._database.execute_many(
            "UPDATE labels SET effect = ? WHERE id = ? AND owner = ?",
            ((json.dumps(effect), key, owner) for effect, key, owner in effects),
        )

    def mark_as_correction(self, message_id: str, owner: str) -> None:
        self._database.execute(
            "UPDATE labels SET origin = ? WHERE id = ? AND owner = ?",
            [CORRECTION, message_id, owner],
        )

    def remove(self, message_id: str, owner: str) -> None:
        self._database.execute("DELETE FROM labels WHERE id = ? AND owner = ?", [message_id, owner])

    def remove_all(self, owner: str | None, since: float) -> int:
        """The labels given since a time, by one owner or (None) by anybody."""
        if owner is None:
            return self._database.execute("DELETE FROM labels WHERE at >= ?", [since])
        return self._database.execute(
            "DELETE FROM labels WHERE owner = ? AND at >= ?", [owner, since]
        )

    def counts(self) -> dict[tuple[str, str], int]:
        """By origin and label."""
        rows = self._database.query(
            "SELECT origin, label, count(*) FROM labels GROUP BY origin, label"
        )
        empty = {(origin, label): 0 for origin in (BULK, CORRECTION) for label in ("spam", "ham")}
        return empty | {(origin, label): count for origin, label, count in rows}

    def last_correction_at(self) -> float | None:
        rows = self._database.query(
            "SELECT at FROM labels WHERE seq = (SELECT max(seq) FROM labels WHERE origin = ?)",
            [CORRECTION],
        )
        return float(rows[0][0]) if rows else None

    def expire(self, keep: int) -> int:
        """Drop the oldest bulk labels of the larger class first, and corrections last."""
        excess = int(self._database.query("SELECT count(*) FROM labels")[0][0]) - keep
        if excess <= 0:
            return 0
        left = self.counts()
        sizes = {label: left[BULK, label] + left[CORRECTION, label] for label in ("spam", "ham")}
        dropped = dict.fromkeys(left, 0)
        for _ in range(excess):
            group = max(
                (group for group in left if left[group] > dropped[group]),
                key=lambda group: (group[0] == BULK, sizes[group[1]]),
            )
            dropped[group] += 1
            sizes[group[1]] -= 1
        for (origin, label), count in dropped.items():
            if count:
                self._database.execute(
                    "DELETE FROM labels WHERE seq IN"
                    " (SELECT seq FROM labels WHERE origin = ? AND label = ? ORDER BY seq LIMIT ?)",
                    [origin, label, count],
                )
                self._counters.add(f"expired {label}", count)
        return excess

    def expired(self) -> dict[str, int]:
        return {label: self._counters.get(f"expired {label}") for label in ("spam", "ham")}


def _entry(row: Row) -> Entry:
    key, owner, label, origin, at, effect, view = row
    try:
        return Entry(key, owner, label, origin, at, json.loads(effect), bytes(view))
    except (TypeError, ValueError) as error:
        raise damaged("a stored message", error) from None
