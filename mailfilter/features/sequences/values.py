"""Describe whole values, each a range of tokens: their shapes, and the words around them.

As with traits, a description is a stable code, and stored weights depend on it.
"""

from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array
from mailfilter.features.sequences.spelling import JOINED, NEW_LINE
from mailfilter.features.sequences.tokens import Tokens
from mailfilter.features.sequences.traits import Traits, code

_MIX = np.uint64(0x9E3779B97F4A7C15)
_REACH = 16  # tokens within which a word counts as near a value
_QUANTITIES = [code(kind) for kind in ("date", "time", "amount")]


class Ranges(NamedTuple):
    first: Array  # token
    last: Array

    def take(self, chosen: Array) -> "Ranges":
        return Ranges(self.first[chosen], self.last[chosen])

    def ids(self) -> Array:
        return np.asarray(self.first.astype(np.int64) << 32 | self.last)

    def spread(self) -> tuple[Array, Array]:
        """The tokens of one range after another, and where each range begins among them."""
        sizes = self.last - self.first + 1
        begins = np.cumsum(sizes) - sizes
        return np.repeat(self.first - begins, sizes) + np.arange(sizes.sum()), begins


def mixed(*parts: Array | int) -> Array:
    """One 64-bit key for each combination of the parts."""
    key = np.zeros(1, np.uint64)
    for part in parts:
        key = (key ^ key >> np.uint64(29) ^ np.asarray(part).astype(np.uint64)) * _MIX
    return key


def shapes_of(tokens: Tokens, traits: Traits, values: Ranges) -> Traits:
    first, last = values
    inside, begins = values.spread()
    place = inside - np.repeat(first, last - first + 1)
    sizes = tokens.ends[inside] - tokens.starts[inside]
    own = {name: traits[name][inside] for name in ("number", "letter", "upper", "sign", "gap")}

    def total(amounts: Array) -> Array:
        return np.add.reduceat(amounts.astype(np.uint64), begins)

    def union(bits: Array) -> Array:
        return np.bitwise_or.reduceat(bits.astype(np.uint64), begins)

    signs = np.uint64(1) << (own["sign"] % 61).astype(np.uint64)
    kinds = np.where(own["number"], 1, np.where(own["letter"], 3 - own["upper"], own["sign"]))
    pattern, places = traits["pattern"][first], traits["pattern_place"]
    is_whole = (places[first] % 2 == 0) & (places[last] > 2) & (pattern == traits["pattern"][last])
    return {
        "length": total(sizes).astype(np.int64),
        "digits": total(sizes * own["number"]).astype(np.int64),
        "letters": union(own["letter"] * (2 - own["upper"])),  # none, capitals, others or both
        "signs": union(signs * (own["sign"] > 0)),
        "words": 1 + total((own["gap"] > JOINED) & (place > 0)).astype(np.int64),
        "lines": total((own["gap"] >= NEW_LINE) & (place > 0)) > 0,
        "outline": total(mixed(place, kinds) >> np.uint64(20)),
        "mask": total(mixed(place, kinds, sizes) >> np.uint64(20)),
        "spelling": total(mixed(place, traits["lower"][inside]) >> np.uint64(20)),
        "leading letters": traits["lower"][first] * traits["letter"][first],
        "opening": traits["outline"][first],
        "pattern": mixed(pattern, is_whole) * (pattern > 0),
        "quantity": is_quantity(traits, values) & is_whole,
        "cut": _goes_on(traits, first, -1) | _goes_on(traits, last, 1),
    }


def is_quantity(traits: Traits, values: Ranges) -> Array:
    """Whether each is a date, a time or an amount, or a part of one."""
    at_first, at_last = traits["pattern"][values.first], traits["pattern"][values.last]
    return np.asarray(np.isin(at_first, _QUANTITIES) & (at_first == at_last))


def words_beside(tokens: Tokens, traits: Traits, edges: Array, steps: range) -> Array:
    """Step x value: the stems of the words before (negative steps) or after these tokens, or 0."""
    words = np.flatnonzero(traits["letter"])
    if not len(words):
        return np.zeros((len(steps), len(edges)), np.uint32)
    here = (
        words.searchsorted(edges, "left")
        if steps[0] < 0
        else words.searchsorted(edges, "right") - 1
    )
    numbers = here + np.array(steps)[:, None]
    near = words.take(numbers, mode="clip")
    is_near = (numbers >= 0) & (numbers < len(words)) & (abs(near - edges) <= _REACH)
    return np.asarray(
        _stems(traits, near) * (is_near & (tokens.owners[near] == tokens.owners[edges]))
    )


def _stems(traits: Traits, words: Array) -> Array:
    """The first four letters, which serve as a stem in any language."""
    return np.where(prefix := traits["prefix4"][words], prefix, traits["lower"][words])


def _goes_on(traits: Traits, edges: Array, step: int) -> Array:
    """Whether the value is only part of something longer, as 10.25 is of 10.25.0.1."""

    def beside(name: str, steps: int) -> Array:
        return np.asarray(traits[name].take(edges + steps, mode="clip"))

    def is_joined(steps: int) -> Array:
        there = (edges + steps * step >= 0) & (edges + steps * step < len(traits["gap"]))
        return np.asarray(there & (beside("gap", steps * step + (step < 0)) == JOINED))

    bridged = beside("joiner", step) & is_joined(2) & beside("spaced", 2 * step)
    return np.asarray(is_joined(1) & (beside("spaced", step) | bridged))
