from unittest.mock import ANY

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfilter.errors import SettingsError
from mailfilter.service.scanning.headers import points_for
from tests.scan.site import HAM, SPAM
from tests.support.command import run, run_json

CHECKER = "mx.example.test"
PASS = f"Authentication-Results: {CHECKER}; dmarc=pass (p=reject) header.from=friend.example\r\n"
FAIL = PASS.replace("pass", "fail")
SMUGGLED = "; dmarc=pass header.from=friend.example "
FRIEND = "From: Ann <ann@friend.example>\r\n"


def headed(headers, raw=SPAM):
    """The message with these headers in place of its From."""
    return headers.encode() + raw.partition(b"\r\n")[2]


def test_the_default_is_to_tag(site):
    with site.rules("deny 192.0.2.0/24"):
        assert site.scan(SPAM, client="192.0.2.1").action == "deliver"


def test_the_action_follows_the_probability(site):
    probability = site.scan(SPAM).probability
    below, above = probability - 1e-9, probability
    for hold, reject, action in [
        (above, 1, "deliver"),
        (below, above, "hold"),
        (0, below, "reject"),
    ]:
        site.set(hold_above=hold, reject_above=reject, before_queue=True)
        assert (site.scan(SPAM).action, site.scan(HAM).action) == (action, "deliver")


def test_rejecting_needs_a_position_declared_before_the_queue(site):
    with pytest.raises(SettingsError, match="before_queue"):
        site.set(reject_above=0.5)
    site.set(reject_above=0.5, before_queue=True)
    rejecting = [
        position
        for position in ("proxy", "lmtp", "milter", "spamd", "filter")
        if site.scan(SPAM, position).action == "reject"
    ]
    assert rejecting == ["proxy", "milter"]


def test_shadow_mode_says_what_it_would_have_done(site):
    site.set(shadow=True, hold_above=0.5)
    decision = site.scan(SPAM)
    assert (decision.verdict, decision.action, decision.headers) == ("spam", "deliver", None)
    assert decision.reason == "shadow mode, would hold"


@given(st.sampled_from(["spam", "ham", "unsure"]), st.floats(0, 1), st.floats(0, 1))
def test_shown_points_reach_the_mark_for_spam_alone(verdict, probability, threshold):
    shown = float(f"{points_for(verdict, probability, threshold):.1f}")
    assert (shown >= 5) == (verdict == "spam")


@pytest.mark.parametrize(
    ("pattern", "author", "envelope", "applies"),
    [
        ("Ann@Friend.example", "ann@FRIEND.example", {}, True),
        ("ann@friend.example", "ann+news@friend.example", {}, True),
        ("ann@friend.example", '"ann@friend.example" <eve@other.example>', {}, False),
        ("ann@friend.example", "eve@other.example", {"sender": "ann@friend.example"}, True),
        ("*@friend.example", "Ann <ann@mail.friend.example>", {}, True),
        ("friend.example", "ann@unfriend.example", {}, False),
        ("friend.example", "ann@friend.example.other.example", {}, False),
        ("friend.example", "eve@other.example\r\nFrom: ann@friend.example", {}, True),
        ("friend.example", "x" * 5000 + " <ann@friend.example>", {}, True),
        ("friend.example", "(" * 1900, {}, False),
        ("bücher.example", "ann@xn--bcher-kva.example", {}, True),
        ("192.0.2.7/24", "ann@friend.example", {"client": "::ffff:192.0.2.200"}, True),
        ("192.0.2.0/24", "ann@friend.example", {"client": "192.0.3.1"}, False),
        ("2001:db8::/64", "ann@friend.example", {"client": "2001:db8::5"}, True),
        ("2001:db8::/64", "ann@friend.example", {"client": "192.0.2.1"}, False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_a_deny_rule_matches(site, pattern, author, envelope, applies):
    with site.rules(f"deny {pattern}"):
        decision = site.scan(headed(f"From: {author}\r\n", HAM), **envelope)
    assert decision.verdict == ("spam" if applies else "ham")


def test_the_narrowest_network_decides_but_a_denied_sender_stays_denied(site):
    with site.rules("deny 192.0.2.0/24 friend.example", "allow 192.0.2.8"):
        assert site.scan(SPAM, client="192.0.2.8").verdict == "ham"
        assert site.scan(HAM, client="192.0.2.9").verdict == "spam"
        assert site.scan(headed(FRIEND, HAM), client="192.0.2.8").verdict == "spam"


def test_no_forgery_earns_an_allow_under_the_defaults(site):
    with site.rules("allow friend.example ann@friend.example"):
        for headers in (FRIEND, PASS + FRIEND, PASS.replace(CHECKER, "") + FRIEND):
            decision = site.scan(headed(headers), sender="ann@friend.example", client="127.0.0.1")
            assert (decision.verdict, decision.reason) == ("spam", "")


def test_a_sender_is_allowed_from_the_network_that_the_rule_names(site):
    with site.rules("allow friend.example --via 192.0.2.0/24"):
        assert site.scan(headed(FRIEND), client="192.0.2.1").verdict == "ham"
        assert site.scan(headed(FRIEND), client="192.0.3.1").reason == ""
        assert site.scan(headed(FRIEND)).reason == ""
        assert site.scan(SPAM, client="192.0.2.1").reason == ""


@pytest.mark.parametrize(
    ("headers", "proven"),
    [
        (PASS + FRIEND, True),
        (f"Authentication-Results: {CHECKER}; dkim=pass\r\n" + PASS + FRIEND, True),
        (PASS.replace("; ", " 1;\r\n\tspf=none;\r\n\t") + FRIEND, True),
        (PASS.replace(CHECKER, f'(ours) "{CHECKER}"') + FRIEND, True),
        (PASS.replace("dmarc=", "DMARC (v) / 1 = ") + FRIEND, True),
        (PASS.replace("header.from=", "header . from (a) =\r\n ") + FRIEND, True),
        (PASS.replace("=friend.example", '="Friend.example"') + FRIEND, True),
        (PASS.replace("=friend.example", '="a;n"@friend.example') + FRIEND, True),
        (PASS.replace("(p=reject)", 'reason="header.from=x; ok"') + FRIEND, True),
        (PASS + "From: ann@friend.example <ann@friend.example>\r\n", True),
        (PASS.replace("dmarc=", "dmarc/2=") + FRIEND, False),
        (PASS + FRIEND + "X: a\rFrom: eve@other.example\r\n", False),
        (FRIEND, False),
        (FAIL + PASS + FRIEND, False),
        (PASS.replace(CHECKER, CHECKER + ".other.example") + FRIEND, False),
        (PASS.replace("friend.example", "friend.example.other.example") + FRIEND, False),
        (PASS + FRIEND + "From: eve@other.example\r\n", False),
        (PASS + "From: ann@friend.example, eve@other.example\r\n", False),
        (FAIL.replace(";", f'; spf=pass x="{SMUGGLED}";') + FRIEND, False),
        (FAIL.replace(";", f"; spf=pass ((a){SMUGGLED});") + FRIEND, False),
        (PASS.replace(CHECKER, f"=?utf-8?q?{CHECKER}?=") + FRIEND, False),
        (FRIEND + "\r\n" + PASS, False),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_only_the_trusted_checkers_dmarc_pass_proves_a_sender(site, headers, proven):
    site.set(trusted_authserv_id=CHECKER)
    with site.rules("allow friend.example"):
        decision = site.scan(headed(headers), sender="ann@friend.example")
    assert decision.reason == ("allow rule friend.example" if proven else "")


def test_rules_are_listed_replaced_and_removed(tmp_path):
    rules = ("--db", tmp_path / "site.db", "rules")
    run(*rules, "deny", "@Deals.example", "10.1.2.3/8")
    assert "waits for proof" in run(*rules, "allow", "deals.example").stderr
    assert run_json(*rules) == [
        {"action": "deny", "pattern": "10.0.0.0/8"},
        {"action": "allow", "pattern": "deals.example", "no_effect": ANY},
    ]
    assert (
        "no rule for b.example" in run(*rules, "remove", "10.0.0.0/8", "b.example", status=1).stderr
    )
    run(*rules, "remove", "10.0.0.0/8")
    assert run(*rules, "list").stdout.split()[6:9] == ["everybody", "allow", "deals.example"]
    assert len(run_json(*rules, "list")) == 1


@pytest.mark.parametrize(
    "pattern", ["", "*", "a b", "ann@", "192.0.2.300", "10.0.0.0/33", "a*.example"]
)
def test_a_pattern_that_could_match_nothing_is_refused(tmp_path, pattern):
    result = run("--db", tmp_path / "site.db", "rules", "deny", pattern, status=1)
    assert "is not an address, a domain or a network" in result.stderr
