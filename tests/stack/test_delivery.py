"""What happens as Dovecot delivers: each user's own verdict, their Sieve rules, held mail."""

import re
import signal
import subprocess
from contextlib import contextmanager
from email import message_from_bytes
from os import kill

import pytest

from tests.stack.installation import installed, run_as
from tests.support import needs
from tests.support.daemon import wait_until
from tests.support.mails import message, near_copy
from tests.support.mailstack import ALICE, BOB, TEAM

SALES = "sales@example.test"


@pytest.fixture(scope="module")
def site(trained_db):
    with installed("milter", trained_db, "workers = 2\n") as site:
        yield site


def copy_of(site, raw, user):
    folder, _, stored = site.wait_for_mail(user, raw)
    return folder, message_from_bytes(stored)


def decisions(site, raw, count):
    identity = site.command_json("classify", "-", stdin=raw)[0]["id"]

    def logged():
        rows = [row for row in site.command_json("log") if row["id"] == identity]
        return len(rows) >= count and sorted((r["position"], r["verdict"]) for r in rows)

    return wait_until(logged, 30)


def corrections(site):
    site.wait_for_lessons()
    return site.command_json("status")[0]["corrections"]


def upload(site, raw, folder, user=ALICE):
    with site.imap(user) as client:
        client.append(folder, raw)


@contextmanager
def own_script(site, text):
    script = site.write(f"/var/vmail/{ALICE}/.dovecot.sieve", text)
    try:
        yield
    finally:
        script.unlink()


def test_a_rescue_holds_behind_aliases_and_among_other_recipients(site):
    raw = message("spam", 200, extra="the allotment society's seed catalogue\n" * 3)
    assert site.arrival(raw, ALICE)[0] == "Junk"
    site.move(ALICE, raw, "INBOX")
    site.wait_for_lessons()
    for recipients in ([SALES], [TEAM], [ALICE, BOB]):
        raw = near_copy(raw)
        site.send(raw, recipients)
        folder, headers = copy_of(site, raw, ALICE)
        assert (folder, headers["X-Spam-Flag"], headers["List-Owner"]) == ("INBOX", None, None)
        assert headers.get_all("X-Mailfilter-Verdict") != ["spam"]
        assert [status[:2] for status in headers.get_all("X-Spam-Status")] == ["No"]
        assert BOB not in str(headers)
    folder, headers = copy_of(site, raw, BOB)
    assert (folder, headers.get_all("X-Mailfilter-Verdict")) == ("Junk", ["spam"])
    assert decisions(site, raw, 3) == [("milter", "spam"), ("sieve", "ham"), ("sieve", "spam")]


def test_mail_to_one_user_is_recorded_once(site):
    first, second = message("ham", 201), message("ham", 202)
    for raw in (first, second):
        site.arrival(raw, ALICE)
    decisions(site, second, 1)
    assert decisions(site, first, 1) == [("milter", "ham")]


def test_one_recipients_verdict_does_not_rub_off_on_another(site):
    raw = message("spam", 211)
    site.command("rules", "deny", "127.0.0.2", "--user", SALES)
    try:
        good = message("ham", 211)
        site.send(good, [SALES])
        assert copy_of(site, good, ALICE)[0] == "Junk"
        assert site.arrival(good, BOB)[0] == "INBOX"
    finally:
        site.command("rules", "remove", "127.0.0.2", "--user", SALES)
    site.command("feedback", "ham", "-", "--user", BOB, stdin=raw)
    for user in (ALICE, BOB):
        site.send(raw, [user])
    assert [copy_of(site, raw, user)[0] for user in (ALICE, BOB)] == ["Junk", "INBOX"]
    assert decisions(site, raw, 2) == [("milter", "ham"), ("milter", "spam")]


def test_an_account_hears_only_its_own_verdict(site):
    identity = site.arrival(message("spam", 203), ALICE)[1]["X-Mailfilter-Id"]

    def answer(account, user, message_id=identity):
        hook = [site.path("/usr/local/lib/mailfilter/mailfilter-verdict"), message_id, "unsure"]
        return run_as(account, hook, env={"USER": user}, capture_output=True).stdout

    assert answer("mail", ALICE).startswith(b"spam|Yes, ")
    assert answer("nobody", "nobody").startswith(b"spam|Yes, ")
    assert answer("nobody", ALICE) == b""
    assert answer("mail", ALICE, "unknown") == answer("mail", ALICE, "long" * 999) == b""


def test_with_a_daemon_that_does_not_answer_the_stamp_decides(site):
    raw = b"X-Mailfilter-Verdict: spam\r\nX-Mailfilter-Id: 0123\r\n" + message("spam", 204)
    workers = site.daemon.workers()
    try:
        for worker in workers:
            kill(worker, signal.SIGSTOP)
        site.deliver(raw)
    finally:
        for worker in workers:
            kill(worker, signal.SIGCONT)
    assert copy_of(site, raw, ALICE)[0] == "Junk"


def test_a_users_own_rule_wins_and_spam_gets_no_vacation_reply(site):
    rule = 'if body :contains "wanted" { fileinto "INBOX"; stop; }'
    with own_script(site, f'require ["body", "fileinto", "vacation"]; {rule} vacation "Away";'):
        assert site.arrival(message("spam", 205, extra="wanted"), ALICE)[0] == "INBOX"
        assert site.arrival(message("spam", 206), ALICE)[0] == "Junk"
    wait_until(lambda: "discarding vacation response to mailinglist" in site.log("dovecot"), 10)


def test_a_released_message_reaches_the_inbox(site):
    raw = message("spam", 207)
    with site.settings_added("hold_above = 0.5\n"):
        site.send(raw, [TEAM])
        held = r"(\w+): milter-hold"
        queue_id = wait_until(lambda: re.search(held, site.log("postfix")), 30)[1]
        release = [needs.program("postsuper"), "-c", site.path("/etc/postfix"), "-H", queue_id]
        subprocess.run(release, check=True)
        site.flush_queue()
        for user in (ALICE, BOB):
            folder, headers = copy_of(site, raw, user)
            assert (folder, headers["X-Spam-Flag"]) == ("INBOX", None)
    site.daemon.wait_for("released from hold", 2)


def test_outlook_teaches_by_uploading_in_both_directions(site):
    raw = message("ham", 208, extra="a short call about more reviews for your business\n" * 3)
    site.send(raw, [SALES])
    stored = site.wait_for_mail(ALICE, raw)[2].replace(b"\r\n\r\n", b"\r\n\r\nRewritten\r\n", 1)
    decisions(site, raw, 2)
    before = corrections(site)
    upload(site, stored, "Junk")
    assert corrections(site) == before + 1
    assert site.arrival(near_copy(raw), ALICE)[0] == "Junk"
    upload(site, stored, "INBOX")
    site.wait_for_lessons()
    assert site.arrival(near_copy(near_copy(raw)), ALICE)[0] == "INBOX"


def test_a_migration_of_mail_that_we_stamped_teaches_nothing(site):
    raws = [message("ham", 209), message("spam", 209)]
    for raw in raws:
        site.send(raw)
    (ham_folder, _, ham), (spam_folder, _, spam) = (site.wait_for_mail(ALICE, r) for r in raws)
    decisions(site, raws[1], 1)
    before = corrections(site)
    upload(site, ham, ham_folder)
    upload(site, spam, spam_folder)
    upload(site, ham, "Junk", BOB)
    upload(site, spam, "INBOX", BOB)
    long_ago = b"X-Mailfilter-Verdict: ham\r\nX-Mailfilter-Id: " + b"0" * 24 + b"\r\n"
    upload(site, long_ago + message("spam", 210), "Junk")
    assert corrections(site) == before
