"""The states of the chain, which spell spans so that only valid ones can be decoded.

State 0 is outside every span. Each label has four more: for the first, an inner and the last
token of a span, and for a span of one token. Plain tags have one state each and no outside.
"""

from collections.abc import Sequence

import numpy as np

from mailfilter.arrays import Array, Indices
from mailfilter.features.sequences.tokens import Tokens
from mailfilter.learners.structured import shared_blocks
from mailfilter.models.extraction.examples import OUTSIDE, Example

_FIRST, _INNER, _LAST, _ONLY = range(4)
# A span that is there but wrong counts against precision and recall; a missed one against recall.
_COST_OF_WRONG_SPAN = 1.5


class Scheme:
    def __init__(self, labels: Sequence[str], plain: bool) -> None:
        self.labels = list(labels)
        self.plain = plain
        places = [_ONLY] if plain else [_FIRST, _INNER, _LAST, _ONLY]
        outside = [] if plain else [(-1, _ONLY)]
        states = outside + [(label, place) for label in range(len(labels)) for place in places]
        self._states = {(self.labels[k], p): n for n, (k, p) in enumerate(states) if k >= 0}
        self.label_of, self._place_of = np.array(states).T  # by state; the label -1 is outside
        self.opens = np.isin(self._place_of, (_FIRST, _ONLY))
        self.closes = np.isin(self._place_of, (_LAST, _ONLY))

    def allowed(self) -> Array:
        """Which state may follow which. The edge of a text comes last."""
        opens, closes = np.append(self.opens, True), np.append(self.closes, True)
        label = np.append(self.label_of, -1)
        return np.where(closes[:, None], opens, ~opens & (label[:, None] == label))

    def costs(self) -> Array:
        inside = (self.label_of >= 0) & (not self.plain)
        costs = np.where(inside[:, None] & inside, _COST_OF_WRONG_SPAN, 1).astype(np.float32)
        np.fill_diagonal(costs, 0)
        return costs

    def kinship(self) -> Array:
        """A state shares one block with its label's states, and one with its place in any label."""
        if self.plain:
            return shared_blocks([[label] for label in self.labels])
        states = zip(self.label_of, self._place_of, strict=True)
        return shared_blocks([[(k, p), k, f"place {p}" if k >= 0 else ""] for k, p in states]) / 3

    def tags(self) -> Array:
        """Each state as a plain or IOB2 tag."""
        if self.plain:
            return np.array(self.labels, object)
        states = zip(self.label_of[1:], self.opens[1:], strict=True)
        inside = (f"{'B' if opens else 'I'}-{self.labels[label]}" for label, opens in states)
        return np.array([OUTSIDE, *inside], object)

    def encode(self, tokens: Tokens, examples: Sequence[Example]) -> Indices:
        """The state of each token. A span grows to whole tokens, where those are still free."""
        if self.plain:
            tags = (span.label for example in examples for span in example.spans)
            return np.array([self._states[tag, _ONLY] for tag in tags], np.int32)
        states = np.zeros(len(tokens.starts), np.int32)
        for number, example in enumerate(examples):
            taken = 0
            for start, end, label, _ in example.spans:
                first, last = tokens.covering(number, start, end)
                first, taken = max(first, taken), last
                if last - first == 1:
                    states[first] = self._states[label, _ONLY]
                elif last > first:
                    states[first:last] = self._states[label, _INNER]
                    states[first] = self._states[label, _FIRST]
                    states[last - 1] = self._states[label, _LAST]
        return states

    def extents(self, states: Indices) -> tuple[Array, Array]:
        """The first and the last token of each span."""
        inside = self.label_of >= 0
        opens, closes = (self.opens & inside)[states], (self.closes & inside)[states]
        return np.flatnonzero(opens), np.flatnonzero(closes)
