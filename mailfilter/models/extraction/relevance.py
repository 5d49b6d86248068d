"""The chance that a text is of the kind that the examples are, so that its fields are real.

Nobody marks the mail that a model should stay silent on, so the examples alone must tell. Only
the words near a value count: a quoted thread or a long footer neither helps nor harms.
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
from mailfilter.models.extraction.calibration import chance
from mailfilter.models.extraction.candidates import Candidates
from mailfilter.models.extraction.marked import Marked

_WINDOW = 15  # telling words on each side of a value
_PADDING = 30  # added to a window's size, so that a short text cannot match well by one word
# Examples that resemble each other less than this have no one topic, and then less is asked.
_ONE_TOPIC = 0.09
_FAINT = 0.005
_SUREST = 16  # log-odds, summed over the fields
# Log-odds, fitted once on development tasks of 10 to 40 examples against unrelated mail. They are
# three times as steep as that fit, so that a text which passes keeps its values' confidence.
_BIAS = -12.3
_WORDS = 46  # the words near a value are those of the examples
_KNOWN_FORMAT = 37  # a code is formed just as a marked one
_USUAL_FIELDS = 2.3  # the fields that the examples have are there
_SURENESS = 1.45  # and they are sure
_MISSING_CODE = -5.8  # dates and amounts stand in any mail, so it is the code that tells
_CLUTTER = -3.2  # among many candidates, some look good by chance


class Relevance(NamedTuple):
    words: Array  # the codes of the examples' telling words, sorted
    word_shares: Array  # the share of marked examples that has each
    field_shares: Array  # likewise for each field
    leniency: Array  # one number: what a likeness is multiplied by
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
        strict = cls(
            known,
            shares,
            weights @ has_field,
            np.ones(1),
            _digests(data.tokens, data.traits)[weights > 0],
        )
        # Each example is compared with the others alone, as new mail will be.
        usual = np.median(strict._likeness(data.tokens, data.traits, data.values, weights))
        count = np.count_nonzero(weights)
        usual = (count * usual + 2 * _ONE_TOPIC) / (count + 2)
        return strict._replace(leniency=np.array([max(1, _ONE_TOPIC / (usual + _FAINT))]))

    def chances(
        self, tokens: Tokens, traits: Traits, found: Candidates, right: Array, codes: Array
    ) -> Array:
        """For each text. `right` is each candidate's chance if its text is relevant.

        `codes` are the fields whose values are codes.
        """
        count, texts = len(tokens.origins), tokens.owners[found.ranges.first]
        if not len(self.words):
            return np.ones(count)
        likeness, known_format = np.zeros((2, count))
        fields = np.zeros((count, len(self.field_shares)))
        np.maximum.at(fields, (texts, found.labels), right)
        np.maximum.at(known_format, texts, found.known_format * right)
        best = right >= np.minimum(fields.max(axis=1)[texts], 0.5)
        np.maximum.at(
            likeness, texts[best], self._likeness(tokens, traits, found.ranges.take(best))
        )
        log_odds = np.log((fields + 1e-3) / (1 - fields + 1e-3))
        is_example = np.isin(_digests(tokens, traits), self.digests)
        chances = chance(
            _BIAS
            + _WORDS * np.sqrt((likeness + _FAINT) * self.leniency)
            + _KNOWN_FORMAT * known_format
            + _USUAL_FIELDS * fields @ self.field_shares / self.field_shares.sum()
            + _SURENESS * (log_odds.clip(0) @ self.field_shares).clip(max=_SUREST)
            + _MISSING_CODE * (1 - fields[:, codes]) @ self.field_shares[codes]
            + _CLUTTER * np.log1p(np.bincount(texts, minlength=count))
        )
        return np.where(is_example, 1, chances)

    def _likeness(
        self, tokens: Tokens, traits: Traits, values: Ranges, own_shares: Array | None = None
    ) -> Array:
        """About the cosine between the words around each value and those of the examples."""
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
        if own_shares is not None:
            shares = (shares - own_shares[texts]).clip(0) / (1 - own_shares[texts]).clip(1e-3)
        sizes = (is_new.sum(axis=1) + _PADDING) * self.word_shares.sum()
        return np.asarray(np.sqrt(shares).sum(axis=1) / np.sqrt(sizes))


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
    """Those of any mail, in a dozen languages."""
    text = Path(__file__).with_name("common_words.txt").read_text("utf-8")
    return Vocabulary(np.unique(mixed(spelling(tokenize([text]))["lower"])))
