"""Find what could be a code, such as an order, serial or tracking number, and describe it.

A code is a run of letters and digits, perhaps with signs between them, that has a digit or is all
in capitals; or several short ones in a row, as in an IBAN. No issuer's format is built in.
"""

import numpy as np

from mailfilter.arrays import Array
from mailfilter.features.sequences.spelling import EDGE, JOINED, NEW_LINE, SPACE
from mailfilter.features.sequences.tokens import Tokens
from mailfilter.features.sequences.traits import Traits, code
from mailfilter.features.sequences.values import Ranges, mixed, words_beside

_SHORTEST, _SHORTEST_IN_CAPITALS, _LONGEST = 3, 5, 64
_LONGEST_IN_GROUP = 10
_LENGTHS = (4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 20, 28)
_DIGITS = (1, 3, 5, 7, 9, 12)


def codes_in(tokens: Tokens, traits: Traits) -> Ranges:
    """In order of their first tokens. A group overlaps its parts."""
    is_part, sign, gap = traits["spaced"], traits["sign"], traits["gap"]
    is_word = traits["letter"] & ~traits["upper"]
    after_part = _previous(is_part) & (gap == JOINED)
    # In a link a slash parts one code from the next, and after a word a dot ends "No."
    joins = np.isin(sign, (ord("/"), ord("."), ord("_"))) & ~_previous(is_word)
    joins = (joins & (traits["pattern"] != code("link"))) | (sign == ord("-"))
    bridges = joins & after_part & _next(is_part & (gap == JOINED))
    goes_on = (is_part & after_part) | bridges | _previous(bridges)
    runs = Ranges(*(np.flatnonzero(is_part & ~edge) for edge in (goes_on, _next(goes_on))))

    def has(flags: Array, ranges: Ranges) -> Array:
        counts = np.append(0, np.cumsum(flags, dtype=np.int32))
        return np.asarray(counts[ranges.last + 1] > counts[ranges.first])

    def lengths(ranges: Ranges) -> Array:
        return np.asarray(tokens.ends[ranges.last] - tokens.starts[ranges.first])

    has_digit, has_word, length = has(traits["number"], runs), has(is_word, runs), lengths(runs)
    is_code = np.where(
        has_digit, length >= _SHORTEST, ~has_word & (length >= _SHORTEST_IN_CAPITALS)
    )
    groups = runs.take(~has_word & (length <= np.where(has_digit, _LONGEST_IN_GROUP, 4)))
    follows = (groups.first == _previous(groups.last) + 1) & (gap[groups.first] == SPACE)
    follows[:1] = False
    groups = Ranges(groups.first[~follows & _next(follows)], groups.last[follows & ~_next(follows)])
    groups = groups.take(has(traits["number"], groups))
    found = Ranges(*map(np.append, runs.take(is_code), groups))
    found = found.take(lengths(found) <= _LONGEST)
    return found.take(np.argsort(found.ids()))


def describe_codes(
    tokens: Tokens, traits: Traits, codes: Ranges, shapes: Traits
) -> tuple[Array, Array]:
    """The keys of their features (feature x code), and how much each row of them counts."""
    (first, last), gap = codes, traits["gap"]
    length, digits, letters, signs = (shapes[n] for n in ("length", "digits", "letters", "signs"))
    before = words_beside(tokens, traits, first, range(-1, -7, -1))
    after = words_beside(tokens, traits, last, range(1, 4))
    overlaps = np.append(first[1:] <= last[:-1], False)
    overlaps |= first <= np.append(-1, np.maximum.accumulate(last)[:-1])
    prefix, is_first = traits["prefix2"][first], first == tokens.bounds[tokens.owners[first]]
    # What many formats share counts most. Rows of one name share their keys, as a bag of words.
    rows = [
        ("letters", 1, letters),
        ("small letters", 1, letters >= 2),
        ("signs", 1, signs),
        ("has signs", 1, signs > 0),
        ("capitals and digits alone", 1, (signs == 0) & (letters < 2)),
        ("pattern", 1, shapes["pattern"]),
        ("cut", 1, shapes["cut"]),
        ("group", 1, mixed(np.minimum(shapes["words"], 3), overlaps)),
        *((f"length {least}", 0.7, length >= least) for least in _LENGTHS),
        *((f"digits {least}", 0.7, digits >= least) for least in _DIGITS),
        *((name, 0.7, shapes[name]) for name in ("outline", "mask", "length", "spelling")),
        ("start", 0.7, np.where(prefix, prefix, traits["lower"][first])),
        ("sign before", 0.7, traits["sign"][first - 1] * ~is_first),
        ("gaps", 0.7, mixed(gap[first] >= NEW_LINE, np.append(gap, EDGE)[last + 1] >= NEW_LINE)),
        ("key", 0.7, traits["key"][first] | traits["key_above"][first]),
        ("word before", 0.7, before[0]),
        ("word after", 0.7, after[0]),
        *(("words before", 1 if near < 3 else 0.4, words) for near, words in enumerate(before)),
        *(("words after", 0.3, words) for words in after),
    ]
    keys = [mixed(code(name), values) for name, _, values in rows]
    return np.array(keys), np.array([weight for _, weight, _ in rows])


def _previous(flags: Array) -> Array:
    return np.append(flags[:1] & False, flags[:-1])


def _next(flags: Array) -> Array:
    return np.append(flags[1:], flags[:1] & False)
