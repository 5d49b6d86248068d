"""Copy every row of one database into an empty one, in one transaction."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from mailfilter.errors import StoreError
from mailfilter.store.database import Database
from mailfilter.store.migrations import MIGRATIONS


def copy_database(source: Database, target: Database) -> dict[str, int]:
    """The number of rows in each table. The source may be in use."""
    with source.snapshot(), filling(target):
        for table, columns in tables().items():
            rows = source.stream(f"SELECT {', '.join(columns)} FROM {table} ORDER BY 1")
            target.insert(table, columns, rows)
        return count_rows(target)


@contextmanager
def filling(target: Database) -> Iterator[None]:
    """A transaction on a database that holds nothing yet."""
    with target.transaction():
        for table in tables():
            if target.query(f"SELECT 1 FROM {table} LIMIT 1"):
                raise StoreError(
                    f"{target.name} already holds data ({table}); copy into a new database"
                )
        yield


def count_rows(database: Database) -> dict[str, int]:
    return {table: database.query(f"SELECT count(*) FROM {table}")[0][0] for table in tables()}


def tables() -> dict[str, list[str]]:
    """The columns of each table, read off the migrations so that none can be overlooked."""
    with closing(sqlite3.connect(":memory:")) as blank:
        for statements in MIGRATIONS.values():
            for statement in statements:
                if not callable(statement):
                    blank.execute(statement.format(key="", bytes=""))
        names = blank.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            name: [column[1] for column in blank.execute(f"PRAGMA table_info({name})")]
            for (name,) in names
        }
