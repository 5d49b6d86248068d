"""The optional sentence embedding, with the real default model."""

import shutil
import sys

import pytest

from mailfilter.features.documents import embedding
from mailfilter.mail.reader import read
from mailfilter.models.category.recipe import Recipe
from mailfilter.service import categories
from mailfilter.store.store import Store
from tests.category.tickets import PARKING, mail, records, write_jsonl
from tests.support.command import run, run_json
from tests.support.daemon import Daemon
from tests.support.sink import Sink

# No word of these but the smallest is in any example.
PARAPHRASES = {
    "I was charged twice, send my money back": "billing",
    "Book me a plane to Rome and a room there": "travel",
    "Wireless connection keeps dropping": "it/network",
    "Out of ink, and pages come out smudged": "it/printers",
}


@pytest.fixture(scope="module")
def downloaded():
    for library in ("huggingface_hub", "tokenizers"):
        pytest.importorskip(library, reason="needs the embedding extra")
    return embedding._download(Recipe.embedding_model)


@pytest.fixture
def few(db, tmp_path):
    return write_jsonl(tmp_path / "few.jsonl", records(3))


def labels_of_paraphrases(tmp_path):
    data = write_jsonl(tmp_path / "new.jsonl", [{"text": text} for text in PARAPHRASES])
    return [row["labels"][0] for row in run_json("category", "predict", "desk", data)]


def test_the_embedding_reads_other_words_for_the_same_thing(downloaded, few, tmp_path):
    run("category", "train", "desk", few)
    assert labels_of_paraphrases(tmp_path) != list(PARAPHRASES.values())
    assert Recipe.embedding_model in run("category", "train", "desk", few, "--embedding").stdout
    assert labels_of_paraphrases(tmp_path) == list(PARAPHRASES.values())
    assert len(run_json("category", "show", "desk")[0]["embedding_sha256"]) == 64


def test_nothing_but_training_downloads(downloaded, few, db, tmp_path, monkeypatch):
    run("category", "train", "desk", few, "--embedding")
    embedding._load.cache_clear()
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    (change,) = run_json("category", "feedback", "desk", "parking", stdin=mail(PARKING))
    assert change["after"]["labels"] == ["parking"]
    with Store(str(db)) as store:
        categories.take_back(store, "desk", read(mail(PARKING)))
    run("retrain")
    assert labels_of_paraphrases(tmp_path) == list(PARAPHRASES.values())
    assert '".[embedding]"' in run("category", "train", "b", few, "--embedding", status=1).stderr


def test_the_database_holds_the_model_once_and_for_as_long_as_it_is_used(
    downloaded, few, db, tmp_path
):
    folder = shutil.copytree(downloaded, tmp_path / "minilm")
    for name in ("desk", "other"):
        run("category", "train", name, few, "--embedding-model", folder)
    shutil.rmtree(folder)
    run("category", "delete", "other")
    settings = {"workers": 1, "category_models": ["desk"], "category_confidence": 0}
    with Sink() as sink, Daemon(db, "listen", upstream=sink.address, **settings) as daemon:
        daemon.send(mail("Book me a plane to Rome and a room there"))
    assert b"X-Mailfilter-Category-desk: travel\r\n" in sink.delivered[0].data
    with Store(str(db)) as store:
        assert len(store.catalog.entries("embedding")) == 1
        run("category", "train", "desk", few)
        assert store.catalog.entries("embedding") == []


def test_a_folder_without_a_usable_model_is_refused(downloaded, few, tmp_path):
    train = ["category", "train", "desk", few, "--embedding-model", tmp_path]
    assert "has no tokenizer.json" in run(*train, status=1).stderr
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("{}")
    assert "cannot be used" in run(*train, status=1).stderr
    assert run_json("category", "list") == []
