"""`mailfilter extract`, as a user runs it."""

import csv
import io
import re
import shlex
import shutil
from pathlib import Path

import pytest

from mailfilter.models.extraction.examples import Example, Span
from tests.extraction.orders import FORMS, TUTORIAL, marked, order, write_examples
from tests.support import needs
from tests.support.command import run, run_json

GERMAN = ["Bestellung [order:{order}]\nPorto {other}\nSumme [total:{total}] brutto"]


@pytest.fixture(autouse=True)
def trained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MAILFILTER_DB", str(tmp_path / "db"))
    run("extract", "train", "shop", write_examples(Path("train.jsonl"), map(order, range(10))))


def found(*examples):
    records = run_json("extract", "predict", "shop", write_examples(Path("new.jsonl"), examples))
    assert [record["id"] for record in records] == [example.id for example in examples]
    return [{(s["start"], s["end"], s["label"]) for s in record["spans"]} for record in records]


def test_the_tutorial_prints_what_it_shows():
    shutil.copytree(TUTORIAL, ".", dirs_exist_ok=True)
    page = (TUTORIAL.parent / "extraction-tutorial.md").read_text()
    steps = re.findall(r"(?s)```sh\n(mailfilter .*?)\n```\n\n```\w+\n(.*?)\n```", page)
    assert len(steps) == page.count("```sh") == 4

    def essence(output):
        """Without layout, and without confidences, whose last digit may differ by processor."""
        return re.sub(r"\b[01]\.\d\d\b|─", "", output).split()

    for command, shown in steps:
        assert essence(run(*shlex.split(command)[1:]).stdout) == essence(shown)


def test_mail_from_any_source_gets_fields_with_exact_offsets():
    raw = f"Subject: Hello\r\n\r\n{order(40).text}".encode()
    Path("one.eml").write_bytes(raw)
    records = run_json("extract", "predict", "shop", "one.eml", "-", stdin=raw)
    assert [record["id"] for record in records] == ["one.eml", "-"]
    for record in records:
        cut = [record["text"][span["start"] : span["end"]] for span in record["spans"]]
        assert cut == [span["text"] for span in order(40).described_spans()]


def test_columns_come_back_as_tokens_and_tags():
    Path("a.conll").write_text("to\tO\nLake\tI-place\nTown\tI-place\n\nto\tO\nus\tO\n")
    run("extract", "train", "places", "a.conll")
    records = run_json("extract", "predict", "places", "a.conll")
    assert [(record["tokens"], record["tags"]) for record in records] == [
        (["to", "Lake", "Town"], ["O", "B-place", "I-place"]),
        (["to", "us"], ["O", "O"]),
    ]


def test_csv_holds_no_formula_and_can_be_fed_back():
    notes = ["=1+1", "@SUM(A1)", "-2;=3", "+4"]
    examples = [marked(f"Note: [note:{note}]\nBye") for note in notes]
    run("extract", "train", "notes", write_examples(Path("notes.jsonl"), examples))
    for number, example in enumerate(examples):
        Path(f"={number}.eml").write_text(f"To: a@b.example\n\n{example.text}")
    output = run("extract", "predict", "notes", *sorted(Path().glob("*.eml")), "--csv").stdout
    rows = list(csv.DictReader(io.StringIO(output)))
    assert [row["note"] for row in rows] == ["'=1+1", "'@SUM(A1)", "'-2;'=3", "'+4"]
    assert rows[0]["file"] == "'=0.eml"
    Path("checked.csv").write_text(output)
    assert run_json("extract", "feedback", "notes", "checked.csv")[0]["wrong_before"] == 0


def test_csv_keeps_joiners_of_other_scripts_but_no_control_character():
    value = "می\u200cرود\x1b[2J"
    data = write_examples(
        Path("a.jsonl"), [Example(1, f"To {value}", [Span(3, 3 + len(value), "x")])]
    )
    run("extract", "train", "notes", data)
    assert "1,می\u200cرود\ufffd[2J," in run("extract", "predict", "notes", data, "--csv").stdout


@pytest.mark.parametrize("command", ["train", "feedback"])
def test_bad_data_leaves_the_model_as_it_was(command):
    before = run_json("extract", "list"), found(order(40))
    good = write_examples(Path("good.jsonl"), [order(1, GERMAN)]).read_text()
    Path("bad.jsonl").write_text(good + '{"text": "abc", "spans": [[1, 9, "order"]]}\n')
    assert "bad.jsonl, line 2" in run("extract", command, "shop", "bad.jsonl", status=1).stderr
    assert (run_json("extract", "list"), found(order(40))) == before


def test_a_correction_counts_at_once_and_outlasts_rebuilding():
    lesson = order(1, GERMAN)
    result = run_json("extract", "feedback", "shop", write_examples(Path("a.jsonl"), [lesson]))
    assert result == [{"examples": 1, "wrong_before": 1, "wrong_after": 0}]
    for rebuild in ["extract", "list"], ["retrain"], ["extract", "train", "shop", "train.jsonl"]:
        run(*rebuild)
        assert found(lesson, order(40)) == [lesson.marks, order(40).marks]


def test_a_correction_replaces_old_marks_and_may_add_a_field():
    lesson = order(
        0, [FORMS[0].replace("{other}", "[shipping:{other}]").replace("[total", "[TOTAL")]
    )
    run("extract", "feedback", "shop", write_examples(Path("a.jsonl"), [lesson]))
    [model] = run_json("extract", "list")
    assert (model["labels"], model["examples"]) == (["order", "shipping", "total"], 10)
    assert found(lesson) == [{(start, end, label.lower()) for start, end, label in lesson.marks}]


def test_a_table_that_corrects_one_field_leaves_the_others_alone():
    lesson = marked("Order number: [order:PO-7311]\nTotal: $12.50\nDue: [total:$15.75]")
    Path("a.txt").write_text(lesson.text)
    for table in "file,Total\na.txt,$15.75\n", "file,order\na.txt,PO-7311\n":
        Path("a.csv").write_text(table)
        run("extract", "feedback", "shop", "a.csv")
        assert found(lesson) == [lesson.marks]


@pytest.mark.parametrize("command", ["evaluate", "feedback"])
def test_a_field_that_the_model_lacks_is_named(command):
    data = write_examples(Path("a.jsonl"), [marked("Order [ORDER:PO-1] for [totl:$5.00]")])
    assert "no field 'totl'," in run("extract", command, "shop", data).stderr


def test_retrain_rebuilds_the_same_model_from_the_stored_examples():
    before = run_json("extract", "predict", "shop", "train.jsonl")
    assert "extraction model shop" in run("retrain").stdout
    assert run_json("extract", "predict", "shop", "train.jsonl") == before


def test_a_deleted_model_is_gone():
    run("extract", "delete", "shop")
    assert run_json("extract", "list") == []
    assert "no extraction model" in run("extract", "predict", "shop", "-", status=1).stderr


def test_evaluation_counts_and_shows_right_wrong_and_missed_spans():
    text = "Order number: [order:PO-1234]\nTotal: $12.50\nShipping: [total:$10.00]\n<script>"
    data = write_examples(Path("test.jsonl"), [marked(text, "<i>"), order(40)])
    [figures] = run_json("extract", "evaluate", "shop", data, "--report", "report.html")
    assert (figures["right"], figures["wrong"], figures["missed"], figures["f1"]) == (3, 1, 1, 0.75)
    assert [field["recall"] for field in figures["fields"].values()] == [1, 0.5]
    page = Path("report.html").read_text()
    for verdict, value in ("right", "PO-1234"), ("wrong", "$12.50"), ("missed", "$10.00"):
        assert f'<mark class="{verdict}">{value}</mark>' in page
    assert "<script>" not in page and "<i>" not in page


def test_folds_test_every_example_on_a_model_that_never_saw_it():
    # Each label is on one passage and its copy, so only a leak could get it right.
    data = write_examples(Path("a.jsonl"), [marked(f"a [f{n}:x{n}] b") for n in range(5)] * 2)
    [folds] = run_json("extract", "evaluate", "shop", data, "--folds", "5")
    [holdout] = run_json("extract", "evaluate", "shop", data, "--holdout")
    assert [(r["examples"], r["right"]) for r in (folds, holdout)] == [(10, 0), (2, 0)]
    assert run("extract", "evaluate", "shop", data, "--folds", "9").stdout.startswith("5-fold")
    assert "flatters" in run("extract", "evaluate", "shop", "train.jsonl").stderr


@pytest.mark.parametrize(
    ("name", "suffix", "least"),
    [("seminars", "jsonl", 0.9), ("wnut17", "conll", 0.22), ("ewt-pos", "conll", 0.945)],
)
def test_the_defaults_keep_their_published_accuracy(name, suffix, least):
    corpus = needs.corpus(name)
    run("extract", "train", name, corpus / f"train.{suffix}")
    assert run_json("extract", "evaluate", name, corpus / f"test.{suffix}")[0]["f1"] >= least


def test_a_pattern_stays_until_it_is_removed():
    def vouchers():
        (record,) = run_json("extract", "predict", "shop", "-", stdin=b"To: a\n\nuse V-77 or V-77")
        return record["values"].get("voucher")

    run("extract", "train", "shop", "train.jsonl", "--pattern", r"voucher=V-\d+")
    lesson = write_examples(Path("a.jsonl"), [order(1, GERMAN)])
    for command in ["feedback", "shop", lesson], ["train", "shop", "train.jsonl"]:
        run("extract", *command)
        assert vouchers() == ["V-77"]
    run("extract", "train", "shop", "train.jsonl", "--pattern", "voucher=")
    assert vouchers() is None
