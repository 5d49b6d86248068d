"""Rescue from a damaged SQLite file what cannot be made again: labels, rules and examples.

The file is only read. Weights and decisions are left behind; the models are rebuilt.
"""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from mailfilter.errors import StoreError
from mailfilter.store import records
from mailfilter.store.copying import count_rows, filling, tables
from mailfilter.store.database import Database, Row
from mailfilter.store.journal import GIVEN, INFERRED

# The tables worth saving, each with calls that fail on a damaged value in one of its columns.
_PRECIOUS: dict[str, dict[str, Callable[[Any], object]]] = {
    "labels": {
        "label": ("spam", "ham").index,
        "origin": (GIVEN + INFERRED).index,
        "effect": json.loads,
        "view": records.loaded_sample,
    },
    "counters": {"value": int},
    "rules": {"action": ("allow", "deny").index},
    "thresholds": {"value": float},
    "correspondents": {"fact": int, "at": float},
    "correspondent_secret": {"secret": bytes.fromhex},
    "named_models": {"summary": json.loads},
    "examples": {"data": records.decode},
}
# A damaged inner page hides thousands of rows; after this many failures, nothing more will come.
_MAX_FAILURES_IN_A_ROW = 200_000


def salvage_database(source: Path, target: Database) -> dict[str, int]:
    """The number of rows saved of each table."""
    with closing(_open_leniently(source)) as wreck, filling(target):
        for table, checks in _PRECIOUS.items():
            # A file from an earlier release lacks some tables and columns.
            present = {column[1] for column in wreck.execute(f"PRAGMA table_info({table})")}
            if not (columns := [c for c in tables()[table] if c in present and c != "seq"]):
                continue
            rows = _readable_rows(wreck, table, columns)
            target.execute_many(
                f"INSERT INTO {table} ({', '.join(columns)})"
                f" VALUES ({', '.join('?' * len(columns))}) ON CONFLICT DO NOTHING",
                (row for row in rows if _passes(dict(zip(columns, row, strict=True)), checks)),
            )
    return {table: rows for table, rows in count_rows(target).items() if table in _PRECIOUS}


def _open_leniently(path: Path) -> sqlite3.Connection:
    try:
        wreck = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
        # This makes SQLite accept a file that is shorter than its header says.
        wreck.execute("PRAGMA writable_schema = ON")
        wreck.execute("SELECT seq FROM labels LIMIT 0")
    except sqlite3.Error as error:
        raise StoreError(f"nothing can be read from {path} ({error}); restore a backup") from None
    return wreck


def _readable_rows(wreck: sqlite3.Connection, table: str, columns: list[str]) -> Iterator[Row]:
    """One row a query, since an error loses the row that the cursor has read ahead."""
    select = f"SELECT rowid, {', '.join(columns)} FROM {table} WHERE rowid >= ? ORDER BY 1 LIMIT 1"
    position = failures = 0
    while failures < _MAX_FAILURES_IN_A_ROW:
        try:
            row = wreck.execute(select, [position]).fetchone()
        except sqlite3.DatabaseError:
            row = (None,)
        if row is None:
            return
        if None in row or row[0] < position:
            position, failures = position + 1, failures + 1
        else:
            position, failures = row[0] + 1, 0
            yield row[1:]


def _passes(row: dict[str, Any], checks: dict[str, Callable[[Any], object]]) -> bool:
    try:
        for column, check in checks.items():
            check(row[column])
    except (StoreError, TypeError, ValueError):
        return False
    return True
