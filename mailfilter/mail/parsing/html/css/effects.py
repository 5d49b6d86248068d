"""Tell how much of an element a clip, a filter or a transform leaves: 0 for nothing, 1 for all."""

import math

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.lengths import NORMAL_SIZE, SCREEN, UNKNOWN, length
from mailfilter.mail.parsing.html.css.tokens import piece, word
from mailfilter.mail.parsing.html.tables import look_up, table_of

FAR = 900.0  # pixels to the left or up, beyond which text is off the screen
SLIT = 3.0  # pixels, in which no text can be read

_RECT, _INSET, _ROUND, _POLYGON, _OPACITY, _SCALE, _TRANSLATE, _MATRIX = range(8)
_FUNCTIONS = table_of(
    {
        "rect": _RECT,
        "inset": _INSET,
        "circle ellipse": _ROUND,
        "polygon": _POLYGON,
        "opacity": _OPACITY,
        "scale scalex scaley scale3d": _SCALE,
        "translate translatex translatey translate3d": _TRANSLATE,
        "matrix": _MATRIX,
    }
)


@compiled_part
def is_far(offset: float) -> bool:
    """Sideways. A page scrolls to the right, but nobody follows it through screens of nothing."""
    return offset <= -FAR or 5 * FAR <= offset < UNKNOWN


@compiled_part
def nth_length(css: Bytes, at: int, end: int, place: int, whole: float, absent: float) -> float:
    start = at
    for _ in range(place + 1):
        start, at = piece(css, at, end)
    return length(css, start, at, NORMAL_SIZE, whole, False) if start < at else absent


@compiled_part
def scaled(css: Bytes, at: int, end: int) -> float:
    across = nth_length(css, at, end, 0, 1.0, 1.0)
    return min(abs(across), abs(nth_length(css, at, end, 1, 1.0, across)))


@compiled_part
def moved(css: Bytes, at: int, end: int) -> float:
    across, down = nth_length(css, at, end, 0, SCREEN, 0.0), nth_length(css, at, end, 1, 100.0, 0.0)
    return 0.0 if is_far(across) or down <= -FAR else 1.0


@compiled_part
def _left_by(css: Bytes, function: int, at: int, end: int) -> float:
    if function == _SCALE:
        return scaled(css, at, end)
    if function == _TRANSLATE:
        return moved(css, at, end)
    whole = 1.0 if function == _OPACITY else SCREEN
    top = nth_length(css, at, end, 0, whole, UNKNOWN)
    right = nth_length(css, at, end, 1, whole, top)
    bottom = nth_length(css, at, end, 2, whole, top)
    left = nth_length(css, at, end, 3, whole, right)
    if function == _OPACITY:
        return top
    if function == _MATRIX:
        return math.sqrt(abs(top * left - right * bottom))
    if function == _RECT:
        is_empty = bottom - (top if top < UNKNOWN else 0) < SLIT
        is_empty |= right - (left if left < UNKNOWN else 0) < SLIT
    elif function == _INSET:
        is_empty = SCREEN <= top + bottom < UNKNOWN or SCREEN <= left + right < UNKNOWN
    elif function == _POLYGON:
        is_empty = top == bottom == nth_length(css, at, end, 4, whole, top) and right == left
    else:
        is_empty = function == _ROUND and top < SLIT
    return 0.0 if is_empty else 1.0


@compiled_part
def left_by_functions(css: Bytes, at: int, end: int) -> float:
    share = 1.0
    while at < end:
        start, at = piece(css, at, end)
        name, after = word(css, start, at)
        if after < at:
            share *= _left_by(css, look_up(_FUNCTIONS, name), after + 1, at - 1)
    return share
