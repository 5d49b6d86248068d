"""Recent decisions, each with its sample, so that it can be found and corrected."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Unpack

from mailfilter.errors import StoreError
from mailfilter.mail.sample import Sample
from mailfilter.store.database import Database
from mailfilter.store.decision_row import DecisionRow, cells_of, row_of
from mailfilter.store.decision_search import KEY_COLUMNS, Criteria, condition, keys
from mailfilter.store.records import loaded_sample, storable, stored_sample

__all__ = ["AT_DELIVERY", "Criteria", "DecisionRow", "Decisions", "in_any_block"]

AT_DELIVERY = "sieve"  # the position of a verdict for one final recipient of scanned mail

_BLOCK = 16384  # as in the index decisions_by_message
_AT_ONCE = 2000
_COLUMNS = ("seq", *DecisionRow._fields)
_ADDRESS = re.compile(r"""(?<![^\s<,;:("])[^\s<>,;:()"@]+@[^\s<>,;:()"]+""")


class Decisions:
    """A decision's number gives the order in which they were stored."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, entries: Sequence[tuple[DecisionRow, Sample]]) -> None:
        rows = [row for row, _ in entries]
        tables = (
            ("decisions", _COLUMNS, [cells_of(row) for row in rows]),
            ("decision_keys", KEY_COLUMNS, [keys(row, _message_id(s)) for row, s in entries]),
            ("decision_views", ("seq", "view"), [(stored_sample(s),) for _, s in entries]),
        )
        with self._database.transaction():
            first = (self._database.query("SELECT max(seq) FROM decisions")[0][0] or 0) + 1
            for table, columns, cells in tables:
                numbered = [(seq, *row) for seq, row in enumerate(cells, first)]
                self._database.insert(table, columns, numbered)
            self._add_to_totals([(row.at, row.verdict) for row in rows], 1)
            self._merge_retries(first, rows)

    def sample(self, message_id: str, owner: str | None = None) -> Sample | None:
        """That of the decision which `latest` gives."""
        latest = self._numbers_of(message_id, *_made_for(owner))[:1]
        return next(iter(self.samples(latest).values()), None)

    def samples(self, numbers: Collection[int]) -> dict[int, Sample]:
        rows = self._database.query(f"SELECT seq, view FROM decision_views WHERE {_among(numbers)}")
        return {seq: loaded_sample(stored) for seq, stored in rows}

    def on_message(self, message_id: str) -> dict[int, DecisionRow]:
        """All decisions on a message by their numbers, newest first."""
        return self.numbered(self._numbers_of(message_id))

    def latest(self, message_id: str, owner: str | None = None) -> DecisionRow | None:
        """The last decision on a message; if an owner is given, the last one made for them."""
        return self._latest(message_id, *_made_for(owner))

    def latest_scan(self, message_id: str) -> DecisionRow | None:
        return self._latest(message_id, "position <> ?", AT_DELIVERY)

    def search(self, *, limit: int = 50, **criteria: Unpack[Criteria]) -> list[DecisionRow]:
        """Newest first."""
        return list(self.numbered(self.matching(limit=limit, **criteria)).values())

    def matching(self, *, limit: int, **criteria: Unpack[Criteria]) -> list[int]:
        """The numbers of the decisions that `search` gives."""
        wanted, values = condition(criteria, lambda key: _among(self._numbers_of(key)))
        rows = self._database.query(
            f"SELECT seq FROM decision_keys WHERE {wanted} ORDER BY seq DESC LIMIT ?",
            [*values, limit],
        )
        return [seq for (seq,) in rows]

    def numbered(self, numbers: Sequence[int]) -> dict[int, DecisionRow]:
        """Those of the decisions that still exist, in the order asked for."""
        found = self._where(_among(numbers))
        return {seq: found[seq] for seq in numbers if seq in found}

    def count(self) -> int:
        return int(self._database.query("SELECT sum(messages) FROM decision_totals")[0][0] or 0)

    def expire(self, before: float) -> int:
        """In short transactions, so that a correction never waits long."""
        expired = 0
        while rows := self._database.query(
            "SELECT seq FROM decisions WHERE at < ? LIMIT ?", [before, _AT_ONCE]
        ):
            expired += self._delete([seq for (seq,) in rows])
        return expired

    def erase_user(self, user: str, user_of: Callable[[str], str]) -> int:
        """Delete the decisions on mail from, to or for any address that stands for this user.

        Call it while the user's labels still exist: they show what else has reached her.
        """
        if not user:
            return 0
        labelled = self._database.query("SELECT id FROM labels WHERE owner = ?", [user])
        received, numbers = {key for (key,) in labelled}, set()
        named: set[str] = set()
        for number, key, position, addresses in self._addresses():
            if user in map(user_of, addresses):
                numbers.add(number)
                (received if position == AT_DELIVERY else named).add(key)
        # The rest came to an alias that only the MTA knows.
        for key in received - named:
            numbers.update(
                n for n, row in self.on_message(key).items() if row.position != AT_DELIVERY
            )
        return self._delete(numbers)

    def index_afresh(self) -> None:
        """Fill the tables that are derived from the decisions: search keys and totals."""
        for table in ("decision_keys", "decision_totals"):
            self._database.execute(f"DELETE FROM {table}")
        last = 0
        while rows := self._where(f"seq > {last} ORDER BY seq LIMIT {_AT_ONCE}"):
            message_ids = {}
            with suppress(StoreError):  # one damaged sample must not keep the database shut
                message_ids = {n: _message_id(sample) for n, sample in self.samples(rows).items()}
            cells = [(n, *keys(row, message_ids.get(n, ""))) for n, row in rows.items()]
            self._database.insert("decision_keys", KEY_COLUMNS, cells)
            self._add_to_totals([(row.at, row.verdict) for row in rows.values()], 1)
            last = max(rows)

    def _where(self, clause: str) -> dict[int, DecisionRow]:
        rows = self._database.query(f"SELECT {', '.join(_COLUMNS)} FROM decisions WHERE {clause}")
        return {row[0]: row_of(row[1:]) for row in rows}

    def _latest(self, message_id: str, *condition: str) -> DecisionRow | None:
        latest = self._numbers_of(message_id, *condition)[:1]
        return next(iter(self.numbered(latest).values()), None)

    def _numbers_of(self, message_id: str, condition: str = "TRUE", *values: str) -> list[int]:
        """Newest first."""
        rows = self._database.query(
            f"SELECT seq FROM decisions WHERE {in_any_block(self._database)}"
            f" AND id = ? AND {condition}",
            [storable(message_id), *values],
        )
        return sorted((seq for (seq,) in rows), reverse=True)

    def _addresses(self) -> Iterator[tuple[int, str, str, list[str]]]:
        """Each decision's number, id, position, and whom it names."""
        # Where the MTA did not tell the recipients, only the header does.
        rows = self._database.stream(
            "SELECT seq, id, position, owner, sender, recipients, author, (SELECT view FROM"
            " decision_views v WHERE decisions.recipients = '' AND v.seq = decisions.seq)"
            " FROM decisions"
        )
        for number, key, position, owner, sender, recipients, headers, view in rows:
            if view:
                headers = " ".join([headers, *map(loaded_sample(view).view.header, ("to", "cc"))])
            named = [owner, sender, *recipients.split("\n"), *_ADDRESS.findall(headers)]
            yield number, key, position, named

    def _merge_retries(self, first: int, added: Sequence[DecisionRow]) -> None:
        """A recipient leaves the decision on a deferred attempt when the message comes again."""
        deferred = self._where(
            f"outcome = 'deferred' AND id IN (SELECT id FROM decisions WHERE seq >= {first})"
        )
        if not deferred:
            return
        rows = deferred | dict(enumerate(added, first))
        waiting: dict[tuple[str, str], int] = {}  # by id and recipient
        changed: dict[int, DecisionRow] = {}
        for number, row in sorted(rows.items()):
            copies = [(row.id, recipient) for recipient in row.recipients or [""]]
            for earlier in {waiting.pop(copy) for copy in copies if copy in waiting}:
                attempt = changed.get(earlier, rows[earlier])
                left = tuple(name for name in attempt.recipients if name not in row.recipients)
                changed[earlier] = attempt._replace(recipients=left)
                changed[number] = row._replace(attempts=attempt.attempts + 1)
            if row.outcome == "deferred":
                waiting |= dict.fromkeys(copies, number)
        self._database.execute_many(
            "UPDATE decisions SET attempts = ?, recipients = ? WHERE seq = ?",
            [(row.attempts, storable("\n".join(row.recipients)), n) for n, row in changed.items()],
        )
        self._delete((changed.keys() & deferred.keys()) - set(waiting.values()))

    def _delete(self, numbers: Collection[int]) -> int:
        these = _among(numbers)
        with self._database.transaction():
            gone = self._database.query(f"SELECT at, verdict FROM decisions WHERE {these}")
            self._add_to_totals(gone, -1)
            self._database.execute("DELETE FROM decision_totals WHERE messages = 0")
            for table in ("decision_views", "decision_keys", "decisions"):
                self._database.execute(f"DELETE FROM {table} WHERE {these}")
        return len(gone)

    def _add_to_totals(self, verdicts: Iterable[tuple[float, str]], sign: int) -> None:
        totals = Counter((int(at // 3600), verdict) for at, verdict in verdicts)
        self._database.execute_many(
            "INSERT INTO decision_totals (hour, verdict, messages) VALUES (?, ?, ?)"
            " ON CONFLICT (hour, verdict)"
            " DO UPDATE SET messages = decision_totals.messages + excluded.messages",
            [(*key, sign * messages) for key, messages in totals.items()],
        )


def in_any_block(database: Database, size: int = _BLOCK) -> str:
    """A condition that all decisions meet, without which an index of ids cannot be used."""
    ((first, last),) = database.query(
        "SELECT (SELECT min(seq) FROM decisions), (SELECT max(seq) FROM decisions)"
    )
    blocks = range((first or 0) // size, (last or 0) // size + 2)
    return f"seq / {size} IN ({', '.join(map(str, blocks))})"


def _made_for(owner: str | None) -> tuple[str, ...]:
    return () if owner is None else ("owner = ?", storable(owner))


def _among(numbers: Collection[int]) -> str:
    # Written out, as there may be more of them than a statement can take parameters.
    return f"seq IN ({', '.join(f'{seq:d}' for seq in numbers) or 'NULL'})"


def _message_id(sample: Sample) -> str:
    return sample.view.header("message-id")
