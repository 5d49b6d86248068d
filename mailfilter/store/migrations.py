"""The schema, as the steps that build it. A released step is never edited: add another.

`{key}` and `{bytes}` stand for the column types on which the databases differ. A step may end
in a function, for rows that SQL alone cannot make.
"""

from collections.abc import Callable

from mailfilter.errors import StoreError
from mailfilter.store.database import Database
from mailfilter.store.decisions import Decisions

Statement = str | Callable[[Database], None]

MIGRATIONS: dict[str, tuple[Statement, ...]] = {
    "0001_initial": (
        # The journal. `owner` is a user's address, or '' for a label that speaks for the site.
        """CREATE TABLE labels (
            seq {key},
            id TEXT NOT NULL,
            owner TEXT NOT NULL,
            label TEXT NOT NULL,
            origin TEXT NOT NULL,
            at DOUBLE PRECISION NOT NULL,
            effect TEXT NOT NULL,
            view {bytes} NOT NULL
        )""",
        "CREATE UNIQUE INDEX labels_by_message ON labels (id, owner)",
        "CREATE INDEX labels_by_expiry ON labels (origin, label, seq)",
        "CREATE INDEX labels_by_owner ON labels (owner, seq)",
        "CREATE INDEX labels_by_time ON labels (at)",
        "CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL)",
        # The shared spam model: a snapshot in several pieces, then one piece a delta.
        """CREATE TABLE model_pieces (
            seq {key},
            role TEXT NOT NULL,
            size BIGINT NOT NULL,
            data {bytes} NOT NULL
        )""",
        "CREATE TABLE personal_models (owner TEXT PRIMARY KEY, data {bytes} NOT NULL)",
        """CREATE TABLE decisions (
            seq {key},
            at DOUBLE PRECISION NOT NULL,
            id TEXT NOT NULL,
            owner TEXT NOT NULL,
            position TEXT NOT NULL,
            client TEXT NOT NULL,
            queue_id TEXT NOT NULL,
            sender TEXT NOT NULL,
            recipients TEXT NOT NULL,
            author TEXT NOT NULL,
            subject TEXT NOT NULL,
            verdict TEXT NOT NULL,
            score DOUBLE PRECISION NOT NULL,
            probability DOUBLE PRECISION NOT NULL,
            action TEXT NOT NULL,
            reason TEXT NOT NULL,
            findings TEXT NOT NULL
        )""",
        "CREATE INDEX decisions_by_time ON decisions (at)",
        # Ids are random. In blocks, a batch touches a few pages instead of one for each row.
        "CREATE INDEX decisions_by_message ON decisions ((seq / 16384), id)",
        """CREATE INDEX decisions_by_doubt
            ON decisions ((verdict <> 'unsure'), abs(probability - 0.5))
            WHERE verdict = 'unsure' OR abs(probability - 0.5) < 0.49""",
        # What a search reads, in lower case and narrow enough to be read from end to end.
        """CREATE TABLE decision_keys (
            seq {key},
            verdict TEXT NOT NULL,
            queue_id TEXT NOT NULL,
            senders TEXT NOT NULL,
            recipients TEXT NOT NULL
        )""",
        "CREATE TABLE decision_views (seq {key}, view {bytes} NOT NULL)",
        """CREATE TABLE decision_totals (
            hour BIGINT NOT NULL,
            verdict TEXT NOT NULL,
            messages BIGINT NOT NULL,
            PRIMARY KEY (hour, verdict)
        )""",
        """CREATE TABLE rules (
            pattern TEXT PRIMARY KEY,
            action TEXT NOT NULL,
            at DOUBLE PRECISION NOT NULL
        )""",
        """CREATE TABLE named_models (
            kind TEXT NOT NULL,
            name TEXT NOT NULL,
            revision BIGINT NOT NULL,
            at DOUBLE PRECISION NOT NULL,
            summary TEXT NOT NULL,
            data {bytes} NOT NULL,
            PRIMARY KEY (kind, name)
        )""",
        """CREATE TABLE examples (
            seq {key},
            kind TEXT NOT NULL,
            name TEXT NOT NULL,
            id TEXT NOT NULL,
            owner TEXT NOT NULL,
            data {bytes} NOT NULL
        )""",
        "CREATE UNIQUE INDEX examples_by_model ON examples (kind, name, id)",
    ),
    "0002_ended_sessions": (
        "CREATE TABLE ended_sessions (id TEXT PRIMARY KEY, expires DOUBLE PRECISION NOT NULL)",
    ),
    "0003_outcomes": (
        "ALTER TABLE decisions ADD COLUMN outcome TEXT NOT NULL DEFAULT 'accepted'",
        "ALTER TABLE decisions ADD COLUMN answer TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE decisions ADD COLUMN attempts BIGINT NOT NULL DEFAULT 1",
        "UPDATE decisions SET outcome = 'refused' WHERE action = 'reject'",
        "UPDATE decisions SET outcome = 'held' WHERE action = 'hold' AND position = 'milter'",
        "CREATE INDEX decisions_deferred ON decisions (id) WHERE outcome = 'deferred'",
        "DROP TABLE decision_keys",
        """CREATE TABLE decision_keys (
            seq {key},
            at DOUBLE PRECISION NOT NULL,
            verdict TEXT NOT NULL,
            outcome TEXT NOT NULL,
            queue_id TEXT NOT NULL,
            message_id_hash BIGINT NOT NULL,
            text TEXT NOT NULL
        )""",
    ),
    "0004_correspondents": (
        # `fact` and `owner` are keyed hashes.
        """CREATE TABLE correspondents (
            fact BIGINT NOT NULL,
            kind TEXT NOT NULL,
            owner BIGINT NOT NULL,
            at DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (fact)
        )""",
        "CREATE TABLE correspondent_secret (secret TEXT NOT NULL)",
    ),
    "0005_own_rules": (
        # `owner` is a user, @DOMAIN, or '' for the site.
        """CREATE TABLE owned_rules (
            pattern TEXT NOT NULL,
            action TEXT NOT NULL,
            at DOUBLE PRECISION NOT NULL,
            owner TEXT NOT NULL DEFAULT '',
            PRIMARY KEY (owner, pattern)
        )""",
        "INSERT INTO owned_rules (pattern, action, at) SELECT pattern, action, at FROM rules",
        "DROP TABLE rules",
        "ALTER TABLE owned_rules RENAME TO rules",
        """CREATE TABLE thresholds (
            owner TEXT NOT NULL,
            name TEXT NOT NULL,
            value DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (owner, name)
        )""",
    ),
    # Users' labels now hold through their effects, which the model's rebuild works out.
    "0006_learning": (
        "DROP TABLE personal_models",
        # One index for three, as each costs every correction a page.
        "DROP INDEX labels_by_expiry",
        "DROP INDEX labels_by_owner",
        "DROP INDEX labels_by_time",
        "CREATE INDEX labels_by_kind ON labels (owner, origin, label, seq, at)",
    ),
    "0007_assessments": (
        "ALTER TABLE decisions ADD COLUMN assessment {bytes} NOT NULL DEFAULT ''",
        # It reads whole rows, so it must follow the last step that adds a column to them.
        lambda database: Decisions(database).index_afresh(),
    ),
    # Small blocks, which cost a batch of scans three pages, and a user's reply a look in each.
    "0008_message_ids": (
        "CREATE INDEX decision_keys_by_message ON decision_keys ((seq / 1024), message_id_hash)",
    ),
}


def is_current(applied: set[str], database: str) -> bool:
    if applied - MIGRATIONS.keys():
        raise StoreError(f"{database} was written by a newer mailfilter; upgrade this one")
    return applied == MIGRATIONS.keys()
