"""Say in the message's own words what moved its score."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array, Floats, Indices
from mailfilter.features.folding import FOLDED, KINDS, room_for_origins
from mailfilter.features.grams import Representation, hash_windows, occurrences
from mailfilter.features.weighting.base import Bag
from mailfilter.mail.view import View
from mailfilter.models.spam.feature_tables import table_bits
from mailfilter.models.spam.recipe import Recipe
from mailfilter.models.spam.zones import ZONES, Units, end_to_end, units_of, zone_texts

_SKIPPED = "…"
_LONGEST_PHRASE = 8  # characters
_WORDLIKE = re.compile(r"[^\W_]")


class Clue(NamedTuple):
    text: str  # a word, or the words of a pattern with "…" for each one skipped
    where: str  # the zone
    weight: float  # its share of the score; positive is spammy


def find_clues(view: View, recipe: Recipe, effects: Floats) -> list[Clue]:
    """Strongest first. A character n-gram is credited to the word in which most of it lies."""
    texts = zone_texts(view)
    joined = "".join(texts)
    origins = room_for_origins(len(joined), len(texts))
    units = units_of(*end_to_end(texts), FOLDED, KINDS, origins)
    starts, ends = origins[units.starts], origins[units.ends - 1] + 1
    words = [
        joined[span][:100]
        for first, end, _ in units.spans[0].tolist()  # or a phrase would run into the next zone
        for span in word_spans(joined, starts[first:end].tolist(), ends[first:end].tolist())
    ]
    totals: dict[tuple[str, int], float] = defaultdict(float)
    for (representation, _), bag in zip(recipe.columns, recipe.extract(view), strict=True):
        own, effects = np.split(effects, [len(bag.slots)])
        shares = _shares(bag, own, _hashed(units, representation)).tolist()
        for key, share in zip(_phrases(units, words, representation), shares, strict=True):
            totals[key] += share
    clues = (Clue(text, ZONES[zone].name, weight) for (text, zone), weight in totals.items())
    return sorted((c for c in clues if c.weight and c.text), key=lambda clue: -abs(clue.weight))


def word_weights(clues: Iterable[Clue]) -> dict[tuple[str, str], float]:
    """By zone and word. The words of a clue share its weight."""
    weights: dict[tuple[str, str], float] = defaultdict(float)
    for text, zone, weight in clues:
        words = [word for word in text.split(" ") if word != _SKIPPED] or [text]
        for word in words:
            weights[zone, word] += weight / len(words)
    return weights


def word_spans(text: str, starts: Sequence[int], ends: Sequence[int]) -> list[slice]:
    """Where each token's word is. In a script without spaces, that is a phrase of several."""
    spans = list(map(slice, starts, ends))
    first = 0
    for last, span in enumerate(spans, 1):
        pair = text[span.start : span.stop + 1]
        if last < len(spans) and starts[last] == span.stop and _is_unspaced(pair):
            continue
        pieces = -((first - last) // _LONGEST_PHRASE)
        cuts = [first + (last - first) * piece // pieces for piece in range(pieces + 1)]
        for start, end in pairwise(cuts):
            spans[start:end] = [slice(starts[start], ends[end - 1])] * (end - start)
        first = last
    return spans


def _is_unspaced(pair: str) -> bool:
    """For a token and the character after it, where the next token starts."""
    return len(pair) == 2 and pair.isalpha() and not any(map(str.isascii, pair))


def _hashed(units: Units, representation: Representation) -> Indices:
    """The slot of each occurrence."""
    of_characters, patterns = representation
    spans, bits = units.spans[int(of_characters)], table_bits(representation)
    return hash_windows(units.codes if of_characters else units.hashes, spans, patterns, bits)


def _shares(bag: Bag, effects: Floats, occurring: Indices) -> Array:
    """What each occurrence adds to the score."""
    _, inverse, repeats = np.unique(occurring, return_inverse=True, return_counts=True)
    return np.asarray((effects[np.argsort(bag.slots)] / repeats)[inverse])


def _phrases(
    units: Units, words: list[str], representation: Representation
) -> Iterator[tuple[str, int]]:
    """The text and zone of each occurrence."""
    of_characters, patterns = representation
    # A lone full stop would gather the n-grams of every host name and explain nothing.
    wordlike = [number for number, word in enumerate(words) if _WORDLIKE.search(word)]
    names, word_ends = [*(words[n] for n in wordlike), ""], units.ends[wordlike]
    for zone, pattern, lasts in occurrences(units.spans[int(of_characters)], patterns):
        backs = range(pattern.bit_length() - 1, -1, -1)
        if of_characters:
            middles = np.array(lasts) - len(backs) // 2
            zone_words = np.searchsorted(
                word_ends, [lasts.start - len(backs) + 1, lasts.stop], "right"
            )
            first, last = zone_words[0], zone_words[1] - 1
            for number in np.searchsorted(word_ends, middles, "right").tolist():
                yield names[min(number, last)] if first <= last else "", zone
        else:
            for end in lasts:
                shown = [words[end - back] if pattern >> back & 1 else _SKIPPED for back in backs]
                # The characters of one phrase are each named by all of it.
                distinct = set(shown) - {_SKIPPED}
                yield distinct.pop() if len(distinct) == 1 else " ".join(shown), zone
