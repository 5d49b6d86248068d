"""The spam model's derived state: a snapshot in several parts, and the deltas since."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mailfilter.store.database import Database


class Part(NamedTuple):
    version: int
    is_delta: bool
    data: bytes


class Weights:
    """Writers hold a transaction, so that a label and its weights commit together."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def version(self) -> int:
        """Grows with every change to the model; 0 before the first."""
        return self._database.watch("SELECT max(seq) FROM model_pieces")[0][0] or 0

    def oldest_version(self) -> int:
        """Where the snapshot starts."""
        return self._database.query("SELECT min(seq) FROM model_pieces")[0][0] or 0

    def first_part(self) -> bytes | None:
        rows = self._database.query("SELECT data FROM model_pieces ORDER BY seq LIMIT 1")
        return rows[0][0] if rows else None

    def parts_after(self, version: int) -> Iterator[Part]:
        rows = self._database.stream(
            "SELECT seq, role, data FROM model_pieces WHERE seq > ? ORDER BY seq", [version]
        )
        return (Part(seq, role == "delta", data) for seq, role, data in rows)

    def append_delta(self, data: bytes) -> None:
        self._insert("delta", data)

    def replace_all(self, parts: Iterable[bytes]) -> int:
        """The size of the new snapshot."""
        self._database.execute("DELETE FROM model_pieces")
        return sum(self._insert("snapshot", data) for data in parts)

    def _insert(self, role: str, data: bytes) -> int:
        self._database.execute(
            "INSERT INTO model_pieces (role, size, data) VALUES (?, ?, ?)", [role, len(data), data]
        )
        return len(data)
