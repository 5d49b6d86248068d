"""Every message here reads as spam, so only a tie to its recipient can bring it to the inbox."""

import time

import pytest

import mailfilter
from mailfilter.mail.reader import Message, read
from mailfilter.service.scanning.decision import Envelope, Override
from tests.scan.site import locked
from tests.senders.world import ANN, EVE, FRIENDLY, HOSTILE, NAMELESS, answer, bounce, id_of, mail
from tests.support.command import run
from tests.support.daemon import wait_until
from tests.support.mailstack import ALICE, BOB

PLAIN = "pat@plain.example"  # whose domain publishes nothing
LIST = "chess@lists.example"


def letter(headers="", author=ALICE):
    return mail(author, "ham", headers)


def why(decision):
    assert (decision.verdict == "ham") == bool(decision.override)
    return decision.override.kind if decision.override else None


def label(site, decision, name, user=ALICE):
    message = Message(decision.id, *decision.sample)
    site.scanner.spam_filter.correct(message, name, user)
    return message


def test_proven_mail_from_someone_written_to_reaches_that_user_alone(site):
    assert why(site.receive(mail(ANN), ANN)) is None
    site.submit(letter(), ["Ann+x@Friend.example"])
    assert site.receive(mail(ANN), ANN).override == Override("correspondent", "ham", ANN)
    assert why(site.receive(mail(ANN), ANN, to=["Alice+shop@example.test"])) == "correspondent"
    assert why(site.receive(mail(ANN), ANN, to=[BOB])) is None
    assert why(site.receive(mail("other@friend.example"), ANN)) is None
    assert why(site.receive(mail(ANN), ANN, HOSTILE)) is None
    assert why(site.receive(mail(ANN), EVE, HOSTILE)) is None
    with site.rules(f"deny {ANN}"):
        assert site.receive(mail(ANN), ANN).verdict == "spam"


def test_a_reply_counts_from_those_who_were_sent_the_message(site):
    sent = site.submit(letter(), [ANN, PLAIN, "a@spf-only.example"])
    assert why(site.receive(answer(sent, ANN), ANN)) == "reply"
    assert why(site.receive(answer(sent, "colleague@friend.example"), ANN)) == "reply"
    assert why(site.receive(answer(sent, PLAIN), PLAIN, NAMELESS)) == "reply"
    thread = "References: " + "<older@far.example> " * 30 + id_of(sent) + "\r\n"
    assert why(site.receive(mail(PLAIN, headers=thread), PLAIN, NAMELESS)) == "reply"
    for author, sender in [(EVE, EVE), (ANN, ANN), (ANN, ""), ("a@spf-only.example", EVE)]:
        assert why(site.receive(answer(sent, author), sender, HOSTILE)) is None
    assert why(site.receive(answer(sent, ALICE), ALICE, HOSTILE)) is None
    twice = f"From: {ANN}\r\n".encode() + answer(sent, ANN)
    assert why(site.receive(twice, "", HOSTILE, hello="evil.example")) is None
    assert why(site.receive(answer(sent, ANN), ANN, to=[BOB])) is None
    assert why(site.receive(answer(letter(), PLAIN), PLAIN, NAMELESS)) is None


def test_a_bounce_counts_if_it_names_the_message_and_one_of_its_recipients(site):
    sent = site.submit(letter(), [PLAIN])
    assert why(site.receive(bounce(sent, PLAIN, "hoster.example"), "", NAMELESS)) == "bounce"
    assert why(site.receive(bounce(sent, EVE), "", HOSTILE)) is None
    assert why(site.receive(bounce(sent, PLAIN), EVE, HOSTILE)) is None
    assert why(site.receive(bounce(letter(), PLAIN), "", NAMELESS)) is None


def test_an_id_from_a_public_list_gains_nothing_without_proof(site):
    post = site.submit(letter(), [LIST, PLAIN, "someone@evil.example"])
    assert why(site.receive(answer(post, "carol@far.example"), "bounces@lists.example")) == "reply"
    assert why(site.receive(answer(post, EVE), EVE, HOSTILE)) is None
    assert why(site.receive(answer(post, PLAIN), PLAIN, HOSTILE)) is None
    assert why(site.receive(bounce(post, LIST, "lists.example"), "", HOSTILE)) is None


def test_a_list_with_a_plain_address_is_known_once_a_user_has_answered_on_it(site):
    club, envelope = "club@plain.example", Envelope("milter", recipients=(ALICE,))
    post = mail(ANN, "ham", f"List-Post: <mailto:{club}>\r\n")
    site.scanner.pipeline.record(site.receive(post, club), envelope, time.time())
    for sent in (answer(post, ALICE, label="ham"), letter()):
        site.submit(sent, [club])
        assert why(site.receive(answer(sent, club), club, HOSTILE)) is None
        assert why(site.receive(bounce(sent, club), "", HOSTILE)) is None


def test_mail_to_several_is_ham_if_all_are_tied_and_is_delivered_if_one_is(site):
    site.set(reject_above=0, before_queue=True)
    sent = site.submit(letter(), [ANN, BOB])
    assert why(site.receive(answer(sent, ANN), ANN, to=[ALICE, BOB])) == "reply"
    shared = site.receive(mail(ANN), ANN, to=[ALICE, BOB])
    assert (shared.verdict, shared.action) == ("spam", "deliver")
    assert site.receive(mail(EVE), EVE, HOSTILE, to=[ALICE, BOB]).action == "reject"


@pytest.mark.parametrize("scan", ["scan", "scan_each"])
def test_a_correspondent_who_copies_a_trap_teaches_no_spam(site, scan):
    site.set(trap_addresses=(trap := "left@example.test",))
    site.submit(letter(), [ANN])
    for author, client in ((ANN, FRIENDLY), (EVE, HOSTILE)):
        envelope = Envelope("lmtp", author, (trap, ALICE), client, hello="mx.example")
        site.wait(getattr(site.scanner, scan)(mail(author, "ham"), envelope))
    wait_until(lambda: site.store.journal.counts()["", "trapped", "spam"])
    trapped = (entry for entry in site.store.journal.entries() if entry.origin == "trapped")
    assert [entry.sample.delivery.proven for entry in trapped] == [EVE]


def test_a_login_is_known_by_the_address_that_it_sends_as(site):
    sales = "sales@example.test"
    sent = site.submit(letter(author=sales), [ANN], "alice", sender=sales)
    assert why(site.receive(answer(sent, ANN), ANN, to=[sales])) == "reply"


@pytest.mark.parametrize(
    ("raw", "envelope"),
    [
        (letter("Auto-Submitted: auto-replied\r\n"), {}),
        (letter("Precedence: bulk\r\n"), {}),
        (letter("X-Autoreply: yes\r\n"), {}),
        (letter("Subject: Automatic reply: offer\r\n"), {}),
        (letter(f"Delivered-To: {ALICE}\r\n"), {}),
        (letter(f"Resent-From: {ALICE}\r\n"), {}),
        (letter(author=EVE), {}),
        (letter(), {"sender": ""}),
    ],
    ids=range(8),
)
def test_automatic_mail_makes_no_correspondent(site, raw, envelope):
    site.submit(raw, [ANN], **envelope)
    assert why(site.receive(answer(raw, ANN), ANN)) is None


def test_a_forward_can_be_answered_but_makes_no_correspondent(site):
    sent = site.submit(letter("Subject: Fwd: look\r\nAuto-Submitted: no\r\n"), [ANN])
    assert why(site.receive(answer(sent, ANN), ANN)) == "reply"
    assert why(site.receive(mail(ANN), ANN)) is None


def test_a_rescue_holds_for_the_proven_sender_until_it_is_taken_back(site):
    site.set(client_lists=("both.example=tag",))  # the model too learns from the rescue
    rescued = label(site, site.receive(mail(ANN), ANN), "ham")
    assert why(site.receive(mail(ANN), ANN)) == "rescued sender"
    assert site.receive(mail(ANN), ANN, HOSTILE).verdict == "spam"
    assert site.receive(mail(ANN), ANN, to=[BOB]).verdict == "spam"
    site.scanner.spam_filter.forget(rescued, ALICE)
    assert site.receive(mail(ANN), ANN).verdict == "spam"


@pytest.mark.parametrize("is_proven", [True, False])
def test_a_from_that_the_checks_read_otherwise_gains_nothing_by_a_rescue(site, is_proven):
    def is_taken_for_ann(author, sender=EVE, client=HOSTILE):
        raw = f"From: {author}\r\n".encode() + mail(ANN).partition(b"\r\n")[2]
        sample = site.receive(raw, sender, client).sample
        return bool(site.scanner.spam_filter.assess(sample, ALICE).own_label)

    label(site, site.receive(mail(ANN), ANN, FRIENDLY if is_proven else "127.0.0.1"), "ham")
    assert is_taken_for_ann(ANN, ANN, FRIENDLY)
    forgeries = [
        ANN,
        f"eve@broken.example (<{ANN}>)",
        f"eve@plain.example (<{ANN}>)",
        f"{EVE}, <{ANN}>",
        f"<{ANN}>\r\nFrom: {EVE}",
        "=?utf-8?q?=3Cann=40friend.example=3E?=",
    ]
    assert not list(filter(is_taken_for_ann, forgeries))


def test_mail_with_any_author_can_be_labelled(site):
    for author in (b"(" * 500, b"", b"Doe, Jo <jo@far.example>", b"\xff@\x00"):
        raw = b"From: %b\r\n\r\nHello" % author
        assert site.scanner.spam_filter.correct(read(raw), "ham", ALICE).changed


@pytest.mark.parametrize("user", [ALICE, ""])
def test_junking_ends_a_tie_unless_the_mail_was_a_forgery(site, user):
    sent = site.submit(letter(), [ANN])
    label(site, site.receive(mail(ANN), ANN, HOSTILE), "spam", user)
    assert why(site.receive(mail(ANN), ANN)) == "correspondent"
    label(site, site.receive(mail(ANN), ANN), "spam", user)
    assert why(site.receive(answer(sent, ANN), ANN)) is None
    site.submit(letter(), [ANN])
    assert why(site.receive(mail(ANN), ANN)) == "correspondent"


def test_no_address_is_stored_and_ties_are_erased_and_expire(site, monkeypatch):
    def rows():
        return site.store.database.query("SELECT * FROM correspondents")

    site.submit(letter(), [ANN])
    site.submit(letter(author=BOB), [ANN], BOB)
    assert rows() and "example" not in str(rows())
    run("--db", site.db, "feedback", "forget", "--user", ALICE)
    assert why(site.receive(mail(ANN), ANN)) is None
    site.scanner.spam_filter.expire()
    assert why(site.receive(mail(ANN), ANN, to=[BOB])) == "correspondent"
    next_year = time.time() + 366 * 86_400
    monkeypatch.setattr(time, "time", lambda: next_year)
    assert why(site.receive(mail(ANN), ANN, to=[BOB])) is None
    site.scanner.spam_filter.expire()
    assert rows() == []


def test_a_network_can_be_declared_outgoing_but_may_not_train(site):
    site.set(outgoing_networks=("127.0.0.5/32",), spam_addresses=("spam@example.test",))
    decision = site.receive(letter(), ALICE, NAMELESS, to=[ANN])
    assert (decision.verdict, decision.reason) == ("unfiltered", "outgoing network")
    assert why(site.receive(mail(ANN), ANN)) == "correspondent"
    assert site.scanner.refusal(Envelope("milter", client=NAMELESS, hello=""), "spam@example.test")


def test_a_run_of_spam_raises_a_warning_and_teaches_nothing(site, caplog):
    site.set(ham_addresses=("ham@example.test",))
    site.submit(letter(), ["old@friend.example"])
    site.submit(mail(ALICE), [ANN])
    assert site.scanner.metrics.total("spam_runs") == 0
    for _ in range(9):
        site.submit(mail(ALICE), [ANN])
    site.submit(letter(), [EVE])
    assert sum(f"{ALICE!r} has sent a run of spam" in line for line in caplog.messages) == 1
    assert site.scanner.metrics.total("spam_runs") == 1
    assert why(site.receive(mail(ANN), ANN)) is why(site.receive(mail(EVE), EVE, HOSTILE)) is None
    assert why(site.receive(mail("old@friend.example"), ANN)) == "correspondent"
    forward = b"Content-Type: message/rfc822\r\n\r\n" + mail(EVE)
    site.submit(forward, ["ham@example.test"])
    assert site.scanner.spam_filter.status()["corrections"] == 0


def test_a_run_of_spam_takes_back_the_ham_that_its_answers_made(site):
    def answer_new_mail():
        raw, envelope = mail(EVE), Envelope("milter", recipients=(ALICE,))
        site.scanner.pipeline.record(site.receive(raw, EVE, HOSTILE), envelope, time.time())
        site.submit(answer(raw, ALICE, label="ham"), [EVE])

    def answered():
        return site.store.journal.counts()[ALICE, "answered", "ham"]

    answer_new_mail()
    site.submit(mail(ALICE), [ANN])
    answer_new_mail()
    wait_until(lambda: answered() == 2)
    for _ in range(6):
        site.submit(mail(ALICE), [ANN])
    wait_until(lambda: answered() == 1)


def test_outgoing_mail_leaves_while_the_database_is_locked(site):
    with locked(site.db):
        site.submit(letter(), [ANN])
    wait_until(lambda: why(site.receive(mail(ANN), ANN)))


def test_the_api_knows_replies_and_bounces_without_dns(site):
    with mailfilter.open(site.db) as api:
        sent = letter()
        api.scan(sent, [ANN], login=ALICE)
        assert api.scan(answer(sent, ANN), [ALICE]).reason == f"reply {ANN}"
        assert api.scan(bounce(sent, ANN), [ALICE]).verdict == "ham"
        assert api.scan(answer(sent, EVE), [ALICE]).verdict == "spam"
        assert api.scan(mail(ANN), [ALICE], ANN).verdict == "spam"
