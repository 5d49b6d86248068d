"""`copy` and `backup`."""

import stat

import pytest

from mailfilter.mail.sample import Sample
from mailfilter.mail.view import View
from mailfilter.store.catalog import Example
from mailfilter.store.copying import tables
from mailfilter.store.store import Store
from tests.support import mails
from tests.support.command import run, run_json
from tests.support.decisions import decision
from tests.support.postgresql import PASSWORD


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A SQLite database with rows in every table, and its mail beside it."""
    folder = tmp_path_factory.mktemp("site")
    db = str(folder / "site.db")
    run("--db", db, "train", *mails.write_folders(folder, 22))
    run("--db", db, "feedback", "spam", "--user", "ann@x.example", folder / "ham/0001.eml")
    with Store(db) as store:
        store.decisions.add(
            [(decision(n, subject="\\N\t\r\n é"), Sample(View())) for n in range(40)]
        )
        store.rules.put(["x.example"], "deny")
        store.rules.put_thresholds({"spam_threshold": 0.99}, "@example.org")
        store.correspondents.add("ann@x.example", [("wrote", "ann@x.example", "bob@y.example")])
        store.ended_sessions.add("session", 2e9)
        store.catalog.save("category", "m", {}, bytes(range(256)))
        store.catalog.put_examples("category", "m", [Example("1", ["record"])])
    assert all(contents(db).values())
    return db


def contents(location):
    with Store(str(location)) as store:
        return {table: sorted(store.database.query(f"SELECT * FROM {table}")) for table in tables()}


def test_a_database_goes_there_and_back_whole(site, location, tmp_path):
    said = run("copy", site, location).output
    assert PASSWORD not in said
    rows = run_json("copy", location, tmp_path / "back.db")[0]
    assert rows["labels"] == 45
    assert contents(site) == contents(location) == contents(tmp_path / "back.db")


def test_a_copy_scores_and_learns_as_its_original_would(site, location, tmp_path):
    run("copy", site, location)
    run("copy", site, tmp_path / "twin.db")
    message = mails.message("spam", 99)
    answers = [
        run_json("--db", db, *command, "-", stdin=message)
        for db in (location, tmp_path / "twin.db")
        for command in (["feedback", "ham"], ["classify"])
    ]
    assert answers[:2] == answers[2:]
    assert answers[1][0]["verdict"] == "ham"


def test_a_copy_never_goes_over_existing_data(site, store, location):
    store.rules.put(["mine.example"], "allow")
    before = contents(location)
    assert "already holds data" in run("copy", site, location, status=1).stderr
    assert "already holds data" in run("copy", location, location, status=1).stderr
    assert contents(location) == before


def test_a_misspelt_source_is_not_created(tmp_path):
    said = run("copy", tmp_path / "typo.db", tmp_path / "new.db", status=1).stderr
    assert "typo.db: No such file" in said
    assert list(tmp_path.iterdir()) == []


def test_a_backup_is_one_private_sqlite_file_without_unfinished_work(site, location, tmp_path):
    run("copy", site, location)
    (folder := tmp_path / "backups").mkdir()
    (folder / "night.db").write_text("the backup of the night before")
    with Store(location) as writer, writer.transaction():
        writer.database.execute("DELETE FROM labels")
        run("--db", location, "backup", folder / "night.db")
    assert [stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()] == [0o600]
    assert contents(folder / "night.db") == contents(site)


def test_a_backup_does_not_replace_a_database_in_use(store, location, tmp_path):
    with Store(str(tmp_path / "live.db")):
        assert "in use" in run("--db", location, "backup", tmp_path / "live.db", status=1).stderr
