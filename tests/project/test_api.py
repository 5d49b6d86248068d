import json
import threading
from pathlib import Path

import pytest

import mailfilter
from mailfilter.store.store import Store
from tests.support.command import run, run_json
from tests.support.mails import message


@pytest.fixture
def site(tmp_path):
    with mailfilter.open(tmp_path / "site.db") as opened:
        yield opened


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_the_api_and_the_command_share_one_model(site, tmp_path):
    site.train((message(label, n), label) for n in range(20) for label in ("spam", "ham"))
    raw = message("ham", 99)
    (printed,) = run_json("--db", tmp_path / "site.db", "classify", stdin=raw)
    assert printed == {"source": "-", **site.classify(raw)._asdict()}
    assert site.explain(raw)[0].weight < 0
    assert site.learn(raw, "spam").after.verdict == "spam"
    assert site.forget(raw).after.verdict == "ham"


def test_a_scan_applies_rules_and_is_recorded_on_return(site, tmp_path):
    db, raw = tmp_path / "site.db", message("spam", 1)
    run("--db", db, "rules", "deny", "bad.example")
    scan = site.scan(raw, ["Ann@example.test"], sender="x@bad.example")
    assert (scan.verdict, scan.reason) == ("spam", "deny rule bad.example")
    with Store(str(db)) as store:
        assert store.decisions.latest(scan.id).owner == "ann@example.test"
    assert site.scan(raw, ["x@far.example"], login="ann@example.test").verdict == "unfiltered"


def test_a_label_keeps_the_facts_of_its_delivery(tmp_path):
    raw = b"Authentication-Results: mx; dmarc=pass header.from=a.example\nFrom: b@a.example\n\nHi"
    with mailfilter.open(tmp_path / "site.db", trusted_authserv_id="mx") as site:
        scan = site.scan(raw, ["ann@example.test"])
        site.learn(b"Delivered-To: ann@example.test\n" + raw, "ham")
    with Store(str(tmp_path / "site.db")) as store:
        assert store.journal.sample(scan.id).delivery.proven == "b@a.example"


def test_a_thread_for_each_request_leaves_no_files_open(site):
    def open_files_after(requests):
        for _ in range(requests):
            thread = threading.Thread(target=site.classify, args=[message("ham")])
            thread.start()
            thread.join()
        return len(list(Path("/dev/fd").iterdir()))

    assert open_files_after(3) >= open_files_after(30)


def test_an_empty_message_teaches_nothing(site):
    assert not site.learn(b"\r\n", "spam").changed
    assert site.status()["labels"] == {"spam": 0, "ham": 0}


def test_mistakes_are_the_packages_own_errors(site):
    for call in (
        lambda: site.classify("text"),
        lambda: site.learn(message("ham"), "junk"),
        lambda: site.category("none"),
        lambda: mailfilter.open(thresold=1),
    ):
        with pytest.raises(mailfilter.MailfilterError):
            call()


def test_a_category_model_predicts_and_learns(site, tmp_path):
    topics = {"billing": "invoice refund charge", "support": "printer crash error"}
    records = [{"text": f"{text} {n}", "labels": [k]} for k, text in topics.items() for n in "abcd"]
    data = write_records(tmp_path / "tickets.jsonl", records)
    run("--db", tmp_path / "site.db", "category", "train", "queues", data)
    queues = site.category("queues")
    assert list(queues.predict("a refund please")) == ["billing"]
    assert list(queues.predict(b"Subject: printer\n\nit shows an error")) == ["support"]
    queues.learn("holiday request for August", "personnel")
    assert list(site.category("queues").predict("holiday request for August")) == ["personnel"]


def test_an_extraction_model_gives_fields(site, tmp_path):
    span = {"start": 7, "end": 12, "label": "order"}
    records = [
        {"text": f"Order: {n} is ready", "spans": [span]} for n in range(10_000, 99_999, 9973)
    ]
    data = write_records(tmp_path / "orders.jsonl", records)
    run("--db", tmp_path / "site.db", "extract", "train", "orders", data)
    (field,) = site.extraction("orders").predict("Order: 55512 is ready")
    assert field[:4] == ("order", "55512", 7, 12)
