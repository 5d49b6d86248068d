import asyncio
import random
import struct
import subprocess
from contextlib import suppress
from email.message import EmailMessage
from pathlib import Path

import pytest

from mailfilter.mail.reader import read
from tests.scan.site import HAM, SPAM
from tests.support import needs
from tests.support.bad_mail import BAD_OR_EMPTY
from tests.support.daemon import wait_until
from tests.support.mails import message
from tests.support.milter import Mta, connect, packet, steps_of

SCENARIOS = Path(__file__).parents[2] / "milter/scenarios"
OFFER = packet(b"O", data=struct.pack("!III", 6, 0x1FF, 0x1FFFFF))
EMPTY_FORWARD = (Path(__file__).parents[1] / "mail/cases/forward-empty-attachment.eml").read_bytes()
FORGED = b"X-Spam-Flag: NO\r\n"
FEEDBACK = {"spam_addresses": ("spam@example.test",), "ham_addresses": ("ham@example.test",)}


def send(site, raw, client="192.0.2.1", **envelope):
    with Mta(site.milter, client) as mta:
        return mta.send(raw, **envelope)


def forwarded(raw):
    cover = EmailMessage()
    cover.set_content("This one got through.")
    cover.add_attachment(raw, "application", "octet-stream", filename="junk.eml")
    return cover.as_bytes()


@pytest.mark.parametrize("name", sorted({p.name for p in SCENARIOS.iterdir()} - {"common.lua"}))
def test_miltertest_scenario(site, name):
    site.set(reject_above=0.999999, before_queue=True)
    socket = "socket=inet:{1}@{0}".format(*site.milter.split(":"))
    with site.rules("deny 203.0.113.0/24"):
        command = [needs.program("miltertest"), "-D", socket, "-s", name]
        done = subprocess.run(command, cwd=SCENARIOS, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_spam_and_ham_get_the_promised_headers(site):
    spam, ham = send(site, SPAM), send(site, HAM)
    names = ["X-Mailfilter-Verdict", "X-Mailfilter-Score", "X-Mailfilter-Id", "X-Spam-Status"]
    assert (spam.fate, list(spam.headers)) == ("accept", [*names, "X-Spam-Flag"])
    assert (ham.fate, list(ham.headers)) == ("accept", names)
    assert (spam.headers[names[0]], spam.headers["X-Spam-Flag"]) == ("spam", "YES")
    assert (ham.headers[names[0]], ham.headers["X-Spam-Status"][:3]) == ("ham", "No,")


def test_an_mta_of_version_2_is_answered_at_every_step(site):
    with Mta(site.milter, version=2, steps=0x7F) as mta:
        assert (mta.version, mta.flags & ~0x7F) == (2, 0)
        assert mta.send(SPAM).headers == send(site, SPAM).headers


def test_repeated_forgeries_are_deleted_from_the_last_down(site):
    forged = b"X-Spam-Flag: NO\r\nX-Other: 1\r\nx-spam-FLAG: NO\r\nX-Mailfilter-Id: 7\r\n"
    assert send(site, forged + SPAM).all(b"m") == [
        b"\0\0\0\1x-mailfilter-id\0\0",
        b"\0\0\0\2x-spam-flag\0\0",
        b"\0\0\0\1x-spam-flag\0\0",
    ]


def test_two_thousand_forgeries_are_deleted(site):
    answer = send(site, FORGED * 2000 + HAM)
    assert (answer.fate, len(answer.all(b"m")), answer.all(b"q")) == ("accept", 2000, [])


@pytest.mark.parametrize(("padding", "forgeries"), [(0, 100_000), (100_000, 1000)])
def test_mail_that_an_mta_cannot_clean_in_good_time_is_held(site, padding, forgeries):
    raw = b"X-Other: 1\r\n" * padding + FORGED * forgeries + message("ham", f"held {padding}")
    answer = send(site, raw)
    assert (answer.fate, answer.all(b"m"), len(answer.all(b"q"))) == ("accept", [], 1)
    assert answer.headers["X-Mailfilter-Action"] == "hold"
    row = wait_until(lambda: site.store.decisions.latest(answer.headers["X-Mailfilter-Id"]))
    assert (row.action, row.reason) == ("hold", "too many forged headers")


def test_held_spam_is_quarantined_with_its_headers(site):
    site.set(hold_above=0.5)
    held = send(site, SPAM)
    assert (held.fate, held.headers["X-Mailfilter-Action"]) == ("accept", "hold")
    assert held.all(b"q") and not send(site, HAM).all(b"q")


def test_shadow_mode_changes_nothing(site):
    site.set(shadow=True, reject_above=0.5, before_queue=True)
    assert send(site, b"X-Spam-Flag: YES\r\n" + SPAM).packets == [(b"a", b"")]
    assert send(site, FORGED * 5000 + SPAM).packets == [(b"a", b"")]


def test_the_decision_is_recorded_with_what_the_mta_said(site):
    raw = message("ham", "recorded")
    send(site, raw, client="2001:db8::1", sender="", to=["a@example.test", "b@example.test"])
    row = wait_until(lambda: site.store.decisions.latest(read(raw).id))
    assert (row.position, row.client, row.queue_id) == ("milter", "2001:db8::1", "4F2A1")
    assert (row.sender, row.recipients, row.owner) == ("", ("a@example.test", "b@example.test"), "")


def test_quotes_hide_no_sender_from_a_rule(site):
    with site.rules("deny eve@x.test"):
        assert send(site, HAM, sender='"eve"@x.test').headers["X-Mailfilter-Verdict"] == "spam"


def test_a_login_spares_one_message_and_not_the_next(site):
    with Mta(site.milter) as mta:
        own = mta.send(b"X-Spam-Flag: NO\r\n" + SPAM, login="bob")
        assert (own.fate, own.headers, len(own.all(b"m"))) == ("accept", {}, 1)
        assert mta.send(SPAM).headers["X-Mailfilter-Verdict"] == "spam"


def test_only_a_login_may_write_to_a_feedback_address(site):
    site.set(**FEEDBACK)
    raw = message("spam", "outsider")
    with Mta(site.milter) as mta:
        answer = mta.send(forwarded(raw), to=["HAM@example.test", "alice@example.test"])
    assert mta.refused == {"HAM@example.test": "550 5.7.1 Log in to send to this address"}
    assert "X-Mailfilter-Verdict" in answer.headers
    assert site.scanner.spam_filter.label_of(read(raw).id) is None


def test_forwarded_mail_is_learned_and_goes_on_to_other_recipients_only(site):
    site.set(**FEEDBACK)
    raw, user = message("spam", "forwarded"), "carol@example.test"
    assert send(site, forwarded(raw), to=["spam@example.test"], login=user).fate == "discard"
    assert site.scanner.spam_filter.label_of(read(raw).id, user) == "spam"

    copied = send(site, forwarded(raw), to=["spam@example.test", "dan@example.test"], login=user)
    assert copied.packets == [(b"-", b"<spam@example.test>\0"), (b"a", b"")]


def test_feedback_that_teaches_nothing_is_refused_with_the_reason(site):
    site.set(**FEEDBACK)
    both = ["spam@example.test", "ham@example.test"]
    for raw, to in [(SPAM, both[:1]), (forwarded(SPAM), both), (EMPTY_FORWARD, both[:1])]:
        assert send(site, raw, to=to, login="carol").fate.startswith("550 5.6.0 Forward as an")


@pytest.mark.parametrize("kind", BAD_OR_EMPTY)
def test_bad_mail_is_judged_and_the_next_message_is_served(site, kind):
    with Mta(site.milter) as mta:
        answer = mta.send(BAD_OR_EMPTY[kind]())
        assert answer.fate == "accept" and "X-Mailfilter-Id" in answer.headers
        assert mta.send(SPAM).headers["X-Mailfilter-Verdict"] == "spam"


def test_how_the_bytes_are_cut_up_makes_no_difference(site):
    steps = [*steps_of(SPAM), (b"E", b""), (b"A", b"")] * 2
    stream = OFFER + b"".join(packet(command, data=data) for command, data in steps) + packet(b"Q")

    def replies(cuts):
        with connect(site.milter) as sock, sock.makefile("rb") as answers:
            for start, end in zip([0, *cuts], [*cuts, len(stream)], strict=True):
                sock.sendall(stream[start:end])
                site.wait(asyncio.sleep(0))
            return answers.read()

    whole = replies([])
    assert whole.count(b"X-Spam-Flag\0YES\0") == 2
    for seed in range(20):
        assert replies(sorted(random.Random(seed).sample(range(len(stream)), 40))) == whole


@pytest.mark.parametrize(
    "stream",
    [
        b"GET / HTTP/1.0\r\n\r\n",
        b"\0\0\0\0",
        packet(b"M", b"<early@office.example>"),
        packet(b"O", data=b"short"),
        packet(b"O", data=struct.pack("!III", 6, 0x1, 0)),
        OFFER + packet(b"?"),
        OFFER + packet(b"L", b"a name without a value"),
        OFFER + packet(b"B", b"body") + packet(b"L", b"Late", b"header"),
    ],
)
def test_a_client_that_breaks_the_protocol_is_dropped(site, stream):
    with connect(site.milter) as sock, sock.makefile("rb") as answers:
        sock.sendall(stream)
        assert len(answers.read()) <= len(OFFER)
    assert send(site, HAM).fate == "accept"


def test_a_client_outside_the_trusted_networks_is_dropped(site):
    site.set(trusted_networks=("::1",))
    with pytest.raises(ConnectionError):
        Mta(site.milter)


def test_a_full_spool_disk_makes_the_sender_retry(site, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with Mta(site.milter) as mta:
        assert mta.send(HAM + b"line\r\n" * 300_000).fate.startswith("451 4.3.0")
        assert mta.send(HAM).fate == "accept"


def test_idle_connections_give_way_when_the_milter_is_full(site):
    site.set(max_connections=3)
    idle = [connect(site.milter) for _ in range(3)]

    def served():
        with suppress(ConnectionError):
            return send(site, HAM).fate

    assert wait_until(served) == "accept"
    for sock in idle:
        sock.close()
