"""The promises about users, on real mail."""

import random
import shutil

import pytest

import mailfilter
from mailfilter.evaluation.site.service import scratch_service
from mailfilter.evaluation.site.simulation import Habits, simulate
from mailfilter.evaluation.spam.corpus import load
from mailfilter.mail.inputs.sources import read_index
from mailfilter.mail.sample import Sample
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings import Settings
from mailfilter.store.store import Store
from tests.evaluation.mail import write_index
from tests.learning.mail import ANN, BOB
from tests.support.command import run, run_json
from tests.support.needs import corpus

OTHER = {"spam": "ham", "ham": "spam"}


@pytest.fixture(scope="module")
def labelled():
    return list(read_index(corpus("spamassassin") / "index.shuffled"))


@pytest.fixture(scope="module")
def mails(labelled):
    return load(labelled)


@pytest.fixture(scope="module")
def half_trained(labelled, tmp_path_factory):
    db = tmp_path_factory.mktemp("half") / "site.db"
    with mailfilter.open(db) as site:
        site.train((raw, label) for label, _, raw in labelled[0::2])
    return db


def junked(spam_filter, mails, label, user=BOB):
    alike = [mail for mail in mails if mail.label == label]
    return sum(spam_filter.judge(Sample(m.view), user).verdict == "spam" for m in alike) / len(
        alike
    )


@pytest.mark.parametrize("seed", range(6))
def test_no_sequence_of_one_users_labels_spoils_the_others(
    half_trained, labelled, mails, tmp_path, seed
):
    draw, db = random.Random(seed), shutil.copy(half_trained, tmp_path / "site.db")
    lying, spam_share = draw.choice([0, 0.3, 1, 1]), draw.choice([0, 0.5, 1])
    pool = [m for m in labelled[1::4] if (m.label == "spam") == (draw.random() < spam_share)]
    with Store(str(db)) as store, mailfilter.open(db) as site:
        judge, test = SpamFilter(store, Settings()), mails[3::4]
        before = junked(judge, test, "ham"), junked(judge, test, "spam")
        if seed % 2:  # the mail that the model is least sure of does the most harm
            pool.sort(key=lambda mail: abs(site.classify(mail.raw).score))
        for label, _, raw in pool[: draw.choice([5, 50, 300])]:
            site.learn(raw, OTHER[label] if draw.random() < lying else label, ANN)
            if draw.random() < 0.1:
                site.forget(raw, ANN)
        site.train([(raw, OTHER[label]) for label, _, raw in pool[300:]], ANN)
        assert junked(judge, test, "ham") <= before[0] + 0.003
        assert junked(judge, test, "spam") >= before[1] - 0.04


@pytest.mark.parametrize("user", ["", ANN])
def test_one_class_after_the_other_is_learned_as_if_mixed(labelled, tmp_path, user):
    ham, spam = ([raw for k, _, raw in labelled if k == label] for label in ("ham", "spam"))
    with mailfilter.open(tmp_path / "site.db") as site:
        for raw, label in [(raw, "ham") for raw in ham[:150]] + [(r, "spam") for r in spam[:150]]:
            site.learn(raw, label, user)
        assert sum(site.classify(raw, user).verdict == "spam" for raw in ham[1000:1668]) <= 6
        assert sum(site.classify(raw, user).verdict == "spam" for raw in spam[1000:1200]) > 160


def test_a_site_learns_from_nothing_and_its_probabilities_are_honest(mails):
    with scratch_service(Settings()) as service:
        mistakes = simulate(service, mails[:4000], 0, Habits(), seed=77)
        judged = [(service.spam_filter.judge(Sample(m.view)), m.label) for m in mails[4000:]]
    assert mistakes.lost < 0.02 and mistakes.missed < 0.2
    expected = sum(judgement.probability for judgement, _ in judged)
    assert expected == pytest.approx(sum(label == "spam" for _, label in judged), rel=0.06)
    junk = [label for judgement, label in judged if judgement.verdict == "spam"]
    assert junk.count("spam") / len(junk) > 0.95


def test_a_rebuild_keeps_what_a_site_has_learned_and_gives_a_late_liar_no_say(labelled, mails):
    with scratch_service(Settings()) as service:
        simulate(service, mails[:1500], 0, Habits(), seed=78)
        judge, test = service.spam_filter, mails[5000:]
        before = junked(judge, test, "ham"), junked(judge, test, "spam")
        judge.train((m._replace(label=OTHER[m.label]) for m in labelled[1500:3000]), ANN)
        judge.retrain()
        assert junked(judge, test, "ham") <= before[0] + 0.003
        assert junked(judge, test, "spam") >= before[1] - 0.04


def test_good_mail_that_one_user_junks_on_the_first_day_does_not_make_the_start(mails):
    with scratch_service(Settings()) as service:
        for mail in [mail for mail in mails[2500:3000] if mail.label == "ham"][:300]:
            service.move(mail, "spam", ANN)
        simulate(service, mails[:2000], 0, Habits(), seed=81)
        assert junked(service.spam_filter, mails[5000:], "ham") < 0.02
        assert junked(service.spam_filter, mails[5000:], "spam") > 0.8


def test_evaluate_site_reports_beside_the_every_label_figure(labelled, tmp_path):
    report = tmp_path / "report.html"
    _, index = write_index(tmp_path, [(label, raw) for label, _, raw in labelled[:900]])
    (found,) = run_json("evaluate", "site", "--index", index, "--report", report)
    assert found["counted"]["spam"] + found["counted"]["ham"] == 450
    assert found["cost"] == pytest.approx(100 * found["missed"] + 1000 * found["lost"])
    assert found["missed"] < 0.4 and found["every_label"]["missed"] < 0.25
    assert "with every label" in report.read_text() and "assumed" in report.read_text()
    assert (
        "too little mail"
        in run("evaluate", "site", "--index", index, "--start", 899, status=1).stderr
    )
