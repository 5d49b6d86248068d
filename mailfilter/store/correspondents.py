"""Facts about who wrote to whom, kept as keyed hashes: they can be asked about, but not listed.

The key is in the database too, so that backups and other hosts work. Whoever holds a copy can
therefore still test a guess.
"""

import hashlib
import secrets
import time
from collections.abc import Collection

from mailfilter.store.database import Database

Fact = tuple[str, ...]  # its kind, then its subjects

_SECRET = "SELECT secret FROM correspondent_secret"


class CorrespondentFacts:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def is_in_use(self) -> bool:
        """Quick enough to ask for each message."""
        return bool(self._database.watch(_SECRET))

    def add(self, owner: str, facts: Collection[Fact]) -> None:
        """A fact that is known already becomes new again."""
        with self._database.transaction():
            if not self.is_in_use:
                self._database.execute(
                    "INSERT INTO correspondent_secret (secret) VALUES (?)", [secrets.token_hex(32)]
                )
            whose, *hashes = self._hashed([(owner,), *facts])
            self._database.execute_many(
                "INSERT INTO correspondents (fact, kind, owner, at)"
                " VALUES (?, ?, ?, ?) ON CONFLICT (fact)"
                " DO UPDATE SET owner = excluded.owner, at = excluded.at",
                [
                    (number, fact[0], whose, time.time())
                    for number, fact in zip(hashes, facts, strict=True)
                ],
            )

    def find(self, facts: Collection[Fact], since: float) -> dict[Fact, float]:
        """Those that are known, each with its time."""
        if not facts or not self.is_in_use:
            return {}
        asked = dict(zip(self._hashed(facts), facts, strict=True))
        rows = self._database.query(
            f"SELECT fact, at FROM correspondents WHERE fact IN ({', '.join(map(str, asked))})"
        )
        return {asked[number]: at for number, at in rows if at >= since}

    def erase(self, owner: str, since: float = 0.0) -> None:
        if self.is_in_use:
            with self._database.transaction():
                self._database.execute(
                    "DELETE FROM correspondents WHERE owner = ? AND at >= ?",
                    [*self._hashed([(owner,)]), since],
                )

    def expire(self, kind: str, before: float) -> None:
        with self._database.transaction():
            self._database.execute(
                "DELETE FROM correspondents WHERE kind = ? AND at < ?", [kind, before]
            )

    def _hashed(self, facts: Collection[Fact]) -> list[int]:
        key = self._database.watch(_SECRET)[0][0].encode()
        texts = ("\n".join(fact).encode(errors="replace") for fact in facts)
        digests = (hashlib.blake2b(text, key=key, digest_size=8).digest() for text in texts)
        return [int.from_bytes(digest, signed=True) for digest in digests]
