"""The optional sentence embedding, with the real default model."""

import shutil
import sys
from pathlib import Path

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
    return Path(embedding.Embedder.fetch(Recipe.embedding_model).folder)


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
    assert run_json("category", "show", "desk")[0]["embedding"]["folder"] == str(downloaded)


def test_nothing_but_training_downloads(downloaded, few, db, tmp_path, monkeypatch):
    run("category", "train", "desk", few, "--embedding")
    embedding._load.cache_clear()
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    (change,) = run_json("category", "feedback", "desk", "parking", stdin=mail(PARKING))
    assert change["after"]["labels"] == ["parking"]
    with Store(str(db)) as store:
        categories.take_back(store, "desk", read(mail(PARKING)))
    assert labels_of_paraphrases(tmp_path) == list(PARAPHRASES.values())
    assert '".[embedding]"' in run("category", "train", "b", few, "--embedding", status=1).stderr


def test_a_folder_serves_the_daemon_and_a_change_to_it_is_noticed(
    downloaded, few, db, tmp_path, monkeypatch
):
    folder = shutil.copytree(downloaded, tmp_path / "minilm")
    monkeypatch.chdir(tmp_path)
    run("category", "train", "desk", few, "--embedding-model", "minilm")
    monkeypatch.chdir("/")
    run("retrain")
    settings = {"workers": 1, "category_models": ["desk"], "category_confidence": 0}
    with Sink() as sink, Daemon(db, "listen", upstream=sink.address, **settings) as daemon:
        daemon.send(mail("Book me a plane to Rome and a room there"))
    assert b"X-Mailfilter-Category-desk: travel\r\n" in sink.delivered[0].data
    embedding._load.cache_clear()
    (folder / "onnx/model.onnx").write_bytes(b"another")
    assert "has changed" in run("category", "predict", "desk", few, status=1).stderr
    assert "no usable embedding" in run("retrain", status=1).stderr
    shutil.rmtree(folder)
    assert "no readable tokenizer.json" in run("category", "predict", "desk", few, status=1).stderr
