"""The rules and thresholds of a user and of a domain, with senders proven by real DNS."""

import pytest

from mailfilter.service.checkup import check_site
from mailfilter.service.scanning.decision import Envelope
from mailfilter.settings.loading import load_settings
from tests.senders.world import ANN, EVE, FRIENDLY, HOSTILE, mail
from tests.stack.installation import Installation
from tests.support.command import run, run_json
from tests.support.daemon import wait_until
from tests.support.mails import near_copy
from tests.support.mailstack import ALICE, BOB, TEAM

OTHER = "olga@other.test"
STRICT = {"before_queue": True, "reject_above": 0.5}


def verdicts(site, author, label, **options):
    """For Alice, for Bob of the same domain, and for Olga of another."""
    raw = mail(author, label)
    return [site.receive(raw, author, to=[to], **options).verdict for to in (ALICE, BOB, OTHER)]


def test_a_users_allow_holds_for_her_alone_and_not_for_a_forger(site):
    with site.rules(f"allow {ANN} --user Alice+lists@Example.test"):
        assert verdicts(site, ANN, "spam") == ["ham", "spam", "spam"]
        assert verdicts(site, ANN, "spam", client=HOSTILE) == ["spam"] * 3
        assert site.receive(mail(ANN), EVE, HOSTILE).verdict == "spam"
        assert site.receive(mail(ANN), ANN).reason == f"allow rule {ANN} of the user"


def test_a_user_outranks_her_domain_and_that_the_site(site):
    with site.rules(
        f"allow {ANN}",
        "deny friend.example --domain Example.test",
        f"allow friend.example --user {ALICE}",
    ):
        assert verdicts(site, ANN, "spam") == ["ham", "spam", "ham"]
        assert verdicts(site, "pat@friend.example", "ham") == ["ham", "spam", "ham"]


def test_an_exception_to_a_denied_domain_covers_its_bounce_address(site):
    with site.rules("deny friend.example lists.example", f"allow {ANN}"):
        assert site.receive(mail(ANN), "bounces@friend.example").verdict == "ham"
        assert site.receive(mail(ANN, "ham"), "bounces@friend.example", HOSTILE).verdict == "spam"


def test_several_recipients_share_a_rule_only_if_it_is_everybodys(site):
    site.set(**STRICT)

    def outcome(label, *to):
        decision = site.receive(mail(ANN, label), ANN, to=to)
        return decision.verdict, decision.action

    with site.rules(f"deny {ANN} --domain example.test"):
        assert outcome("ham", ALICE, BOB) == ("spam", "reject")
        assert outcome("ham", ALICE, OTHER) == ("ham", "deliver")
    with site.rules(f"deny {ANN}", f"allow {ANN} --user {BOB}"):
        assert outcome("spam", ALICE, BOB) == ("spam", "deliver")
        assert outcome("spam", ALICE, OTHER) == ("spam", "reject")


def test_thresholds_come_from_the_user_then_the_domain_then_the_site(site):
    with site.rules(
        "thresholds --domain example.test --spam 1", f"thresholds --user {ALICE} --ham 1"
    ):
        assert verdicts(site, ANN, "spam") == ["ham", "unsure", "spam"]
        assert site.receive(mail(ANN), ANN, to=[BOB]).points < 5
    with site.rules(f"thresholds --user {ALICE} --spam 0"):
        assert verdicts(site, ANN, "ham") == ["spam", "ham", "ham"]
        assert site.receive(mail(ANN, "ham"), ANN, to=[ALICE, BOB]).verdict == "ham"


def test_a_users_thresholds_hold_in_commands_but_not_against_her_corrections(site):
    def classified(*user):
        return run_json("--db", site.db, "classify", *user, stdin=raw)[0]["verdict"]

    raw = mail(ANN)
    with site.rules(f"thresholds --user {ALICE} --spam 1"):
        assert (classified(), classified("--user", ALICE)) == ("spam", "unsure")
        (told,) = run_json("--db", site.db, "feedback", "spam", "--user", ALICE, stdin=raw)
        assert (told["before"]["verdict"], told["after"]["verdict"]) == ("unsure", "spam")
        assert site.receive(near_copy(raw), ANN).verdict == "spam"


def test_mail_is_rejected_only_if_every_recipients_threshold_says_so(site):
    def actions():
        return [site.receive(mail(ANN), ANN, to=to).action for to in ([ALICE], [BOB], [ALICE, BOB])]

    with site.rules(f"thresholds --user {BOB} --reject 0.5"):
        assert actions() == ["deliver"] * 3
        site.set(before_queue=True)
        assert actions() == ["deliver", "reject", "deliver"]
    with site.rules(f"thresholds --user {ALICE} --reject 1"):
        site.set(**STRICT)
        assert actions() == ["deliver", "reject", "deliver"]


def test_rules_are_listed_removed_and_forgotten_by_owner(tmp_path):
    db = ["--db", tmp_path / "db"]
    for whose in ([], ["--user", ALICE], ["--user", OTHER], ["--user", "@example.test"]):
        run(*db, "rules", "deny", "x.example", *whose)
    run(*db, "rules", "thresholds", "--user", ALICE, "--spam", "0.99")
    assert run_json(*db, "rules", "list", "--user", ALICE) == [
        {"action": "deny", "pattern": "x.example"},
        {"action": "deny", "pattern": "x.example", "domain": "example.test"},
        {"action": "deny", "pattern": "x.example", "user": ALICE},
        {"action": "spam_threshold", "pattern": "0.99", "user": ALICE},
    ]
    assert "no rule" in run(*db, "rules", "remove", "x.example", "--user", BOB, status=1).stderr
    run(*db, "rules", "remove", "x.example", "--domain", "example.test")
    assert run_json(*db, "feedback", "forget", "--user", ALICE)[0]["rules"] == 2
    assert [rule.get("user") for rule in run_json(*db, "rules")] == [None, OTHER]
    assert ALICE.encode() not in b"".join(file.read_bytes() for file in tmp_path.glob("db*"))


@pytest.mark.parametrize(
    "arguments",
    ["deny x.example --user=", "thresholds --spam 0.5", f"thresholds --user {BOB} --spam nan"],
)
def test_a_slip_does_not_change_the_whole_site(tmp_path, arguments):
    run("--db", tmp_path / "db", "rules", *arguments.split(), status=2)
    assert run_json("--db", tmp_path / "db", "rules") == []


@pytest.mark.parametrize(
    ("command", "settings", "cause"),
    [
        ("allow a.example", "verify_senders=false", "verify_senders"),
        ("allow a.example", "spamd=127.0.0.1:1", "trusted_authserv_id"),
        ("deny 192.0.2.0/24", "spamd=127.0.0.1:1", "do not see the sender's client"),
        ("deny 192.0.2.8", "outgoing_networks=192.0.2.0/24", "outgoing_networks"),
        ("allow a.example --via 203.0.113.8", "", "deny 203.0.113.0/24 outranks"),
        ("deny a.example --user ann", "milter=127.0.0.1:1", "login_domain"),
        ("deny a.example --domain exampel.test", "local_domains=example.test", "local_domains"),
        (f"thresholds --user {BOB} --reject 0.9", "", "before_queue"),
        (f"thresholds --user {BOB} --ham 0.99", "", "above spam_threshold"),
    ],
)
def test_a_rule_that_cannot_take_effect_is_named(tmp_path, command, settings, cause):
    name, _, value = settings.partition("=")
    env = {"MAILFILTER_DB": str(tmp_path / "db"), "MAILFILTER_VERIFY_SENDERS": "true"}
    env |= {f"MAILFILTER_{name.upper()}": value} if name else {}
    run("rules", "deny", "203.0.113.0/24", env=env)
    assert not run("rules", "deny", "fine.example", "--user", ALICE, env=env).stderr
    assert cause in run("rules", *command.split(), env=env).stderr
    assert cause in run("rules", "list", env=env).stdout


def test_a_rule_for_a_sender_who_is_never_proven_is_named(site):
    with site.rules("allow plain.example friend.example"):
        for author in ("pat@plain.example", ANN) * 3:
            site.scanner.conclude(site.receive(mail(author), author), Envelope("milter"))
        wait_until(lambda: site.store.decisions.count() == 6)
        env = {"MAILFILTER_DB": str(site.db), "MAILFILTER_VERIFY_SENDERS": "true"}
        assert [rule.get("no_effect", "")[:18] for rule in run_json("rules", env=env)] == [
            "",
            "none of its last 3",
        ]


@pytest.mark.parametrize("position", ["milter", "proxy-filter"])
def test_each_user_gets_her_own_rules_through_postfix(name_server, trained_db, position):
    def folders(author, label, to, client=FRIENDLY):
        with site.smtp(client=client) as session:
            session.sendmail(author, to, raw := mail(author, label))
        return [site.wait_for_mail(user, raw)[0] for user in (ALICE, BOB)]

    with Installation() as site:
        site.set_up(position, trained_db)
        site.daemon.env |= {
            "MAILFILTER_VERIFY_SENDERS": "true",
            "MAILFILTER_DNS_SERVERS": name_server.address,
        }
        site.command("rules", "allow", "friend.example", "--user", ALICE)
        site.command("rules", "deny", "lists.example", "--user", BOB)
        with site.daemon:
            for to in ([ALICE, BOB], [TEAM]):
                assert folders(ANN, "spam", to) == ["INBOX", "Junk"]
                assert folders(ANN, "spam", to, HOSTILE) == ["Junk", "Junk"]
                assert folders("chess@lists.example", "ham", to) == ["INBOX", "Junk"]
            site.command("rules", "thresholds", "--user", BOB, "--spam", "1")
            assert folders(EVE, "spam", [TEAM], HOSTILE) == ["Junk", "INBOX"]
        # This command's own settings have the sender checks off.
        found = [f for f in check_site(load_settings(site.config)) if f.check == "rules"]
        assert [f.detail for f in found] == [f"allow friend.example for {ALICE} has no effect"]
