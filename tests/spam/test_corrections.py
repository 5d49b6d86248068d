import time

import pytest

from mailfilter.models.spam.tuning import TUNING
from mailfilter.store.store import Store
from tests.support.command import run_process
from tests.support.mails import message, near_copy, write_folders

MISSED = message("ham", 500, extra="Wire the quarterly deposit to our new account in Vaduz")
WANTED = message("spam", 500, extra="Your allotment society newsletter for January")
ANN, BOB = ("--user", "Ann@Example.test"), ("--user", "bob@example.test")
MISTAKES = pytest.mark.parametrize(
    ("raw", "wrong", "right"), [(MISSED, "ham", "spam"), (WANTED, "spam", "ham")], ids=["in", "out"]
)


@MISTAKES
@pytest.mark.parametrize("user", [(), ANN])
def test_a_correction_takes_at_once_and_can_be_taken_back(site, raw, wrong, right, user):
    untouched = site.scores(site.mail, *user)
    first = site.feedback(right, raw, *user)
    assert (first["before"]["verdict"], first["after"]["verdict"]) == (wrong, right)
    assert site.verdict(near_copy(raw), *user) == right

    corrected = site.scores(site.mail, *user)
    delivered = b"Return-Path: <a@b.example>\n" + raw.replace(b"\r\n", b"\n")
    assert not site.feedback(right, delivered, *user)["changed"]
    assert site.scores(site.mail, *user) == corrected

    forgotten = site.json("feedback", "forget", "--id", first["id"], *user)[0]
    assert forgotten["after"]["score"] == pytest.approx(first["before"]["score"], abs=0.05)
    assert site.verdict(near_copy(raw), *user) == wrong
    site.run("retrain")
    assert site.scores(site.mail, *user) == untouched


def test_the_last_correction_wins_and_survives_retrain_and_bulk_labels(site):
    for label in ("spam", "ham", "spam"):
        assert site.feedback(label, MISSED)["after"]["verdict"] == label
    assert site.json("train", "--ham", "-", stdin=MISSED)[0]["corrected"] == 1
    site.run("retrain")
    assert site.verdict(MISSED) == "spam"
    assert site.json("status")[0]["labels"] == {"spam": 41, "ham": 40}


@pytest.mark.parametrize("second", [("feedback", "spam"), ("train", "--spam")])
def test_whole_folders_of_corrections_are_learned_mixed(empty, second):
    write_folders(folder := empty.folder / "mail", 30)
    empty.run("feedback", "ham", folder / "ham")
    empty.run(*second, folder / "spam")
    with Store(str(empty.db)) as store:
        assert [entry.label for entry in store.journal.entries()] == ["ham"] * 30 + ["spam"] * 30
    mixed = empty.scores(folder)
    empty.run("retrain")
    assert empty.scores(folder) == mixed


def test_mixing_undoes_no_correction(empty):
    write_folders(folder := empty.folder / "mail", 120)
    empty.run("feedback", "ham", folder / "ham")
    missed = [message("ham", 500 + n) for n in range(3)]
    for raw in missed:
        empty.feedback("spam", raw)
    empty.run("feedback", "spam", folder / "spam")
    assert [empty.verdict(raw) for raw in missed] == ["spam"] * 3
    empty.run("retrain")
    assert [empty.verdict(raw) for raw in missed] == ["spam"] * 3


def test_a_bulk_label_that_is_confirmed_becomes_a_correction_of_today(site):
    moment = time.time()
    assert not site.feedback("spam", message("spam", 7))["changed"]
    assert site.json("status")[0]["last_correction_at"] >= moment


def test_a_correction_overrules_a_bulk_label(site):
    assert site.feedback("ham", message("spam", 7))["after"]["verdict"] == "ham"
    assert site.json("status")[0]["labels"] == {"spam": 39, "ham": 41}


@MISTAKES
def test_what_one_user_calls_spam_another_can_keep(site, raw, wrong, right):
    before = site.judge(raw)["score"]
    site.feedback(right, raw, *ANN)
    assert site.verdict(raw, "--user", "ann@example.test") == right
    assert site.verdict(raw, *BOB) == site.verdict(raw) == wrong
    assert 0 < abs(site.judge(raw)["score"] - before) <= TUNING.nudge + 0.0001


def test_one_user_who_labels_everything_wrongly_spoils_nothing_for_others(site):
    for label, claimed in (("ham", "spam"), ("spam", "ham")):
        (folder := site.folder / label).mkdir()
        for seed in range(100, 250):
            (folder / str(seed)).write_bytes(message(label, seed))
        site.run("train", f"--{claimed}", folder, *ANN)
        for label in ("ham", "spam"):
            assert {site.verdict(message(label, seed), *BOB) for seed in range(900, 905)} == {label}
    assert site.judge(message("spam", 900), *ANN)["score"] < 0


def test_erasing_a_user_leaves_neither_their_text_nor_their_influence(site):
    site.feedback("ham", WANTED, *BOB)
    before = site.scores(site.mail), site.judge(WANTED, *BOB)
    corrected = site.feedback("spam", MISSED, *ANN)
    assert site.json("feedback", "forget", *ANN) == [{"labels": 1, "decisions": 0, "rules": 0}]
    assert (site.scores(site.mail, *ANN), site.judge(WANTED, *BOB)) == before
    stored = b"".join(file.read_bytes() for file in site.folder.glob("site.db*") if file.is_file())
    assert b"ann@example.test" not in stored and corrected["id"].encode() not in stored


def test_a_message_piped_to_forget_does_not_erase_its_user(site):
    site.feedback("spam", MISSED, *ANN)
    command = ("--db", site.db, "feedback", "forget", *ANN)
    assert b"name the SOURCE -" in run_process(*command, stdin=WANTED, status=2).stderr
    assert run_process(*command).stdout.startswith(b"Forgot 1 label and 0 decisions")


def test_forget_since_takes_back_the_recent_labels_alone(site):
    before, moment = site.scores(site.mail), time.strftime("%FT%T", time.localtime(time.time() + 1))
    time.sleep(1)
    site.feedback("spam", MISSED)
    site.feedback("ham", WANTED, *ANN)
    assert site.json("feedback", "forget", "--since", moment) == [{"labels": 2}]
    assert site.scores(site.mail, *ANN) == before
