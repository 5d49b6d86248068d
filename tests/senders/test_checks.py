"""SPF, DKIM, DMARC, names and lists, against a real name server."""

import asyncio
import hashlib

import pytest
from dkim.canonicalization import Relaxed, Simple
from hypothesis import given
from hypothesis import strategies as st

from mailfilter.errors import SettingsError
from mailfilter.features.delivery import evidence
from mailfilter.mail.auth_results import read_report
from mailfilter.mail.reader import Message, read
from mailfilter.service.scanning.decision import Envelope
from mailfilter.service.senders.body_hash import body_hash
from tests.senders.world import ANN, EDWARDS_KEY, EVE, FRIENDLY, HOSTILE, KEY, NAMELESS, US, mail
from tests.support.command import run_json
from tests.support.daemon import wait_until
from tests.support.dns import Relay
from tests.support.mailstack import ALICE


def results(decision):
    report = read_report(dict(decision.headers)["Authentication-Results"])
    assert report.checker == US
    return " ".join(f"{result.method}={result.result}" for result in report.results)


@pytest.mark.parametrize(
    ("author", "sender", "client", "spf", "dmarc", "is_proven"),
    [
        (ANN, ANN, FRIENDLY, "pass", "pass", True),
        (ANN, ANN, "2001:db8::25", "pass", "pass", True),
        (ANN, ANN, f"::ffff:{FRIENDLY}", "pass", "pass", True),
        (ANN, "", FRIENDLY, "pass", "pass", True),
        ("a@sub.friend.example", ANN, FRIENDLY, "pass", "pass", True),
        (ANN, ANN, HOSTILE, "fail", "fail", False),
        (ANN, EVE, HOSTILE, "pass", "fail", False),
        (ANN, "x@evil.example@friend.example", HOSTILE, "fail", "fail", False),
        (ANN, "a@x.broken.example", HOSTILE, "temperror", "fail", False),
        (f"{ANN}>, <{EVE}", ANN, FRIENDLY, "pass", "permerror", False),
        ("a@strict.example", "a@news.strict.example", FRIENDLY, "pass", "fail", False),
        ("a@spf-only.example", "a@spf-only.example", FRIENDLY, "pass", "temperror", True),
        ("a@spf-only.example", "a@spf-only.example", HOSTILE, "softfail", "temperror", False),
        (EVE, EVE, HOSTILE, "pass", "none", True),
        ("a@bank.公司.cn", "a@evil.公司.cn", HOSTILE, "pass", "none", False),
        ("a@long.example", "a@long.example", FRIENDLY, "pass", "none", True),
        ("a@plain.example", "a@plain.example", FRIENDLY, "none", "none", False),
        (ANN, "a@b\r\nX-Evil: 1", FRIENDLY, "none", "fail", False),
    ],
)
def test_spf_proves_an_author_of_its_own_domain(
    site, author, sender, client, spf, dmarc, is_proven
):
    decision = site.receive(mail(author), sender, client)
    assert results(decision) == f"spf={spf} dkim=none dmarc={dmarc}"
    assert decision.sample.delivery.proven == author * is_proven


def signed(selector="mail", key=KEY, domain="friend.example", **options):
    return key.sign(mail(ANN), domain, selector, **options)


def buried_under_other_signatures():
    raw = signed()
    for number in range(12):
        raw = KEY.sign(raw, "evil.example", f"s{number}", include_headers=[b"from"])
    return raw


@pytest.mark.parametrize(
    ("make", "dkim", "is_proven"),
    [
        (signed, "pass", True),
        (lambda: signed(form="simple/simple"), "pass", True),
        (lambda: signed("edwards", EDWARDS_KEY), "pass", True),
        (lambda: signed(length=True), "pass", True),
        (buried_under_other_signatures, "pass", True),
        (lambda: signed(length=True) + b"Send money.\r\n", "pass", False),
        (lambda: signed(domain="evil.example"), "pass", False),
        (lambda: signed() + b"Send money.\r\n", "fail", False),
        (lambda: signed().replace(b"Subject: ", b"Subject: Pay "), "fail", False),
        (lambda: f"From: {EVE}\r\n".encode() + signed(), "fail", False),
        (lambda: signed(digest="sha1"), "policy", False),
        (lambda: signed("revoked"), "permerror", False),
        (lambda: signed("missing"), "permerror", False),
        (lambda: signed("edwards"), "permerror", False),
        (lambda: signed("exact", identity=b"@sub.friend.example"), "permerror", False),
        (lambda: signed().replace(b"from", b"x-from"), "permerror", False),
        (lambda: b"DKIM-Signature: ;=\xff\r\n" + mail(ANN), "permerror", False),
        (lambda: signed(domain="broken.example"), "temperror", False),
    ],
)
def test_dkim_proves_an_author_of_its_own_domain(site, make, dkim, is_proven):
    decision = site.receive(make(), EVE, HOSTILE)
    assert results(decision).split()[1] == f"dkim={dkim}"
    assert decision.sample.delivery.proven == ANN * is_proven


@given(st.lists(st.sampled_from([b"a", b" ", b"\t", b"\r\n", b"\rb"])), st.integers(1, 5))
def test_a_body_hashes_as_dkimpy_has_it_however_it_is_cut(pieces, size):
    body = b"".join(pieces) + b"\r\n"
    chunks = [body[start : start + size] for start in range(0, len(body), size)]
    for form in (Simple, Relaxed):
        whole = form.canonicalize_body(body)
        assert body_hash(chunks, form is Relaxed, None) == (hashlib.sha256(whole).digest(), True)
        start = hashlib.sha256(whole[:3]).digest(), len(whole) <= 3
        assert body_hash(chunks, form is Relaxed, 3) == start


def test_results_become_evidence_that_stays_with_the_label(site):
    raw = signed()
    decision = site.receive(raw, ANN)
    assert {
        *("spf:pass", "dkim:pass", "dmarc:pass", "reverse:pass", "hello:reverse-name"),
        *("network:127.0.0", "reverse-domain:friend.example", f"proven:{ANN}"),
    } <= set(evidence(decision.sample.delivery))
    site.scanner.conclude(decision, Envelope("milter", recipients=(ALICE,)))
    wait_until(lambda: site.store.decisions.latest(decision.id))
    site.scanner.spam_filter.correct(read(b"Delivered-To: a\r\n" + raw), "ham", ALICE)
    assert site.store.journal.sample(decision.id).delivery == decision.sample.delivery
    assert evidence(read(raw).delivery) == []


def test_the_model_learns_a_proven_senders_history_and_nothing_from_its_absence(site):
    spam_filter, other = site.scanner.spam_filter, "other@friend.example"
    for _ in range(10):
        for author, client, label in [
            (ANN, FRIENDLY, "ham"),
            (other, FRIENDLY, "spam"),
            (ANN, HOSTILE, "spam"),
        ]:
            decision = site.receive(mail(author, label), author, client)
            spam_filter.correct(Message(decision.id, *decision.sample), label)
    senders = [(ANN, FRIENDLY), (other, FRIENDLY), (ANN, HOSTILE), (ANN, "127.0.0.1")]
    samples = [site.receive(mail(author), author, client).sample for author, client in senders]
    ann, colleague, forger, unchecked = (spam_filter.assess(each).evidence for each in samples)
    assert ann < min(colleague, 0) and forger > 0 and unchecked == 0


def test_a_reverse_name_counts_only_if_it_leads_back(site):
    found = [site.receive(mail(EVE), EVE, client).sample.delivery for client in (HOSTILE, NAMELESS)]
    assert [(each.reverse, each.reverse_name) for each in found] == [("fail", ""), ("none", "")]


def test_an_allow_rule_works_for_a_proven_sender_alone(site):
    with site.rules("allow friend.example"):
        assert site.receive(mail(ANN), ANN).reason == "allow rule friend.example"
        forged = f"Authentication-Results: {US}; dmarc=pass header.from=friend.example\r\n"
        assert site.receive(mail(ANN, headers=forged), ANN, HOSTILE).verdict == "spam"


def test_a_silent_server_proves_nothing_and_holds_up_no_other_mail(site, name_server):
    async def outside_then_inside():
        envelope = Envelope("milter", ANN, (ALICE,), FRIENDLY, hello="mx.friend.example")
        waiting = asyncio.create_task(site.scanner.scan(signed(), envelope))
        await asyncio.sleep(0)
        await site.scanner.scan(mail(ANN), envelope._replace(client="127.0.0.1"))
        assert not waiting.done()
        return await waiting

    with Relay(name_server, delay=None) as relay:
        site.set(dns_servers=(relay.address,), dns_timeout=0.3, client_lists=("clients.example",))
        decision = site.wait(outside_then_inside())
        assert results(decision) == "spf=temperror dkim=temperror dmarc=temperror"
        assert evidence(decision.sample.delivery) == [
            "network:127.0",
            "network:127.0.0",
            "hello:name",
        ]
        assert (decision.verdict, decision.reason) == ("spam", "")
        assert site.scanner.metrics.total("dns_faults") == 1
        relay.delay = 0
        wait_until(lambda: site.receive(signed(), ANN).sample.delivery.proven)


def test_answers_are_cached_and_one_message_causes_few_questions(site, name_server):
    with Relay(name_server) as relay:
        site.set(dns_servers=(relay.address,), link_lists=("links.example",))
        links = " ".join(f"http://site{number}.example/" for number in range(100))
        raw = mail(EVE, extra=links)
        for number in range(40):
            raw = KEY.sign(raw, "evil.example", f"s{number}", include_headers=[b"from"])
        site.receive(raw, "a@a.endless.example", HOSTILE)
        asked = relay.names
        assert sum("_domainkey" in name for name in asked) == 5
        assert sum("links.example" in name for name in asked) == 9
        assert len(asked) < 40
        site.receive(raw, "a@a.endless.example", HOSTILE)
        assert relay.names == asked


def test_nothing_is_asked_about_our_own_mail_or_when_checks_are_off(site, name_server):
    with Relay(name_server) as relay:
        asking = {"dns_servers": (relay.address,), "client_lists": ("clients.example",)}
        site.set(**asking)
        decisions = [
            site.receive(signed(), ANN, "127.0.0.1"),
            site.scan(signed(), "spamd"),
            site.scan(signed(), "lmtp", client=HOSTILE),
            site.scan(signed(), client=HOSTILE, hello="", login=ALICE),
        ]
        site.set(**asking, verify_senders=False)
        decisions.append(site.receive(signed(), ANN))
        assert relay.queries == []
    assert not any("Authentication-Results" in dict(each.headers) for each in decisions)


def test_a_trusted_checker_speaks_in_place_of_ours(site):
    site.set(trusted_authserv_id=US)
    theirs = f"Authentication-Results: {US}; spf=fail; dmarc=pass header.from=friend.example\r\n"
    forged = f"Authentication-Results: {US}; dkim=pass header.d=friend.example\r\n"
    decision = site.receive(mail(ANN, headers=theirs + forged), ANN)
    delivery = decision.sample.delivery
    assert (delivery.spf, delivery.dkim, delivery.proven) == ("fail", "", ANN)
    assert "Authentication-Results" not in dict(decision.headers)


def test_lists_are_evidence_until_they_are_given_an_action(site):
    raw = mail(EVE, "ham", extra="http://www.bad.example/offer")
    site.set(client_lists=("clients.example",), link_lists=("links.example",))
    decision = site.receive(raw, EVE, HOSTILE)
    assert (decision.verdict, evidence(decision.sample.delivery)[-2:]) == (
        "ham",
        ["client-listed:clients.example=127.0.0.2", "link-listed:links.example=127.0.1.2"],
    )
    for word, action in [("tag", "deliver"), ("hold", "hold"), ("reject", "reject")]:
        site.set(client_lists=(f"clients.example={word}",), before_queue=True, reject_above=0.9)
        decision = site.receive(raw, EVE, HOSTILE)
        assert (decision.verdict, decision.action) == ("spam", action)
        assert decision.reason == "listed client clients.example"
        assert site.receive(raw, EVE, NAMELESS).verdict == "ham"
    with site.rules("allow evil.example"):
        assert site.receive(raw, EVE, HOSTILE).action == "deliver"


@pytest.mark.parametrize("zone", ["everything", "refusing", "parked", "broken"])
def test_a_broken_list_is_ignored_and_reported_once(site, caplog, zone):
    site.set(client_lists=(f"{zone}.example=hold",))
    for _ in range(2):
        decision = site.receive(mail(EVE, "ham"), EVE, HOSTILE)
        assert (decision.action, decision.sample.delivery.client_listings) == ("deliver", ())
    assert sum(f"ignoring the DNS list {zone}.example" in line for line in caplog.messages) == 1
    assert site.scanner.metrics.total("ignored_lists") == 2


def test_doctor_names_a_dead_resolver_and_each_list_that_does_not_work(site, name_server):
    def findings(server):
        zones = "clients.example everything.example misspelt.example"
        settings = {"VERIFY_SENDERS": "true", "DNS_SERVERS": server, "CLIENT_LISTS": zones}
        env = {f"MAILFILTER_{name}": value for name, value in settings.items()}
        found = run_json("--db", site.db, "doctor", env=env | {"MAILFILTER_DNS_TIMEOUT": "1"})
        return [each["status"] for each in found if each["check"].startswith("dns")]

    assert findings(name_server.address) == ["ok", "ok", "warning", "warning"]
    with Relay(name_server, delay=None) as silent:
        assert findings(silent.address) == ["warning"] * 4


@pytest.mark.parametrize(
    "settings",
    [
        {"dns_servers": ("dns.example:53",)},
        {"dns_servers": ("127.0.0.1:0",)},
        {"client_lists": ("clients.example=drop",)},
        {"client_lists": ("clients.example=reject",)},
        {"link_lists": ("links.example=tag",)},
        {"outgoing_networks": ("office",)},
    ],
)
def test_settings_that_cannot_work_are_refused(site, settings):
    with pytest.raises(SettingsError, match=r"dns_servers|list|outgoing_networks"):
        site.set(**settings)
