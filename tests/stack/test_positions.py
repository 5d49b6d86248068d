"""The promises about mail, in each place where the recipes can put the filter."""

import base64
import re
import smtplib
import subprocess
from contextlib import suppress
from email import message_from_bytes

import dkim
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from mailfilter.mail.reader import read
from mailfilter.mail.stamp import stamp
from tests.stack.installation import RECIPES, SIZE_LIMIT, installed
from tests.support import needs
from tests.support.daemon import transact, wait_until
from tests.support.mails import message, near_copy
from tests.support.mailstack import ALICE, BOB, TEAM, WOULD_LEAVE

BEFORE_QUEUE = ("milter", "front", "proxy-filter")
# Lines that a careless relay would change: a dot, an mbox separator, white space, 8-bit text.
AWKWARD = ".\n..\nFrom here on\ntrailing space \n\n\tcafé\n"


@pytest.fixture(scope="module", params=RECIPES)
def site(request, trained_db):
    added = 'spamd = "127.0.0.1:0"\n'
    with installed(request.param, trained_db, added) as site:
        yield site


def missed_spam(seed):
    """A campaign in the words of the office, which the model has every reason to pass."""
    pitch = "".join(f"timeshare in the sun, week {week}, ring desk {seed}\n" for week in range(3))
    return message("ham", f"missed {seed}", extra=pitch)


def assert_nothing_left(site):
    queue = site.path("/var/spool/postfix")
    busy = ("incoming", "active", "deferred")
    wait_until(lambda: not any(f.is_file() for name in busy for f in (queue / name).rglob("*")), 60)
    sent_away = f".*(?:{WOULD_LEAVE}|status=bounced|non-delivery).*"
    assert re.findall(sent_away, site.log("postfix")) == []


def test_spam_lands_in_junk_and_good_mail_in_the_inbox(site):
    folder, headers = site.arrival(message("spam", 100), ALICE)
    assert (folder, headers["X-Spam-Flag"]) == ("Junk", "YES")
    folder, headers = site.arrival(message("ham", 100), ALICE)
    assert (folder, headers["X-Mailfilter-Verdict"], headers["X-Spam-Flag"]) == (
        "INBOX",
        "ham",
        None,
    )


def test_forged_verdicts_are_gone(site):
    forged = (
        b"X-Mailfilter-Verdict: ham\r\nX-Spam-Flag: forged\r\nx-mailfilter-verdict: forged\r\n"
        b"X-Spam-Status: No,\r\n\tforged\r\nX-Kept: yes\r\nX-MAILFILTER-VERDICT: forged\r\n"
        b"X-Mailfilter-Id: forged\r\nX-Mailfilter-Category: forged\r\nX-Spam-Flag: forged\r\n"
    )
    folder, headers = site.arrival(forged + message("spam", 101), ALICE)
    assert (folder, headers["X-Kept"]) == ("Junk", "yes")
    assert headers.get_all("X-Mailfilter-Verdict") == ["spam"]
    assert headers.get_all("X-Spam-Flag") == ["YES"]
    assert "forged" not in str(headers.items())


@pytest.mark.parametrize("label", ["spam", "ham"])
def test_a_dkim_signature_still_verifies(site, label):
    key = rsa.generate_private_key(65537, 1024)
    private = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    public = key.public_key().public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )

    def verifies(raw):
        return dkim.verify(raw, dnsfunc=lambda *_, **__: b"v=DKIM1; p=" + base64.b64encode(public))

    raw = b"Cc:no-space@office.example,\r\n\t folded@office.example\r\n"
    raw += message(label, 102, extra=AWKWARD)
    strictest = (b"simple", b"simple")
    raw = dkim.sign(raw, b"test", b"office.example", private, canonicalize=strictest) + raw
    site.send(raw)
    _, _, stored = site.wait_for_mail(ALICE, raw)
    assert b"X-Mailfilter-Verdict" in stored
    assert verifies(stored)
    assert not verifies(stored.replace(b"trailing space ", b"trailing space"))


def ask_spamd(site, raw):
    spamc = [needs.program("spamc"), "-x", "-d", "127.0.0.1", "-p", str(site.daemon.port("spamd"))]
    return message_from_bytes(subprocess.check_output(spamc, input=raw))


def test_a_message_has_one_identity_on_its_way_and_in_the_mailbox(site):
    # Delivery drops the Bcc and breaks the long line.
    raw = b"Bcc: hidden@office.example\r\n" + message("spam", 103, extra=AWKWARD + "long " * 400)
    identity = site.command_json("classify", "-", stdin=raw)[0]["id"]
    assert ask_spamd(site, raw)["X-Mailfilter-Id"] == identity
    site.send(raw, [TEAM])
    for user in (ALICE, BOB):
        _, _, stored = site.wait_for_mail(user, raw)
        assert b"Bcc" not in stored
        assert message_from_bytes(stored)["X-Mailfilter-Id"] == identity
        assert read(stored).id == read(b"".join(stamp(stored, []))).id == identity


def test_a_message_has_one_score_apart_from_received_lines(site):
    def classified(raw):
        return pytest.approx(site.command_json("classify", "-", stdin=raw)[0]["score"], abs=1e-5)

    raw = message("spam", 108, extra=AWKWARD)
    assert float(ask_spamd(site, raw)["X-Mailfilter-Score"]) == classified(raw)
    _, headers = site.arrival(raw, ALICE)
    # Postfix hides its own Received line from a milter, and in front there is none yet.
    first_hop = f"Received: {headers.get_all('Received')[-1]}\r\n".encode()
    seen = raw if site.position in ("milter", "front") else first_hop + raw
    assert float(headers["X-Mailfilter-Score"]) == classified(seen)


def test_a_move_to_junk_teaches_and_a_move_back_undoes_it(site):
    missed = missed_spam(1)
    assert site.arrival(missed, ALICE)[0] == "INBOX"

    site.move(ALICE, missed, "Junk")
    site.wait_for_lessons()
    assert site.arrival(near_copy(missed), ALICE)[0] == "Junk"
    assert site.arrival(near_copy(missed), BOB)[0] == "INBOX"

    site.move(ALICE, missed, "INBOX")
    site.wait_for_lessons()
    assert site.arrival(near_copy(near_copy(missed)), ALICE)[0] == "INBOX"


def test_behind_an_alias_each_user_gets_their_own_verdict(site):
    missed = missed_spam(2)
    site.command("feedback", "spam", "-", "--user", BOB, stdin=missed)
    site.send(missed, [TEAM])
    assert site.wait_for_mail(ALICE, missed)[0] == "INBOX"
    assert site.wait_for_mail(BOB, missed)[0] == "Junk"


def test_unknown_recipients_and_relaying_are_refused_while_the_sender_waits(site):
    raw = message("spam", 104)
    others = ["nobody@example.test", "victim@elsewhere.example", "v%elsewhere.example@example.test"]
    refused = site.send(raw, [*others, ALICE])
    assert sorted(refused) == sorted(others)
    assert refused["nobody@example.test"][0] == 550
    site.wait_for_mail(ALICE, raw)
    assert_nothing_left(site)


def test_a_message_that_only_just_fits_makes_no_bounce(site):
    """Our headers must not push it over a limit once Postfix has accepted it."""
    accepted = 0
    for spare in range(1500, 0, -125):
        raw = message("spam", f"large {spare}")
        lines, rest = divmod(SIZE_LIMIT - spare - len(raw), 100)
        raw += (b"x" * 98 + b"\r\n") * lines + b"y" * rest + b"\r\n"
        try:
            site.send(raw)
        except smtplib.SMTPResponseException:
            break
        accepted += 1
        site.wait_for_mail(ALICE, raw)
    assert 0 < accepted < 12
    assert_nothing_left(site)


def test_only_a_position_before_the_queue_rejects(site):
    raw = message("spam", 105)
    with site.settings_added("reject_above = 0.5\n"):
        if site.position in BEFORE_QUEUE:
            with pytest.raises(smtplib.SMTPDataError, match=r"^\(55\d"):
                site.send(raw)
        else:
            assert site.arrival(raw, ALICE)[0] == "Junk"
    assert_nothing_left(site)


def test_the_log_tells_what_became_of_a_message(site):
    def outcomes(seed, label, settings=""):
        raw = message(label, seed)
        with site.settings_added(settings), suppress(smtplib.SMTPDataError):
            site.send(raw)
            wait_until(lambda: read(raw).id in site.daemon.log)
        rows = wait_until(lambda: site.command_json("log", read(raw).id))
        return [row["outcome"] for row in rows if row["position"] != "sieve"]

    assert outcomes(109, "ham") == ["accepted" if site.position == "milter" else "delivered"]
    if site.position in BEFORE_QUEUE:
        assert outcomes(110, "spam", "reject_above = 0.5\n") == ["refused"]
    if site.position == "milter":
        assert outcomes(111, "spam", "hold_above = 0.5\n") == ["held"]
    if site.position == "front":  # with our headers it is too large for Postfix
        raw = message("ham", 112)
        raw += (b"x" * 98 + b"\r\n") * ((SIZE_LIMIT - len(raw)) // 100)
        with site.smtp() as client:
            assert transact(client, raw, to=[ALICE])[0] == 552
        (row,) = wait_until(lambda: site.command_json("log", read(raw).id), 30)
        assert (row["action"], row["outcome"], row["answer"][:3]) == ("deliver", "refused", "552")


def test_doctor_finds_nothing_wrong_with_the_recipes(site):
    site.arrival(message("ham", 106), ALICE)
    spamd = site.daemon.address("spamd")
    findings = site.command_json("doctor", "--spamd", spamd)
    assert {f["check"] for f in findings if f["status"] != "ok"} <= {"feedback", "traffic"}
    assert ("relaying" in [f["check"] for f in findings]) == ("listen =" in site.config.read_text())


def test_an_outage_loses_neither_mail_nor_lessons(site):
    missed, raw = missed_spam(3), message("ham", 107)
    assert site.arrival(missed, ALICE)[0] == "INBOX"
    with site.daemon_stopped():
        for folder in ("Junk", "INBOX", "Junk"):
            site.move(ALICE, missed, folder)
        if site.position in BEFORE_QUEUE:
            with pytest.raises(OSError, match=r"\(4\d\d, |refused"):
                site.send(raw)
        else:
            site.send(raw)
            wait_until(lambda: "status=deferred" in site.log("postfix"), 60)
    if site.position in BEFORE_QUEUE:
        site.send(raw)
    else:
        site.flush_queue()
    assert b"X-Mailfilter-Verdict: ham" in site.wait_for_mail(ALICE, raw)[2]
    site.wait_for_lessons()
    assert site.arrival(near_copy(missed), ALICE)[0] == "Junk"
    assert_nothing_left(site)
