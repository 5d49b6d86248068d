"""Fields in the daemon: recorded, announced in a safe header, and never in the way of mail."""

from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfilter.arrays import pack
from mailfilter.errors import SettingsError
from mailfilter.mail.view import View
from mailfilter.models.extraction.model import FORMAT
from mailfilter.service import extraction
from mailfilter.service.scanning.decision import Findings
from mailfilter.service.scanning.fields import FieldFinder, header_value
from mailfilter.settings import Settings
from mailfilter.store.store import Store
from tests.category.tickets import mail, text, write_mail
from tests.extraction.orders import marked, order, values
from tests.support.command import run, run_json
from tests.support.daemon import Daemon, wait_until
from tests.support.sink import Sink


@pytest.fixture
def store(tmp_path):
    with Store(str(tmp_path / "db")) as store:
        extraction.fit(store, "shop", [order(seed) for seed in range(10)])
        yield store


def test_fields_reach_the_header_and_the_log_despite_broken_models(store, tmp_path):
    store.catalog.save("extraction", "damaged", {}, b"not a model")
    store.catalog.save("extraction", "hollow", {}, pack({"format": FORMAT}, {}))
    db, maildir = tmp_path / "db", tmp_path / "Maildir"
    models = ["absent", "damaged", "hollow", "shop"]
    options = {"extraction_models": models, "extraction_header": "true", "scan_timeout": 200}
    with Daemon(db, "listen", upstream=f"maildir:{maildir}", workers=1, **options) as daemon:
        assert "no fields from absent" in daemon.log
        body = order(40).text.replace("\n", "\r\n")
        daemon.send(f"X-Mailfilter-Fields: shop; total=0\r\nSubject: Hi\r\n\r\n{body}".encode())
        [decision] = wait_until(lambda: run_json("--db", db, "log"))
        assert "no fields from damaged" in daemon.log
    [delivered] = (maildir / "new").iterdir()
    lines = delivered.read_text().splitlines()
    [header] = [line for line in lines if line.startswith("X-Mailfilter-Fields: shop; ")]
    assert parse_qsl(header.split("; ")[1]) == values(order(40))
    recorded = decision["findings"]["fields"]["shop"]
    assert [(span["label"], span["text"]) for span in recorded] == values(order(40))


def test_a_tied_model_records_fields_only_for_the_mail_of_its_category(store, tmp_path):
    db, topics = tmp_path / "db", ("billing", "travel")
    for topic in topics:
        write_mail(tmp_path / "folders" / topic, topic, 15)
    run("--db", db, "category", "train", "desk", tmp_path / "folders")
    options = {"category_models": "desk", "extraction_models": "shop=desk:billing", "workers": 1}
    options["category_confidence"] = 0
    with Sink() as sink, Daemon(db, "listen", upstream=sink.address, **options) as daemon:
        for topic in topics:
            assert daemon.send(mail(f"{text(topic, seed=99)}\n\n{order(40).text}"))[0] == 250
    travel, billing = (decision["findings"] for decision in run_json("--db", db, "log"))
    assert [f["categories"] for f in (billing, travel)] == [{"desk": [t]} for t in topics]
    recorded = {(span["label"], span["text"]) for span in billing["fields"]["shop"]}
    assert recorded == set(values(order(40)))
    assert not travel.get("fields")
    assert [b"X-Mailfilter-Fields" in sent.data for sent in sink.delivered] == [False, False]


def test_mail_is_delivered_whole_when_its_model_runs_out_of_time(store, tmp_path):
    raw = f"Subject: Hi\n\n{order(40).text * 300}".replace("\n", "\r\n").encode()
    options = {"extraction_models": "late", "extraction_header": "true", "scan_timeout": 0.001}
    with (
        Sink() as sink,
        Daemon(tmp_path / "db", "listen", upstream=sink.address, workers=1, **options) as daemon,
    ):
        # Trained only now, so that the daemon has yet to load it, which takes far too long.
        extraction.fit(store, "late", [order(seed) for seed in range(10)])
        assert daemon.send(raw)[0] == 250
        daemon.wait_for("fields are missing: fault: no answer within")
    [delivered] = sink.delivered
    assert delivered.data.endswith(raw)
    assert b"X-Mailfilter-Fields" not in delivered.data


def test_a_tie_to_a_category_model_that_is_not_in_use_is_refused(store):
    with pytest.raises(SettingsError, match="category_models"):
        FieldFinder(store, Settings(extraction_models=("shop=queues:sales",)))


def test_a_value_is_recorded_once_and_only_above_the_minimum(store):
    def recorded(**settings):
        finder = FieldFinder(store, Settings(extraction_models=("shop",), **settings))
        finder.annotate(View(text=order(40).text * 2), findings := Findings())
        return [(span["label"], span["text"]) for span in findings.fields["shop"]]

    assert recorded() == values(order(40))
    assert len(recorded(extraction_confidence=1)) < 2


def test_a_correction_counts_from_the_next_message(store):
    finder, lesson = (
        FieldFinder(store, Settings(extraction_models=("shop",))),
        marked("a [order:b]"),
    )
    before, after = Findings(), Findings()
    finder.annotate(View(text=lesson.text), before)
    extraction.learn(store, "shop", [lesson])
    finder.annotate(View(text=lesson.text), after)
    assert [[span["text"] for span in f.fields["shop"]] for f in (before, after)] == [[], ["b"]]


@given(st.lists(st.tuples(st.text(min_size=1, max_size=4), st.text(max_size=20)), max_size=8))
def test_the_header_is_one_bounded_line_of_whole_values(pairs):
    value = header_value("shop", [{"label": label, "text": text} for label, text in pairs], 100)
    assert len(value) <= 100 and value.isascii() and value.isprintable()
    _, encoded, *truncated = value.split("; ")
    given = set(parse_qsl(encoded, keep_blank_values=True))
    wanted = {(label, " ".join(text.split())) for label, text in pairs}
    assert given < wanted if truncated else given == wanted
