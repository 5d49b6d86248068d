"""The verdict at delivery must not undo what the scan ruled for the alias by which mail came."""

from mailfilter.mail.gtube import GTUBE
from mailfilter.mail.reader import Message
from mailfilter.service.review.explanation import explain_stored
from mailfilter.service.scanning.decision import Envelope
from mailfilter.service.scanning.delivery import Stamp, verdict_at_delivery
from tests.senders.world import ANN, FRIENDLY, answer, mail
from tests.support.daemon import wait_until
from tests.support.mailstack import ALICE, BOB

SALES = "sales@shop.test"


def deliver(site, raw, to=SALES, user=ALICE):
    """The verdicts of the scan and at delivery, and the first reason that the user is given."""
    scan = site.receive(raw, ANN, to=[to])
    site.scanner.conclude(scan, Envelope("milter", ANN, (to,), FRIENDLY))
    own = site.wait(verdict_at_delivery(site.scanner, Stamp(scan.id, scan.verdict, ""), user))
    wait_until(lambda: site.store.decisions.latest(scan.id, user))
    (told,) = explain_stored(site.scanner.spam_filter, Message(scan.id, *scan.sample), user)
    assert told.given.judgement.verdict == (own.name if own else scan.verdict)
    return scan.verdict, told.given.judgement.verdict, told.reasons[0].sentence


def test_a_reply_to_an_alias_reaches_its_users_but_not_one_who_junked_the_sender(site):
    sent = site.submit(mail(SALES, "ham"), [ANN], SALES)
    assert deliver(site, answer(sent, ANN))[:2] == ("ham", "ham")
    junked = site.receive(mail(ANN), ANN, to=[BOB])
    site.scanner.spam_filter.correct(Message(junked.id, *junked.sample), "spam", BOB)
    assert deliver(site, answer(sent, ANN), user=BOB)[:2] == ("ham", "spam")


def test_the_rule_of_an_alias_keeps_its_rank(site):
    site.set(client_lists=("both.example=tag",))
    with site.rules(f"allow {ANN} --user {SALES}"):
        sentence = f"A rule of the address that it was sent to allows mail from {ANN}."
        assert deliver(site, mail(ANN)) == ("ham", "ham", sentence)
    with site.rules(f"allow {ANN} --domain shop.test", "deny friend.example"):
        assert deliver(site, mail(ANN))[:2] == ("ham", "ham")
    with site.rules(f"allow {ANN} --user {SALES}", f"deny {ANN} --user {ALICE}"):
        assert deliver(site, mail(ANN))[:2] == ("ham", "spam")


def test_the_thresholds_of_an_alias_hold_for_a_user_who_has_none(site):
    lenient = "thresholds --domain shop.test --spam 1"
    with site.rules(lenient, f"thresholds --user {BOB} --spam 0.6"):
        assert deliver(site, mail(ANN))[:2] == ("unsure", "unsure")
        assert deliver(site, mail(ANN), user=BOB)[:2] == ("unsure", "spam")


def test_gtube_outranks_rules_and_ties_and_is_given_as_the_reason(site):
    site.submit(mail(ALICE, "ham"), [ANN])
    for rules in ([], [f"allow {ANN}"]):
        with site.rules(*rules):
            *verdicts, reason = deliver(site, mail(ANN, "ham", extra=GTUBE), to=ALICE)
            assert verdicts == ["spam", "spam"] and "GTUBE" in reason
