import json
import sqlite3

import pytest

from mailfilter.models.spam import snapshots
from mailfilter.service.spam import bulk
from tests.spam.conftest import Site
from tests.support.command import run, run_json, run_process
from tests.support.mails import message, write_folders


def test_unseen_mail_gets_its_verdict_in_input_order(site):
    for name, label in (("b", "spam"), ("a", "ham")):
        (site.folder / name).write_bytes(message(label, 999))
    spam, ham = site.json("classify", site.folder / "b", site.folder / "a")
    assert (spam["source"], spam["verdict"]) == (str(site.folder / "b"), "spam")
    assert ham["verdict"] == "ham" and ham["score"] < 0 < spam["score"]
    assert 0 <= ham["probability"] < 0.4 and 0.95 <= spam["probability"] <= 1


def test_a_model_is_unsure_until_it_has_twenty_of_each_but_its_scores_are_real(empty):
    assert empty.judge(message("spam", 999))["score"] == 0
    assert f"{empty.db} has 0 spam and 0 ham" in empty.run("classify", stdin=b"Hi").stderr
    empty.run("train", *write_folders(empty.folder / "mail", 19))
    empty.feedback("spam", message("spam", 50))
    early = empty.judge(message("spam", 999))
    assert early["verdict"] == "unsure" and early["score"] > 0.5
    empty.feedback("ham", message("ham", 50))
    assert empty.verdict(message("spam", 999)) == "spam"


def test_training_again_changes_nothing(site):
    before = site.scores(site.mail)
    assert site.json("train", *site.inputs)[0]["known"] == 80
    assert site.scores(site.mail) == before


@pytest.mark.parametrize("user", [(), ("--user", "ann@example.org")])
def test_training_one_class_after_the_other_gives_the_model_of_both_at_once(site, empty, user):
    apart = Site(site.folder, "apart.db")
    apart.run("train", *site.inputs[2:], *user)
    apart.run("train", *site.inputs[:2], *user)
    empty.run("train", *site.inputs, *user)
    assert apart.scores(site.mail, *user) == empty.scores(site.mail, *user)
    apart.run("retrain")
    assert apart.scores(site.mail, *user) == empty.scores(site.mail, *user)


def test_the_last_bulk_label_wins(site):
    (result,) = site.json("train", "--ham", "-", stdin=message("spam", 3))
    assert result["labels"] == {"spam": 39, "ham": 41}


def test_train_tells_of_mail_in_both_classes_and_of_files_that_are_no_mail(empty):
    write_folders(folder := empty.folder / "mail", 3)
    (folder / "logo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    adverts = (folder / "spam").rename(folder / "adverts")  # or --ham would know it for junk
    told = empty.run("train", "--spam", adverts, "--ham", folder).output
    assert "3 messages given as both spam and ham" in told and "1 empty or not mail" in told


def test_training_in_steps_and_on_several_cores_gives_the_same_model(site, empty, monkeypatch):
    lines = [f"{k} {site.mail}/{k}/{n:04}.eml\n" for n in range(40) for k in ("spam", "ham")]
    monkeypatch.setattr(bulk, "_CHUNK_MESSAGES", 1)
    for part in (lines[:7], lines[7:]):
        (empty.folder / "index").write_text("".join(part))
        empty.run("train", "--index", empty.folder / "index", "--jobs", 2)
    expected = site.scores(site.mail, "--jobs", 1)
    assert empty.scores(site.mail, "--jobs", 2) == expected
    empty.run("retrain", "--jobs", 2)
    assert empty.scores(site.mail) == expected


def test_a_misspelt_variable_is_named_once_and_a_scripts_own_is_left_alone(site):
    env = {"MAILFILTER_SHADW": "1", "mailfilter_workers": "2", "MAILFILTER_HOME_FOLDER": "x"}
    assert sorted(site.run("status", env=env | {"MAILFILTER_SHADOW": "1"}).stderr.splitlines()) == [
        "Warning: MAILFILTER_SHADW is unknown; did you mean MAILFILTER_SHADOW?",
        "Warning: mailfilter_workers is unknown; did you mean MAILFILTER_WORKERS?",
    ]


def test_other_features_wait_for_retrain(site):
    before, env = site.scores(site.mail), {"MAILFILTER_FEATURES": "sbph:tfidf"}
    assert site.json("status", env=env)[0]["needs_retrain"]
    assert [r["score"] for r in site.json("classify", site.mail, env=env)] == before
    site.run("retrain", env=env)
    assert site.json("status")[0]["recipe"]["features"] == "sbph:tfidf"
    assert site.scores(site.mail) != before
    assert site.judge(message("spam", 999))["score"] > 0 > site.judge(message("ham", 999))["score"]


def test_a_model_of_an_older_version_is_rebuilt_from_the_journal(site, monkeypatch, caplog):
    before = site.scores(site.mail)
    monkeypatch.setattr(snapshots, "VERSION", snapshots.VERSION + 1)
    assert site.scores(site.mail) == site.scores(site.mail) == before
    assert caplog.text.count("rebuilding") == 1
    monkeypatch.undo()
    assert "newer mailfilter" in site.run("classify", site.mail, status=1).stderr


def test_a_damaged_model_is_named_and_retrain_mends_it(site):
    before = site.scores(site.mail)
    with sqlite3.connect(site.db) as connection:
        connection.execute("UPDATE model_pieces SET data = substr(data, 1, 500)")
    connection.close()
    assert "run `mailfilter retrain`" in site.run("classify", site.mail, status=1).stderr
    site.run("retrain")
    assert site.scores(site.mail) == before


def test_explain_names_the_words_and_they_add_up_to_the_score(site):
    raw = message("ham", 999, words=20, extra="JACKPOT casino lottery")
    (result,) = site.json("explain", "-", "--top", 10_000, stdin=raw)
    weights = {(clue["text"], clue["where"]): clue["weight"] for clue in result["clues"]}
    assert weights["JACKPOT", "text"] > 0 > weights["from:office.example", "signal"]
    assert sum(weights.values()) == pytest.approx(result["score"], abs=0.01)


def test_text_from_mail_cannot_steer_a_terminal(site):
    raw = "Subject: \x1b[2J[red]x\n\n\x9b31m \u202e jackpot".encode()
    (site.folder / "a\x1b[2J\n").write_bytes(raw)
    for command in ("explain", "classify"):
        shown = site.run(command, site.folder / "a\x1b[2J\n", env={"FORCE_COLOR": ""}).stdout_bytes
        assert b"a\\x1b[2J\\n" in shown and not set(shown.decode()) & set("\x1b\x9b\u202e")


def test_the_oldest_bulk_labels_of_the_larger_class_expire_and_are_reported(site):
    env = {"MAILFILTER_MAX_LABELS": "80"}
    for seed in range(100, 104):
        site.run("feedback", "spam", "-", stdin=message("spam", seed), env=env)
    (status,) = site.json("status")
    assert (status["labels"], status["corrections"]) == ({"spam": 40, "ham": 40}, 4)
    assert "4 spam and 0 ham had expired" in site.run("retrain").stdout
    assert not site.feedback("forget", message("spam", 3))["changed"]
    assert site.feedback("forget", message("spam", 4))["changed"]


def test_a_backup_is_a_whole_database(site, empty):
    site.run("backup", empty.db)
    assert empty.scores(site.mail) == site.scores(site.mail)
    assert empty.db.stat().st_mode & 0o077 == site.db.stat().st_mode & 0o077 == 0


def test_a_missing_database_does_not_replace_a_backup(site, empty):
    assert "no database" in empty.run("backup", site.db, status=1).stderr
    assert site.json("status")[0]["mature"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train"], "name some mail"),
        (["train", "--spam", "nowhere"], "nowhere: no such file"),
        (["train", "--index", "nowhere"], "nowhere: No such file"),
        (["train", "--ham", "-"], "no messages"),
        (["classify", "--user", " "], "--user needs an address"),
        (["explain", "--id", "\udcff"], "no message has the id"),
        (["feedback", "junk"], "'junk' is not one of"),
        (["feedback", "spam", "-"], "the message is empty"),
        (["feedback", "spam", "--id", "abc"], "no message has the id 'abc'"),
        (["feedback", "forget", "--since", "soon"], "'soon' is neither"),
        (["explain"], "either a SOURCE or an --id"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(site, arguments, cause):
    status = 2 if any(word in cause for word in ("name", "--", "one of", "neither")) else 1
    result = site.run(*arguments, stdin=b"", status=status)
    assert cause in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


def test_text_in_another_encoding_than_the_terminals_stops_nothing(site):
    assert site.feedback("spam", message("ham", 999), "--user", "j\udcf6rg@example.org")["changed"]
    env = {"PYTHONIOENCODING": "latin-1"}
    done = run_process(
        "--db", site.db, "explain", "-", "--top", 999, stdin=message("spam", 999), env=env
    )
    assert b" \\u2026 " in done.stdout


def test_status_shows_the_settings_in_effect(site):
    shown = site.run("status", env={"MAILFILTER_SPAM_THRESHOLD": "0.99"}).stdout
    assert "40 spam, 40 ham" in shown and f"db = {json.dumps(str(site.db))}" in shown
    assert "spam_threshold = 0.99" in shown


@pytest.mark.parametrize("batch", [1, 10_000])
def test_counts_agree_with_status_when_mail_is_given_as_both_classes(tmp_path, monkeypatch, batch):
    def train(*given):
        lines = (f"{label} {seed}\n" for label, seeds in given for seed in seeds)
        (tmp_path / "index").write_text("".join(lines))
        return run("--db", tmp_path / "db", "train", "--index", tmp_path / "index")

    monkeypatch.setattr("mailfilter.service.spam.training._BATCH_LABELS", batch)
    for seed in range(200):
        (tmp_path / str(seed)).write_bytes(message("ham", seed))
    overlapping = [("ham", range(200)), ("spam", range(70)), ("ham", range(10))]
    first = train(*overlapping)
    assert first.stdout.startswith("Learned 60 spam and 140 ham.")
    assert run_json("--db", tmp_path / "db", "status")[0]["labels"] == {"spam": 60, "ham": 140}
    assert "WARNING: 70 messages given as both spam and ham" in first.stderr
    again = train(*overlapping)
    assert again.stdout.startswith("Learned 0 spam and 0 ham.")
    assert "WARNING: 70 messages" in again.stderr
    later = train(("spam", [199]))
    assert "There are now 61 spam and 139 ham in all." in later.stdout
    assert "WARNING: 1 message given as both" in later.stderr
    assert not train(("spam", [199])).stderr
