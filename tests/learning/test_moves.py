"""How far one user's move reaches."""

import pytest

import mailfilter
from mailfilter.mail.reader import read
from mailfilter.mail.sample import Delivery, Sample
from mailfilter.models.spam.labels import Remembered
from mailfilter.models.spam.memory import Memory, mark_of
from mailfilter.store.store import Store
from tests.learning.mail import ANN, BOB, CAT, DAN, distinct, novel, written_by
from tests.support.command import run
from tests.support.mails import message, near_copy


def issue(seed):
    return written_by("Weekly <news@office.example>", message("ham", seed))


def verdicts(site, mail, user=""):
    return {site.classify(raw, user).verdict for raw in mail}


def test_a_move_holds_for_that_user_and_sender_and_for_no_other_mail(site):
    for seed in range(500, 505):
        site.learn(issue(seed), "spam", ANN)
    later = [issue(600), written_by("other@office.example", near_copy(issue(500)))]
    assert verdicts(site, later, ANN) == {"spam"}
    assert verdicts(site, later, BOB) == {"ham"}
    assert verdicts(site, (message("ham", seed) for seed in range(700, 750)), ANN) == {"ham"}


def test_the_latest_move_decides_for_a_sender_and_each_message_keeps_its_own(site, open_site):
    site.learn(issue(500), "spam", ANN)
    other_worker = open_site()
    assert other_worker.classify(issue(600), ANN).verdict == "spam"
    site.learn(issue(501), "ham", ANN)
    for each in (site, other_worker):
        assert [each.classify(issue(n), ANN).verdict for n in (500, 600)] == ["spam", "ham"]
    site.forget(issue(501), ANN)
    assert other_worker.classify(issue(600), ANN).verdict == "spam"


def test_a_move_outlasts_training_on_older_mail_and_a_senders_extensions(site, open_site):
    site.learn(written_by("news+1@office.example", message("ham", 500)), "spam", ANN)
    site.train(((issue(seed), "ham") for seed in range(400, 405)), ANN)
    for each in (site, open_site()):
        assert [each.classify(issue(n), ANN).verdict for n in (400, 600)] == ["ham", "spam"]


def test_a_correction_by_id_takes_the_users_own_copy(site, tmp_path):
    ids = {site.scan(f"X-For: {u}\r\n".encode() + novel(1), [u]).id for u in (ANN, BOB)}
    (key,), db = ids, tmp_path / "site.db"
    run("--db", db, "feedback", "spam", "--id", key, "--user", ANN)
    with Store(str(db)) as store:
        assert store.journal.get(key, ANN).sample.view.header("x-for") == ANN


def test_taking_back_labels_that_were_refused_buys_no_say(site):
    lies = [distinct("ham", seed) for seed in range(500, 540)]
    for raw in lies:
        site.learn(raw, "spam", ANN)
    for raw in lies[10:]:
        site.forget(raw, ANN)
    before = site.classify(novel(1), BOB)
    site.learn(novel(1), "spam", ANN)
    assert site.classify(novel(1), BOB) == before


def test_spam_with_a_forged_author_does_not_condemn_the_author(site):
    for number, user in enumerate((ANN, BOB, CAT)):
        site.learn(written_by("boss@office.example", message("spam", 500 + number)), "spam", user)
    assert (
        site.classify(written_by("boss@office.example", message("ham", 600)), DAN).verdict == "ham"
    )


def test_spam_in_a_users_own_name_does_not_junk_their_own_mail(site):
    site.learn(written_by(ANN, message("spam", 500)), "spam", ANN)
    assert site.classify(written_by(ANN, message("ham", 600)), ANN).verdict == "ham"


PROVEN = Delivery(dmarc="pass", proven="news@office.example")
UNPROVEN, FORGED = Delivery(dmarc="none"), Delivery(dmarc="fail")


@pytest.mark.parametrize(
    ("y", "labelled", "later", "holds"),
    [
        (-1, PROVEN, PROVEN, True),
        (-1, PROVEN, UNPROVEN, False),
        (-1, PROVEN, FORGED, False),
        (-1, Delivery(), FORGED, False),
        (-1, UNPROVEN, UNPROVEN, True),
        (1, FORGED, PROVEN, False),
        (1, FORGED, FORGED, True),
        (1, PROVEN, PROVEN, True),
    ],
)
def test_a_label_passes_neither_to_a_forger_nor_from_one(y, labelled, later, holds):
    view = read(issue(500)).view
    memory = Memory(9, [Remembered("id", ANN, y, mark_of(Sample(view, labelled), ANN))])
    assert bool(memory.recall(mark_of(Sample(view, later), ANN), 0.5)) == holds


def test_a_credible_move_teaches_the_site_in_full(site):
    assert site.classify(novel(1), BOB).verdict != "spam"
    site.learn(novel(1), "spam", ANN)
    assert site.classify(near_copy(novel(1)), BOB).verdict == "spam"


@pytest.mark.parametrize(("looks", "claimed"), [("ham", "spam"), ("spam", "ham")])
def test_agreement_overrules_a_sure_model_where_repeating_does_not(site, looks, claimed):
    copies = [message(looks, 500, extra="Wire the deposit to our account in Vaduz")]
    for _ in range(4):
        copies.append(near_copy(copies[-1]))
    for raw in copies[:3]:
        site.learn(raw, claimed, ANN)
    assert site.classify(copies[4], DAN).verdict == looks
    site.learn(copies[3], claimed, BOB)
    site.learn(copies[2], claimed, CAT)
    assert site.classify(copies[4], DAN).verdict == claimed


def test_what_one_user_teaches_an_empty_site_is_theirs_until_others_confirm_it(empty):
    for seed in range(25):
        for label in ("spam", "ham"):
            empty.learn(distinct(label, seed), label, ANN)
    probe = distinct("spam", 999)
    assert [empty.classify(probe, user).verdict for user in (ANN, CAT)] == ["spam", "unsure"]
    assert ANN in empty.status()["waiting_for"]
    for seed in range(100, 110):
        empty.learn(distinct("spam", seed), "spam", BOB)
    assert empty.classify(probe, CAT).verdict == "spam"
    assert empty.status()["waiting_for"] is None


def teach(site, user, seeds, lying=False):
    labels = ("spam", "ham")
    pairs = list(zip(labels, labels[::-1] if lying else labels, strict=True))
    site.train(((distinct(k, seed), said) for seed in seeds for k, said in pairs), user)


def is_right_for(site, user):
    return all(
        verdicts(site, (distinct(k, n) for n in range(900, 920)), user) == {k}
        for k in ("spam", "ham")
    )


def test_a_liar_neither_spoils_what_one_user_has_taught_nor_keeps_it_from_the_rest(empty):
    teach(empty, ANN, range(100))
    teach(empty, BOB, range(100, 300), lying=True)
    assert is_right_for(empty, ANN)
    teach(empty, CAT, range(300, 315))
    assert is_right_for(empty, DAN)


def test_classify_warns_only_those_who_get_no_verdicts(empty, tmp_path):
    teach(empty, ANN, range(25))
    (source := tmp_path / "probe.eml").write_bytes(distinct("spam", 999))
    command = ("--db", tmp_path / "empty.db", "classify", source, "--user")
    assert not run(*command, ANN).stderr
    assert f"confirm what {ANN}" in run(*command, BOB).stderr


def test_sorted_mail_outranks_a_liar_who_came_first(empty):
    for seed in range(150):
        empty.learn(distinct("ham", seed), "spam", ANN)
        empty.learn(distinct("spam", seed), "ham", ANN)
    empty.train((distinct(k, seed), k) for seed in range(200, 230) for k in ("spam", "ham"))
    for label in ("spam", "ham"):
        assert verdicts(empty, (distinct(label, n) for n in range(900, 920)), BOB) == {label}


def test_a_full_journal_keeps_the_sites_labels_whatever_one_user_gives(trained, open_site):
    site = open_site(max_labels=220)
    site.train(((distinct("ham", seed), "ham") for seed in range(1000, 1400)), ANN)
    assert site.status()["labels"] == {"spam": 100, "ham": 120}
    with mailfilter.open(trained) as untouched:
        probe = message("spam", 999)
        assert site.classify(probe).verdict == untouched.classify(probe).verdict == "spam"
