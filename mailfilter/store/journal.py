"""The journal of labels, each with its sample: the record from which models are rebuilt.

Labels are added at the end and may be removed, but they never move, and a label is never altered
into the other.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mailfilter.mail.sample import Sample
from mailfilter.models.spam.labels import (
    BULK,
    CORRECTION,
    GIVEN,
    INFERRED,
    Effect,
    Place,
    Remembered,
    sign_of,
)
from mailfilter.store.counters import Counters
from mailfilter.store.database import Database, Row, damaged
from mailfilter.store.records import loaded_sample

__all__ = ["BULK", "CORRECTION", "GIVEN", "INFERRED", "IS_GIVEN", "Entry", "Journal"]

IS_GIVEN = f"origin IN {GIVEN}"

_COLUMNS = "id, owner, label, origin, at, effect, view"
_MIXED_UNTIL = "mixed until"  # a counter
_READ_AT_ONCE = 500
_USERS_LEAST_SHARE = 20  # a user may keep this part of the journal's size, however full it is


class Entry(NamedTuple):
    id: str
    owner: str  # a user, or '' for the site
    label: str
    origin: str
    at: float
    effect: Effect  # derived, like the weights: a rebuild works it out again
    stored_sample: bytes

    @property
    def sample(self) -> Sample:
        return loaded_sample(self.stored_sample)


class Journal:
    """A message has at most one label from each owner. Writers hold a transaction."""

    def __init__(self, database: Database, counters: Counters) -> None:
        self._database = database
        self._counters = counters

    def get(self, message_id: str, owner: str) -> Entry | None:
        return next(iter(self._where("id = ? AND owner = ?", [message_id, owner])), None)

    def inferred_on(self, message_id: str) -> list[Entry]:
        return self._where(f"id = ? AND NOT {IS_GIVEN}", [message_id])

    def sample(self, message_id: str) -> Sample | None:
        """Whoever labelled it."""
        rows = self._database.query("SELECT view FROM labels WHERE id = ? LIMIT 1", [message_id])
        return loaded_sample(rows[0][0]) if rows else None

    def labels_on(self, message_ids: Sequence[str]) -> dict[str, dict[str, tuple[str, str]]]:
        """For those among a page of messages that have labels: label and origin, by owner."""
        marks = ", ".join("?" * len(message_ids)) or "NULL"
        found: dict[str, dict[str, tuple[str, str]]] = {}
        for key, owner, label, origin in self._database.query(
            f"SELECT id, owner, label, origin FROM labels WHERE id IN ({marks})", message_ids
        ):
            found.setdefault(key, {})[owner] = label, origin
        return found

    def labels_of(self, message_ids: Sequence[str], owner: str) -> dict[str, tuple[str, str]]:
        """The label and origin of those among a page of messages that this owner has labelled."""
        labelled = self.labels_on(message_ids).items()
        return {key: of[owner] for key, of in labelled if owner in of and of[owner][1] in GIVEN}

    def remembered(self, owner: str, most: int) -> list[Remembered]:
        """The latest labels that an owner gave, oldest first. Bulk labels are left out first."""
        rows: list[Row] = []
        for origin in (CORRECTION, BULK) if owner else (CORRECTION,):
            rows += self._database.query(
                "SELECT seq, id, label, origin, at, effect FROM labels WHERE seq IN"
                " (SELECT seq FROM labels WHERE owner = ? AND origin = ?"
                " ORDER BY seq DESC LIMIT ?)",
                [owner, origin, most - len(rows)],
            )
        return [
            Remembered(key, owner, sign_of(label), mark, at * (origin == CORRECTION))
            for _, key, label, origin, at, effect in sorted(rows)
            if (mark := _effect(effect).mark)
        ]

    def places(self) -> list[Place]:
        rows = self._database.query("SELECT seq, owner, label, origin FROM labels")
        return sorted(map(Place._make, rows))

    def mixed_until(self) -> int:
        """The number of the last label that a rebuild has been asked to mix."""
        return self._counters.get(_MIXED_UNTIL)

    def mark_all_mixed(self) -> None:
        last = self._database.query("SELECT max(seq) FROM labels")[0][0] or 0
        self._counters.add(_MIXED_UNTIL, last - self.mixed_until())

    def entries(self, places: Sequence[Place] | None = None) -> Iterator[Entry]:
        """Those at the places, in their order; or else all."""
        numbers = [place.number for place in (self.places() if places is None else places)]
        for start in range(0, len(numbers), _READ_AT_ONCE):
            page = numbers[start : start + _READ_AT_ONCE]
            rows = self._database.query(
                f"SELECT seq, {_COLUMNS} FROM labels WHERE seq IN ({', '.join(map(str, page))})"
            )
            found = {row[0]: row[1:] for row in rows}
            yield from (_entry(found[number]) for number in page if number in found)

    def append(self, entries: Iterable[Entry]) -> None:
        self._database.execute_many(
            f"INSERT INTO labels ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)",
            ((*e[:5], json.dumps(e.effect.as_json()), e.stored_sample) for e in entries),
        )

    def set_effects(self, effects: Iterable[tuple[Effect, str, str]]) -> None:
        """Each with its message's id and its owner."""
        self._database.execute_many(
            "UPDATE labels SET effect = ? WHERE id = ? AND owner = ?",
            ((json.dumps(effect.as_json()), key, owner) for effect, key, owner in effects),
        )

    def confirm(self, message_id: str, owner: str, at: float) -> None:
        """Make a bulk label a correction of this time."""
        self._database.execute(
            "UPDATE labels SET origin = ?, at = ? WHERE id = ? AND owner = ?",
            [CORRECTION, at, message_id, owner],
        )

    def remove(self, message_id: str, owner: str) -> None:
        self._database.execute("DELETE FROM labels WHERE id = ? AND owner = ?", [message_id, owner])

    def remove_all(
        self, owner: str | None, since: float, origins: Collection[str] = GIVEN + INFERRED
    ) -> int:
        """The labels of one owner or (None) of anybody, from a time on."""
        marks = ", ".join("?" * len(origins))
        return self._delete(
            f"at >= ? AND origin IN ({marks})" + ("" if owner is None else " AND owner = ?"),
            [since, *origins, *([] if owner is None else [owner])],
        )

    def remove_inferred_before(self, time: float) -> int:
        return self._delete(f"NOT {IS_GIVEN} AND at < ?", [time])

    def remove_inferred_without_decision(self) -> int:
        return self._delete(
            f"NOT {IS_GIVEN} AND id IN (SELECT id FROM labels EXCEPT SELECT id FROM decisions)", []
        )

    def is_empty(self) -> bool:
        return not self._database.query("SELECT 1 FROM labels LIMIT 1")

    def counts(self) -> Counter[tuple[str, str, str]]:
        """By owner, origin and label."""
        rows = self._database.query(
            "SELECT owner, origin, label, count(*) FROM labels GROUP BY owner, origin, label"
        )
        return Counter({(owner, origin, label): count for owner, origin, label, count in rows})

    def last_correction_at(self) -> float | None:
        rows = self._database.query("SELECT max(at) FROM labels WHERE origin = ?", [CORRECTION])
        return None if rows[0][0] is None else float(rows[0][0])

    def expire(self, keep: int, writer: str = "") -> int:
        """Keep to the size without letting one owner push out another. The number dropped.

        The site may fill it all. Users share what is left, and one who is the `writer` makes room
        among their own labels only. Inferred labels have as much room again.
        """
        if self._database.query("SELECT count(*) FROM labels")[0][0] <= keep:
            return 0
        counts = self.counts()
        held: Counter[str] = Counter()
        for (owner, origin, _), count in counts.items():
            held[owner] += count * (origin in GIVEN)
        if (surplus := counts.total() - held.total() - keep) > 0:
            self._delete(f"NOT {IS_GIVEN} ORDER BY seq LIMIT ?", [surplus])
        dropped = self._drop_oldest("", held[""] - keep, counts)
        excess, least = held.total() - dropped - keep, max(keep // _USERS_LEAST_SHARE, 1)
        for user, count in held.most_common():
            if user and writer in ("", user):
                gone = self._drop_oldest(user, min(excess, count - least), counts)
                dropped, excess = dropped + gone, excess - gone
        return dropped

    def expired(self) -> dict[str, int]:
        return {label: self._counters.get(f"expired {label}") for label in ("spam", "ham")}

    def _drop_oldest(self, owner: str, number: int, counts: Counter[tuple[str, str, str]]) -> int:
        """Bulk labels of the owner's larger class go first, and corrections last."""
        left = {(o, label): counts[owner, o, label] for o in GIVEN for label in ("spam", "ham")}
        dropped: Counter[tuple[str, str]] = Counter()
        for _ in range(number):
            group = max(
                (group for group in left if left[group]),
                key=lambda g: (g[0] == BULK, left[BULK, g[1]] + left[CORRECTION, g[1]]),
            )
            left[group] -= 1
            dropped[group] += 1
        for (origin, label), count in dropped.items():
            these = "owner = ? AND origin = ? AND label = ? ORDER BY seq LIMIT ?"
            self._counters.add(
                f"expired {label}", self._delete(these, [owner, origin, label, count])
            )
        return dropped.total()

    def _where(self, condition: str, values: Sequence[Any]) -> list[Entry]:
        rows = self._database.query(f"SELECT {_COLUMNS} FROM labels WHERE {condition}", values)
        return list(map(_entry, rows))

    def _delete(self, condition: str, values: Sequence[Any]) -> int:
        # By way of the narrow index, not the rows with their samples.
        chosen = f"SELECT seq FROM labels WHERE {condition}"
        return self._database.execute(f"DELETE FROM labels WHERE seq IN ({chosen})", values)


def _entry(row: Row) -> Entry:
    key, owner, label, origin, at, effect, view = row
    return Entry(key, owner, label, origin, at, _effect(effect), bytes(view))


def _effect(stored: str) -> Effect:
    try:
        facts = json.loads(stored)
        # Format 1 had numbers here. Its model is rebuilt before any effect is needed.
        return Effect.from_json(facts) if isinstance(facts[0], str) else Effect()
    except (LookupError, TypeError, ValueError) as error:
        raise damaged("a stored message", error) from None
