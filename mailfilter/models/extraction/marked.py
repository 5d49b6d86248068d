"""Examples in the form from which the parts of a model learn: as tokens, with their marks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array
from mailfilter.features.sequences.tokens import Tokens, tokenize
from mailfilter.features.sequences.traits import Traits, describe
from mailfilter.features.sequences.values import Ranges, mixed
from mailfilter.models.extraction.examples import Example
from mailfilter.models.extraction.scheme import Scheme


class Marked(NamedTuple):
    tokens: Tokens
    traits: Traits
    states: Array  # of each token
    values: Ranges
    labels: Array  # of each value
    emphasis: Array  # how much each example counts

    @classmethod
    def of(cls, examples: Sequence[Example], scheme: Scheme, as_words: bool) -> "Marked":
        """There must be at least one token."""
        tokens = tokenize([example.passage for example in examples], as_words)
        states = scheme.encode(tokens, examples)
        values = Ranges(*scheme.extents(states))
        labels = scheme.label_of[states[values.first]]
        return cls(tokens, describe(tokens), states, values, labels, np.ones(len(examples)))

    def has(self, ranges: Ranges, labels: Array | int) -> Array:
        """Whether each range is marked with its label."""
        return np.isin(mixed(*ranges, labels), mixed(*self.values, self.labels))
