"""Open a database, migrated to the current schema, with one object for each kind of record."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from mailfilter.errors import StoreError
from mailfilter.settings.loading import is_url
from mailfilter.store.catalog import Catalog
from mailfilter.store.correspondents import CorrespondentFacts
from mailfilter.store.counters import Counters
from mailfilter.store.database import Database
from mailfilter.store.decisions import Decisions
from mailfilter.store.journal import Journal
from mailfilter.store.review import Review
from mailfilter.store.rules import Rules
from mailfilter.store.scanned_mail import ScannedMail
from mailfilter.store.sessions import EndedSessions
from mailfilter.store.sqlite import Sqlite
from mailfilter.store.weights import Weights


class Store:
    """Usable from any thread, but not across a fork: each process opens its own."""

    def __init__(self, location: str) -> None:
        self.database = open_database(location)
        self.counters = Counters(self.database)
        self.journal = Journal(self.database, self.counters)
        self.weights = Weights(self.database)
        self.decisions = Decisions(self.database)
        self.scanned = ScannedMail(self.database, self.decisions)
        self.review = Review(self.database)
        self.ended_sessions = EndedSessions(self.database)
        self.catalog = Catalog(self.database, self.counters)
        self.rules = Rules(self.database, self.counters)
        self.correspondents = CorrespondentFacts(self.database)

    def transaction(self) -> AbstractContextManager[None]:
        return self.database.transaction()

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_database(location: str) -> Database:
    if not is_url(location):
        return Sqlite(Path(location))
    if not location.startswith(("postgresql://", "postgres://")):
        raise StoreError("a database is a SQLite file or a URL that starts with postgresql://")
    try:
        from mailfilter.store.postgresql.database import Postgresql
    except ImportError:
        raise StoreError(
            "PostgreSQL needs psycopg: install mailfilter with its [postgresql] extra"
        ) from None
    return Postgresql(location)
