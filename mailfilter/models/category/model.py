"""A category model: train it, ask it, correct it, store it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mailfilter.arrays import Array, pack, unpack
from mailfilter.errors import InputError, StoreError
from mailfilter.features.documents.linguistics import Tagger
from mailfilter.features.documents.terms import Terms, spell
from mailfilter.features.documents.vocabulary import Compression, Vocabulary
from mailfilter.mail.documents import Document
from mailfilter.models.category.calibration import Calibration
from mailfilter.models.category.dataset import Dataset, terms_of, truth_of
from mailfilter.models.category.fitting import fit_scorer, kernel_of
from mailfilter.models.category.handicap import handicaps
from mailfilter.models.category.recipe import Recipe
from mailfilter.models.category.scorers import Scorer, restore_scorer

VERSION = 1

_LEAST_TO_CALIBRATE = 40
_SURE = 0.9  # the probability that a correction gives to its labels
_MARGINS = (0.5, 1.0, 2.0, 4.0)


class Prediction(NamedTuple):
    labels: list[str]  # likeliest first; exactly one from a single-label model
    confidences: list[float]  # the probability of each


@dataclass
class CategoryModel:
    recipe: Recipe
    categories: list[str]
    is_multi_label: bool
    vocabulary: Vocabulary
    scorer: Scorer
    calibration: Calibration = field(default_factory=Calibration)
    tagger: Tagger | None = None  # to be set if the recipe names one that is not built in

    @classmethod
    def fit(
        cls, documents: Sequence[Document], recipe: Recipe, tagger: Tagger | None = None
    ) -> "CategoryModel":
        model = cls.fit_dataset(Dataset.of(documents, terms_of(documents, recipe, tagger)), recipe)
        model.tagger = tagger
        return model

    @classmethod
    def fit_dataset(cls, data: Dataset, recipe: Recipe) -> "CategoryModel":
        trials = (
            data.trials() if recipe.calibrate and len(data.truth) >= _LEAST_TO_CALIBRATE else []
        )
        scores = [
            cls.fit_scores(data.rows(~held), recipe)[0].scores(data.terms.rows(held))
            for held in trials
        ]
        model, _ = cls.fit_scores(data, recipe)
        if trials:
            truth = np.vstack([data.truth[held] for held in trials])
            model.calibration = Calibration.fit(np.vstack(scores), truth)
        return model

    @classmethod
    def fit_scores(cls, data: Dataset, recipe: Recipe) -> tuple["CategoryModel", Array]:
        """A model without calibration, and what each document added to its own scores."""
        squeeze = Compression(recipe.terms, recipe.selection == "category", recipe.merge)
        vocabulary = Vocabulary.fit(data.terms, data.truth, recipe.weighting, squeeze)
        if not len(vocabulary):
            raise InputError(f"the examples have no text, or too few terms for {recipe.features}")
        vectors = vocabulary.vectors(data.terms)
        scorer, own_parts = fit_scorer(
            vectors, data.truth, data.categories, data.emphasis(), recipe
        )
        if data.is_dated and not data.is_multi_label:
            scorer.bias -= handicaps(scorer.scores(vectors), data.truth)
        return cls(
            recipe, list(data.categories), data.is_multi_label, vocabulary, scorer
        ), own_parts

    def terms_of(self, documents: Sequence[Document]) -> Terms:
        if any((d.vector is not None) != self.vocabulary.takes_vectors for d in documents):
            wanted = "svmlight vectors" if self.vocabulary.takes_vectors else "text"
            raise InputError(f"this model was trained on {wanted}, and reads nothing else")
        return terms_of(documents, self.recipe, self.tagger)

    def scores(self, terms: Terms) -> Array:
        return self.scorer.scores(self.vocabulary.vectors(terms))

    def decide(self, scores: Array) -> tuple[Array, Array]:
        """Which categories each document is given, and the probability of every category."""
        probabilities = self.calibration.probabilities(scores)
        if self.is_multi_label:
            return probabilities > self.calibration.threshold, probabilities
        return scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1]), probabilities

    def probabilities(self, documents: Sequence[Document]) -> Array:
        """Document x category, in the order of `categories`. A row need not add up to 1."""
        return self.decide(self.scores(self.terms_of(documents)))[1]

    def predict(self, documents: Sequence[Document]) -> list[Prediction]:
        predictions = []
        for given, chances in zip(*self.decide(self.scores(self.terms_of(documents))), strict=True):
            columns = sorted(given.nonzero()[0].tolist(), key=lambda column: -chances[column])
            labels = [self.categories[column] for column in columns]
            predictions.append(Prediction(labels, chances[columns].tolist()))
        return predictions

    def learn(self, document: Document) -> None:
        """Change as little as it takes to be sure of the document's labels, new ones included."""
        if len(document.labels) != 1 and not self.is_multi_label:
            raise InputError("this model gives each document exactly one label")
        terms = self.terms_of([document])
        self.categories += [label for label in document.labels if label not in self.categories]
        self.vocabulary.extend(terms)
        self.scorer.grow(len(self.vocabulary), len(self.categories))
        vector = self.vocabulary.vectors(terms)
        if not vector.data.any():
            return
        truth, scores = truth_of([document], self.categories), self.scorer.scores(vector)
        wanted = scores
        for margin in _MARGINS:
            given, chances = self.decide(wanted)
            if (given == truth).all() and (chances[truth] >= _SURE).all():
                break
            wanted = np.where(truth, np.maximum(scores, margin), np.minimum(scores, -margin))
        if wanted is not scores:
            self.scorer.move(vector, (wanted - scores)[0], self.vocabulary.global_weights)

    def strongest_terms(self, count: int) -> dict[str, list[tuple[str, float]]]:
        """For each category the words and people with the largest weights, for it or against."""
        names = spell(self.vocabulary.column_keys, self.vocabulary.spellings)
        named = np.array([bool(name) for name in names])
        weights, strongest = self.scorer.term_weights(), {}
        for row, category in enumerate(self.categories):
            part = slice(weights.indptr[row], weights.indptr[row + 1])
            columns, values = weights.indices[part], weights.data[part]
            best = np.argsort(-np.abs(values) * named[columns])[:count]
            strongest[category] = [
                (names[columns[i]], float(values[i])) for i in best if named[columns[i]]
            ]
        return strongest

    def to_bytes(self) -> bytes:
        vocabulary_facts, vocabulary_arrays = self.vocabulary.state()
        facts: dict[str, Any] = {
            "version": VERSION,
            "recipe": asdict(self.recipe),
            "categories": self.categories,
            "is_multi_label": self.is_multi_label,
            "vocabulary": vocabulary_facts,
            "calibration": self.calibration,
        }
        return pack(facts, vocabulary_arrays | self.scorer.arrays())

    @classmethod
    def from_bytes(cls, data: bytes) -> "CategoryModel":
        facts, arrays = unpack(data)
        if facts["version"] != VERSION:
            raise StoreError("a category model is from another release; run `mailfilter retrain`")
        recipe = Recipe(**facts["recipe"])
        return cls(
            recipe,
            facts["categories"],
            facts["is_multi_label"],
            Vocabulary.restore(facts["vocabulary"], arrays),
            restore_scorer(arrays, kernel_of(recipe), recipe.budget),
            Calibration(*facts["calibration"]),
        )
