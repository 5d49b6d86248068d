"""The tagger: a chain of states over the tokens, whose best labelling spells out spans."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mailfilter.arrays import Array, Floats
from mailfilter.features.documents.words import number_keys
from mailfilter.features.sequences.observations import Features, Vocabulary
from mailfilter.features.sequences.tokens import Tokens
from mailfilter.features.sequences.traits import Traits
from mailfilter.features.sequences.values import Ranges
from mailfilter.learners.viterbi import Chain, Sequences, decode, emissions, leads
from mailfilter.models.extraction.examples import OUTSIDE
from mailfilter.models.extraction.lexicon import Lexicon
from mailfilter.models.extraction.scheme import Scheme

_REPEAT_BONUS = 0.35
_WINDOW = 4  # tokens


class Tagged(NamedTuple):
    """Spans in order. They do not overlap."""

    ranges: Ranges
    labels: Array  # numbers in the scheme
    leads: Array  # how far the best labelling leads the best one without the span


class _Path(NamedTuple):
    """The best states of some stretches of tokens. All other tokens are outside any span."""

    tokens: Array
    bounds: Array  # of the stretches
    scores: Floats
    states: Array


@dataclass(frozen=True)
class Tagger:
    scheme: Scheme
    lexicon: Lexicon
    vocabulary: Vocabulary
    chain: Chain
    span_bonus: float = 0.0  # taken off the score of being outside a span

    def spans(self, tokens: Tokens, traits: Traits) -> Tagged:
        near, bounds, scores, states = self._decode(tokens, traits)
        first, last = self.scheme.extents(states)
        # A span is as sure as its weakest token. The bonus finds more spans but makes none surer.
        lead = leads(scores, self.chain.transitions, bounds, states)
        lead[self.scheme.label_of[states] < 0] = np.inf
        weakest = np.minimum.reduceat(lead, first).astype(float)
        return Tagged(Ranges(near[first], near[last]), self.scheme.label_of[states[first]], weakest)

    def tags(self, tokens: Tokens, traits: Traits) -> Array:
        """A tag for each token: a plain one if those were learned, else IOB2."""
        tags, path = np.full(len(tokens.starts), OUTSIDE, object), self._decode(tokens, traits)
        tags[path.tokens] = self.scheme.tags()[path.states]
        return tags

    def features(self, tokens: Tokens, traits: Traits) -> Features:
        return Features.of(traits | self.lexicon.describe(traits), tokens.owners)

    def _decode(self, tokens: Tokens, traits: Traits) -> _Path:
        data = sequences(self.vocabulary, self.features(tokens, traits), tokens.bounds)
        scores = emissions(data, self.chain.weights, 0, len(tokens.starts))
        transitions = self.chain.transitions
        if self.scheme.plain:
            states = decode(scores, transitions, data.bounds)
            return _Path(np.arange(len(scores)), data.bounds, scores, states)
        bias = np.float32(self.span_bonus) * (self.scheme.label_of < 0)
        states = decode(scores - bias, transitions, data.bounds)
        favoured = self._favour_repeats(scores, states, tokens, traits)
        near, bounds = _windows(np.append(np.flatnonzero(states), favoured), tokens)
        scores = scores[near]
        return _Path(near, bounds, scores, decode(scores - bias, transitions, bounds))

    def _favour_repeats(
        self, scores: Floats, states: Array, tokens: Tokens, traits: Traits
    ) -> Array:
        """A name that got a label is likely to deserve it elsewhere in its text; returns where."""
        names = np.flatnonzero((traits["phrase"] > 0) & (traits["pattern"] == 0))
        word, _ = number_keys((tokens.owners[names] << 32 | traits["lower"][names]).view(np.uint64))
        label_of = self.scheme.label_of
        has_votes = np.bincount(word, states[names] > 0)[word] > 0
        names, word = names[has_votes], word[has_votes]
        own = (label_of[states[names], None] == label_of) & (label_of >= 0)
        votes = np.zeros((len(has_votes), len(label_of)), np.int32)
        labelled, state = np.nonzero(own)
        np.add.at(votes, (word[labelled], state), 1)
        elsewhere = votes[word] > own
        scores[names] += _REPEAT_BONUS * elsewhere
        return np.asarray(names[elsewhere.any(axis=1)])

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Weights are kept as float16, to which training has rounded them, and without zeros."""
        present = self.chain.weights != 0
        facts = {
            "labels": self.scheme.labels,
            "plain": self.scheme.plain,
            "span_bonus": self.span_bonus,
        }
        arrays = {
            "keys": self.vocabulary.keys,
            "present": np.packbits(present),
            "weights": self.chain.weights[present].astype(np.float16),
            "transitions": self.chain.transitions,
            "entries": self.lexicon.entries,
            "classes": self.lexicon.classes,
        }
        return facts, arrays

    @classmethod
    def restore(cls, facts: dict[str, Any], arrays: dict[str, Array]) -> "Tagger":
        weights = np.zeros((len(arrays["keys"]), len(arrays["transitions"]) - 1), np.float32)
        present = np.unpackbits(arrays["present"], count=weights.size).view(bool)
        weights[present.reshape(weights.shape)] = arrays["weights"]
        return cls(
            Scheme(facts["labels"], facts["plain"]),
            Lexicon(arrays["entries"], arrays["classes"]),
            Vocabulary(arrays["keys"]),
            Chain(weights, arrays["transitions"]),
            facts["span_bonus"],
        )


def _windows(centres: Array, tokens: Tokens) -> tuple[Array, Array]:
    """The tokens near the given ones in their own texts, and the bounds of their stretches.

    Most of a mail is far from any span, and needs neither a second look nor a confidence.
    """
    owners = tokens.owners[centres, None]
    around = centres[:, None] + np.arange(-_WINDOW, _WINDOW + 1)
    is_near = np.zeros(len(tokens.owners), bool)
    is_near[around.clip(tokens.bounds[owners], tokens.bounds[owners + 1] - 1)] = True
    near = np.flatnonzero(is_near)
    opens = np.diff(near + tokens.owners[near], prepend=-2) > 1
    return near, np.append(np.flatnonzero(opens), len(near))


def sequences(vocabulary: Vocabulary, features: Features, bounds: Array) -> Sequences:
    """The learners' form of the features. Empty passages drop out."""
    indptr, slots = vocabulary.slots(features)
    return Sequences(indptr, slots, np.broadcast_to(np.float32(1), len(slots)), np.unique(bounds))
