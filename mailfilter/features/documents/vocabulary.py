"""The terms that a category model knows, and the vectors that it makes of their counts.

Each kind of term is weighted and brought to its own length, then the whole to length 1. Unknown
terms are dropped. Documents that came as vectors are only divided by their typical length.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mailfilter.arrays import Array, Floats, Indices
from mailfilter.features.documents.merging import merge_alike
from mailfilter.features.documents.selection import select_terms
from mailfilter.features.documents.terms import KIND_NAMES, KINDS, Terms, hash_of, kind_of, spell
from mailfilter.features.weighting.frequency import Counts
from mailfilter.features.weighting.registry import FREQUENCY_WEIGHTINGS
from mailfilter.jit import jit

_KIND_WEIGHTS = np.array([kind.weight for kind in KINDS.values()])
_LEAST_DOCUMENTS = np.array([kind.least_documents for kind in KINDS.values()])
_WORDS = KIND_NAMES.index("words")


class Compression(NamedTuple):
    terms: int = 0  # to keep; 0 keeps all
    per_category: bool = False
    likeness: float = 0.0  # from which words merge; 0 merges none


@dataclass
class Vocabulary:
    weighting: str
    keys: Array  # sorted
    columns: Indices  # of each key; merged words share one
    column_keys: Array  # the key that each column is named after
    global_weights: Floats  # of each column
    spellings: list[str]
    rarest_weight: float  # the global weight of a term that is met later
    reduction: float  # the share of terms that compression took away

    @classmethod
    def fit(cls, terms: Terms, truth: Array, weighting: str, squeeze: Compression) -> "Vocabulary":
        support = np.bincount(terms.counts.indices, minlength=len(terms.keys))
        kept = support >= _LEAST_DOCUMENTS[kind_of(terms.keys)]
        candidates = int(kept.sum())
        if squeeze.terms:
            kept &= select_terms(terms.counts, truth, squeeze.terms, squeeze.per_category)
        places = np.flatnonzero(kept)
        # Common terms first: merging wants that, and their weights then share cache lines.
        places = places[np.argsort(-support[places], kind="stable")]
        keys = terms.keys[places]
        leaders = np.arange(len(keys))
        words = np.flatnonzero(kind_of(keys) == _WORDS)
        if squeeze.likeness:
            leaders[words] = words[
                merge_alike(spell(keys[words], terms.spellings), squeeze.likeness)
            ]
        leads = leaders == np.arange(len(keys))
        columns = (leads.cumsum(dtype=np.int32) - 1)[leaders]
        width = int(leads.sum())

        counts = _gather(terms.counts, places, columns, width)
        weights = _global_weights(counts, kind_of(keys[leads]), FREQUENCY_WEIGHTINGS[weighting])
        order = keys.argsort()
        return cls(
            weighting,
            keys[order],
            columns[order],
            keys[leads],
            weights,
            _spellings_of(keys, terms.spellings),
            float(weights.max(initial=0)) or 1.0,
            1 - width / max(candidates, 1),
        )

    def __len__(self) -> int:
        return len(self.column_keys)

    @property
    def takes_vectors(self) -> bool:
        return not kind_of(self.keys[-1:]).any()

    def vectors(self, terms: Terms) -> Any:
        """A float32 CSR matrix with a row for each document."""
        known, places = self._look_up(terms.keys)
        matrix = _gather(terms.counts, known, self.columns[places], len(self))
        if self.takes_vectors:
            matrix.data *= self.global_weights[matrix.indices]
        else:
            local = FREQUENCY_WEIGHTINGS[self.weighting](0).local_weights(matrix.data)
            matrix.data = local * self.global_weights[matrix.indices]
            _normalise(matrix.indptr, matrix.indices, matrix.data, self.column_keys, _KIND_WEIGHTS)
        return matrix

    def known_shares(self, terms: Terms) -> Array:
        """For each document, the share of its squared length that unknown terms would leave."""
        known, places = self._look_up(terms.keys)
        counts, shape = terms.counts, (terms.counts.shape[0], len(KINDS))
        is_known, weights = np.zeros(len(terms.keys)), np.full(len(terms.keys), self.rarest_weight)
        is_known[known], weights[known] = 1, self.global_weights[self.columns[places]]
        cells = np.repeat(np.arange(shape[0]) * shape[1], np.diff(counts.indptr))
        cells += kind_of(terms.keys)[counts.indices]
        whole, ours = (
            np.bincount(cells, squares[counts.indices], shape[0] * shape[1]).reshape(shape)
            for squares in (weights**2, weights**2 * is_known)
        )
        lengths = (whole > 0) @ _KIND_WEIGHTS**2
        return np.asarray(ours / (whole + 1e-9) @ _KIND_WEIGHTS**2 / (lengths + 1e-9))

    def extend(self, terms: Terms) -> None:
        """Give a column to each unknown term that a single document is enough for."""
        is_new = _LEAST_DOCUMENTS[kind_of(terms.keys)] == 1
        is_new[self._look_up(terms.keys)[0]] = False
        new = np.sort(terms.keys[is_new])
        places = self.keys.searchsorted(new)
        self.keys = np.insert(self.keys, places, new)
        self.columns = np.insert(self.columns, places, len(self) + np.arange(len(new)))
        self.column_keys = np.append(self.column_keys, new)
        self.global_weights = np.pad(
            self.global_weights, (0, len(new)), constant_values=self.rarest_weight
        )
        self.spellings += _spellings_of(new, terms.spellings)

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return {name: value for name, value in vars(self).items() if name not in arrays}, arrays

    @classmethod
    def restore(cls, facts: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Vocabulary":
        names = cls.__dataclass_fields__.keys() - facts.keys()
        return cls(**{**facts, **{name: arrays[name] for name in names}})

    def _look_up(self, keys: Array) -> tuple[Array, Array]:
        """Which of the keys are known, and their places among ours."""
        order = keys.argsort()  # a search for sorted keys stays in the cache
        places = self.keys.searchsorted(keys[order])
        found = places < len(self.keys)
        found[found] = self.keys[places[found]] == keys[order[found]]
        return order[found], places[found]


def _gather(counts: Any, sources: Array, targets: Array, width: int) -> Any:
    """Add each source column of the counts to its target column."""
    ends = sources.astype(np.int32), targets.astype(np.int32)
    moves = sparse.csr_array((np.ones(len(sources), np.float32), ends), (counts.shape[1], width))
    return counts @ moves


def _global_weights(counts: Any, kinds: Array, weighting_type: type[Counts]) -> Floats:
    width = counts.shape[1]
    if not kinds.any():
        typical_length = np.linalg.norm(counts.data.astype(float)) / np.sqrt(counts.shape[0])
        return np.full(width, 1 / (typical_length or 1), np.float32)
    weighting = weighting_type(width)
    weighting.observe_matrix(counts)
    return np.full(width, weighting.global_weights(slice(None)), np.float32)


def _spellings_of(keys: Array, spellings: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(spellings))
    wanted = np.isin(hash_of(distinct), keys & np.uint64(0xFFFFFFFF))
    return [distinct[place] for place in np.flatnonzero(wanted).tolist()]


@jit
def _normalise(starts: Array, columns: Array, values: Floats, keys: Array, weights: Array) -> None:
    factors = np.empty(len(weights))
    for row in range(len(starts) - 1):
        factors[:] = total = 0.0
        for i in range(starts[row], starts[row + 1]):
            factors[keys[columns[i]] >> np.uint64(32)] += values[i] * values[i]
        for kind in range(len(weights)):
            if factors[kind]:
                factors[kind] = weights[kind] / np.sqrt(factors[kind])
                total += weights[kind] ** 2
        factors /= np.sqrt(total) if total else 1.0
        for i in range(starts[row], starts[row + 1]):
            values[i] *= factors[keys[columns[i]] >> np.uint64(32)]
