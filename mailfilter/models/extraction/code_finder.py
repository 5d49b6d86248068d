"""Pick a field's values among the codes of a text, by their shapes and the words before them.

The tagger judges token by token and needs many examples. This asks one small question of each
whole code, so a few examples carry over to senders and formats that they do not include.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array
from mailfilter.features.sequences.codes import codes_in, describe_codes
from mailfilter.features.sequences.observations import Vocabulary
from mailfilter.features.sequences.tokens import Tokens
from mailfilter.features.sequences.traits import Traits
from mailfilter.features.sequences.values import Ranges, is_quantity, mixed, shapes_of
from mailfilter.learners.logistic import most_probable
from mailfilter.models.extraction.marked import Marked

_SHARE_OF_CODES = 0.7  # of a field's values, for it to be found this way
_COST = 5.0  # of a mistake, against the prior on the weights
_HOPELESS = -4  # log-odds


class Scored(NamedTuple):
    ranges: Ranges
    labels: Array
    scores: Array  # log-odds


@dataclass(frozen=True)
class CodeFinder:
    labels: Array  # of the fields whose values are codes
    vocabulary: Vocabulary
    weights: Array  # key x field, with a last row of zeros for unknown keys

    @classmethod
    def fit(cls, data: Marked) -> "CodeFinder":
        from scipy import sparse

        codes = codes_in(data.tokens, data.traits)
        labels = _code_fields(data, codes)
        if not len(labels):
            return cls(labels, Vocabulary(np.zeros(0, np.uint64)), np.zeros((1, 0), np.float32))
        keys, counts, values = _features(data.tokens, data.traits, codes)
        known, slots = np.unique(keys.T, return_inverse=True)
        rows = np.arange(0, keys.size + 1, len(keys))
        matrix = sparse.csr_array((np.tile(counts, len(values)), slots.ravel(), rows))
        costs = _COST * data.emphasis[data.tokens.owners[codes.first]]
        costs /= np.sqrt(np.bincount(values)[values])  # a code's repeats teach little more
        weights = [most_probable(matrix, data.has(codes, label), costs) for label in labels]
        table = np.pad(np.array(weights, np.float32).T, ((0, 1), (0, 0)))
        return cls(labels, Vocabulary(known), table)

    def scores(self, tokens: Tokens, traits: Traits) -> Scored:
        """Each code for each field. A code that the text repeats scores as its best mention."""
        none = np.zeros(0, np.int64)
        if not len(self.labels) or not len((codes := codes_in(tokens, traits)).first):
            return Scored(Ranges(none, none), none, np.zeros(0))
        keys, counts, values = _features(tokens, traits, codes)
        slots = self.vocabulary.slots_of_keys(keys.ravel()).reshape(keys.shape)
        own = np.column_stack([counts @ column[slots] for column in self.weights.T])
        best = np.full_like(own, -np.inf)
        np.maximum.at(best, values, own)
        rows, fields = np.nonzero((best[values] > _HOPELESS) & ~is_quantity(traits, codes)[:, None])
        return Scored(codes.take(rows), self.labels[fields], best[values[rows], fields])


def _code_fields(data: Marked, codes: Ranges) -> Array:
    """None where the examples are ready-made words, whose tags are the tagger's alone."""
    is_code = np.isin(data.values.ids(), codes.ids()) & (not data.tokens.as_words)
    is_code &= ~is_quantity(data.traits, data.values)
    shares = np.bincount(data.labels, is_code) / np.bincount(data.labels).clip(1)
    return np.flatnonzero(shares >= _SHARE_OF_CODES)


def _features(tokens: Tokens, traits: Traits, codes: Ranges) -> tuple[Array, Array, Array]:
    """As `describe_codes`, and a number that is the same for the mentions of a code in one text."""
    shapes = shapes_of(tokens, traits, codes)
    _, values = np.unique(
        mixed(tokens.owners[codes.first], shapes["spelling"]), return_inverse=True
    )
    return *describe_codes(tokens, traits, codes, shapes), values
