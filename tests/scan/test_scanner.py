import threading
from dataclasses import replace

from mailfilter.mail.sample import Sample
from mailfilter.mail.view import View
from mailfilter.service.scanning.decision import Envelope
from mailfilter.service.scanning.metrics import Metrics
from mailfilter.service.scanning.recorder import Recorder
from mailfilter.store.store import Store
from tests.scan.site import HAM, SPAM, locked
from tests.support.daemon import wait_until
from tests.support.mails import message
from tests.support.milter import Mta


def test_a_fault_in_scoring_passes_the_message_as_unsure(site, monkeypatch):
    site.set(reject_above=0, before_queue=True)
    identity = site.scan(SPAM).id
    monkeypatch.setattr(site.scanner.spam_filter, "assess", lambda *_: 1 / 0)
    decision = site.scan(SPAM)
    assert (decision.id, decision.verdict, decision.action) == (identity, "unsure", "deliver")
    assert decision.reason == "fault: ZeroDivisionError"


def test_a_scan_that_hangs_times_out_and_holds_nobody_up(site, monkeypatch):
    site.set(scan_timeout=0.05)
    released = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(site.scanner.spam_filter, "assess", lambda *_: released.wait(60))
        decision = site.scan(SPAM + b"more\r\n" * 100_000)
    assert (decision.verdict, decision.reason) == ("unsure", "fault: no answer within 0.05 s")
    assert site.scan(SPAM).verdict == "spam"
    released.set()


def test_good_mail_is_annotated_for_each_user_and_passes_if_that_fails(site):
    def annotate(view, findings):
        findings.headers.append(("X-Mailfilter-Category-folders", findings.user))

    site.scanner.pipeline.annotators = [annotate]
    both = ("ann@example.test", "bob@example.test")
    decisions = site.wait(site.scanner.scan_each(HAM, Envelope("lmtp", recipients=both)))
    assert tuple(decision.headers[-1][1] for decision in decisions) == both
    assert site.scan(SPAM).findings.headers == []

    site.scanner.pipeline.annotators = [lambda *_: 1 / 0, annotate]
    assert (site.scan(HAM).verdict, site.scan(HAM).findings.headers) == ("ham", [])


def test_mail_keeps_its_category_when_its_fields_are_late(site):
    site.set(scan_timeout=1)
    released, header = threading.Event(), ("X-Mailfilter-Category-desk", "sales")

    def find_fields(view, findings):
        findings.headers.append(("X-Mailfilter-Fields", "unfinished"))
        released.wait(60)

    site.scanner.pipeline.annotators = [
        lambda _, findings: findings.headers.append(header),
        find_fields,
    ]
    decision = site.scan(HAM)
    released.set()
    assert (decision.verdict, decision.headers[-1]) == ("ham", header)


def test_a_lone_recipient_gets_their_own_verdict_and_several_the_sites(site):
    assert site.scan(HAM, recipients=("Ann+lists@example.test",)).user == "ann@example.test"
    both = ("ann@example.test", "bob@example.test")
    assert site.scan(HAM, recipients=both).user == ""
    decisions = site.wait(site.scanner.scan_each(HAM, Envelope("lmtp", recipients=both)))
    assert tuple(decision.user for decision in decisions) == both


def test_behind_a_queue_a_feedback_address_is_never_refused(site):
    site.set(spam_addresses=("spam@example.test",))
    for position in ("proxy", "lmtp"):
        assert site.scanner.refusal(Envelope(position), "spam@example.test") is None
        assert not site.scanner.absorbs(Envelope(position), "spam@example.test")


def test_a_message_gets_one_line_in_the_log_whatever_its_sender_says(site, caplog):
    caplog.set_level("INFO", "mailfilter")
    envelope = Envelope("proxy", 'a"\nverdict=ham %s\x1b' + "x" * 9000, ("ann@example.test",) * 50)
    site.scanner.conclude(site.scan(SPAM), envelope)
    (line,) = [text for text in caplog.messages if "position=proxy" in text]
    assert line.isprintable() and len(line) < 1000
    assert ' from="a\\"\\nverdict=ham %s\\u001b' in line and ' to="(50 in all) ann@' in line


def test_mail_flows_while_the_database_is_locked_and_is_recorded_afterwards(site):
    with locked(site.db), Mta(site.milter) as mta:
        answers = [mta.send(message("spam", f"locked {n}")).headers for n in range(20)]
        assert {headers["X-Mailfilter-Verdict"] for headers in answers} == {"spam"}
        assert site.store.decisions.latest(answers[0]["X-Mailfilter-Id"]) is None
    wait_until(lambda: all(site.store.decisions.latest(h["X-Mailfilter-Id"]) for h in answers))


def test_decisions_wait_in_bounded_memory_and_the_rest_are_counted(site, tmp_path):
    large, metrics = replace(site.scan(HAM), sample=Sample(View(text="x" * (1 << 20)))), Metrics()
    with Store(str(tmp_path / "site.db")) as store:
        recorder = Recorder(store.decisions, metrics)
        with locked(tmp_path / "site.db"):
            for _ in range(20):
                recorder.put(large, Envelope("milter"))
        wait_until(lambda: store.decisions.count() == 16)
        recorder.close()
    assert metrics.total("unrecorded") == 4


def test_decisions_outlast_a_database_that_refuses_them(site, tmp_path):
    with Store(str(tmp_path / "site.db")) as store:
        store.database.execute(
            "CREATE TRIGGER refuse BEFORE INSERT ON decisions BEGIN SELECT raise(FAIL, 'full'); END"
        )
        recorder = Recorder(store.decisions, Metrics())
        recorder.put(site.scan(HAM), Envelope("milter"))
        assert "full" in wait_until(lambda: recorder.trouble)
        store.database.execute("DROP TRIGGER refuse")
        wait_until(lambda: not recorder.trouble)
        recorder.close()
        assert store.decisions.count() == 1
