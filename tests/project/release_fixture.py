"""Store a small database of today's format: python -m tests.project.release_fixture NAME

Run it once for each release that changes what is stored. All its mail is model-written.
"""

import json
import lzma
import sys
import tempfile
from pathlib import Path

from tests.support.command import run, run_json
from tests.support.daemon import Daemon
from tests.support.mails import message, write_folders

RELEASED = Path(__file__).parent / "released"
ORDERS = Path(__file__).parent.parent.parent / "docs/orders"
USER = ("--user", "ann@example.test")
CORRECTED, PERSONAL = message("ham", 500, extra="Vaduz"), message("spam", 500, extra="allotment")
ORDER = b"Subject: Order 55512\n\nOrder number: 55512\nTotal: 120.50 EUR\n"


def observed(db):
    """What a user can see of the database, leaving out what a better model may change."""

    def ask(*arguments, stdin=None):
        return run_json("--db", db, *arguments, stdin=stdin)

    (status,) = ask("status")
    probes = [message("spam", 999), message("ham", 999), CORRECTED, PERSONAL]
    (decision,) = ask("log")
    return {
        "status": [status[name] for name in ("labels", "corrections", "users", "decisions")],
        "verdicts": [
            [ask("classify", *user, stdin=raw)[0]["verdict"] for raw in probes]
            for user in ((), USER)
        ],
        "decision": [decision[name] for name in ("id", "sender", "recipients", "subject")],
        "recalled": ask("explain", "--id", decision["id"])[0]["verdict"],
        "rules": ask("rules", "list"),
        "category": ask("category", "predict", "kinds", "-", stdin=probes[0])[0]["labels"],
        "fields": ask("extract", "predict", "orders", "-", stdin=ORDER)[0]["values"]["total"],
    }


def write(name):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        db = folder / "site.db"
        run("--db", db, "train", *write_folders(folder / "mail", 25))
        run("--db", db, "feedback", "spam", stdin=CORRECTED)
        run("--db", db, "feedback", "ham", *USER, stdin=PERSONAL)
        run("--db", db, "rules", "deny", "203.0.113.0/24")
        run("--db", db, "category", "train", "kinds", folder / "mail")
        run("--db", db, "extract", "train", "orders", ORDERS / "marked.csv")
        with Daemon(
            db, "listen", upstream=f"maildir:{folder}/out", hostname="mx.example"
        ) as daemon:
            daemon.send(message("ham", 600))
        run("--db", db, "backup", folder / "copy.db")
        (RELEASED / f"{name}.json").write_text(json.dumps(observed(db), indent=1) + "\n")
        (RELEASED / f"{name}.db.xz").write_bytes(lzma.compress((folder / "copy.db").read_bytes()))


if __name__ == "__main__":
    write(sys.argv[1])
