"""Recent decisions, each with its sample, so that it can be found and corrected."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, TypedDict, Unpack

from mailfilter.mail.sample import Sample
from mailfilter.store import records
from mailfilter.store.database import Database, Row
from mailfilter.store.records import loaded_sample, stored_sample

_BLOCK = 16384  # as in the index decisions_by_message
_DELETED_AT_ONCE = 2000
_KEY_COLUMNS = ("seq", "verdict", "queue_id", "senders", "recipients")
_COMMON_FIRST = ".@eaoimnlstrcbpudhgfywvkxjqz"  # the letters of addresses, by frequency
_HOLDS = "LIKE ? ESCAPE '\\'"


class DecisionRow(NamedTuple):
    at: float
    id: str
    owner: str  # the user whose verdict this was; '' for the site's
    position: str
    client: str
    queue_id: str
    sender: str  # of the envelope
    recipients: tuple[str, ...]
    author: str  # the From header
    subject: str
    verdict: str
    score: float
    probability: float
    action: str
    reason: str
    findings: dict[str, Any]


_RECIPIENTS, _FINDINGS = map(DecisionRow._fields.index, ("recipients", "findings"))


class Criteria(TypedDict, total=False):
    """All that are given must hold. Letter case is ignored; None and '' stand for any."""

    sender: str | None  # any part of the envelope's sender or of the From header
    recipient: str | None  # any part of any recipient
    verdict: str | None
    queue_id: str | None
    since: float | None
    before: int | None  # a decision's number: only older ones


class Decisions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, entries: Sequence[tuple[DecisionRow, Sample]]) -> None:
        rows = [row for row, _ in entries]
        tables = (
            ("decisions", ("seq", *DecisionRow._fields), [_stored(row) for row in rows]),
            ("decision_keys", _KEY_COLUMNS, [_keys(row) for row in rows]),
            ("decision_views", ("seq", "view"), [(stored_sample(s),) for _, s in entries]),
        )
        totals = Counter((int(row.at // 3600), row.verdict) for row in rows)
        with self._database.transaction():
            first = (self._database.query("SELECT max(seq) FROM decisions")[0][0] or 0) + 1
            for table, columns, cells in tables:
                numbered = [(seq, *row) for seq, row in enumerate(cells, first)]
                self._database.insert(table, columns, numbered)
            self._database.execute_many(
                "INSERT INTO decision_totals (hour, verdict, messages) VALUES (?, ?, ?)"
                " ON CONFLICT (hour, verdict)"
                " DO UPDATE SET messages = decision_totals.messages + excluded.messages",
                [(*key, messages) for key, messages in totals.items()],
            )

    def sample(self, message_id: str) -> Sample | None:
        rows = self._database.query(
            "SELECT view FROM decision_views WHERE seq = ?", [self._latest_number(message_id)]
        )
        return loaded_sample(rows[0][0]) if rows else None

    def latest(self, message_id: str, owner: str | None = None) -> DecisionRow | None:
        """The last decision on a message; if an owner is given, the last one made for them."""
        return next(iter(self.numbered([self._latest_number(message_id, owner)]).values()), None)

    def search(self, *, limit: int = 50, **criteria: Unpack[Criteria]) -> list[DecisionRow]:
        """Newest first."""
        return list(self.numbered(self.matching(limit=limit, **criteria)).values())

    def matching(self, *, limit: int, **criteria: Unpack[Criteria]) -> list[int]:
        """The numbers of the decisions that `search` gives."""
        sender = _folded(criteria.get("sender"))
        tests = [
            ("seq < ?", criteria.get("before")),
            ("verdict = ?", _folded(criteria.get("verdict"))),
            ("queue_id = ?", _folded(criteria.get("queue_id"))),
            (f"recipients {_HOLDS}", _pattern(_folded(criteria.get("recipient")))),
            (f"senders {_HOLDS}", _pattern(_rare_tail(sender))),
            (f"senders {_HOLDS}", _pattern(sender)),
            ("seq IN (SELECT seq FROM decisions WHERE at >= ?)", criteria.get("since")),
        ]
        condition = " AND ".join(test for test, value in tests if value) or "TRUE"
        rows = self._database.query(
            f"SELECT seq FROM decision_keys WHERE {condition} ORDER BY seq DESC LIMIT ?",
            [*(value for _, value in tests if value), limit],
        )
        return [seq for (seq,) in rows]

    def numbered(self, numbers: Sequence[int]) -> dict[int, DecisionRow]:
        """Those of the decisions that still exist, in the order asked for."""
        rows = self._database.query(
            f"SELECT seq, {', '.join(DecisionRow._fields)} FROM decisions WHERE {_among(numbers)}"
        )
        found = {row[0]: _loaded(row[1:]) for row in rows}
        return {seq: found[seq] for seq in numbers if seq in found}

    def count(self) -> int:
        return int(self._database.query("SELECT count(*) FROM decisions")[0][0])

    def expire(self, before: float) -> int:
        """In short transactions, so that a correction never waits long."""
        expired = 0
        while rows := self._database.query(
            "SELECT seq FROM decisions WHERE at < ? LIMIT ?", [before, _DELETED_AT_ONCE]
        ):
            expired += self._delete([seq for (seq,) in rows])
        self._database.execute("DELETE FROM decision_totals WHERE hour < ?", [int(before // 3600)])
        return expired

    def erase_user(self, address: str) -> int:
        """Delete the decisions on mail from, to or for this address."""
        address = _folded(address)
        if not address:
            return 0
        candidates = self._database.query(
            "SELECT seq, owner, k.senders, k.recipients FROM decisions JOIN decision_keys k"
            f" USING (seq) WHERE owner = ? OR k.senders {_HOLDS} OR k.recipients {_HOLDS}",
            [address, _pattern(address), _pattern(address)],
        )
        # ann@ is a part of joann@, whose mail must stay.
        whole = re.compile(rf"(?<![^\s<,]){re.escape(address)}(?![^\s>,])")
        return self._delete([seq for seq, *texts in candidates if any(map(whole.search, texts))])

    def _latest_number(self, message_id: str, owner: str | None = None) -> int:
        rows = self._database.query(
            f"SELECT seq, owner FROM decisions WHERE {in_any_block(self._database)} AND id = ?",
            [records.storable(message_id)],
        )
        return max((seq for seq, whose in rows if owner in (None, whose)), default=0)

    def _delete(self, numbers: Collection[int]) -> int:
        with self._database.transaction():
            for table in ("decision_views", "decision_keys"):
                self._database.execute(f"DELETE FROM {table} WHERE {_among(numbers)}")
            return self._database.execute(f"DELETE FROM decisions WHERE {_among(numbers)}")


def in_any_block(database: Database) -> str:
    """A condition that all decisions meet, without which the index of ids cannot be used."""
    ((first, last),) = database.query(
        "SELECT (SELECT min(seq) FROM decisions), (SELECT max(seq) FROM decisions)"
    )
    blocks = range((first or 0) // _BLOCK, (last or 0) // _BLOCK + 2)
    return f"seq / {_BLOCK} IN ({', '.join(map(str, blocks))})"


def _among(numbers: Collection[int]) -> str:
    # Written out, as there may be more of them than a statement can take parameters.
    return f"seq IN ({', '.join(f'{seq:d}' for seq in numbers) or 'NULL'})"


def _folded(text: str | None) -> str:
    return records.storable(text or "").strip().lower()


def _pattern(part: str) -> str:
    escaped = re.sub(r"[\\%_]", r"\\\g<0>", part)
    return escaped and f"%{escaped}%"


def _rare_tail(text: str) -> str:
    """LIKE stops at each occurrence of its first letter: starting at a rare one halves a scan."""
    starts = range(min(len(text) // 2, 4) + 1)  # early, or the tail would match too much
    return text[max(starts, key=lambda at: _COMMON_FIRST.find(text[at : at + 1])) :]


def _keys(row: DecisionRow) -> Row:
    sender, author = _folded(row.sender), _folded(row.author)
    senders = author if f"<{sender}>" in f"<{author}>" else f"{sender}\n{author}"
    return row.verdict, _folded(row.queue_id), senders, _folded("\n".join(row.recipients))


def _stored(row: DecisionRow) -> Row:
    cells: list[Any] = list(row)
    cells[_RECIPIENTS] = "\n".join(row.recipients)
    cells[_FINDINGS] = json.dumps(row.findings) if row.findings else "{}"
    return tuple([records.storable(cell) if isinstance(cell, str) else cell for cell in cells])


def _loaded(cells: Row) -> DecisionRow:
    flat: dict[str, Any] = dict(zip(DecisionRow._fields, cells, strict=True))
    flat["recipients"] = tuple(filter(None, flat["recipients"].split("\n")))
    flat["findings"] = json.loads(flat["findings"])
    return DecisionRow(**flat)
