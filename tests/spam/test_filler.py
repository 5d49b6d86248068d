"""Good text around a spam must not get it through, on the paths that users take."""

import random
import time

import pytest

import mailfilter
from benchmarks.filler import WRAPPINGS, shares_caught
from tests.support.mails import SMALL_TALK, TOPICS, message, near_copy
from tests.support.needs import corpus


def good_text(words=1600):
    return " ".join(random.Random(0).choices(TOPICS["ham"] + SMALL_TALK, k=words))


def padded(seed=100):
    head, _, lure = message("spam", seed).partition(b"\r\n\r\n")
    return b"%b\r\n\r\n%b\r\n%b" % (head, good_text().encode(), lure)


def test_padded_spam_is_caught_in_bulk_and_alone_and_its_clues_add_up(site):
    with mailfilter.open(site.db) as opened:
        alone, clues = opened.classify(padded()), opened.explain(padded())
    assert site.verdict(padded()) == alone.verdict == "spam"
    assert site.judge(padded())["score"] == pytest.approx(alone.score, abs=1e-3)
    assert sum(clue.weight for clue in clues) == pytest.approx(alone.score, abs=1e-3)
    assert clues[0].where == "filler"
    assert "padded with ordinary text" in site.run("explain", "-", stdin=padded()).output


def test_long_good_mail_may_quote_a_spam(site):
    lure = message("spam", 100).partition(b"\r\n\r\n")[2].decode()
    assert site.verdict(message("ham", 100, words=1600, extra=lure)) == "ham"


@pytest.mark.parametrize("options", [(), ("--user", "alice@example.test")])
def test_a_correction_holds_for_padded_mail_until_it_is_forgotten(site, options):
    site.feedback("ham", padded(), *options)["id"]
    for _ in range(2):
        assert site.verdict(padded(), *options) == "ham"
        assert site.verdict(near_copy(padded()), *options) == "ham"
        site.run("retrain")
    site.feedback("forget", padded(), *options)
    assert site.verdict(padded(), *options) == "spam"


def test_padded_spam_left_in_junk_is_not_learned_as_good_mail(site):
    with mailfilter.open(site.db) as opened:
        before = opened.scan(padded(), ["alice@example.test"])
        opened.settle(time.time() + 1)
        assert opened.classify(padded()).score == pytest.approx(before.score, abs=1e-3)


def test_real_spam_stays_caught_in_every_wrapping():
    shares = shares_caught(corpus("spamassassin") / "index.shuffled", sample=30, labels=1000)
    assert {
        name: share for name, share in zip(WRAPPINGS, shares, strict=False) if share < 0.9
    } == {}
