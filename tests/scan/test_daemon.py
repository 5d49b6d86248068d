"""All transports of one real daemon, with two workers."""

import json
import os
import signal
import urllib.error
import urllib.request
from email.parser import BytesHeaderParser

import pytest
from prometheus_client.parser import text_string_to_metric_families

from mailfilter.servers.monitoring import start_monitoring
from mailfilter.service.scanning.decision import Envelope
from tests.scan.site import HAM, SPAM, trained_database
from tests.support import needs
from tests.support.command import run, run_json
from tests.support.daemon import Daemon, wait_until
from tests.support.milter import Mta
from tests.support.sink import Sink
from tests.support.spamd import exchange, request

AWKWARD = (
    b"Received: from a.example\r\n\tby b.example; Mon, 04 Jan 2027 09:00:00 +0000\r\n"
    b"From:no-space@office.example\r\nSubject:  =?utf-8?q?Caf=C3=A9?=\r\n  folded\r\nEmpty:\r\n"
    b"X-Mailfilter-Verdict: ham\r\nContent-Type: multipart/alternative;\r\n boundary=b\r\n\r\n"
    b"--b\r\n\r\n.a leading dot, \xff\r\n--b\r\nContent-Type: text/html\r\n\r\n"
    + b"<p>cheap <a href='http://deals.example/'>pills</a></p>\r\n" * 6000
    + b"--b--\r\n"
)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    db = trained_database(tmp_path_factory.mktemp("daemon"))
    listeners = ("listen", "milter", "spamd", "metrics")
    with Sink() as sink, Daemon(db, *listeners, upstream=sink.address, workers=2) as running:
        running.sink = sink
        yield running


def get(address, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(f"http://{address}{path}", timeout=120)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


def metric(address, name, **labels):
    families = text_string_to_metric_families(get(address, "/metrics")[1])
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def assert_same_everywhere(daemon, raw):
    (expected,) = run_json("--db", daemon.db, "classify", "-", stdin=raw)
    assert daemon.send(raw)[0] == 250
    processed = exchange(daemon.address("spamd"), request("PROCESS", raw))
    copies = [
        daemon.sink.delivered[-1].data,
        processed.partition(b"\r\n\r\n")[2],
        run("--db", daemon.db, "filter", stdin=raw).stdout_bytes,
    ]
    with Mta(daemon.address("milter")) as mta:
        stamped = [mta.send(raw).headers, *map(BytesHeaderParser().parsebytes, copies)]
    assert {
        tuple(headers[f"X-Mailfilter-{name}"] for name in ("Id", "Score", "Verdict"))
        for headers in stamped
    } == {(expected["id"], f"{expected['score']:.6f}", expected["verdict"])}


@pytest.mark.parametrize("raw", [SPAM, HAM, AWKWARD], ids=["spam", "ham", "awkward"])
def test_a_message_has_one_identity_and_score_in_every_position(daemon, raw):
    assert_same_everywhere(daemon, raw)


@pytest.mark.parametrize("corpus", ["spamassassin", "phishing"])
def test_so_has_real_mail(daemon, corpus):
    index = needs.corpus(corpus) / "index"
    lines = index.read_text().splitlines()
    for line in lines[:: len(lines) // 15]:
        rows = (index.parent / line.split()[1]).read_bytes().splitlines()
        assert_same_everywhere(daemon, b"\r\n".join([*rows[rows[0][:5] == b"From " :], b""]))


def test_metrics_add_up_over_workers_and_outlive_them(daemon):
    def counted():
        labels = {"position": "spamd", "verdict": "spam"}
        return metric(daemon.address("metrics"), "mailfilter_messages_total", **labels)

    before = counted()
    for _ in range(40):
        exchange(daemon.address("spamd"), request("CHECK", SPAM))
    assert [counted() for _ in range(8)] == [before + 40] * 8

    victim = daemon.workers()[0]
    os.kill(victim, signal.SIGKILL)
    wait_until(lambda: len(set(daemon.workers()) - {victim}) == 2)
    assert counted() == before + 40


def test_metrics_describe_the_scans_and_the_model(daemon):
    address = daemon.address("metrics")
    exchange(daemon.address("spamd"), request("CHECK", HAM))
    assert metric(address, "mailfilter_scan_seconds_count") >= 1
    assert metric(address, "mailfilter_labels", label="spam") == 60
    assert metric(address, "mailfilter_model_mature") == 1


def test_every_series_is_there_before_its_first_use(site):
    def series():
        lines = get(address, "/metrics")[1].splitlines()
        return {line.rpartition(" ")[0] for line in lines if line.startswith("mailfilter_")}

    address = site.listen(start_monitoring)
    before = series()
    site.scanner.conclude(site.scan(SPAM, "lmtp"), Envelope("lmtp"))
    assert series() == before
    assert "mailfilter_last_correction_timestamp_seconds" in before


def test_health_follows_the_database(site):
    address = site.listen(start_monitoring)
    status, body = get(address, "/health")
    assert (status, json.loads(body)) == (200, {"status": "ok", "database": "ok"})
    site.store.database.execute("ALTER TABLE rules RENAME TO hidden")
    try:
        status, body = get(address, "/health")
        assert (status, json.loads(body)) == (503, {"status": "degraded", "database": "down"})
    finally:
        site.store.database.execute("ALTER TABLE hidden RENAME TO rules")
