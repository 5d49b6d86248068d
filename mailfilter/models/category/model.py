"""A category model: train it, ask it, correct it, store it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from mailfilter.arrays import Array, pack, unpack
from mailfilter.errors import InputError, StoreError
from mailfilter.features.documents.embedding import Embedder
from mailfilter.features.documents.linguistics import Tagger
from mailfilter.features.documents.terms import Terms, spell
from mailfilter.features.documents.vocabulary import Compression, Vocabulary
from mailfilter.mail.documents import Document
from mailfilter.models.category.dataset import Dataset, terms_of, truth_of
from mailfilter.models.category.embedding_scorer import EmbeddingScorer
from mailfilter.models.category.fitting import fit_scorer, kernel_of
from mailfilter.models.category.multi_label import MultiLabel
from mailfilter.models.category.recipe import Recipe
from mailfilter.models.category.scorers import Scorer, Scores, restore_scorer
from mailfilter.models.category.single_label import SingleLabel

VERSION = 2

_LEAST_TO_CALIBRATE = 8
_LEAST_FOR_THRESHOLD = 40  # examples, of a multi-label model
_NAME_WEIGHT = 3.0
_SURE = 0.9  # the probability that a correction gives to its labels
_MARGINS = (0.5, 1.0, 2.0, 4.0)


class Prediction(NamedTuple):
    labels: list[str]  # likeliest first; at most one from a single-label model
    confidences: list[float]  # the probability of each


@dataclass
class CategoryModel:
    recipe: Recipe
    categories: list[str]
    vocabulary: Vocabulary
    scorer: Scorer
    calibration: SingleLabel | MultiLabel
    embedding: EmbeddingScorer | None = None
    tagger: Tagger | None = None  # to be set if the recipe names one that is not built in

    @classmethod
    def fit(
        cls,
        documents: Sequence[Document],
        recipe: Recipe,
        tagger: Tagger | None = None,
        embedder: Embedder | None = None,
    ) -> "CategoryModel":
        model = cls.fit_dataset(Dataset.of(documents, recipe, tagger, embedder), recipe)
        model.tagger = tagger
        return model

    @classmethod
    def fit_dataset(cls, data: Dataset, recipe: Recipe) -> "CategoryModel":
        model, _ = cls.fit_scores(data, recipe)
        least = _LEAST_FOR_THRESHOLD if data.is_multi_label else _LEAST_TO_CALIBRATE
        if recipe.calibrate and len(data.truth) >= least and (trials := data.trials()):
            scores = [
                cls.fit_scores(data.rows(~held), recipe)[0].scores(data.terms.rows(held))
                for held in trials
            ]
            truth = np.vstack([data.truth[held] for held in trials])
            model.calibration = model.calibration.fitted(Scores.joined(scores), truth)
        return model

    @classmethod
    def fit_scores(cls, data: Dataset, recipe: Recipe) -> tuple["CategoryModel", Array]:
        """A model whose calibration is not fitted, and what each document added to its scores."""
        squeeze = Compression(recipe.terms, recipe.selection == "category", recipe.merge)
        vocabulary = Vocabulary.fit(data.terms, data.truth, recipe.weighting, squeeze)
        if not len(vocabulary):
            raise InputError(f"the examples have no text, or too few terms for {recipe.features}")
        priors = None
        if data.names:
            if not recipe.terms:
                vocabulary.extend(data.names)
            priors = vocabulary.vectors(data.names)
            # A name such as "IT" or "Other" is a word of all mail, and counts for that much less.
            rarity = vocabulary.global_weights[priors.indices] / vocabulary.rarest_weight
            priors.data *= _NAME_WEIGHT * rarity
        scorer, own_parts = fit_scorer(
            vocabulary.vectors(data.terms),
            data.truth,
            data.categories,
            data.emphasis(),
            recipe,
            priors,
        )
        scorer.bias -= data.size_penalties()
        calibration: SingleLabel | MultiLabel = MultiLabel()
        if not data.is_multi_label:
            calibration = SingleLabel(may_give_none=not data.truth.any(axis=1).all())
            if vocabulary.takes_vectors:
                calibration = calibration._replace(enough_evidence=0)
        model = cls(recipe, list(data.categories), vocabulary, scorer, calibration)
        model.embedding = EmbeddingScorer.fit(data)
        return model, own_parts

    @property
    def is_multi_label(self) -> bool:
        return isinstance(self.calibration, MultiLabel) and not self.calibration.gives_best

    @property
    def embedder(self) -> Embedder | None:
        return self.embedding.embedder if self.embedding else None

    def terms_of(self, documents: Sequence[Document]) -> Terms:
        if any((d.vector is not None) != self.vocabulary.takes_vectors for d in documents):
            wanted = "svmlight vectors" if self.vocabulary.takes_vectors else "text"
            raise InputError(f"this model was trained on {wanted}, and reads nothing else")
        return terms_of(documents, self.recipe, self.tagger, self.embedder)

    def scores(self, terms: Terms) -> Scores:
        values: Array = self.scorer.scores(self.vocabulary.vectors(terms))
        blank: Array = self.scorer.blank_scores()
        if self.embedding and terms.embeddings is not None:
            likeness = self.embedding.scores(terms.embeddings)
            # Mail on neighbouring subjects is alike too, so only half of it is evidence.
            values, blank = values + likeness, blank + likeness / 2
        return Scores(values, blank, self.vocabulary.known_shares(terms)[:, None])

    def decide(self, terms: Terms) -> tuple[Array, Array]:
        """Which categories each document is given, and the probability of every category."""
        return self.calibration.decide(self.scores(terms))

    def probabilities(self, documents: Sequence[Document]) -> Array:
        """Document x category, in the order of `categories`. A row need not add up to 1."""
        return self.decide(self.terms_of(documents))[1]

    def predict(self, documents: Sequence[Document]) -> list[Prediction]:
        predictions = []
        for given, chances in zip(*self.decide(self.terms_of(documents)), strict=True):
            columns = sorted(given.nonzero()[0].tolist(), key=lambda column: -chances[column])
            labels = [self.categories[column] for column in columns]
            predictions.append(Prediction(labels, chances[columns].tolist()))
        return predictions

    def learn(self, document: Document) -> None:
        """Change as little as it takes to be sure of the document's labels, new ones included."""
        if len(document.labels) > 1 and not self.is_multi_label:
            raise InputError(f"{document.id}: this model gives a document one label at most")
        if not (document.labels or self.is_multi_label):
            curve = self.calibration if isinstance(self.calibration, SingleLabel) else SingleLabel()
            self.calibration = curve._replace(may_give_none=True)
        terms = self.terms_of([document])
        self.categories += [label for label in document.labels if label not in self.categories]
        self.vocabulary.extend(terms)
        self.scorer.grow(len(self.vocabulary), len(self.categories))
        if self.embedding:
            self.embedding.grow(len(self.categories))
        vector = self.vocabulary.vectors(terms)
        if not vector.data.any():
            return
        truth, scores = truth_of([document], self.categories), self.scores(terms)
        wanted = now = scores.values
        for margin in _MARGINS:
            given, chances = self.calibration.decide(scores._replace(values=wanted))
            certainty = chances[truth].min() if truth.any() else 1 - chances.sum()
            if (given == truth).all() and certainty >= _SURE:
                break
            wanted = np.where(truth, np.maximum(now, margin), np.minimum(now, -margin))
        if wanted is not now:
            self.scorer.move(vector, (wanted - now)[0], self.vocabulary.global_weights)

    def learn_all(self, documents: Sequence[Document]) -> None:
        """`learn` each in turn, then once more those that a later one has undone."""
        for document in documents:
            self.learn(document)
        if len(documents) > 1:
            for document, found in zip(documents, self.predict(documents), strict=True):
                if set(found.labels) != set(document.labels):
                    self.learn(document)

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
        }
        form = "single_label" if isinstance(self.calibration, SingleLabel) else "calibration"
        facts[form] = self.calibration
        arrays = vocabulary_arrays | self.scorer.arrays()
        if self.embedding:
            facts["embedding_sha256"] = self.embedding.embedder.sha256
            arrays |= {"centre": self.embedding.centre, "directions": self.embedding.directions}
        return pack(facts, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, embedder_of: Callable[[str], Embedder]) -> "CategoryModel":
        """`embedder_of` finds an embedding model, which is stored apart, by its hash."""
        facts, arrays = unpack(data)
        if facts["version"] > VERSION:
            raise StoreError("a category model is from a later release; run `mailfilter retrain`")
        recipe = Recipe(**facts["recipe"])
        calibration: SingleLabel | MultiLabel
        if "single_label" in facts:
            calibration = SingleLabel(*facts["single_label"])
        else:
            curve = MultiLabel(*facts["calibration"])
            calibration = curve._replace(gives_best=not facts["is_multi_label"])
        vocabulary = Vocabulary.restore(facts["vocabulary"], arrays)
        scorer = restore_scorer(arrays, kernel_of(recipe), recipe.budget)
        model = cls(recipe, facts["categories"], vocabulary, scorer, calibration)
        if sha256 := facts.get("embedding_sha256"):
            embedder = embedder_of(sha256)
            model.embedding = EmbeddingScorer(embedder, arrays["centre"], arrays["directions"])
        return model
