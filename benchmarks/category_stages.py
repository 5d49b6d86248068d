"""What each Be MoRe stage gains or costs, and checks of its parts. Needs the wordnet corpus.

    python -m benchmarks.category_stages [ablation] [senses] [three-terms] [leave-one-out]

The ablation takes some five minutes, so it runs only when it is named.
"""

import json
import os
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

from benchmarks.categories import load
from benchmarks.frame import parser_for, print_markdown
from mailfilter.evaluation.category.measures import measure
from mailfilter.evaluation.category.search import estimated_leave_one_out, exact_leave_one_out
from mailfilter.evaluation.metrics import Contingency
from mailfilter.features.documents.senses import choose_senses, senses_of
from mailfilter.models.category.dataset import Dataset
from mailfilter.models.category.model import CategoryModel
from mailfilter.models.category.recipe import STRUCTURED_LEARNERS, Recipe, make_recipe

_ABLATED = ("reuters10", "ohsumed", "20news")
# Each of these adds to those before it; the last makes the bemore preset.
_STAGES = {
    "Words, TF-IDF, SVM, calibration": {"calibrate": True, "balance": Recipe.balance},
    "+ tags: content words only": {"tagger": "wordnet"},
    "+ lemmas": {"stemming": "lemmas"},
    "+ noun senses": {"senses": True},
    "+ expansion by 1": {"expansion": 1},
    "+ selection, 1,000 terms a category": {"terms": 1000, "selection": "category"},
    "+ merging at 0.85": {"merge": 0.85},
    "+ log-noise": {"weighting": "log-noise"},
    "+ hyperplane (the `bemore` preset)": {"learner": "hyperplane"},
}
_READING = (
    "features",
    "stemming",
    "tagger",
    "senses",
    "expansion",
    "names",
)  # what the terms depend on
_load = cache(load)


def ablation(corpora: Path) -> None:
    recipes, recipe = {}, make_recipe("plain")
    for stage, choices in _STAGES.items():
        recipes[stage] = recipe = recipe.changed(**choices)
    assert recipe == make_recipe("bemore")
    first = next(iter(recipes.values()))
    recipes |= {
        "First row with stems": first.changed(stemming="english"),
        "First row with 5,000 terms, global": first.changed(terms=5000),
        "The default": Recipe(),
        "The default without the categories' names": Recipe(names=False),
        "The default without log-odds scaling": Recipe(log_odds=False),
        "The default with the multi-class SVM": Recipe(learner="multiclass"),
        "The default with the taxonomy SVM": Recipe(learner="taxonomy"),
    }

    @lru_cache(2 * len(_ABLATED))
    def counted(name: str, split: str, reading: Recipe) -> Dataset:
        documents = _load(corpora, name, split)
        return Dataset.of(documents, reading)

    def cell(name: str, recipe: Recipe) -> str:
        if recipe.learner in STRUCTURED_LEARNERS and name != "20news":
            return ""
        reading = Recipe(**{choice: getattr(recipe, choice) for choice in _READING})
        train, test = (counted(name, split, reading) for split in ("train", "test"))
        model = CategoryModel.fit_dataset(train, recipe)
        given, _ = model.decide(test.terms)
        return f"{100 * Contingency.of(test.truth, given).f1:.1f}"

    rows = [
        [stage, *(cell(name, recipe) for name in _ABLATED)] for stage, recipe in recipes.items()
    ]
    print_markdown("Micro F1, %", ["Recipe", *_ABLATED], rows)


def senses(corpora: Path) -> None:
    right = {"Resnik's method": 0, "The first sense": 0}
    total = 0
    for line in (corpora / "noun-senses" / "test.jsonl").read_text().splitlines():
        nouns = json.loads(line)["nouns"]
        chosen = choose_senses([noun["lemma"] for noun in nouns])
        for noun in nouns:
            total += 1
            answers = chosen[noun["lemma"]], senses_of(noun["lemma"])[0]
            for method, sense in zip(right, answers, strict=True):
                right[method] += any(lemma.key() in noun["senses"] for lemma in sense.lemmas())
    rows = [[method, f"{100 * count / total:.1f}"] for method, count in right.items()]
    print_markdown(f"{total} nouns, each sentence a group", ["Method", "Right, %"], rows)


def three_terms(corpora: Path) -> None:
    rows = []
    for category, published in {"earn": "93.5", "wheat": "87.8", "acq": "76.3"}.items():
        train, test = (
            [
                d._replace(labels=tuple({category} & {*d.labels}))
                for d in _load(corpora, "reuters10", split)
            ]
            for split in ("train", "test")
        )
        model = CategoryModel.fit(train, make_recipe("plain", stemming="english", terms=3))
        terms = " ".join(term for term, _ in model.strongest_terms(3)[category])
        found = measure(model, test).figures()["break_even"]
        rows.append([category, terms, f"{100 * found:.1f}", published])
    print_markdown("Break-even on three terms, %", ["Category", "Terms", "Ours", "Be MoRe"], rows)


def leave_one_out(corpora: Path) -> None:
    documents = _load(corpora, "reuters10", "train")[:200]
    rows = []
    for kernel in ("linear", "polynomial", "rbf", "tanh"):
        recipe = make_recipe(kernel=kernel, log_odds=False)
        data = Dataset.of(documents, recipe)
        model, estimated = estimated_leave_one_out(data, recipe)
        tables = (
            Contingency.of(data.truth, model.calibration.decide(scores)[0])
            for scores in (estimated, exact_leave_one_out(data, recipe))
        )
        rows.append([kernel, *(f"{100 * table.f1:.1f}" for table in tables)])
    print_markdown("Micro F1 on 200 Reuters stories, %", ["Kernel", "Estimate", "Exact"], rows)


PARTS: dict[str, Callable[[Path], None]] = {
    "ablation": ablation,
    "senses": senses,
    "three-terms": three_terms,
    "leave-one-out": leave_one_out,
}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("parts", nargs="*", type=PARTS.get)
    arguments = parser.parse_args()
    os.environ["NLTK_DATA"] = str(arguments.corpora / "wordnet")
    for part in arguments.parts or [senses, three_terms, leave_one_out]:
        part(arguments.corpora)


if __name__ == "__main__":
    main()
