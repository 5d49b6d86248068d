"""Category models from a few examples: accuracy, confidence, and mail of no category.

    python -m benchmarks.category_few [accuracy] [others] [--development]

Examples are drawn from the training split, and the test split is predicted. For choosing designs,
--development cuts the training split in two instead. `accuracy` needs the embedding extra.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.categories import best_peer_f1, load
from benchmarks.frame import parser_for, print_markdown
from mailfilter.evaluation.category.measures import measure
from mailfilter.mail.documents import Document
from mailfilter.models.category.model import CategoryModel
from mailfilter.models.category.recipe import Recipe
from mailfilter.settings import Settings

_CORPORA = ("farmer-d", "beck-s", "20news")
_EXAMPLES = 20
_TESTED = 500
_DRAWS, _QUEUE_DRAWS = 5, 20


class Corpus(NamedTuple):
    name: str
    folders: dict[str, list[Document]]  # to draw examples from
    later: list[Document]  # shuffled

    @classmethod
    def load(cls, corpora: Path, name: str, development: bool) -> "Corpus":
        earlier = load(corpora, name, "train")
        if development:
            random.Random(0).shuffle(earlier)
            earlier.sort(key=lambda document: document.arrival or 0)
            cut = len(earlier) * 3 // 5
            earlier, later = earlier[:cut], earlier[cut:]
        else:
            later = load(corpora, name, "test")
        random.Random(0).shuffle(later)
        folders = defaultdict(list)
        for document in earlier:
            folders[document.labels[0]].append(document)
        return cls(name, dict(sorted(folders.items())), later)

    def categories(self) -> list[str]:
        """Those with enough examples; of 20news, every second group."""
        large = [name for name, mail in self.folders.items() if len(mail) >= _EXAMPLES]
        return large[::2] if self.name == "20news" else large

    def examples(
        self, categories: Iterable[str], count: int, draw: random.Random
    ) -> list[Document]:
        return [d for name in categories for d in draw.sample(self.folders[name], count)]


def accuracy(corpora: Sequence[Corpus]) -> None:
    rows = []
    for corpus in corpora:
        categories = corpus.categories()
        tested = [d for d in corpus.later if d.labels[0] in categories][:_TESTED]
        for count in (5, _EXAMPLES):
            draws = []
            for seed in range(_DRAWS):
                examples = corpus.examples(categories, count, random.Random(seed))
                plain, blended = (
                    measure(CategoryModel.fit(examples, recipe), tested)
                    for recipe in (Recipe(), Recipe(embedding=True))
                )
                confidence = plain.probabilities[plain.given].mean()
                draws.append(
                    [plain.micro_f1, confidence, best_peer_f1(examples, tested), blended.micro_f1]
                )
            rows.append([corpus.name, str(len(categories)), str(count), *_means(draws)])
    columns = ["Corpus", "Categories", "Examples of each", "Right", "Mean confidence"]
    print_markdown("Few examples, %", [*columns, "scikit-learn", "With `--embedding`"], rows)


def others(corpora: Sequence[Corpus]) -> None:
    rows = []
    for corpus in corpora:
        draws = np.array([_queue_draw(corpus, seed) for seed in range(_QUEUE_DRAWS)])
        for none_count, figures in zip((0, _EXAMPLES), draws.swapaxes(0, 1), strict=True):
            worst = f"{100 * figures[:, 1].max():.1f}"
            rows.append([corpus.name, str(none_count), *_means(figures), worst])
    columns = ["Corpus", "`(none)` examples", "Own mail routed rightly", "Other mail routed"]
    print_markdown("Two or three queues, %", [*columns, "In the worst draw"], rows)


def _queue_draw(corpus: Corpus, seed: int) -> list[list[float]]:
    """Without examples of no category, and with some from the other folders."""
    draw, labels = random.Random(seed), [document.labels[0] for document in corpus.later]
    in_use = [name for name in corpus.categories() if labels.count(name) >= 10]
    queues = draw.sample(in_use, 2 + seed % 2)
    examples = corpus.examples(queues, _EXAMPLES, draw)
    rest = [d for name, mail in corpus.folders.items() if name not in queues for d in mail]
    nones = [document._replace(labels=()) for document in draw.sample(rest, _EXAMPLES)]
    tested = [d for d in corpus.later if d.labels[0] in queues][: _TESTED // 2]
    tested += [d for d in corpus.later if d.labels[0] not in queues][: _TESTED // 2]
    routings = (
        measure(CategoryModel.fit(lessons, Recipe()), tested).routing(Settings.category_confidence)
        for lessons in (examples, examples + nones)
    )
    return [[routing["own_routed_rightly"], routing["others_routed"]] for routing in routings]


def _means(draws: Iterable[Sequence[float]]) -> list[str]:
    return [f"{100 * share:.1f}" for share in np.mean(list(draws), axis=0)]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("parts", nargs="*", type={"accuracy": accuracy, "others": others}.get)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    corpora = [Corpus.load(options.corpora, name, options.development) for name in _CORPORA]
    for part in options.parts or [accuracy, others]:
        part(corpora)


if __name__ == "__main__":
    main()
