"""The chance that a text is of the kind that the examples are, so that its fields are real.

Nobody marks the mail that a model should stay silent on, so the examples alone must tell. Only
the words near a value count, so that a quoted thread or a long footer cannot drown them.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array
from mailfilter.features.sequences.observations import Vocabulary
from mailfilter.features.sequences.spelling import spelling
from mailfilter.features.sequences.tokens import Tokens, tokenize
from mailfilter.features.sequences.traits import Traits
from mailfilter.features.sequences.values import Ranges, mixed
from mailfilter.models.extraction.candidates import Candidates
from mailfilter.models.extraction.marked import Marked

_WINDOW = 15  # telling words on each side of a value
_PADDING = 3  # added to a window's size, so that a short text cannot match well by one word
_SUREST = 16  # log-odds, summed over the fields
# The log-odds of each sign, as `python -m benchmarks.fields.constants` fits them.
SIGNS = {
    "any text": -14.8,
    "the words near a value are the examples'": 27.2,
    "a code is formed just as a marked one": 56.1,
    "the usual fields are there": 6.8,
    "the fields are sure": 1.6,
    "a code looks strange": -1.7,
    "a code is missing": -4.9,  # dates and amounts stand in any mail, so it is the code that tells
    "many candidates": -2.8,  # some of which look good by chance
}

_CERTAIN, _PASSING = 100, 3  # log-odds
# The share of odd examples that leniency may give up, and how far it goes to keep the rest.
_ODD_SHARE, _MOST_FOR_THE_ODD = 0.1, 5


class Relevance(NamedTuple):
    words: Array  # the codes of the examples' telling words, sorted
    word_shares: Array  # the share of marked examples that has each
    field_shares: Array  # likewise for each field
    digests: Array  # of the marked examples, which are relevant however few words they have

    @classmethod
    def fit(cls, data: Marked, fields: int) -> "Relevance":
        """Examples without marks say nothing of the topic."""
        marked_in = data.tokens.owners[data.values.first]
        has_field = np.zeros((len(data.emphasis), fields), bool)
        has_field[marked_in, data.labels] = True
        weights = data.emphasis * has_field.any(axis=1)
        at, words = _telling_words(data.tokens, data.traits)
        pairs = np.unique(data.tokens.owners[at] << 32 | words)
        pairs = pairs[weights[pairs >> 32] > 0]
        known, numbers = np.unique(pairs & 0xFFFFFFFF, return_inverse=True)
        weights = weights / weights.sum()
        shares = np.bincount(numbers, weights[pairs >> 32])
        digests = _digests(data.tokens, data.traits)[weights > 0]
        return cls(known, shares, weights @ has_field, digests)

    def log_odds(
        self, tokens: Tokens, traits: Traits, found: Candidates, right: Array, codes: Array
    ) -> Array:
        """For each text. `right` is each candidate's chance if its text is relevant.

        `codes` are the fields whose values are codes.
        """
        log_odds = self.signs(tokens, traits, found, right, codes) @ list(SIGNS.values())
        return np.where(np.isin(_digests(tokens, traits), self.digests), _CERTAIN, log_odds)

    def signs(
        self, tokens: Tokens, traits: Traits, found: Candidates, right: Array, codes: Array
    ) -> Array:
        """Text x SIGNS."""
        count, texts = len(tokens.origins), tokens.owners[found.ranges.first]
        likeness, known_format, strangeness = np.zeros((3, count))
        fields = np.zeros((count, len(self.field_shares)))
        np.maximum.at(fields, (texts, found.labels), right)
        np.maximum.at(known_format, texts, found.known_format * right)
        np.maximum.at(strangeness, texts, found.strangeness * right * np.isin(found.labels, codes))
        best = right >= np.minimum(fields.max(axis=1)[texts], 0.5)
        np.maximum.at(
            likeness, texts[best], self._likeness(tokens, traits, found.ranges.take(best))
        )
        sureness = np.log((fields + 1e-3) / (1 - fields + 1e-3)).clip(0) @ self.field_shares
        signs = {
            "any text": np.ones(count),
            "the words near a value are the examples'": np.sqrt(likeness),
            "a code is formed just as a marked one": known_format,
            "the usual fields are there": fields @ self.field_shares / self.field_shares.sum(),
            "the fields are sure": sureness.clip(max=_SUREST),
            "a code looks strange": strangeness,
            "a code is missing": (1 - fields[:, codes]) @ self.field_shares[codes],
            "many candidates": np.log1p(np.bincount(texts, minlength=count)),
        }
        return np.column_stack([signs[name] for name in SIGNS])

    def _likeness(self, tokens: Tokens, traits: Traits, values: Ranges) -> Array:
        """From 0 to 1: how usual the words around each value are in the examples."""
        at, words = _telling_words(tokens, traits)
        if not len(at) or not len(self.words):
            return np.zeros(len(values.first))
        texts = tokens.owners[values.first, None]
        near = at.searchsorted(values.first)[:, None] + np.arange(-_WINDOW, _WINDOW)
        is_near = (near >= 0) & (near < len(at))
        is_near &= tokens.owners[at.take(near, mode="clip")] == texts
        window = np.sort(words.take(near, mode="clip") * is_near, axis=1)
        is_new = np.diff(window, axis=1, prepend=0) != 0
        places = self.words.searchsorted(window).clip(max=len(self.words) - 1)
        shares = self.word_shares[places] * (is_new & (self.words[places] == window))
        return np.asarray(np.sqrt(shares).sum(axis=1) / (is_new.sum(axis=1) + _PADDING))


def leniency_for(held_out: list[float]) -> float:
    """What to add to the log-odds, given those of marked examples that were held out.

    Mail of many senders and languages needs some. Examples with no common topic need a lot.
    """
    if not held_out:
        return 0.0
    for_odd, for_usual = _PASSING - np.quantile(held_out, (_ODD_SHARE, 0.5), method="lower")
    return float(max(0, min(for_odd, _MOST_FOR_THE_ODD), for_usual))


def _digests(tokens: Tokens, traits: Traits) -> Array:
    sums = np.append(np.uint64(0), np.cumsum(mixed(traits["lower"], 0)))
    return np.diff(sums[tokens.bounds])


def _telling_words(tokens: Tokens, traits: Traits) -> tuple[Array, Array]:
    """The words that could tell a topic: their tokens and their codes."""
    is_long = (tokens.ends - tokens.starts > 2) | ~traits["spaced"]
    at = np.flatnonzero(traits["letter"] & is_long & (traits["pattern"] == 0))
    at = at[_common_words().slots_of_keys(mixed(traits["lower"][at])) < 0]
    return at, traits["lower"][at].astype(np.int64)


@cache
def _common_words() -> Vocabulary:
    """Those of any mail, in several languages."""
    text = Path(__file__).with_name("common_words.txt").read_text("utf-8")
    return Vocabulary(np.unique(mixed(spelling(tokenize([text]))["lower"])))
