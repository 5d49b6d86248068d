"""Turn a declaration into values of the properties that bear on what is seen.

`state.values` holds a number for each. Places and colours aside, a greater one shows more.
"""

import math

import numpy as np

from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.colours import CURRENT, TRANSPARENT, colour
from mailfilter.mail.parsing.html.css.effects import (
    left_by_functions,
    moved,
    nth_length,
    scaled,
)
from mailfilter.mail.parsing.html.css.lengths import INVALID, NORMAL_SIZE, SCREEN, UNKNOWN, length
from mailfilter.mail.parsing.html.css.tokens import OPEN, piece, word
from mailfilter.mail.parsing.html.state import PROPERTIES, Element, State
from mailfilter.mail.parsing.html.syntax import DOT, is_digit
from mailfilter.mail.parsing.html.tables import ABSENT, look_up, table_of
from mailfilter.mail.parsing.names import keys

COLOUR, FILL, BACKGROUND, SIZE, VISIBILITY, DISPLAY, POSITION, OVERFLOW, CONTENT = range(9)
IMAGE, OUTLINE, FLOAT, ANIMATION = range(9, 13)  # 1 for anything but "none"
OPACITY, FILTER, CLIP, CLIP_PATH, TRANSFORM, SCALE, TRANSLATE = range(13, 20)  # as in `effects`
HEIGHT, MAX_HEIGHT, WIDTH, MAX_WIDTH, ROOM = range(20, 25)
LEFT, RIGHT, TOP, BOTTOM, MARGIN_LEFT, MARGIN_TOP, INDENT = range(25, PROPERTIES)
_ALL, _FONT, _BACKGROUNDS, _MARGINS, _INSETS, _BACKGROUND_CLIP = range(PROPERTIES, PROPERTIES + 6)

NOT_DISPLAYED, CONTENTS, INLINE, INLINE_BOX, AS_CELL, AS_TABLE, AS_BLOCK = range(7)
STATIC, RELATIVE, ABSOLUTE, FIXED = range(4)

DEFAULTS = np.zeros(PROPERTIES)
DEFAULTS[[VISIBILITY, OVERFLOW, CONTENT, *range(OPACITY, HEIGHT)]] = 1
DEFAULTS[[COLOUR, *range(HEIGHT, ROOM)]] = UNKNOWN
DEFAULTS[[FILL, SIZE, DISPLAY]] = CURRENT, NORMAL_SIZE, INLINE

NAMES = table_of(
    {
        "color": COLOUR,
        "-webkit-text-fill-color": FILL,
        "background-color": BACKGROUND,
        "font-size": SIZE,
        "visibility": VISIBILITY,
        "display": DISPLAY,
        "position": POSITION,
        "overflow overflow-x overflow-y": OVERFLOW,
        "content-visibility": CONTENT,
        "background-image": IMAGE,
        "text-shadow -webkit-text-stroke -webkit-text-stroke-width": OUTLINE,
        "float": FLOAT,
        "animation animation-name -webkit-animation": ANIMATION,
        "opacity -webkit-opacity": OPACITY,
        "filter -webkit-filter": FILTER,
        "clip": CLIP,
        "clip-path -webkit-clip-path": CLIP_PATH,
        "transform -webkit-transform": TRANSFORM,
        "scale zoom": SCALE,
        "translate": TRANSLATE,
        "height block-size": HEIGHT,
        "max-height max-block-size": MAX_HEIGHT,
        "width inline-size": WIDTH,
        "max-width max-inline-size": MAX_WIDTH,
        "min-height min-width padding padding-bottom": ROOM,
        "left inset-inline-start": LEFT,
        "right inset-inline-end": RIGHT,
        "top inset-block-start": TOP,
        "bottom inset-block-end": BOTTOM,
        "margin-left margin-inline-start": MARGIN_LEFT,
        "margin-top margin-block-start": MARGIN_TOP,
        "text-indent": INDENT,
        "all": _ALL,
        "font": _FONT,
        "background": _BACKGROUNDS,
        "margin": _MARGINS,
        "inset": _INSETS,
        "background-clip -webkit-background-clip": _BACKGROUND_CLIP,
    }
)
_DISPLAYS = table_of(
    {
        "none table-column table-column-group": NOT_DISPLAYED,
        "contents": CONTENTS,
        "inline ruby ruby-text math": INLINE,
        "inline-block inline-flex inline-grid inline-table -webkit-inline-box"
        " -webkit-inline-flex": INLINE_BOX,
        "table-cell": AS_CELL,
        "table table-row table-row-group table-header-group table-footer-group": AS_TABLE,
        "block flex grid flow flow-root list-item table-caption -webkit-box -webkit-flex": AS_BLOCK,
    }
)
_POSITIONS = table_of(
    {"static": STATIC, "relative sticky": RELATIVE, "absolute": ABSOLUTE, "fixed": FIXED}
)
_SHOWS = table_of({"hidden collapse clip scroll overlay": 0, "visible": 1})
_INHERIT, _UNSET, _NONE, _AUTO, _TEXT, _SMALLER = keys("inherit unset none auto text smaller")
_RESETS = keys("inherit unset initial revert revert-layer")


@compiled_part
def _offer(state: State, slot: int, value: float, rank: int, is_sure: bool) -> None:
    """A declaration that holds for some readers only can show text, but not hide it."""
    if math.isnan(value) or rank < state.ranks[slot]:
        return
    if value == UNKNOWN and slot > BACKGROUND:
        value = 1.0 if IMAGE <= slot <= ANIMATION else DEFAULTS[slot]
    held = state.values[slot]
    if is_sure:
        state.values[slot], state.ranks[slot] = value, rank
    elif slot <= BACKGROUND:
        state.values[slot] = held if value == held else UNKNOWN
    elif abs(value) < abs(held) if slot >= LEFT or slot == POSITION else value > held:
        state.values[slot] = value


@compiled_part
def _keyword(slot: int, name: int) -> float:
    if slot == DISPLAY:
        value = look_up(_DISPLAYS, name)
    elif slot == POSITION:
        value = look_up(_POSITIONS, name)
    elif name == _AUTO and slot != VISIBILITY:
        value = int(slot == CONTENT)
    else:
        value = look_up(_SHOWS, name)
    return INVALID if value == ABSENT else float(value)


@compiled_part
def _value(state: State, parent: Element, slot: int, at: int, end: int) -> float:
    css, is_strict = state.css, not state.is_quirky
    name, after = word(css, at, end)
    if at == end or (after == end and name in _RESETS):
        if slot in (COLOUR, SIZE, VISIBILITY) and (at == end or name in (_INHERIT, _UNSET)):
            return CURRENT if slot == COLOUR else parent.size if slot == SIZE else parent.visibility
        return float(DEFAULTS[slot])
    if slot <= BACKGROUND:
        return colour(css, at, end, is_strict)
    if VISIBILITY <= slot <= CONTENT:
        is_pair = after < end and slot in (DISPLAY, OVERFLOW)
        if is_pair and not math.isnan(_keyword(slot, word(css, after + 1, end)[0])):
            return _keyword(slot, name) if slot == OVERFLOW else UNKNOWN
        return _keyword(slot, name) if after == end else INVALID
    if IMAGE <= slot <= ANIMATION:
        return 0.0 if name == _NONE else 1.0
    if FILTER <= slot <= TRANSFORM:
        return left_by_functions(css, at, end)
    if slot in (SCALE, TRANSLATE):
        return scaled(css, at, end) if slot == SCALE else moved(css, at, end)
    if slot == ROOM:
        return max(state.values[ROOM] + 0.0, min(nth_length(css, at, end, 0, SCREEN, 0.0), SCREEN))
    if slot == OPACITY:
        return length(css, at, end, 1.0, 1.0, False)
    if slot == SIZE and name == _SMALLER:
        return float(parent.size / 1.2)
    amount = length(css, at, end, parent.size, parent.size if slot == SIZE else SCREEN, is_strict)
    return INVALID if amount < 0 and slot < LEFT else amount


@compiled_part
def _font_size(state: State, parent: Element, at: int, end: int) -> float:
    """Of the shorthand: the first length, which a family must follow. A bare number is a weight."""
    css = state.css
    while at < end:
        start, at = piece(css, at, end)
        if is_digit(css[start]) or css[start] == DOT:
            size = length(css, start, at, parent.size, parent.size, True)
            if not math.isnan(size):
                return size if at < end else INVALID
    return UNKNOWN


@compiled_part
def _backgrounds(state: State, at: int, end: int) -> tuple[float, float]:
    """The colour and the image of the shorthand."""
    css, shade, image = state.css, TRANSPARENT, 0.0
    while at < end:
        start, at = piece(css, at, end)
        found = colour(css, start, at, True) if start < at else INVALID
        if found == UNKNOWN and css[word(css, start, at)[1]] == OPEN:
            image = 1.0
        elif not math.isnan(found):
            shade = found
    return shade, image


@compiled_part
def declare(
    state: State, parent: Element, slot: int, at: int, end: int, rank: int, is_sure: bool
) -> None:
    """`slot` is from NAMES, and `state.css[at:end]` the value. An empty one means "unset"."""
    if slot < PROPERTIES:
        _offer(state, slot, _value(state, parent, slot, at, end), rank, is_sure)
    elif slot == _ALL:
        for each in range(PROPERTIES):
            _offer(state, each, DEFAULTS[each], rank, is_sure)
    elif slot == _FONT:
        _offer(state, SIZE, _font_size(state, parent, at, end), rank, is_sure)
    elif slot == _BACKGROUNDS:
        shade, image = _backgrounds(state, at, end)
        _offer(state, BACKGROUND, shade, rank, is_sure)
        _offer(state, IMAGE, image, rank, is_sure)
    elif slot == _BACKGROUND_CLIP:
        if word(state.css, at, end)[0] == _TEXT:
            _offer(state, OUTLINE, 1.0, rank, is_sure)
    else:
        top = nth_length(state.css, at, end, 0, SCREEN, 0.0)
        left = nth_length(state.css, at, end, 1, SCREEN, top)
        left = nth_length(state.css, at, end, 3, SCREEN, left)
        _offer(state, MARGIN_TOP if slot == _MARGINS else TOP, top, rank, is_sure)
        _offer(state, MARGIN_LEFT if slot == _MARGINS else LEFT, left, rank, is_sure)
