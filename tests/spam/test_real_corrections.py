"""Corrections on a model trained on real mail."""

import pytest

import mailfilter
from mailfilter.mail.inputs.sources import read_index
from tests.support.needs import corpus


@pytest.fixture
def halves(tmp_path):
    mail = [(raw, label) for label, _, raw in read_index(corpus("spamassassin") / "index.shuffled")]
    with mailfilter.open(tmp_path / "site.db") as site:
        site.train(mail[0::2])
        yield site, *([raw for raw, label in mail[1::2] if label == k] for k in ("spam", "ham"))


def share(site, mail, verdict, user=""):
    return sum(site.classify(raw, user).verdict == verdict for raw in mail) / len(mail)


@pytest.mark.parametrize("user", ["", "ann@example.test"])
def test_ham_stays_ham_after_200_spam_only_corrections(halves, user):
    site, spam, ham = halves
    for raw in sorted(spam, key=lambda raw: site.classify(raw).score)[:200]:
        assert site.learn(raw, "spam", user).after.verdict == "spam"
    assert share(site, ham, "ham", user) > 0.97 and share(site, ham, "spam", user) < 0.005


def test_a_hostile_user_cannot_spoil_the_shared_model(halves):
    site, spam, ham = halves
    for good, bad in zip(ham[:100], spam, strict=False):
        site.learn(good, "spam", "mallory@example.test")
        site.learn(bad, "ham", "mallory@example.test")
    assert share(site, ham, "ham") > 0.99 and share(site, spam, "spam") > 0.95


def test_one_users_flood_of_true_spam_junks_nobodys_good_mail(halves):
    site, _, ham = halves
    for _, _, raw in list(read_index(corpus("phishing") / "index"))[:600]:
        site.learn(raw, "spam", "ann@example.test")
    assert share(site, ham, "spam", "bob@example.test") < 0.003


def test_one_users_flood_of_good_mail_lets_no_spam_through(halves):
    site, spam, _ = halves
    report = "From: root@host.example\nSubject: Cron <root@host> backup {0}\n\nCopied {0} files.\n"
    site.train([(report.format(n).encode(), "ham") for n in range(1000)], "ann@example.test")
    assert share(site, spam, "spam", "bob@example.test") > 0.95
