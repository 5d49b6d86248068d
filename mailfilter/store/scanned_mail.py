"""The questions that learning asks of past decisions. Each answer is by number, oldest first."""

from collections.abc import Collection, Sequence
from typing import Any

from mailfilter.store.database import Database
from mailfilter.store.decision_search import message_id_hash
from mailfilter.store.decisions import DecisionRow, Decisions, in_any_block

_MOST_COPIES = 200
_BLOCK = 1024  # as in the index decision_keys_by_message


class ScannedMail:
    def __init__(self, database: Database, decisions: Decisions) -> None:
        self._database, self._decisions = database, decisions

    def between(self, after: float, before: float, limit: int) -> dict[int, DecisionRow]:
        return self._rows(
            "SELECT seq FROM decisions WHERE at > ? AND at < ? ORDER BY at LIMIT ?",
            [after, before, limit],
        )

    def for_owners(
        self, owners: Collection[str], before: float, among: int
    ) -> dict[int, DecisionRow]:
        """Among so many of the latest before a time."""
        if not owners:
            return {}
        return self._rows(
            "SELECT seq FROM (SELECT seq, owner FROM decisions WHERE at < ? ORDER BY at DESC"
            f" LIMIT ?) AS latest WHERE owner IN ({', '.join('?' * len(owners))}) ORDER BY seq",
            [before, among, *owners],
        )

    def with_message_id(self, message_id: str) -> dict[int, DecisionRow]:
        return self._rows(
            f"SELECT seq FROM decision_keys WHERE {in_any_block(self._database, _BLOCK)}"
            " AND message_id_hash = ? ORDER BY seq LIMIT ?",
            [message_id_hash(message_id), _MOST_COPIES],
        )

    def _rows(self, sql: str, values: Sequence[Any]) -> dict[int, DecisionRow]:
        return self._decisions.numbered([seq for (seq,) in self._database.query(sql, values)])
