"""Named models (category and extraction) with the examples that they were built from."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from mailfilter.errors import InputError
from mailfilter.store import records
from mailfilter.store.counters import Counters
from mailfilter.store.database import Database

Kind = Literal["category", "extraction", "embedding"]  # the last are files that category models use


class Entry(NamedTuple):
    name: str
    revision: int  # grows with every save, even across a delete
    at: float
    summary: dict[str, Any]  # what a listing shows and what `retrain` needs


class Example(NamedTuple):
    id: str
    record: Any  # anything that JSON can hold
    owner: str = ""  # the user who gave it, so that it can be erased


class Catalog:
    """Wrap calls that belong together, such as examples and their model, in one transaction."""

    def __init__(self, database: Database, counters: Counters) -> None:
        self._database = database
        self._counters = counters

    def entries(self, kind: Kind) -> list[Entry]:
        rows = self._database.query(
            "SELECT name, revision, at, summary FROM named_models WHERE kind = ? ORDER BY name",
            [kind],
        )
        return [Entry(name, revision, at, json.loads(text)) for name, revision, at, text in rows]

    def revision(self, kind: Kind, name: str) -> int | None:
        """Cheap enough to ask before every message."""
        rows = self._database.watch("SELECT kind, name, revision FROM named_models")
        return next((int(row[2]) for row in rows if row[:2] == (kind, name)), None)

    def load(self, kind: Kind, name: str) -> tuple[Entry, bytes]:
        rows = self._database.query(
            "SELECT revision, at, summary, data FROM named_models WHERE kind = ? AND name = ?",
            [kind, name],
        )
        if not rows:
            raise self._missing(kind, name)
        revision, at, summary, data = rows[0]
        return Entry(name, revision, at, json.loads(summary)), data

    def save(self, kind: Kind, name: str, summary: Mapping[str, Any], data: bytes) -> int:
        """The new revision."""
        with self._database.transaction():
            revision = self._counters.add("catalog revision")
            self._delete_from("named_models", kind, name)
            self._database.execute(
                "INSERT INTO named_models (kind, name, revision, at, summary, data)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                [kind, name, revision, time.time(), json.dumps(summary), data],
            )
        return revision

    def delete(self, kind: Kind, name: str) -> None:
        with self._database.transaction():
            if not self._delete_from("named_models", kind, name):
                raise self._missing(kind, name)
            self.clear_examples(kind, name)

    def examples(self, kind: Kind, name: str) -> Iterator[Example]:
        """Oldest first."""
        rows = self._database.stream(
            "SELECT id, data, owner FROM examples WHERE kind = ? AND name = ? ORDER BY seq",
            [kind, name],
        )
        return (Example(key, records.decode(data), owner) for key, data, owner in rows)

    def example(self, kind: Kind, name: str, key: str) -> Example | None:
        rows = self._database.query(
            "SELECT data, owner FROM examples WHERE kind = ? AND name = ? AND id = ?",
            [kind, name, key],
        )
        return Example(key, records.decode(rows[0][0]), rows[0][1]) if rows else None

    def put_examples(self, kind: Kind, name: str, examples: Iterable[Example]) -> None:
        """An example takes the place of an earlier one with its id."""
        with self._database.transaction():
            self._database.execute_many(
                "INSERT INTO examples (kind, name, id, owner, data) VALUES (?, ?, ?, ?, ?)"
                " ON CONFLICT (kind, name, id)"
                " DO UPDATE SET owner = excluded.owner, data = excluded.data",
                ((kind, name, key, owner, records.encode(item)) for key, item, owner in examples),
            )

    def oldest_examples(self, kind: Kind, name: str, prefix: str, count: int) -> list[Example]:
        """Of those whose id starts with `prefix`."""
        rows = self._database.query(
            "SELECT id, data, owner FROM examples"
            " WHERE kind = ? AND name = ? AND substr(id, 1, ?) = ? ORDER BY seq LIMIT ?",
            [kind, name, len(prefix), prefix, count],
        )
        return [Example(key, records.decode(data), owner) for key, data, owner in rows]

    def delete_examples(self, kind: Kind, name: str, keys: Iterable[str]) -> None:
        for key in keys:
            self._database.execute(
                "DELETE FROM examples WHERE kind = ? AND name = ? AND id = ?", [kind, name, key]
            )

    def clear_examples(self, kind: Kind, name: str) -> None:
        self._delete_from("examples", kind, name)

    def erase_owner(self, owner: str) -> list[tuple[Kind, str]]:
        """Delete a user's examples; the models that had learned from them."""
        with self._database.transaction():
            models = self._database.query(
                "SELECT DISTINCT kind, name FROM examples WHERE owner = ?", [owner]
            )
            self._database.execute("DELETE FROM examples WHERE owner = ?", [owner])
        return [(kind, name) for kind, name in models]

    def _delete_from(self, table: str, kind: Kind, name: str) -> int:
        return self._database.execute(
            f"DELETE FROM {table} WHERE kind = ? AND name = ?", [kind, name]
        )

    def _missing(self, kind: Kind, name: str) -> InputError:
        known = ", ".join(entry.name for entry in self.entries(kind)) or "none"
        return InputError(f"no {kind} model is named {name!r} (stored: {known})")
