"""Categories and fields from Python's own kinds of data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mailfilter
from tests.extraction.orders import order, values

TICKETS = Path(__file__).parents[1] / "tables" / "exports" / "tickets.csv"
FRAME = pd.read_csv(TICKETS)
TEXTS = list(FRAME.subject + "\n" + FRAME.text)
ORDERS = [order(seed) for seed in range(10)]


@pytest.fixture
def site(tmp_path):
    with mailfilter.open(tmp_path / "site.db") as opened:
        yield opened


@pytest.mark.parametrize(
    "arguments",
    [
        [FRAME],
        [FRAME.to_dict("records")],
        [list(zip(TEXTS, FRAME.queue, strict=True))],
        [np.array(TEXTS), FRAME.queue],
        [FRAME[["subject", "text"]], FRAME.queue.to_numpy()],
    ],
    ids=["frame", "dictionaries", "pairs", "arrays", "frame and labels"],
)
def test_every_form_of_examples_gives_the_category_model_of_the_file(site, arguments):
    expected = site.train_category("file", TICKETS).scores(FRAME)
    assert site.train_category("desk", *arguments).scores(TEXTS) == expected


def test_scores_cover_every_category_and_agree_with_predictions(site):
    frame = FRAME.rename(columns={"text": "Details", "queue": "Team"})
    frame.loc[0, "subject"] = None
    desk = site.train_category("desk", frame, text_column="Details", label_column="Team")
    scores = pd.DataFrame(desk.scores(frame, text_column="Details"))
    assert list(scores.columns) == desk.categories == ["billing", "shipping", "support"]
    assert list(scores.idxmax(axis=1)) == list(FRAME.queue)
    assert desk.predict(TEXTS[1]) == {"billing": pytest.approx(scores.billing[1])}
    assert desk.predict([]) == []


@pytest.mark.parametrize(
    "arguments",
    [
        [pd.DataFrame([{"text": e.text} | dict(values(e)) for e in ORDERS])],
        [pd.DataFrame([{"text": e.text, "spans": e.described_spans()} for e in ORDERS])],
        [[(e.text, [span[:3] for span in e.spans]) for e in ORDERS]],
        [[f"To: a@b.example\n\n{e.text}".encode() for e in ORDERS], map(dict, map(values, ORDERS))],
    ],
    ids=["values", "spans", "pairs", "messages"],
)
def test_every_form_of_examples_teaches_fields(site, arguments):
    shop, new = site.train_extraction("shop", *arguments), [order(40), order(41)]
    found = shop.predict(pd.DataFrame({"body": [example.text for example in new]}))
    assert [[field[:2] for field in fields] for fields in found] == list(map(values, new))


def test_a_correction_of_fields_counts_at_once(site):
    shop = site.train_extraction("shop", [(e.text, dict(values(e))) for e in ORDERS])
    shop.learn(text := "Auftrag x7 bitte", {"order": "x7"})
    assert [field[:2] for field in shop.predict(text)] == [("order", "x7")]
    shop.learn(text, {})
    assert site.extraction("shop").predict(text) == []


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda s: s.train_category("a", []), "no examples"),
        (lambda s: s.train_category("a", 3), "a list or a data frame, not int"),
        (lambda s: s.train_category("a", ["x", "y"]), r"row 1: expected a \(document, label\)"),
        (lambda s: s.train_category("a", ["x", "y"], ["a"]), "2 examples, but labels for 1"),
        (lambda s: s.train_category("a", ["x", np.nan], "a b".split()), "row 2: .*missing value"),
        (lambda s: s.train_category("a", ["x", "y"], ["a", np.nan]), "row 2: the label is blank"),
        (lambda s: s.train_category("a", FRAME.assign(label=1)), "could each be.*label_column="),
        (lambda s: s.train_category("a", FRAME, lable_column="x"), "unknown option 'lable_column'"),
        (lambda s: s.train_category("a", FRAME, c="high"), "wrong type"),
        (lambda s: s.train_category("a b", FRAME), "cannot name a model"),
        (lambda s: s.train_category("a", FRAME).predict(None), "not NoneType"),
        (lambda s: s.train_category("a", FRAME).predict(FRAME[["queue"]]), "text_column="),
        (lambda s: s.train_extraction("a", [("x", "y")]), "row 1: expected values by field"),
        (lambda s: s.train_extraction("a", [("x", [(0, 9, "y")])]), "row 1: .*out of range"),
        (lambda s: s.train_extraction("a", [("x", {"y": "x"})], learner="crf"), "unknown learner"),
    ],
)
def test_bad_input_is_refused_with_its_cause(site, call, cause):
    with pytest.raises(mailfilter.MailfilterError, match=cause):
        call(site)
