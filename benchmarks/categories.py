"""Accuracy of default category models beside scikit-learn, on each corpus's test split.

    python -m benchmarks.categories

Ours runs as a user would run it: `category train` with no options, then `category evaluate`.
The peer is TF-IDF with LinearSVC, the best of plain and balanced, with and without the people.
The last two rows need the embedding extra.
"""

import json
import os
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from benchmarks.frame import parser_for, print_markdown
from mailfilter.arrays import Array
from mailfilter.evaluation.metrics import Contingency
from mailfilter.mail.documents import Document
from mailfilter.mail.inputs.document_sources import read_examples
from mailfilter.models.category.dataset import truth_of
from mailfilter.settings import Settings
from tests.support.command import run_process

TARGETS = {
    "reuters10": 93.1,
    "reuters115": 88.0,
    "ohsumed": 70.5,
    "webkb": 95.0,
    "20news": 86.5,
    "farmer-d": 75.0,
    "beck-s": 40.0,
}


def split_path(corpora: Path, name: str, split: str) -> Path:
    mailbox = corpora / "enron-folders" / name
    return mailbox / split if mailbox.is_dir() else corpora / name / f"{split}.jsonl"


def load(corpora: Path, name: str, split: str) -> list[Document]:
    return read_examples(str(split_path(corpora, name, split)), print, Settings())


def peer_f1(
    train: Sequence[Document],
    test: Sequence[Document],
    weight: str | None = None,
    headers: Sequence[str] = (),
) -> float:
    """From text to predictions with scikit-learn, one against all."""

    def text(document: Document) -> str:
        view = document.view
        return "\n".join([*map(view.header, headers), view.subject, view.text])

    categories = sorted({label for document in [*train, *test] for label in document.labels})
    known, truth = truth_of(train, categories), truth_of(test, categories)
    vectoriser = TfidfVectorizer(sublinear_tf=True)
    seen = vectoriser.fit_transform(map(text, train))
    unseen = vectoriser.transform(map(text, test))
    learner = LinearSVC(class_weight=weight, random_state=0)
    given: Array = np.zeros_like(truth)
    if (known.sum(axis=1) == 1).all():
        given[np.arange(len(test)), learner.fit(seen, known.argmax(axis=1)).predict(unseen)] = True
    else:
        for column in np.flatnonzero(known.any(axis=0)):
            given[:, column] = learner.fit(seen, known[:, column]).predict(unseen)
    return Contingency.of(truth, given).f1


def best_peer_f1(train: Sequence[Document], test: Sequence[Document]) -> float:
    """Our models read who wrote to whom, so the peer may too."""
    has_people = any(document.view.header("from") for document in train)
    choices = product((None, "balanced"), ((), ("from", "to", "cc")) if has_people else [()])
    return max(peer_f1(train, test, *choice) for choice in choices)


def children_cpu() -> float:
    return os.times().children_user + os.times().children_system


def row_for(corpora: Path, name: str, *options: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        command = ["--db", Path(folder) / "db", "category"]
        before = children_cpu()
        run_process(*command, "train", "model", split_path(corpora, name, "train"), *options)
        seconds = children_cpu() - before
        test = split_path(corpora, name, "test")
        figures = json.loads(run_process(*command, "evaluate", "model", test, "--json").stdout)
    splits = load(corpora, name, "train"), load(corpora, name, "test")
    peer = best_peer_f1(*splits)
    routing = next(r for r in figures["routing"] if r["confidence"] == Settings.category_confidence)
    shares = [figures["micro_f1"], TARGETS[name] / 100, peer, figures["macro_f1"]]
    shares += [figures["break_even"], routing["routed"], routing["right"]]
    title = " ".join([name, *(f"`{option}`" for option in options)])
    return [title, *(f"{100 * share:.1f}" for share in shares), f"{seconds:.0f} s"]


def main() -> None:
    corpora = parser_for(__doc__).parse_args().corpora
    columns = ["Corpus", "Micro F1", "Target", "scikit-learn", "Macro F1", "Break-even"]
    columns += ["Routed", "Of those, right", "Training CPU"]
    rows = [row_for(corpora, name) for name in TARGETS]
    rows += [row_for(corpora, name, "--embedding") for name in ("farmer-d", "beck-s")]
    print_markdown("Default settings, %", columns, rows)


if __name__ == "__main__":
    main()
