"""Labels that nobody gave: from answers, traps and silence."""

import time

import pytest

from mailfilter.store.store import Store
from tests.learning.mail import ANN, BOB, CAT, answer, distinct, header, inferred, novel, written_by
from tests.support.command import run_json
from tests.support.daemon import Daemon, wait_until
from tests.support.mails import message, near_copy

TRAP = "old@example.test"


def scan_both_classes(site, seeds=range(500, 510), recipients=(ANN,)):
    for seed in seeds:
        for label in ("spam", "ham"):
            site.scan(distinct(label, seed), recipients)


def reply(site, raw, user, **options):
    site.scan(answer(raw, user, **options), [header(raw, "From")], sender=user, login=user)


def test_unmoved_mail_is_learned_once_and_only_when_it_is_old_enough(site):
    scan_both_classes(site)
    moment = time.time()
    scan_both_classes(site, range(510, 513))
    assert site.settle(moment) == {"spam": 10, "ham": 10}
    assert site.settle(moment) == {"spam": 0, "ham": 0}
    assert inferred(site, "unmoved") == (10, 10)
    assert site.status()["labels"] == {"spam": 100, "ham": 100}


def test_the_daemon_settles_mail_of_yesterday_by_itself(site, tmp_path):
    scan_both_classes(site)
    with Store(str(tmp_path / "site.db")) as store:
        store.database.execute("UPDATE decisions SET at = at - 90000 WHERE seq <= 6")
    with Daemon(tmp_path / "site.db", "milter"):
        wait_until(lambda: inferred(site, "unmoved") == (3, 3))


@pytest.mark.parametrize("settings", [{"shadow": True}, {"learn_unmoved": False}])
def test_silence_confirms_nothing_in_shadow_mode_or_when_switched_off(open_site, settings):
    site = open_site(**settings)
    scan_both_classes(site)
    assert site.settle(time.time()) == {"spam": 0, "ham": 0}


def test_mail_scanned_in_shadow_mode_teaches_nothing_afterwards_either(open_site):
    scan_both_classes(open_site(shadow=True))
    assert open_site().settle(time.time()) == {"spam": 0, "ham": 0}


def test_neither_one_sender_nor_one_text_teaches_much(site):
    raw = distinct("spam", 500)
    for number in range(30):
        site.scan(written_by(f"n{number}@deals.example", raw), [ANN])
        site.scan(written_by("cron@office.example", message("ham", 500 + number)), [ANN])
    assert site.settle(time.time()) == {"spam": 1, "ham": 10}


@pytest.mark.parametrize("user", ["", ANN, BOB])
def test_an_inferred_label_gives_way_to_any_persons(site, user):
    site.scan(raw := distinct("spam", 500), [ANN])
    site.settle(time.time())
    assert site.learn(raw, "ham", user).after.verdict == "ham"
    assert inferred(site, "unmoved") == (0, 0)


def test_inferred_labels_can_be_taken_back_without_a_trace(site, tmp_path):
    probe = message("spam", 999)
    before = site.classify(probe)
    scan_both_classes(site)
    site.settle(time.time())
    assert site.classify(probe) != before
    assert run_json("--db", tmp_path / "site.db", "feedback", "forget", "--inferred") == [
        {"labels": 20}
    ]
    assert site.classify(probe) == before


def test_their_text_goes_with_the_decisions_and_with_an_erased_recipient(site, tmp_path):
    db = tmp_path / "site.db"
    scan_both_classes(site, range(500, 503), [ANN, BOB])
    scan_both_classes(site, range(503, 505), [CAT])
    site.settle(time.time())
    run_json("--db", db, "feedback", "forget", "--user", BOB)
    assert inferred(site, "unmoved") == (2, 2)
    with Daemon(db, "milter", decision_days=1e-9):
        wait_until(lambda: inferred(site, "unmoved") == (0, 0))
    assert site.status()["labels"] == {"spam": 100, "ham": 100}


def test_erasing_a_recipient_who_gave_no_label_undoes_what_her_mail_taught(site, tmp_path):
    before = site.classify(probe := message("spam", 999))
    scan_both_classes(site, recipients=[ANN, BOB])
    site.settle(time.time())
    assert site.classify(probe) != before
    run_json("--db", tmp_path / "site.db", "feedback", "forget", "--user", BOB)
    assert site.classify(probe) == before


def test_mail_that_a_user_answers_is_ham(site):
    site.scan(raw := novel(1), [ANN])
    before = site.classify(near_copy(raw), BOB).score
    reply(site, raw, ANN)
    assert inferred(site, "answered") == (0, 1)
    assert site.classify(near_copy(raw), BOB).score < min(before, 0) - 0.5


def test_only_a_true_answer_by_its_recipient_counts(site, open_site):
    site.scan(raw := novel(1), [ANN])
    reply(site, raw, BOB)
    reply(site, raw, ANN, subject="Automatic reply: away")
    reply(site, raw, ANN, subject="Fwd: look at this")
    site.scan(answer(raw, ANN), [BOB], sender=ANN, login=ANN)
    reply(open_site(learn_answered=False), raw, ANN)
    assert inferred(site, "answered") == (0, 0)


def test_spam_that_copies_a_message_id_is_not_taken_for_the_answered_message(site):
    site.scan(raw := novel(1), [ANN])
    copy = site.scan(raw.partition(b"\r\n\r\n")[0] + b"\r\n\r\ncasino jackpot", [ANN])
    reply(site, raw, ANN)
    assert not site.forget(raw.partition(b"\r\n\r\n")[0] + b"\r\n\r\ncasino jackpot", ANN).changed
    assert site.forget(raw, ANN).id != copy.id and inferred(site, "answered") == (0, 0)


def test_mail_to_a_trap_is_spam(open_site):
    site = open_site(trap_addresses=["Old@example.test"])
    assert site.scan(novel(1), ["old+x@example.test"]).verdict == "spam"
    assert inferred(site, "trapped") == (1, 0)
    assert site.scan(near_copy(novel(1)), [BOB]).verdict == "spam"


def test_the_daemon_learns_from_its_traps(site, tmp_path):
    settings = {"upstream": f"maildir:{tmp_path}/out", "trap_addresses": "alice@example.test"}
    with Daemon(tmp_path / "site.db", "listen", **settings) as daemon:
        daemon.send(novel(1))
        wait_until(lambda: inferred(site, "trapped") == (1, 0))


def test_a_site_with_nothing_but_moves_to_junk_starts_by_itself_and_says_when(empty):
    assert "20 more spam" in empty.status()["waiting_for"]
    for seed in range(25):
        empty.scan(distinct("spam", seed), [user := (ANN, BOB)[seed % 2]])
        if seed < 22:
            empty.learn(distinct("spam", seed), "spam", user)
    for seed in range(110):
        if seed == 90:
            assert empty.settle(time.time())["ham"] == 0
        empty.scan(distinct("ham", seed), [(ANN, BOB)[seed % 2]])
    assert "spam, moved" not in empty.status()["waiting_for"]
    assert 108 <= empty.settle(time.time())["ham"] <= 110
    for label in ("spam", "ham"):
        assert empty.scan(distinct(label, 999), [CAT]).verdict == label
