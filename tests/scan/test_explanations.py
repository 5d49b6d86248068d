"""`explain --id` tells of the verdict that was given, however much has been learned since."""

import pytest

import mailfilter
from mailfilter.store.store import Store
from tests.support.command import run, run_json
from tests.support.mails import message, near_copy, write_folders

ANN, BOB = "ann@example.test", "bob@example.test"
HIDING = (
    b"From: a@deals.example\nSubject: Hello\nContent-Type: text/html\n\n<p>Lunch on thursday"
    b" <a href='http://x.example/%d'>www.bank.com</a><div style='display:none'>casino jackpot %d"
)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explained")
    run("--db", folder / "site.db", "train", *write_folders(folder))
    return folder / "site.db"


@pytest.fixture
def site(db):
    with mailfilter.open(db) as opened:
        yield opened


def explained(db, key, *options):
    found = run_json("--db", db, "explain", "--id", key, *options)
    for each in found:
        assert 1 <= len(each["reasons"]) <= 5
        shares = sum(reason["share"] or 0 for reason in each["reasons"])
        assert shares + each["rest"] == pytest.approx(each["score"])
    return found


def shares(explanation):
    return {reason["kind"]: reason["share"] for reason in explanation["reasons"]}


def test_the_reasons_stay_as_they_were_on_arrival(site, db):
    raw = message("spam", 800)
    (at_the_time,) = run_json("--db", db, "explain", "-", stdin=raw)
    key = site.scan(raw, [ANN]).id
    site.learn(raw, "ham")
    site.learn(raw, "ham", ANN)
    (later,) = explained(db, key)
    assert (later["verdict"], later["now"]["verdict"]) == ("spam", "ham")
    assert shares(later) == pytest.approx(shares(at_the_time), abs=0.005)
    assert later["reasons"][0]["kind"] == "wording" and abs(later["rest"]) < 0.1
    site.forget(raw)
    site.forget(raw, ANN)


def test_each_user_is_told_of_their_own_verdict(site, db):
    site.learn(message("ham", 801), "spam", BOB)
    raw = near_copy(message("ham", 801))
    key = site.scan(raw, [BOB]).id
    site.scan(raw, [ANN, "cleo@example.test"])
    assert [(e["user"], e["verdict"]) for e in explained(db, key)] == [("", "ham"), (BOB, "spam")]
    (bobs,) = explained(db, key, "--user", BOB)
    assert bobs["reasons"][0]["sentence"] == "You marked mail just like it as spam."
    assert shares(bobs)["own label"] > bobs["score"] > 0 > shares(bobs)["wording"]
    (anns,) = explained(db, key, "--user", "Ann+news@example.test")
    assert anns["decision"]["recipients"][0] == ANN and "own label" not in shares(anns)


def test_a_rule_leads_and_says_whose_it_is(site, db):
    run("--db", db, "rules", "deny", "denied.example", "--user", BOB)
    key = site.scan(message("ham", 802), [BOB], "x@denied.example").id
    printed = run("--db", db, "explain", "--id", key).stdout
    assert f"spam for {BOB}" in printed
    assert "decided it   A rule of yours treats mail from denied.example as spam." in printed


def test_hidden_text_and_a_deceptive_link_have_shares_of_their_own(site, db):
    for number in range(3):
        site.learn(HIDING % (number, number), "spam")
    (explanation,) = explained(db, site.scan(HIDING % (7, 7), [ANN]).id)
    assert shares(explanation)["hidden text"] > 0 < shares(explanation)["deceptive link"]


def test_a_score_whose_making_was_not_kept_is_not_explained_by_later_labels(site, db):
    raw = message("spam", 803)
    key = site.scan(raw, [ANN]).id
    with Store(str(db)) as store:
        store.database.execute("UPDATE decisions SET assessment = '' WHERE id = ?", [key])
    site.learn(raw, "ham")
    site.learn(raw, "ham", ANN)
    (explanation,) = explained(db, key)
    assert explanation["verdict"] == "spam"
    assert shares(explanation)["untraced"] > 0 and "own label" not in shares(explanation)


def test_a_model_that_knew_too_little_says_so(tmp_path):
    with mailfilter.open(tmp_path / "new.db") as site:
        key = site.scan(message("spam"), [ANN]).id
    assert shares(explained(tmp_path / "new.db", key)[0]) == {"too few labels": None}
