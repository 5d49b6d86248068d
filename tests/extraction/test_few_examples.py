"""From a few marked examples: codes are learned, nothing is invented, and patterns are safe."""

import random
import re

import pytest

from benchmarks.fields.__main__ import TUTORIAL, draws, parcels, unrelated_mail
from benchmarks.fields.written import written
from mailfilter.errors import InputError
from mailfilter.evaluation.extraction import Evaluation, outcomes_of
from mailfilter.features.sequences.codes import codes_in
from mailfilter.features.sequences.tokens import tokenize
from mailfilter.features.sequences.traits import describe
from mailfilter.models.extraction.examples import Example, Span
from mailfilter.models.extraction.model import ExtractionModel
from mailfilter.models.extraction.reading import read_marks
from mailfilter.models.extraction.training import count_wrong, fit, learn
from mailfilter.models.extraction.user_patterns import UserPattern
from tests.extraction.orders import marked, order, values
from tests.support import needs

REPAIRS = written("repairs", 80)


@pytest.fixture(scope="module")
def orders():
    return fit(read_marks(str(TUTORIAL / "marked.csv"), pytest.fail).examples)


@pytest.fixture(scope="module")
def repairs():
    return fit(REPAIRS[:20])


def found(model, text):
    return values(next(model.predict([Example(1, text)])))


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("see 1Z99AA1, B/2027/88 or QXZKLM.", ["1Z99AA1", "B/2027/88", "QXZKLM"]),
        ("no.405-52 and 订单PO-12。", ["405-52", "PO-12"]),
        ("https://a.example/t/AB123/x?n=77-1", ["AB123", "77-1"]),
        ("to GB29 NWBK 6016 now", ["GB29", "GB29 NWBK 6016", "6016"]),
        ("plain words", []),
    ],
)
def test_codes_are_cut_out_whole(text, codes):
    tokens = tokenize([text])
    first, last = codes_in(tokens, describe(tokens))
    assert [
        text[a:b] for a, b in zip(tokens.starts[first], tokens.ends[last], strict=True)
    ] == codes


def test_codes_of_senders_that_were_never_seen_are_found(repairs):
    total = Evaluation("", outcomes_of(repairs, written("repairs", 60, seed=5))).total
    assert min(total.precision, total.recall) > 0.9


@pytest.mark.parametrize(
    "text",
    [
        "Subject: Newsletter\n\n<p style='FONT-SIZE: 10pt'>Cheap toner</p>",
        "Subject: Server down\n\nThe router at 192.168.10.25 drops packets.",
        "Subject: Concert\n\nThe Northern Youth Orchestra plays on 12 March 2027. Seats: €15.00",
    ],
)
def test_unrelated_mail_has_no_fields(orders, text):
    assert found(orders, text) == []


@pytest.mark.parametrize(
    "text",
    [
        "Can you ship 200 bolts against PO-77120? Needed 3 May 2027. Comes to €310.00.",
        "Kunde: Bäckerei Sonne\nBestellnummer: 4471-220\nLiefertermin: 2027-05-02\nSumme: €240.00",
    ],
)
def test_an_order_in_other_words_is_still_read(orders, text):
    assert {"order", "delivery", "total"} <= dict(found(orders, text)).keys()


@pytest.mark.parametrize("total", ["120.50 EUR", "EUR 99.00", "$7.25"])
def test_a_terse_order_is_read_however_its_amount_is_written(orders, total):
    text = f"Subject: Order 55512\n\nOrder number: 55512\nTotal: {total}"
    assert set(found(orders, text)) == {("order", "55512"), ("total", total)}


def test_a_code_with_the_known_form_but_other_letters_does_not_make_mail_relevant():
    draw = random.Random(0)
    faults = ["Laptop will not boot", "Monitor flickers", "Dock is dead", "Keyboard sticks"]
    model = fit(
        [
            marked(f"{fault} since {n}:30. Asset tag [asset:AST-{draw.randrange(10**5, 10**6)}]")
            for n, fault in enumerate(faults * 5)
        ]
    )
    assert found(model, "Could somebody collect AST-220913") == [("asset", "AST-220913")]
    assert found(model, "Your invoice INV-220913 is overdue") == []


def test_an_order_is_read_above_a_long_unrelated_thread(orders):
    thread = "\n\n".join(example.text for example in written("applications", 15))
    text = f"Order number: ZX-4410\nCustomer: Elm Bakery\nTotal: €80.00\n\n{thread}"
    assert ("order", "ZX-4410") in found(orders, text)


def test_examples_without_a_common_topic_teach_a_field_for_any_text():
    draw = random.Random(0)

    def example():
        words = [["".join(draw.choices("aeioubdklm", k=7)) for _ in range(20)] for _ in "ab"]
        return marked(f" for [price:${draw.randrange(99)}.50] ".join(map(" ".join, words)))

    model = fit([example() for _ in range(30)])
    assert count_wrong(model, [example() for _ in range(10)]) == 0


@pytest.mark.parametrize("number", range(20, 24))
def test_a_correction_holds_whether_it_moves_a_code_or_takes_it_away(repairs, number):
    example = REPAIRS[number]
    other = re.search(r"(?<= )[1-9]\d{2,7}(?=\n|\Z)", example.text)
    for spans in [], [Span(*other.span(), "serial")] if other else []:
        lesson = example._replace(spans=spans)
        assert count_wrong(learn(repairs, [lesson], REPAIRS[:20]), [lesson]) == 0


def test_the_published_figures_for_real_mail_hold(orders):
    corpora = needs.corpus("modern-ham").parent
    for name in "spamassassin", "phishing", "enron2", "lingspam":
        needs.corpus(name)
    unrelated = unrelated_mail(corpora)
    assert sum(bool(e.spans) for e in orders.predict(unrelated)) <= 0.03 * len(unrelated)
    outcomes = [o for a, b in draws(parcels(corpora), 20) for o in outcomes_of(fit(a), b)]
    total = Evaluation("", outcomes).total
    assert total.recall >= 0.8 and total.precision >= 0.9


@pytest.mark.parametrize(
    ("expression", "text", "matches"),
    [
        (r"\d{4}", "é\ud800 1234 123456", ["1234"]),
        (r"(?i)ref: (\w+)|#(\d+)", "REF: ab, #7", ["ab", "7"]),
        (r"x*", "a b", []),
        (r"(a+)+$", "a" * 30_000 + "!", []),
    ],
    ids=["whole words", "groups", "empty", "exponential if backtracked"],
)
def test_a_pattern_gives_whole_values(expression, text, matches):
    assert [text[s.start : s.end] for s in UserPattern("f", expression).spans(text)] == matches


@pytest.mark.parametrize("expression", ["(", r"(a)\1", "(?<=a)b", "(a{1000}){1000}"])
def test_a_pattern_that_cannot_run_in_linear_time_is_refused(expression):
    with pytest.raises(InputError, match="cannot be used"):
        fit([order(1)], patterns=[UserPattern("order", expression)])


@pytest.mark.parametrize("expression", [r"(PO|SO)-\d+", r"(PO-\d+)\b"])
def test_the_examples_decide_whether_a_group_or_the_whole_match_is_the_value(expression):
    pattern = UserPattern("order", expression).tested([order(seed) for seed in range(5)])
    assert [span[:2] for span in pattern.spans("See PO-77.")] == [(4, 9)]


def test_a_patterns_confidence_is_its_share_of_right_matches():
    patterns = [UserPattern("order", r"PO-\d+"), UserPattern("total", r"\$[\d.]+")]
    stored = fit([order(seed) for seed in range(10)], patterns=patterns).to_bytes()
    model = ExtractionModel.from_bytes(stored)
    assert [p.confidence for p in model.patterns] == pytest.approx([1, 0.5], abs=0.05)
    assert ("order", "PO-1") in found(model, "Lunch at noon? PO-1")
