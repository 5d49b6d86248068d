"""Speed and memory of category models beside scikit-learn. Times are CPU seconds on one core.

    python -m benchmarks.category_speed [pipeline] [memory] [scaling] [mnist] [--plot FILE.svg]

scaling and mnist wait some minutes for SVC, so they run only when they are named. The larger
sets are copies of Reuters, each copy with another fifth of its words left out.
"""

import argparse
import gzip
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.svm import SVC, LinearSVC

from benchmarks import timed_command
from benchmarks.categories import load, peer_f1
from benchmarks.frame import parser_for, print_markdown
from mailfilter.arrays import Array
from mailfilter.evaluation.category.measures import measure
from mailfilter.evaluation.figures import save
from mailfilter.evaluation.metrics import Contingency
from mailfilter.features.documents.vocabulary import Compression, Vocabulary
from mailfilter.learners.kernel import Kernel, fit_kernel, kernel_scores
from mailfilter.mail.documents import Document
from mailfilter.models.category.dataset import terms_of
from mailfilter.models.category.fitting import fit_scorer
from mailfilter.models.category.model import CategoryModel
from mailfilter.models.category.recipe import Recipe, make_recipe

_COPIES = (1, 3, 6, 9)
_SCALING_BUDGET = 1500


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def copies(documents: list[Document], count: int) -> Iterator[Document]:
    yield from documents
    draw = random.Random(0)
    for document in documents * (count - 1):
        words = [word for word in document.view.text.split() if draw.random() < 0.8]
        yield document._replace(view=document.view._replace(text=" ".join(words)))


def our_f1(train: list[Document], test: list[Document], recipe: Recipe) -> float:
    return measure(CategoryModel.fit(train, recipe), test).micro_f1


def pipeline(options: argparse.Namespace) -> None:
    rows = []
    for name in ("reuters10", "reuters115", "ohsumed", "20news"):
        splits = load(options.corpora, name, "train"), load(options.corpora, name, "test")
        our_f1(splits[0][:99], splits[1][:9], Recipe())  # loads the compiled loops
        ours, our_time = timed(partial(our_f1, *splits, make_recipe("plain")))
        peer, peer_time = timed(partial(peer_f1, *splits))
        times = [f"{our_time:.2f}", f"{peer_time:.2f}", f"{peer_time / our_time:.1f}"]
        rows.append([name, *times, f"{100 * ours:.1f}", f"{100 * peer:.1f}"])
    columns = ["Corpus", "Ours, s", "scikit-learn, s", "Ratio", "Our F1", "Its F1"]
    print_markdown("From text to predictions at equal settings (`--preset plain`)", columns, rows)


def memory(options: argparse.Namespace) -> None:
    rows, documents = [], load(options.corpora, "reuters10", "train")
    for count in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder) / "data.jsonl"
            with data.open("w") as file:
                for d in copies(documents, count):
                    record = {"title": d.view.subject, "text": d.view.text, "labels": d.labels}
                    print(json.dumps(record), file=file)
            cost = timed_command.timed(["--db", f"{folder}/db", "category", "train", "model", data])
        rows.append([f"{count * len(documents):,}", f"{cost.cpu:.1f}", f"{cost.peak_mib:.0f}"])
    print_markdown("`category train` with no options", ["Documents", "CPU, s", "Peak MiB"], rows)


def scaling(options: argparse.Namespace) -> None:
    """One category, acq, on the 100 best terms."""
    stories = load(options.corpora, "reuters10", "train")
    train, test = list(copies(stories, _COPIES[-1])), load(options.corpora, "reuters10", "test")
    truth, answers = (np.array([["acq" in d.labels] for d in split]) for split in (train, test))
    plain = make_recipe("plain", stemming="english")
    terms, first = terms_of(train, plain), slice(len(stories))
    vocabulary = Vocabulary.fit(terms.rows(first), truth[first], "tfidf", Compression(100))
    vectors, unseen = vocabulary.vectors(terms), vocabulary.vectors(terms_of(test, plain))

    def ours(kernel: str, size: int) -> Callable[[], Array]:
        recipe = plain.changed(kernel=kernel, budget=_SCALING_BUDGET)
        fit = fit_scorer(vectors[:size], truth[:size], ["acq"], np.ones(size), recipe)
        return lambda: fit.scorer.scores(unseen) > 0

    def peer(learner: Any, size: int) -> Callable[[], Array]:
        learner.fit(vectors[:size].sorted_indices(), truth[:size, 0])
        return lambda: learner.predict(unseen.sorted_indices())[:, None]

    learners = {
        "hyperplane, linear": partial(ours, "linear"),
        "SVC, linear": partial(peer, SVC(kernel="linear")),
        "LinearSVC": partial(peer, LinearSVC()),
        "hyperplane, rbf": partial(ours, "rbf"),
        "SVC, rbf": partial(peer, SVC(gamma=plain.gamma)),
    }
    sizes = [count * len(stories) for count in _COPIES]
    seconds, rows = {}, []
    for name, fit in learners.items():
        fit(999)
        runs = [timed(partial(fit, size)) for size in sizes]
        seconds[name] = [taken for _, taken in runs]
        f1 = Contingency.of(answers, runs[-1][0]()).f1
        rows.append([name, *(f"{taken:.3g}" for taken in seconds[name]), f"{100 * f1:.1f}"])
    columns = ["Learner", *(f"{size:,}" for size in sizes), "F1 at the largest"]
    print_markdown("Training seconds by the number of documents", columns, rows)

    def draw(axes: Axes) -> None:
        for name, taken in seconds.items():
            axes.loglog(sizes, taken, marker="o", label=name)
        axes.set(xlabel="Documents", ylabel="Training, CPU seconds")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.set_xticks([], minor=True)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.legend()

    if options.plot:
        save(draw, options.plot)


def read_digits(corpora: Path, split: str) -> tuple[Array, Array]:
    images, digits = (
        np.frombuffer(gzip.decompress((corpora / "mnist" / name).read_bytes()), np.uint8)
        for name in (f"{split}-images-idx3-ubyte.gz", f"{split}-labels-idx1-ubyte.gz")
    )
    return images[16:].reshape(-1, 784).astype(np.float32), digits[8:]


def mnist(options: argparse.Namespace) -> None:
    (train, digits), (test, answers) = (read_digits(options.corpora, s) for s in ("train", "t10k"))
    length = np.sqrt((train**2).sum(axis=1).mean())  # as a model scales svmlight vectors
    train, test = train / length, test / length
    kernel = Kernel("rbf", gamma=2.0)
    signs = np.where(digits[:, None] == np.arange(10), np.float32(1), np.float32(-1))
    costs = np.full(signs.shape, 4.0)
    found, our_time = timed(
        lambda: fit_kernel(train, signs, costs, kernel, Recipe.budget, Recipe.passes)
    )
    ours = kernel_scores(kernel, train[found.members], found.coefficients, test).argmax(axis=1)
    peer, peer_time = timed(lambda: SVC(gamma=kernel.gamma, C=4.0).fit(train, digits))
    rows = [
        [name, f"{100 * (given == answers).mean():.2f}", f"{seconds:.0f}", f"{support:,}"]
        for name, given, seconds, support in (
            ("hyperplane", ours, our_time, len(found.members)),
            ("SVC", peer.predict(test), peer_time, len(peer.support_)),
        )
    ]
    columns = ["Learner", "Right, %", "Training, s", "Support vectors"]
    print_markdown("mnist with the RBF kernel, gamma 2 and C 4", columns, rows)


PARTS = {part.__name__: part for part in (pipeline, memory, scaling, mnist)}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("parts", nargs="*", type=PARTS.get)
    parser.add_argument("--plot", type=Path, help="where to draw the scaling")
    options = parser.parse_args()
    for part in options.parts or [pipeline, memory]:
        part(options)


if __name__ == "__main__":
    main()
