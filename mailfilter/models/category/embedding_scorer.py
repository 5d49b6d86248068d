"""What a sentence embedding adds to each category's score: the likeness to its examples and name.

A learner on the embeddings did no better than these means, on splits of training data.
"""

from dataclasses import dataclass

import numpy as np

from mailfilter.arrays import Array, Floats
from mailfilter.features.documents.embedding import Embedder
from mailfilter.models.category.dataset import Dataset

_SHARE = 0.5  # beside the terms' score. More helps prose, and harms mail that is filed by sender
_NAME_SHARE = 0.7  # beside the examples' mean


@dataclass
class EmbeddingScorer:
    embedder: Embedder
    centre: Floats  # what all the examples have in common, and so says nothing
    directions: Floats  # category x dimension

    @classmethod
    def fit(cls, data: Dataset) -> "EmbeddingScorer | None":
        """None if the data was read without an embedding."""
        if not data.embedder or (embeddings := data.terms.embeddings) is None:
            return None
        centre = embeddings.mean(axis=0)
        directions = _unit(data.truth.T @ _unit(embeddings - centre))
        if data.names and (names := data.names.embeddings) is not None:
            directions += _NAME_SHARE * _unit(names - names.mean(axis=0))
        return cls(data.embedder, centre, _SHARE * directions)

    def scores(self, embeddings: Floats) -> Floats:
        return _unit(embeddings - self.centre) @ self.directions.T

    def grow(self, categories: int) -> None:
        """A new category is known by its terms alone until the model is rebuilt."""
        self.directions = np.pad(self.directions, ((0, categories - len(self.directions)), (0, 0)))


def _unit(rows: Array) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-3))
