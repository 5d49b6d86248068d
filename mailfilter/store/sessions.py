"""Sessions of the review page that were logged out, each kept until it would have expired."""

import time

from mailfilter.store.database import Database


class EndedSessions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, session: str, expires: float) -> None:
        with self._database.transaction():
            self._database.execute("DELETE FROM ended_sessions WHERE expires < ?", [time.time()])
            self._database.execute(
                "INSERT INTO ended_sessions (id, expires) VALUES (?, ?) ON CONFLICT DO NOTHING",
                [session, expires],
            )

    def __contains__(self, session: str) -> bool:
        return bool(self._database.query("SELECT 1 FROM ended_sessions WHERE id = ?", [session]))
