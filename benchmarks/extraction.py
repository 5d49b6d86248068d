"""Measure extraction beside python-crfsuite: accuracy, speed, long texts and confidence.

    python -m benchmarks.extraction [--without-peer] [--only CORPUS]...

Both systems get the same tokens, train on a corpus's training split and tag its test split.
Our tags for columns come without confidences, as the peer's do.
Times are CPU seconds of this process, features included and compilation excluded.
"""

import logging
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from benchmarks.fields.confidence import print_confidence
from benchmarks.frame import parser_for, print_markdown
from mailfilter.arrays import code_points
from mailfilter.evaluation.extraction import Comparison, Evaluation, outcomes_of
from mailfilter.features.sequences.tokens import Passage, Tokens, tokenize
from mailfilter.models.extraction.examples import Example, Span, spans_of_tags
from mailfilter.models.extraction.model import ExtractionModel
from mailfilter.models.extraction.reading import read_marks
from mailfilter.models.extraction.training import fit

CORPORA = {"seminars": "jsonl", "wnut17": "conll", "ewt-pos": "conll"}

_Result = TypeVar("_Result")
# For each passage, its spans or a tag for each of its tokens.
Tagger = Callable[[Sequence[Passage]], Sequence[Sequence[Any]]]


class Trial(NamedTuple):
    f1: float  # with plain tags, the accuracy
    training: float
    tagging: float


def timed(work: Callable[[], _Result]) -> tuple[float, _Result]:
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def trial(learn: Callable[[], Tagger], test: Sequence[Example]) -> Trial:
    training, tagger = timed(learn)
    passages = [example.passage for example in test]
    tagging, results = min(timed(lambda: tagger(passages)) for _ in range(5))
    outcomes = list(map(outcome_of, test, results))
    return Trial(Evaluation("", outcomes).total.f1, training, tagging)


def outcome_of(truth: Example, result: Sequence[Any]) -> Comparison:
    if result and isinstance(result[0], str):
        tokens = tokenize([truth.passage])
        spans = spans_of_tags([""] * len(result), result, truth.plain)  # offsets count tokens
        result = [Span(tokens.starts[s.start], tokens.ends[s.end], s.label) for s in spans]
    return Comparison(truth, truth._replace(spans=result))


def ours(examples: Sequence[Example], learner: str) -> Tagger:
    """Columns get tags, as from the peer. Texts get spans with offsets and confidences."""
    model = fit(examples, learner)
    return model.tag if model.as_words else lambda passages: list(model.spans(passages))


def peer_features(words: Sequence[str], new_lines: Sequence[bool]) -> list[list[str]]:
    """Affixes and, in a window of two, each word with its shapes and whether it opens a line."""
    lower = [word.lower() for word in words]
    shapes = [
        "".join(
            "X" if c.isupper() else "x" if c.isalpha() else "9" if c.isdigit() else c for c in word
        )
        for word in words
    ]
    outlines = ["".join(dict.fromkeys(shape)) for shape in shapes]
    rows = []
    for at, word in enumerate(lower):
        row = ["bias", f"word={words[at]}", f"shape={shapes[at]}"]
        for n in (1, 2, 3, 4):
            row += [f"p{n}={word[:n]}", f"s{n}={word[-n:]}"]
        for near in range(max(at - 2, 0), min(at + 3, len(words))):
            row += [f"w{near - at}={lower[near]}", f"o{near - at}={outlines[near]}"]
            if new_lines[near]:
                row.append(f"line{near - at}")
        rows.append(row)
    return rows


def features_by_text(tokens: Tokens) -> Iterator[list[list[str]]]:
    words = tokens.words()
    lines = np.cumsum(code_points(tokens.joined) == ord("\n"))[tokens.starts]
    new_lines = (np.diff(lines, prepend=-1) > 0).tolist()
    for low, high in pairwise(tokens.bounds.tolist()):
        yield peer_features(words[low:high], new_lines[low:high])


def crfsuite(examples: Sequence[Example], folder: str) -> Tagger:
    """L-BFGS for 100 rounds, on IOB2 or plain tags."""
    import pycrfsuite

    plain, path = examples[0].plain, f"{folder}/model"
    trainer = pycrfsuite.Trainer(
        verbose=False, params={"c1": 0.1, "c2": 0.1, "max_iterations": 100}
    )
    tokens = tokenize([example.passage for example in examples])
    tags = ["O"] * len(tokens.starts)
    for number, example in enumerate(examples):
        for start, end, label, _ in example.spans:
            first, last = tokens.covering(number, start, end)
            tags[first:last] = [f"I-{label}"] * (last - first)
            tags[first] = label if plain else f"B-{label}"
    for rows, (low, high) in zip(features_by_text(tokens), pairwise(tokens.bounds), strict=True):
        trainer.append(rows, tags[low:high])
    trainer.train(path)
    tagger = pycrfsuite.Tagger()
    tagger.open(path)
    return lambda passages: [tagger.tag(rows) for rows in features_by_text(tokenize(passages))]


def comparison(
    name: str, training: list[Example], test: list[Example], peer: bool
) -> Iterator[list[str]]:
    trials = {
        "Hidden Markov SVM": trial(lambda: ours(training, "svm"), test),
        "Averaged perceptron": trial(lambda: ours(training, "perceptron"), test),
    }
    if peer:
        with tempfile.TemporaryDirectory() as folder:
            trials["CRFsuite"] = trial(lambda: crfsuite(training, folder), test)
    tokens = len(tokenize([example.passage for example in test]).starts)
    for system, result in trials.items():
        row = [
            name,
            system,
            f"{100 * result.f1:.2f}",
            f"{result.training:.1f}",
            f"{tokens / result.tagging:,.0f}",
        ]
        if rival := trials.get("CRFsuite"):
            row += [
                f"{rival.training / result.training:.1f}x",
                f"{rival.tagging / result.tagging:.1f}x",
            ]
        yield row


def long_texts(model: ExtractionModel, test: Sequence[Example]) -> Iterator[list[str]]:
    whole = "\n".join(example.text for example in test) * 3
    for length in (1_000, 10_000, 100_000, 1_000_000):
        texts = [whole[:length]]
        seconds = min(timed(lambda t=texts: list(model.spans(t)))[0] for _ in range(3))
        yield [f"{length:,}", f"{1e3 * seconds:.1f}", f"{1e6 * seconds / length:.2f}"]


def verdicts(model: ExtractionModel, test: Sequence[Example]) -> list[tuple[float, bool]]:
    pairs = (pair for outcome in outcomes_of(model, test, 0) for pair in outcome.verdicts())
    return [(span.confidence, v == "right") for v, span in pairs if v != "missed"]


def splits(corpora: Path, name: str) -> list[list[Example]]:
    paths = (corpora / name / f"{split}.{CORPORA[name]}" for split in ("train", "test"))
    return [read_marks(str(path), logging.warning).examples for path in paths]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--only", action="append", choices=CORPORA)
    parser.add_argument("--without-peer", action="store_true")
    options = parser.parse_args()
    training, test = splits(options.corpora, "seminars")
    for learner in ("svm", "perceptron"):
        ours(training[:5], learner)([test[0].passage])  # compiles

    columns = ["Corpus", "System", "F1 or accuracy", "Training, s", "Tokens tagged a second"]
    columns += [] if options.without_peer else ["Training speed", "Tagging speed"]
    rows = [
        row
        for name in options.only or CORPORA
        for row in comparison(name, *splits(options.corpora, name), not options.without_peer)
    ]
    print_markdown("Test splits", columns, rows)
    model = fit(training)
    print_markdown("One long text", ["Characters", "ms", "us a character"], long_texts(model, test))
    print_confidence("Seminars, with no minimum", verdicts(model, test))


if __name__ == "__main__":
    main()
