"""Work out the traits that a token's own characters decide, and those of the space before it.

A word's shape has X for each capital, x for each small letter, 9 for each digit and so on. Its
outline has each kind of sign once, in order: "Xx-9" for "Route-66".
"""

import unicodedata

import numpy as np

from mailfilter.arrays import Array, code_points
from mailfilter.features.sequences.tokens import Tokens, translated
from mailfilter.jit import inlined, jit

# The kinds of gap before a token.
JOINED, SPACE, WIDE, NEW_LINE, NEW_PARAGRAPH, EDGE = range(1, 7)

_CODES = (
    "word lower shape outline prefix1 prefix2 prefix3 prefix4"
    " suffix1 suffix2 suffix3 suffix4 suffix5"
).split()
_WORD, _LOWER, _SHAPE, _OUTLINE, _PREFIX = range(5)
_SUFFIX = _CODES.index("suffix1")
_SHAPES = {"Lu": "X", "Ll": "x", "Lo": "o", "Nd": "9", "Sc": "$", "So": "*", "Mn": "x", "Mc": "o"}
_SHAPED_LENGTH = 40
_MIX = np.uint64(0x9E3779B97F4A7C15)


def spelling(tokens: Tokens) -> dict[str, Array]:
    """Stable 32-bit codes, 0 for an affix as long as its word; and a few flags."""
    points, starts, ends = code_points(tokens.joined), tokens.starts, tokens.ends
    lowers = translated(points, lambda c: ord(unicodedata.normalize("NFKC", c).casefold()[0]))
    shapes = translated(points, lambda c: ord(_SHAPES.get(unicodedata.category(c), c)))
    traits = dict(zip(_CODES, _spell(points, lowers, shapes, starts, ends), strict=True))
    first_shape, sign = shapes[starts], lowers[starts] * (ends - starts == 1)
    traits["number"] = first_shape == ord("9")
    traits["notable"] = traits["number"] | (first_shape == ord("X")) | (first_shape == ord("o"))
    is_letter = translated(points[starts], str.isalpha) > 0
    traits["letter"], traits["upper"] = (
        is_letter,
        (first_shape == ord("X")) & (shapes[ends - 1] == ord("X")),
    )
    # A number, or a word of a script that has capitals: others may touch a value without a space.
    traits["spaced"] = traits["number"] | (is_letter & (first_shape != ord("o")))
    traits["sign"] = sign * ~(is_letter | traits["number"])
    traits["colon"] = sign == ord(":")
    traits["joiner"] = np.any([sign == ord(joiner) for joiner in ".-'’"], axis=0)
    gap, indent = _space(points, starts, ends)
    if tokens.as_words:
        gap[:], indent[:] = SPACE, 1
    openings = tokens.bounds[:-1][np.diff(tokens.bounds) > 0]
    gap[openings], indent[openings] = EDGE, 1
    return traits | {"gap": gap, "indent": indent}


@inlined
def _mixed(code: np.uint32, point: np.uint32) -> np.uint32:
    return np.uint32((np.uint64(code) << np.uint64(21) ^ np.uint64(point)) * _MIX >> np.uint64(32))


@jit
def _spell(points: Array, lowers: Array, shapes: Array, starts: Array, ends: Array) -> Array:
    codes = np.zeros((_SUFFIX + 5, len(starts)), np.uint32)
    for token in range(len(starts)):
        start, end = starts[token], ends[token]
        word = lower = shape = outline = suffix = np.uint32(1)
        for at in range(start, end):
            if 1 <= at - start <= 4:
                codes[_PREFIX + at - start - 1, token] = lower
            word, lower = _mixed(word, points[at]), _mixed(lower, lowers[at])
            if at < start + 3 or at >= end - 2:
                shape = _mixed(shape, shapes[at])
        for at in range(start, min(end, start + _SHAPED_LENGTH)):
            earlier = start
            while shapes[earlier] != shapes[at]:
                earlier += 1
            if earlier == at:
                outline = _mixed(outline, shapes[at])
        for back in range(min(5, end - start - 1)):
            codes[_SUFFIX + back, token] = suffix = _mixed(suffix, lowers[end - 1 - back])
        codes[_WORD, token], codes[_LOWER, token] = word, lower
        codes[_SHAPE, token] = _mixed(shape, np.uint32(end - start > 5))
        codes[_OUTLINE, token] = outline
    return codes


@jit
def _space(points: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """The kind of gap before each token, and the size class of the indentation that it ends in."""
    gaps, indents = np.zeros(len(starts), np.uint32), np.zeros(len(starts), np.uint32)
    for token in range(1, len(starts)):
        breaks = width = 0
        for point in points[ends[token - 1] : starts[token]]:
            if point == ord("\n"):
                breaks, width = breaks + 1, 0
            else:
                width += 8 if point == ord("\t") else 1
        gaps[token] = NEW_LINE + (breaks > 1) if breaks else JOINED + min(width, 2)
        indents[token] = 1 + (width > 0) + (width > 8)
    return gaps, indents
