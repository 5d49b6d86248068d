"""Knowing when to say nothing, and learning from a few examples."""

import random

import numpy as np
import pytest

from mailfilter.arrays import pack, unpack
from mailfilter.evaluation.category.measures import measure
from mailfilter.mail.documents import Document, text_view
from mailfilter.mail.inputs.document_sources import read_examples
from mailfilter.mail.reader import read_view
from mailfilter.models.category.model import CategoryModel
from mailfilter.models.category.recipe import Recipe
from mailfilter.models.category.single_label import SingleLabel
from mailfilter.settings import Settings
from tests.category.tickets import PARKING, documents, mail, records, text, write_jsonl, write_mail
from tests.support import needs
from tests.support.command import run, run_json

QUEUES = [("billing",), ("travel",)]


def predicted(content):
    return run_json("category", "predict", "desk", "-", stdin=mail(content))[0]["labels"]


def test_two_queues_route_their_own_mail_and_leave_the_rest():
    model = CategoryModel.fit(documents(20, 0, QUEUES), Recipe())
    routing = measure(model, documents(50, 100)).routing(0.8)
    assert routing["own_routed_rightly"] > 0.9
    assert routing["others_routed"] < 0.06


def test_examples_of_no_category_lower_the_evidence_that_routing_needs():
    model, held_out = CategoryModel.fit(documents(20, 0, QUEUES), Recipe()), documents(10, 100)
    scores = model.scores(model.terms_of(held_out))
    truth = np.array([[d.labels == queue for queue in QUEUES] for d in held_out])
    own = truth.any(axis=1)
    own_scores = scores._replace(values=scores.values[own], known=scores.known[own])
    without = SingleLabel().fitted(own_scores, truth[own])
    assert SingleLabel().fitted(scores, truth).enough_evidence < without.enough_evidence


def test_a_few_real_examples_give_a_confidence_near_the_share_that_is_right():
    folder = needs.corpus("enron-folders") / "farmer-d" / "train"
    messages = read_examples(str(folder), print, Settings())
    random.Random(0).shuffle(messages)
    labels = [message.labels for message in messages[500:]]
    large = sorted(label for label in set(labels) if labels.count(label) >= 20)
    examples = [m for label in large for m in [m for m in messages[500:] if m.labels == label][:5]]
    tested = [message for message in messages[:500] if message.labels in large]
    outcome = measure(CategoryModel.fit(examples, Recipe()), tested)
    assert outcome.probabilities[outcome.given].mean() == pytest.approx(outcome.micro_f1, abs=0.1)


@pytest.mark.parametrize("form", ["(none)", " (None)", [], "folder"])
def test_examples_of_no_category_are_no_category_of_their_own(db, tmp_path, form):
    data = tmp_path / "mail"
    if form == "folder":
        for name, topic in {
            "billing": "billing",
            "travel": "travel",
            "(none)": "it/network",
        }.items():
            write_mail(data / name, topic)
    else:
        nones = [row | {"labels": form} for row in records(8, 0, [("it/network",)])]
        data = write_jsonl(tmp_path / "a.jsonl", records(8, 0, QUEUES) + nones)
    (summary,) = run_json("category", "train", "desk", data)
    assert (list(summary["categories"]), summary["multi_label"]) == (["billing", "travel"], False)
    assert predicted(text("it/network", seed=99)) == []
    assert predicted(text("travel", seed=99)) == ["travel"]


def test_a_correction_to_no_category_holds_at_once_and_after_retraining(desk):
    advert = "Cheap hotel and flight deals\nWin a voucher for any hotel, flight or taxi: subscribe"
    assert predicted(advert) == ["travel"]
    run("category", "feedback", "desk", "(none)", stdin=mail(advert))
    for rebuild in (["category", "list"], ["retrain"]):
        run(*rebuild)
        assert predicted(advert) == []
        assert predicted(text("travel", seed=99)) == ["travel"]


def test_a_name_speaks_for_its_category_though_no_example_has_the_word():
    names = {"billing": "Clients/Acme_Corp", "travel": "mortgages", "it/network": "42"}
    examples = documents(3, 0, [(topic,) for topic in names])
    examples = [example._replace(labels=(names[example.labels[0]],)) for example in examples]
    by_subject = Document(1, text_view("About your mortgage"))
    by_sender = Document(2, read_view(mail("Hello\nSee you", sender="jo@acme.example")))
    found = CategoryModel.fit(examples, Recipe()).predict([by_subject, by_sender])
    assert [prediction.labels for prediction in found] == [["mortgages"], ["Clients/Acme_Corp"]]


@pytest.mark.parametrize("seed", range(6))
def test_any_small_set_gives_probabilities_and_takes_any_correction(seed):
    draw = random.Random(seed)
    examples = documents(1, 0, QUEUES) + draw.sample(documents(4), draw.randrange(12))
    examples += [Document(0, text_view(""), ("empty",))] * draw.randrange(3)
    examples = [d._replace(arrival=draw.random() if seed % 2 else None) for d in examples]
    model = CategoryModel.fit(examples, Recipe())
    chances = model.probabilities([*examples, Document(0, text_view(""))])
    assert ((chances >= 0) & (chances.sum(axis=1, keepdims=True) <= 1)).all()
    for labels in (("parking",), (), ("travel",)):
        model.learn(lesson := Document(0, text_view(PARKING), labels))
        assert model.predict([lesson])[0].labels == list(labels)


def test_a_single_label_model_of_the_first_version_keeps_its_confidences():
    model, unseen = CategoryModel.fit(documents(), Recipe()), documents(2, 100)
    facts, arrays = unpack(model.to_bytes())
    del facts["single_label"]
    stored = pack(facts | {"version": 1, "calibration": [2.0, 0.0, 0.0, -3.0, 0.5]}, arrays)
    old = CategoryModel.from_bytes(CategoryModel.from_bytes(stored, None).to_bytes(), None)
    scores = model.scores(model.terms_of(unseen)).values
    assert old.probabilities(unseen) == pytest.approx(1 / (1 + np.exp(3 - 2 * scores)))
    assert [p.labels for p in old.predict(unseen)] == [list(d.labels) for d in unseen]
    assert not old.is_multi_label
