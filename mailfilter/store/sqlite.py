"""The SQLite database: one file in WAL mode, private to the account that owns its folder."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mailfilter.errors import StoreError
from mailfilter.store.database import LOCK_WAIT_SECONDS, Database, Row, damaged
from mailfilter.store.files import create_private, drafted
from mailfilter.store.migrations import MIGRATIONS, Statement, is_current

_ROWS_A_STATEMENT = 32
_CACHE_KIB_A_THREAD = 512
_APPLIED = "SELECT name FROM _sqlite_migrations WHERE migration_set = 'mailfilter'"
_TYPES = {"key": "INTEGER PRIMARY KEY AUTOINCREMENT", "bytes": "BLOB"}
_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
_DENIED = {sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY}


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = str(path)
        self._local = threading.local()
        self._connections: dict[sqlite3.Connection, threading.Thread] = {}
        try:
            create_private(path)
            self._migrate()
        except (OSError, sqlite3.Error) as error:
            self.close()
            raise self._failure(error) from error

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        try:
            return self._connection().execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Row]:
        with self._reporting():
            # Not `yield from` the cursor, whose close would fail once the database is closed.
            yield from iter(self._connection().execute(sql, parameters).fetchone, None)

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        with self._reporting():
            return self._connection().execute(sql, parameters).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._reporting():
            self._connection().executemany(sql, rows)

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        # Each statement gives up the interpreter's lock, which a busy worker is slow to return.
        marks, remaining = f"({', '.join('?' * len(columns))})", iter(rows)
        with self.transaction():
            while batch := list(islice(remaining, _ROWS_A_STATEMENT)):
                values = ", ".join([marks] * len(batch))
                self.execute(
                    f"INSERT INTO {table} ({', '.join(columns)}) VALUES {values}",
                    list(chain.from_iterable(batch)),
                )

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._reporting():
            connection = self._connection()
            if connection.in_transaction:
                yield
                return
            # A deferred transaction that reads first fails at once under a second writer.
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self.execute("BEGIN")
        try:
            yield
        finally:
            self._connection().rollback()

    def scrub(self) -> None:
        # secure_delete alone misses the copies that stay behind when rows move between pages.
        self.execute("VACUUM")
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while self.query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            if time.monotonic() > deadline:
                raise StoreError(f"a long read keeps deleted text in {self.path}; try again")
            time.sleep(0.05)

    def backup(self, target: Path) -> None:
        if target.exists() and target.samefile(self.path):
            raise StoreError(f"{target} is the database itself")
        with self._reporting(), drafted(target) as draft, closing(sqlite3.connect(draft)) as copy:
            self._connection().backup(copy)
            # Pages are copied unread, and a damaged copy must not replace a good one.
            if copy.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise damaged(f"database {self.path}", "its pages fail their check")

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[0].close()
        self._local = threading.local()

    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            self._close_abandoned()
            # SQLite itself would put a file that all may read in the place of a deleted one.
            existing = f"{self.path.absolute().as_uri()}?mode=rw"
            connection = sqlite3.connect(
                existing, LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
            )
            self._connections[connection] = threading.current_thread()
            connection.execute("PRAGMA synchronous = FULL")
            # Some builds default to ON, which writes every page of an old snapshot once more.
            connection.execute("PRAGMA secure_delete = FAST")
            connection.execute("PRAGMA journal_size_limit = 16777216")
            if len(self._connections) > 1:
                # A daemon has a dozen threads, and any write empties the others' caches anyway.
                connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB_A_THREAD}")
            self._local.connection = connection
        return connection

    def _close_abandoned(self) -> None:
        """A caller that starts a thread for each request would run out of file descriptors."""
        for connection, thread in self._connections.copy().items():
            if not thread.is_alive() and self._connections.pop(connection, None) is not None:
                connection.close()

    def _migrate(self) -> None:
        with self.snapshot():
            tables = self.query("SELECT name FROM sqlite_master WHERE type = 'table'")
            applied = self.query(_APPLIED) if ("_sqlite_migrations",) in tables else []
        if tables and not applied:
            raise StoreError(f"{self.path} is another program's database")
        current = is_current({name for (name,) in applied}, self.name)
        _enable_wal(self._connection())
        if current:
            return
        # Imported only now: it loads pandas wherever that is installed, at 35 MiB a process.
        import sqlite_utils.migrations

        migrations = sqlite_utils.migrations.Migrations("mailfilter")
        for name, statements in MIGRATIONS.items():
            migrations(name=name)(self._migration(statements))
        database = sqlite_utils.Database(self._connection(), execute_plugins=False)
        with self.transaction():
            migrations.apply(database)

    def _migration(self, statements: Sequence[Statement]) -> Callable[[object], None]:
        def apply(_: object) -> None:
            for statement in statements:
                if callable(statement):
                    statement(self)
                else:
                    self.execute(statement.format(**_TYPES))

        return apply

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> StoreError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGE:
            return damaged(f"database {self.path}", error)
        writable = (
            os.access(p, os.W_OK, effective_ids=True) for p in (self.path, self.path.parent)
        )
        if code in _DENIED and not all(writable):
            return StoreError(
                f"database {self.path}: this account may not write to the file and its folder,"
                " which even reading needs; run the command as their owner"
            )
        if str(error).startswith("Could not decode"):  # Python's own error, which has no code
            return damaged(f"database {self.path}", "it holds text that is not UTF-8")
        return StoreError(f"database {self.path}: {getattr(error, 'strerror', None) or error}")


def _enable_wal(connection: sqlite3.Connection) -> None:
    # SQLite does not wait for a lock here, so two first users can meet.
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                connection.execute("PRAGMA page_size = 4096")
                connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
