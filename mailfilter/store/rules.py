"""Allow and deny rules and thresholds, with a revision number that tells readers of a change.

The owner of each is a user, `@DOMAIN` for all users of a domain, or '' for the site.
"""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from mailfilter.store.counters import Counters
from mailfilter.store.database import Database

_REVISION = "rules_revision"


class Rules:
    def __init__(self, database: Database, counters: Counters) -> None:
        self._database = database
        self._counters = counters

    def put(self, patterns: Iterable[str], action: str, owner: str = "") -> None:
        """Replaces the owner's earlier rule for the same pattern."""
        self._change(
            "INSERT INTO rules (owner, pattern, action, at) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (owner, pattern)"
            " DO UPDATE SET action = excluded.action, at = excluded.at",
            [(owner, pattern, action, time.time()) for pattern in patterns],
        )

    def remove(self, patterns: Iterable[str], owner: str = "") -> None:
        self._change(
            "DELETE FROM rules WHERE owner = ? AND pattern = ?",
            [(owner, pattern) for pattern in patterns],
        )

    def put_thresholds(self, values: Mapping[str, float], owner: str) -> None:
        self._change(
            "INSERT INTO thresholds (owner, name, value) VALUES (?, ?, ?)"
            " ON CONFLICT (owner, name) DO UPDATE SET value = excluded.value",
            [(owner, name, value) for name, value in values.items()],
        )

    def remove_thresholds(self, owner: str) -> None:
        self._change("DELETE FROM thresholds WHERE owner = ?", [(owner,)])

    def erase(self, owner: str) -> int:
        """Remove the owner's rules and thresholds, and count them."""
        with self._database.transaction():
            patterns = self.actions().get(owner, {})
            count = len(patterns) + len(self.thresholds().get(owner, {}))
            self.remove(patterns, owner)
            self.remove_thresholds(owner)
        return count

    def actions(self) -> dict[str, dict[str, str]]:
        """The action of each pattern, by owner."""
        return self._by_owner("SELECT owner, pattern, action FROM rules ORDER BY 1, 2")

    def thresholds(self) -> dict[str, dict[str, float]]:
        """The value of each setting that an owner has their own of."""
        return self._by_owner("SELECT owner, name, value FROM thresholds ORDER BY 1, 2")

    def count(self) -> int:
        return int(self._database.query("SELECT count(*) FROM rules")[0][0])

    def revision(self) -> int:
        return self._counters.get(_REVISION)

    def _change(self, statement: str, rows: list[tuple[Any, ...]]) -> None:
        with self._database.transaction():
            self._database.execute_many(statement, rows)
            self._counters.add(_REVISION)

    def _by_owner(self, query: str) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        for owner, key, value in self._database.query(query):
            found.setdefault(owner, {})[key] = value
        return found
