"""What a model promises for any text, and what it can learn from."""

import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfilter.arrays import pack, unpack
from mailfilter.errors import InputError, StoreError
from mailfilter.features.sequences.observations import Vocabulary
from mailfilter.features.sequences.patterns import _PATTERNS, patterns_in
from mailfilter.features.sequences.tokens import tokenize
from mailfilter.features.sequences.traits import code, describe
from mailfilter.models.extraction.examples import Example, spans_of_tags, tags_of_spans
from mailfilter.models.extraction.model import ExtractionModel
from mailfilter.models.extraction.training import fit, learn
from tests.extraction.orders import marked, order, values

fragments = st.sampled_from(["Total: $12.50", "order PO-1234", "\r\n", "\n ", ":", "\ud800", "😀"])
texts = st.lists(fragments | st.text(max_size=6), max_size=12).map("".join)


@pytest.fixture(scope="module")
def model():
    return fit([order(seed) for seed in range(10)])


@pytest.fixture(scope="module")
def word_model():
    words, tags = "order PO - 12 Total : $ 50".split(), "O B-o I-o I-o O O B-t I-t".split()
    return fit([Example(1, words, spans_of_tags(words, tags, plain=False))])


@given(st.lists(texts, max_size=4), st.booleans())
def test_tokens_cover_all_but_white_space_at_exact_offsets(passages, as_words):
    tokens = tokenize(passages, as_words)
    words = tokens.words()
    for passage, (low, high) in zip(passages, pairwise(tokens.bounds), strict=True):
        assert "".join(words[low:high]) == "".join(passage.split())


def test_letters_digits_and_signs_are_cut_apart_but_ready_made_words_are_not():
    tokens = tokenize(["PO12-a e\u0301te\u0301 合计 राशि", [], ["PO12", "New York"], "5%"])
    cut = [
        "PO",
        "12",
        "-",
        "a",
        "e\u0301te\u0301",
        "合",
        "计",
        "राशि",
        "PO12",
        "New York",
        "5",
        "%",
    ]
    assert (tokens.words(), tokens.bounds.tolist()) == (cut, [0, 8, 8, 10, 12])


@given(st.lists(texts, max_size=4))
def test_spans_are_valid_and_do_not_depend_on_the_other_texts(model, passages):
    together = list(model.spans(passages))
    assert together == [next(model.spans([text])) for text in passages]
    for text, spans in zip(passages, together, strict=True):
        assert all(one.end <= other.start for one, other in pairwise(spans))
        for start, end, label, confidence in spans:
            assert 0 <= start < end <= len(text) and text[start:end] == text[start:end].strip()
            assert label in ("order", "total") and 0 <= confidence <= 1


@given(st.lists(texts, min_size=2, max_size=4))
def test_traits_do_not_depend_on_the_other_texts(passages):
    passages = [*passages[:-1], passages[-1] + "x"]
    together, alone = (describe(tokenize(part)) for part in (passages, passages[-1:]))
    for name, trait in alone.items():
        assert together[name][-len(trait) :].tolist() == trait.tolist(), name


@pytest.mark.parametrize("learner", ["svm", "perceptron"])
def test_ten_examples_teach_values_never_seen(learner):
    model = fit([order(seed) for seed in range(10)], learner)
    unseen = [order(seed) for seed in range(100, 120)]
    assert [e.marks for e in model.predict(unseen)] == [e.marks for e in unseen]


def test_a_single_example_is_learned():
    assert next(fit([order(1)]).predict([order(1)])).marks == order(1).marks


@pytest.mark.parametrize(
    "form",
    [
        "您好，订单号为[order:{order}]，合计[total:{total}]，运费{other}。",
        "ऑर्डर संख्या [order:{order}] की कुल राशि [total:{total}] है, कर {other}",
        "رقم الطلب [order:{order}] والمجموع [total:{total}] والضريبة {other}",
        "🎉 Заказ №[order:{order}]\r\nИтого：[total:{total}]\r\nДоставка：{other}",
    ],
)
def test_any_script_is_learned(form):
    model = fit([order(seed, [form]) for seed in range(8)])
    assert values(next(model.predict([order(50, [form])]))) == values(order(50, [form]))


def test_a_name_is_known_by_the_key_of_its_other_mention():
    def example(seed):
        draw = random.Random(seed)
        guest, host = ("".join(draw.choices("bdgklmnaeiou", k=6)).title() for _ in range(2))
        names = draw.sample([f"[guest:{guest}]", host], 2)
        return marked(f"Guest: [guest:{guest}]\nHost: {host}\n\nwe meet {' and '.join(names)} soon")

    model, unseen = fit([example(seed) for seed in range(30)]), [*map(example, range(50, 70))]
    assert [e.marks for e in model.predict(unseen)] == [e.marks for e in unseen]


@pytest.mark.parametrize(
    ("kind", "written"),
    [
        ("time", ["5:30 p.m.", "17:05", "9am", "14.30 Uhr"]),
        ("date", ["2027-03-04", "4/3/27", "4th March 2027", "March 4, 2027", "2027年3月4日"]),
        ("amount", ["$1,240.00", "1.240,00 €", "12 EUR", "EUR 12", "19.99"]),
        ("address", ["a.b+c@mill.example"]),
        ("link", ["https://mill.example/a?b=1"]),
        ("phone", ["+44 20 7946 0000"]),
    ],
)
def test_patterns_cover_whole_values(kind, written):
    for value in written:
        patterns = describe(tokenize([f"see {value} now"]))["pattern"].tolist()
        assert patterns == [0, *[code(kind)] * (len(patterns) - 2), 0], value


def test_searching_near_clues_finds_what_searching_everywhere_does():
    pieces = "5 12 2027 ٣ March Jan. pm p.m. EUR $ + ( ) - , . : / @ a www. WWW. http:// x.org th"
    choices, draw = [*pieces.split(), *" " * 12, "\n", " and so on "], random.Random(0)
    for _ in range(3000):
        text = "".join(draw.choices(choices, k=draw.randrange(25)))
        everywhere = [m.span(m.lastgroup) for m in _PATTERNS.finditer(text) if m.lastgroup]
        assert sorted(p for places in patterns_in(text).values() for p in places) == everywhere


def test_a_vocabulary_tells_apart_keys_that_crowd_one_place():
    keys = np.array([0xFFFFFFFF << 32 | low for low in range(1, 12)], np.uint64)
    assert Vocabulary(keys[:7]).slots_of_keys(keys).tolist() == [*range(7), -1, -1, -1, -1]


def test_a_stored_model_finds_exactly_the_same(model):
    passages = [order(seed).text + " order 7 total $3" for seed in range(30, 40)]
    copy = ExtractionModel.from_bytes(model.to_bytes())
    assert list(copy.spans(passages)) == list(model.spans(passages))


def test_a_model_of_another_format_asks_for_retraining(model):
    facts, arrays = unpack(model.to_bytes())
    with pytest.raises(StoreError, match="retrain"):
        ExtractionModel.from_bytes(pack(facts | {"format": 0}, arrays))


def test_a_correction_reaches_a_near_copy_and_spares_the_rest(model):
    form = ["Bestellung [order:{order}]\nPorto {other}\nSumme [total:{total}] brutto"]
    lesson, near_copy, usual = order(1, form), order(2, form), order(77)
    assert next(model.predict([lesson])).marks != lesson.marks
    corrected = learn(model, [lesson], [order(seed) for seed in range(10)])
    examples = [lesson, near_copy, usual]
    assert [e.marks for e in corrected.predict(examples)] == [e.marks for e in examples]


@given(st.lists(st.lists(st.sampled_from("order Total : PO - 12 $ . 50".split())), max_size=4))
def test_tags_say_the_same_as_spans(word_model, sentences):
    found = zip(sentences, word_model.spans(sentences), strict=True)
    assert word_model.tag(sentences) == [
        tags_of_spans(words, spans, False) for words, spans in found
    ]


def test_a_tagger_cuts_running_text_as_column_files_do():
    words, tags = ["we", "do", "n't", "pay", "3.50", "."], ["PRP", "VBP", "RB", "VB", "CD", "."]
    tagger = fit([Example(1, words, spans_of_tags(words, tags, plain=True), plain=True)])
    assert tagger.tag([words, []]) == [tags, []]
    found = next(tagger.predict([Example(1, "we don't\npay 3.50.")]))
    assert values(found) == list(zip(tags, words, strict=True))


def test_too_many_fields_are_refused():
    with pytest.raises(InputError, match="101 different fields; the limit is 100"):
        fit([marked(f"[field{n}:x]") for n in range(101)])
