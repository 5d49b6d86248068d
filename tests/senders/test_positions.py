"""The checks and correspondents through a real Postfix and Dovecot, in each position."""

import base64
import random
import socket
import subprocess
from contextlib import contextmanager
from email import message_from_bytes

import dkim
import pytest

from mailfilter.mail.auth_results import read_report
from tests.senders.world import ANN, EVE, FRIENDLY, HOSTILE, KEY, US, answer, bounce, mail
from tests.stack.installation import RECIPES, Installation
from tests.support import needs
from tests.support.daemon import Daemon, wait_until
from tests.support.dns import Relay
from tests.support.mailstack import ALICE, BOB

LISTED = "127.0.0.6"
# As the manual has it for the positions that see no outgoing mail.
SUBMISSION = """
127.0.0.1:{} inet n - n - - smtpd -o smtpd_sasl_auth_enable=yes
  -o smtpd_milters=unix:mailfilter/milter.sock
"""
RESOLVER = """
server:
    do-not-query-localhost: no
forward-zone:
    name: "."
    forward-addr: {}
"""


class Site(Installation):
    def restart_postfix(self, main_cf=""):
        master_cf = SUBMISSION.format(self.port(587)) * (self.position != "milter")
        added = [self.localised(recipe) if recipe else "" for recipe in RECIPES[self.position][1:]]
        self.start_postfix(added[0] + main_cf, added[1] + master_cf, self.position != "front")

    def receive(self, raw, sender, client=FRIENDLY, user=ALICE):
        """The folder of the user's copy, and its Authentication-Results."""
        with self.smtp(client=client) as session:
            session.ehlo("mx.friend.example")
            session.sendmail(sender, [user], raw)
        folder, _, stored = self.wait_for_mail(user, raw)
        return folder, message_from_bytes(stored).get_all("Authentication-Results", [])

    def results_by_checker(self, *arguments):
        return {
            report.checker: {result.method: result.result for result in report.results}
            for report in map(read_report, self.receive(*arguments)[1])
        }


@pytest.fixture(scope="module", params=RECIPES)
def site(request, trained_db, name_server):
    with Site() as site, Relay(name_server) as site.relay:
        site.set_up(request.param, trained_db)
        site.restart_postfix()
        site.daemon = Daemon(
            None,
            config=site.config,
            milter=f"unix:{site.path('/var/spool/postfix/mailfilter/milter.sock')}",
            socket_group="postfix",
            verify_senders=True,
            dns_servers=site.relay.address,
            dns_timeout=1.5,
            hostname=US,
            client_lists="sixth.example=tag everything.example=tag",
            outgoing_networks="127.0.0.1",
        )
        with site.daemon:
            yield site


def test_our_results_replace_those_in_our_name_and_no_others(site):
    others = "Authentication-Results: other.example; dmarc=pass\r\n"
    forged = others.replace("other.example", f'(us)\r\n "{US.upper()}"')
    _, found = site.receive(mail(ANN, headers=forged + others + forged), ANN, HOSTILE)
    assert [" ".join(value.split()) for value in found] == [
        f"{US}; spf=fail smtp.mailfrom=friend.example; dkim=none;"
        " dmarc=fail header.from=friend.example",
        "other.example; dmarc=pass",
    ]
    assert site.results_by_checker(mail(ANN), "")[US] == {
        "spf": "pass",
        "dkim": "none",
        "dmarc": "pass",
    }


def test_replies_bounces_and_correspondents_reach_the_inbox_and_forgeries_do_not(site):
    sent = mail(ALICE, "ham")
    assert site.receive(mail(ANN), ANN)[0] == "Junk"
    site.submit(sent, [ANN])
    assert site.receive(answer(sent, ANN), ANN)[0] == "INBOX"
    assert site.receive(bounce(sent, ANN), "")[0] == "INBOX"
    assert site.receive(mail(ANN), ANN)[0] == "INBOX"
    assert site.receive(mail(ANN), ANN, user=BOB)[0] == "Junk"
    assert site.receive(answer(sent, ANN), ANN, HOSTILE)[0] == "Junk"
    assert site.receive(answer(sent, EVE), EVE, HOSTILE)[0] == "Junk"
    site.submit(mail(ALICE, "ham", "Auto-Submitted: auto-replied\r\n"), [EVE])
    assert site.receive(mail(EVE), EVE, HOSTILE)[0] == "Junk"


@pytest.mark.parametrize("site", ["milter", "proxy-filter"], indirect=True)
def test_mail_from_a_declared_network_is_outgoing(site):
    with site.smtp(client="127.0.0.1") as session:
        session.sendmail(BOB, ["ben@friend.example"], mail(BOB, "ham"))
    site.daemon.wait_for('reason="outgoing network"')
    assert site.receive(mail("ben@friend.example"), ANN, user=BOB)[0] == "INBOX"


def test_a_listed_client_gets_its_action_and_a_broken_list_is_reported(site):
    assert site.receive(mail(EVE, "ham"), EVE, LISTED)[0] == "Junk"
    assert site.receive(mail(EVE, "ham"), EVE, HOSTILE)[0] == "INBOX"
    assert "ignoring the DNS list everything.example" in site.daemon.log


def test_a_silent_name_server_stops_no_mail(site):
    site.relay.delay = None
    try:
        results = site.results_by_checker(mail("a@new.example", "ham"), "a@new.example")[US]
    finally:
        site.relay.delay = 0
    assert (results["spf"], results["dmarc"]) == ("temperror", "temperror")


@contextmanager
def beside_opendkim(site, settings, main_cf):
    """Its resolver can reach our name server alone."""
    host, port = site.relay.address.split(":")
    resolver = site.write("/etc/unbound.conf", RESOLVER.format(f"{host}@{port}"))
    # Its folder lies in /tmp, which it would not trust.
    settings += f"RequireSafeKeys no\nResolverConfiguration {resolver}\n"
    file = site.write("/etc/opendkim.conf", settings.replace("8891@", f"{site.port(8891)}@"))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", site.port(8891))) == 0

    with subprocess.Popen([needs.program("opendkim"), "-f", "-x", file]) as opendkim:
        try:
            wait_until(listens, 30)
            site.restart_postfix(main_cf)
            yield
        finally:
            opendkim.kill()  # it takes five seconds over anything gentler
            site.restart_postfix()


def signed_and_tampered_with():
    odd_headers = "Cc:tight@friend.example\r\nReply-To:  wide@friend.example, \r\n\tb@c.example\r\n"
    odd_lines = ".\n..\nFrom here\ntrailing \t\n\n\tcafé\n \n\n"
    large = base64.encodebytes(random.Random(0).randbytes(1 << 20)).decode()
    for form, extra in [
        ("simple/simple", odd_lines),
        ("relaxed/relaxed", odd_lines),
        ("simple/relaxed", large + odd_lines),
    ]:
        for old, new in [(b"", b""), (b"trailing ", b"trailing  "), (b"Cc:", b"Cc: ")]:
            raw = KEY.sign(mail(ANN, "ham", odd_headers, extra), "friend.example", form=form)
            yield raw.replace(old, new, 1)


def test_dkim_agrees_with_opendkim(site):
    settings = "Mode v\nSocket inet:8891@127.0.0.1\nAuthservID opendkim.test\n"
    ours = ", unix:mailfilter/milter.sock" * (site.position == "milter")
    with beside_opendkim(
        site, settings, f"smtpd_milters = inet:127.0.0.1:{site.port(8891)}{ours}\n"
    ):
        found = [site.results_by_checker(raw, EVE, HOSTILE) for raw in signed_and_tampered_with()]
    expected = "pass fail fail  pass pass pass  pass pass fail".split()
    for checker in ("opendkim.test", US):
        assert [results[checker]["dkim"] for results in found] == expected


@pytest.mark.parametrize("site", ["milter"], indirect=True)
def test_beside_opendkim_it_signs_and_we_verify(site):
    site.write("/etc/dkimkeys/mail.private", KEY.private.decode(), 0o600)
    settings = site.localised("contrib/beside/opendkim.conf").replace("example.org", "example.test")
    with beside_opendkim(site, settings, site.localised("contrib/beside/opendkim-main.cf")):
        site.submit(sent := mail(ALICE, "ham"), [BOB])
        stored = site.wait_for_mail(BOB, sent)[2]
        assert dkim.verify(stored, dnsfunc=lambda *_, **__: KEY.record.encode())
        raw = KEY.sign(mail(ANN, "ham", "X-Spam: Yes\r\n"), "friend.example", form="simple/simple")
        assert site.results_by_checker(raw, EVE, HOSTILE) == {
            US: {"spf": "pass", "dkim": "pass", "dmarc": "pass"}
        }
        assert b"X-Spam:" not in site.wait_for_mail(ALICE, raw)[2]
