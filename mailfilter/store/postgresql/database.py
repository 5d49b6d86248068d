"""The store's operations on PostgreSQL. A lost connection is replaced at the next call."""

import itertools
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import psycopg

from mailfilter.errors import StoreError
from mailfilter.store.copying import copy_database
from mailfilter.store.database import Database, Row
from mailfilter.store.files import drafted
from mailfilter.store.migrations import MIGRATIONS, is_current
from mailfilter.store.postgresql import dialect
from mailfilter.store.postgresql.connections import Connection, Connections
from mailfilter.store.postgresql.loop_guard import LoopGuard
from mailfilter.store.postgresql.watcher import Watcher
from mailfilter.store.sqlite import Sqlite

_Result = TypeVar("_Result")

_BATCH_BYTES = 4 << 20
_BATCH_ROWS = 500
_WRITTEN_TABLE = re.compile(r"(?:INSERT INTO|^UPDATE|DELETE FROM|^COPY) (\w+)")


class _Open(threading.local):
    """The transaction or snapshot that this thread is in."""

    connection: Connection | None = None
    written: set[str]


class Postgresql(Database):
    def __init__(self, url: str) -> None:
        self._connections = Connections(url)
        self.name = self._connections.name
        self._open = _Open()
        self._cursors = itertools.count()
        self._guard = LoopGuard(self.name)
        self._watcher = Watcher(self._connections)
        try:
            self._migrate()
        except StoreError:
            self.close()
            raise

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self._read(lambda connection: dialect.fetch(connection, sql, parameters))

    def watch(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        if self._open.connection:
            return self.query(sql, parameters)
        question = (sql, tuple(parameters))
        if question in self._watcher.answers:
            return self._watcher.answers[question]
        return self._read(lambda connection: self._watcher.ask(connection, question))

    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Row]:
        if connection := self._open.connection:
            for batch in self._batches(connection, sql, parameters):
                yield from batch
            return

        def batches() -> Iterator[list[Row]]:
            with self._begun(dialect.BEGIN_READING) as connection:
                yield from self._batches(connection, sql, parameters)
                connection.commit()

        pending = batches()
        while batch := self._guard.call(lambda: next(pending, [])):
            yield from batch

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        with self._writing(sql) as cursor:
            return cursor.execute(dialect.numbered(sql), parameters).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        # In lists, as making the rows may need the connection, which a batch keeps to itself.
        remaining = iter(rows)
        with self._writing(sql) as cursor:
            while batch := list(itertools.islice(remaining, _BATCH_ROWS)):
                cursor.executemany(dialect.numbered(sql), batch)

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        sql = f"COPY {table} ({', '.join(columns)}) FROM STDIN"
        with self._writing(sql) as cursor:
            with cursor.copy(sql) as copy:
                for row in rows:
                    copy.write_row(row)
            if "seq" in columns:
                cursor.execute(dialect.advance_key(table))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._open.connection:
            yield
            return
        with self._entered(dialect.BEGIN_WRITING) as connection:
            yield
            self._watcher.announce(connection, self._open.written)
            connection.commit()
            with suppress(psycopg.Error):  # too late to fail; the watcher will catch up
                self._watcher.refresh(connection, self._open.written)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._entered(dialect.BEGIN_READING):
            yield

    def scrub(self) -> None:
        tables = "labels, examples, decisions, decision_keys, decision_views, model_pieces"
        self._read(lambda connection: connection.execute(f"VACUUM {tables}"))

    def backup(self, target: Path) -> None:
        with drafted(target) as draft, closing(Sqlite(draft)) as copy:
            copy_database(self, copy)

    def close(self) -> None:
        self._watcher.close()
        self._guard.close()

    def _migrate(self) -> None:
        if self.query("SHOW server_encoding")[0][0] not in ("UTF8", "SQL_ASCII"):
            raise StoreError(f"database {self.name} must be created with the encoding UTF8")
        if is_current(self._applied(), self.name):
            return
        with self.transaction():
            self.execute("CREATE TABLE IF NOT EXISTS mailfilter_migrations (name TEXT NOT NULL)")
            applied = self._applied()
            for name, statements in MIGRATIONS.items():
                if name not in applied:
                    for statement in statements:
                        if callable(statement):
                            statement(self)
                        else:
                            self.execute(dialect.schema_statement(statement))
                    self.execute("INSERT INTO mailfilter_migrations VALUES (?)", [name])

    def _applied(self) -> set[str]:
        if self.query("SELECT to_regclass('mailfilter_migrations') IS NULL")[0][0]:
            return set()
        return {name for (name,) in self.query("SELECT name FROM mailfilter_migrations")}

    def _read(self, step: Callable[[Connection], _Result]) -> _Result:
        def borrowing() -> _Result:
            with self._connections.borrowed(step) as (_, result):
                return result

        with self._reporting():
            connection = self._open.connection
            return step(connection) if connection else self._guard.call(borrowing)

    def _batches(
        self, connection: Connection, sql: str, parameters: Sequence[Any]
    ) -> Iterator[list[Row]]:
        # The cursor ends with its transaction, so one that is abandoned needs no closing.
        name, size = f"stream_{next(self._cursors)}", 1
        with self._reporting():
            declaration = f"DECLARE {name} NO SCROLL CURSOR FOR {dialect.numbered(sql)}"
            connection.execute(declaration, parameters)
            while batch := connection.execute(
                f"FETCH {size} FROM {name}", binary=True, prepare=False
            ).fetchall():
                yield batch
                widest = max(sum(len(c) for c in row if isinstance(c, bytes)) for row in batch)
                size = min(_BATCH_BYTES // (widest + 1) + 1, size * 4, _BATCH_ROWS)

    @contextmanager
    def _writing(self, sql: str) -> Iterator[psycopg.Cursor[Row]]:
        with self.transaction(), self._reporting():
            assert self._open.connection
            self._open.written.update(_WRITTEN_TABLE.findall(sql))
            yield self._open.connection.cursor()

    @contextmanager
    def _entered(self, begin: str) -> Iterator[Connection]:
        with self._begun(begin) as connection:
            self._open.connection, self._open.written = connection, set()
            try:
                yield connection
            finally:
                self._open.connection = None

    @contextmanager
    def _begun(self, begin: str) -> Iterator[Connection]:
        with self._reporting(), self._connections.borrowed(lambda c: c.execute(begin)) as lent:
            yield lent[0]

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._connections.failure(error) from None
