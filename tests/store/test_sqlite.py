"""What only a database in a file has to get right: ownership, erasure and damage."""

import os
import random
import shutil
import sqlite3
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from mailfilter.errors import StoreError
from mailfilter.mail.sample import Sample
from mailfilter.mail.view import View
from mailfilter.store.files import drafted
from mailfilter.store.migrations import MIGRATIONS
from mailfilter.store.salvage import salvage_database
from mailfilter.store.store import Store
from tests.support import mails, needs
from tests.support.command import run, run_json
from tests.support.decisions import decision

PAGE = 4096
NOBODY = 65534


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    run("--db", folder / "site.db", "train", *mails.write_folders(folder, 100))
    run("--db", folder / "site.db", "rules", "deny", "x.example")
    return folder


@pytest.fixture
def db(trained, tmp_path):
    return shutil.copyfile(trained / "site.db", tmp_path / "site.db")


def ruin_a_page(db, table, which):
    with closing(sqlite3.connect(db)) as connection:
        kind = "overflow" if table == "model_pieces" else "leaf"
        pages = "SELECT pageno FROM dbstat WHERE name = ? AND pagetype = ? ORDER BY path"
        (number,) = connection.execute(pages, [table, kind]).fetchall()[which]
    with db.open("r+b") as file:
        file.seek((number - 1) * PAGE)
        file.write(random.Random(0).randbytes(PAGE))


def test_what_root_creates_belongs_to_the_owner_of_the_folder(tmp_path):
    needs.root("to give files away")
    os.chown(tmp_path, NOBODY, NOBODY)
    db = tmp_path / "new/folder/site.db"
    with Store(str(db)) as store:
        store.counters.add("writes")
        run("--db", db, "backup", tmp_path / "backup.db")
        run("copy", db, tmp_path / "copy.db")
        made = {path.name: path.stat() for path in tmp_path.rglob("*")}
    assert {"new", "site.db-wal", "site.db-shm", "backup.db", "copy.db"} <= made.keys()
    assert {(status.st_uid, status.st_gid) for status in made.values()} == {(NOBODY, NOBODY)}
    assert {stat.S_IMODE(s.st_mode) for s in made.values() if stat.S_ISREG(s.st_mode)} == {0o600}


def test_an_account_that_may_not_open_the_database_is_told_so():
    needs.root("to act as another account")
    with tempfile.TemporaryDirectory() as folder:  # no other account can reach tmp_path
        Path(folder).chmod(0o755)
        Store(f"{folder}/site.db").close()
        os.seteuid(NOBODY)
        try:
            with pytest.raises(StoreError, match="this account may not write"):
                Store(f"{folder}/site.db")
        finally:
            os.seteuid(0)


def test_an_erased_user_leaves_no_byte_in_the_files_even_of_expired_mail(db):
    def traces():
        files = b"".join(path.read_bytes() for path in db.parent.glob("site.db*"))
        return {word for word in (b"ann@", b"diagnosis", b"bob@") if word in files}

    ann = {"recipients": ("ann@x.example",), "subject": "Your diagnosis"}
    bob = {"recipients": ("bob@x.example",)}
    with Store(str(db)) as daemon:
        rows = [decision(number, **(bob if number % 3 else ann)) for number in range(3000)]
        daemon.decisions.add([(row, Sample(View(text=row.subject))) for row in rows])
        daemon.decisions.expire(decision(1500).at)
        run("--db", db, "feedback", "spam", "--user", "ann@x.example", "--id", rows[-3].id)
        assert traces() == {b"ann@", b"diagnosis", b"bob@"}
        run("--db", db, "feedback", "forget", "--user", "ann@x.example")
        assert traces() == {b"bob@"}


def test_another_programs_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE theirs (x)")
    before = (tmp_path / "other.db").read_bytes()
    assert "another program's" in run("--db", tmp_path / "other.db", "status", status=1).stderr
    assert (tmp_path / "other.db").read_bytes() == before


@pytest.mark.parametrize(
    "ruin",
    [
        lambda db: db.write_bytes(b"not a database" * 100),
        lambda db: os.truncate(db, db.stat().st_size // 2),
        lambda db: ruin_a_page(db, "labels", 1),
    ],
    ids=["overwritten", "cut short", "one page"],
)
def test_damage_is_named_and_never_replaces_a_good_backup(db, tmp_path, ruin):
    backup = tmp_path / "backup.db"
    run("--db", db, "backup", backup)
    ruin(db)
    for command in (["retrain"], ["backup", backup]):
        (line,) = run("--db", db, *command, status=1).stderr.splitlines()
        assert "is damaged" in line
        assert "'A damaged database' in docs/database.md" in line
    db.rename(tmp_path / "damaged.db")
    run("copy", backup, db)
    assert run_json("--db", db, "status")[0]["labels"] == {"spam": 100, "ham": 100}


def test_a_damaged_model_is_rebuilt_by_retrain(db):
    def classify(**expected):
        return run("--db", db, "classify", "-", stdin=mails.message("spam", 999), **expected)

    before = classify().stdout
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE model_pieces SET data = substr(data, 1, size - 40)")
    assert "a stored model is damaged" in classify(status=1).stderr
    run("--db", db, "retrain")
    assert classify().stdout == before


def salvaged(db):
    """Follow the manual; the rows saved, once the new database gives a right verdict."""
    new = db.with_name("new.db")
    (saved,) = run_json("copy", "--salvage", db, new)
    run("--db", new, "retrain")
    (judged,) = run_json("--db", new, "classify", "-", stdin=mails.message("spam", 999))
    assert judged["verdict"] == "spam"
    return saved


def test_salvage_loses_only_the_labels_on_a_ruined_page(db):
    with closing(sqlite3.connect(db)) as connection:
        leaves = (
            "SELECT ncell FROM dbstat WHERE name = 'labels' AND pagetype = 'leaf' ORDER BY path"
        )
        (on_the_page,) = connection.execute(leaves).fetchall()[1]
    ruin_a_page(db, "labels", 1)
    before = db.read_bytes()
    saved = salvaged(db)
    assert (saved["labels"], saved["rules"]) == (200 - on_the_page, 1)
    assert db.read_bytes() == before


def test_salvage_keeps_every_label_when_the_weights_are_ruined(db):
    ruin_a_page(db, "model_pieces", 0)
    assert "is damaged" in run("--db", db, "classify", "-", stdin=b"\nHi", status=1).stderr
    assert salvaged(db)["labels"] == 200


def test_salvage_leaves_out_rows_that_can_be_read_but_make_no_sense(db):
    with closing(sqlite3.connect(db)) as connection, connection:
        for seq, change in enumerate(["label = 'spbm'", "effect = '[1;'", "view = x'28b5'"], 1):
            connection.execute(f"UPDATE labels SET {change} WHERE seq = ?", [seq])
    assert salvaged(db)["labels"] == 197


def test_salvage_reads_a_file_that_was_cut_short(db):
    os.truncate(db, db.stat().st_size - PAGE - 100)
    assert salvaged(db)["labels"] > 100


def test_salvage_says_so_when_nothing_can_be_read(db, tmp_path):
    db.write_bytes(b"not a database" * 100)
    said = run("copy", "--salvage", db, tmp_path / "new.db", status=1).stderr
    assert "nothing can be read" in said


def test_a_deleted_database_does_not_come_back_readable_by_all(tmp_path):
    with Store(str(tmp_path / "site?#.db")) as store, ThreadPoolExecutor(1) as other_thread:
        (tmp_path / "site?#.db").unlink()
        with pytest.raises(StoreError):
            other_thread.submit(store.journal.counts).result()
        assert not (tmp_path / "site?#.db").exists()


def test_the_next_backup_removes_a_killed_ones_copy_but_not_a_running_ones(db, tmp_path):
    (backups := tmp_path / "backups").mkdir()
    script = "import os, pathlib; from mailfilter.store.files import drafted\n"
    script += f"with drafted(pathlib.Path({str(backups / 'a.db')!r})): os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    (abandoned,) = backups.iterdir()
    with drafted(backups / "b.db") as running:
        assert not abandoned.exists()
        run("--db", db, "backup", backups / "c.db")
        assert running.exists()
    assert sorted(file.name for file in backups.iterdir()) == ["b.db", "c.db"]


def test_salvage_reads_a_file_from_an_earlier_release(tmp_path):
    with closing(sqlite3.connect(old := tmp_path / "old.db")) as connection, connection:
        for statement in MIGRATIONS["0001_initial"]:
            connection.execute(statement.format(key="INTEGER PRIMARY KEY", bytes="BLOB"))
        connection.execute("INSERT INTO rules VALUES ('x.example', 'deny', 0)")
    with Store(str(tmp_path / "new.db")) as store:
        salvage_database(old, store.database)
        assert store.rules.actions() == {"": {"x.example": "deny"}}
