"""What a trained learner leaves: a function from vectors to a score for each category."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mailfilter.arrays import Array, Floats
from mailfilter.learners.kernel import Kernel, kernel_scores


class Scores(NamedTuple):
    """What a model makes of some documents."""

    values: Array  # document x category
    blank: Array  # the part of each value that is no evidence, such as the bias
    known: Array  # a column: the share of each document that the model has terms for

    @property
    def is_best(self) -> Array:
        """True once in each row."""
        return np.asarray(self.values.argmax(axis=1)[:, None] == np.arange(self.values.shape[1]))

    @property
    def evidence(self) -> Array:
        """What in a document speaks for each category, less the more of it is strange."""
        return np.asarray((self.values - self.blank) * self.known**2)

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        whole = ((p.values, np.broadcast_to(p.blank, p.values.shape), p.known) for p in parts)
        return cls(*map(np.vstack, zip(*whole, strict=True)))


@dataclass
class Scorer(ABC):
    rows: Any  # a CSR matrix
    bias: Floats  # of each category

    @abstractmethod
    def scores(self, vectors: Any) -> Floats:
        """Document x category."""

    @abstractmethod
    def move(self, vector: Any, changes: Floats, rarity: Floats) -> None:
        """Add `changes` to the scores of one vector, and as little as can be to other scores.

        `rarity` is each term's global weight.
        """

    @abstractmethod
    def term_weights(self) -> Any:
        """Category x term, as CSR: how much each term speaks for each category."""

    def blank_scores(self) -> Floats:
        """Of a vector of zeros."""
        return self.bias

    def grow(self, terms: int, categories: int) -> None:
        """Make room for more. A new category starts out as against everything."""
        self.bias = np.pad(self.bias, (0, categories - len(self.bias)), constant_values=-1)

    def arrays(self) -> dict[str, Array]:
        parts = {name: getattr(self.rows, name) for name in ("data", "indices", "indptr")}
        return parts | {"shape": np.array(self.rows.shape), "bias": self.bias}


class LinearScorer(Scorer):
    """`rows` has the weights, a row a term. Most are zero where there are many categories."""

    def scores(self, vectors: Any) -> Floats:
        return np.asarray((vectors @ self.rows).toarray() + self.bias)

    def move(self, vector: Any, changes: Floats, rarity: Floats) -> None:
        # Rare terms take most of the step. Common ones would carry it to every document, and
        # a run of corrections to one category would then swallow the others.
        shares = rarity[vector.indices]
        direction = vector.copy()
        direction.data *= (shares / shares.max()) ** 2
        steps = sparse.csr_array(changes[None] / (direction.data @ vector.data))
        self.rows = self.rows + direction.T.tocsr() @ steps

    def term_weights(self) -> Any:
        return self.rows.T.tocsr()

    def grow(self, terms: int, categories: int) -> None:
        super().grow(terms, categories)
        self.rows.resize(terms, categories)


@dataclass
class KernelScorer(Scorer):
    """`rows` is the support set."""

    coefficients: Floats
    kernel: Kernel
    budget: int

    def scores(self, vectors: Any) -> Floats:
        return kernel_scores(self.kernel, self.rows, self.coefficients, vectors) + self.bias

    def blank_scores(self) -> Floats:
        return self.scores(sparse.csr_array((1, self.rows.shape[1]), dtype=np.float32))

    def move(self, vector: Any, changes: Floats, rarity: Floats) -> None:
        if len(self.coefficients) >= self.budget:  # the member that matters least makes room
            wanted = self.scores(vector)[0] + changes
            kept = np.argsort(np.abs(self.coefficients).sum(axis=1))[1:]
            self.rows, self.coefficients = self.rows[kept], self.coefficients[kept]
            changes = wanted - self.scores(vector)[0]
        steps = changes / self.kernel.between(vector, vector)
        self.rows = sparse.vstack([self.rows, vector], "csr")
        self.coefficients = np.vstack([self.coefficients, steps])

    def term_weights(self) -> Any:
        """Those of the linear function with the same coefficients."""
        return sparse.csr_array(self.coefficients.T) @ self.rows

    def grow(self, terms: int, categories: int) -> None:
        self.coefficients = np.pad(self.coefficients, ((0, 0), (0, categories - len(self.bias))))
        super().grow(terms, categories)
        self.rows.resize(len(self.coefficients), terms)

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"coefficients": self.coefficients}


def restore_scorer(arrays: Mapping[str, Array], kernel: Kernel, budget: int) -> Scorer:
    parts = arrays["data"], arrays["indices"], arrays["indptr"]
    rows = sparse.csr_array(parts, shape=tuple(arrays["shape"].tolist()))
    if "coefficients" in arrays:
        return KernelScorer(rows, arrays["bias"], arrays["coefficients"], kernel, budget)
    return LinearScorer(rows, arrays["bias"])
