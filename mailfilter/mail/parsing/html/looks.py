"""Work out from an element's style, and its parent's look, whether a reader sees its text."""

import math

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.attributes import attribute
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.cascade import (
    IN_ATTRIBUTE,
    UNLAYERED,
    take_block,
    take_deferred,
)
from mailfilter.mail.parsing.html.css.colours import (
    BLACK,
    CURRENT,
    WHITE,
    attribute_colour,
    is_faint,
    over,
)
from mailfilter.mail.parsing.html.css.effects import SLIT, is_far
from mailfilter.mail.parsing.html.css.lengths import INVALID, NORMAL_SIZE, UNKNOWN
from mailfilter.mail.parsing.html.css.matching import take_rules
from mailfilter.mail.parsing.html.css.properties import (
    ABSOLUTE,
    ANIMATION,
    AS_BLOCK,
    AS_CELL,
    AS_TABLE,
    BACKGROUND,
    BOTTOM,
    CLIP,
    CLIP_PATH,
    COLOUR,
    CONTENT,
    CONTENTS,
    DEFAULTS,
    DISPLAY,
    FILL,
    FILTER,
    FIXED,
    FLOAT,
    HEIGHT,
    IMAGE,
    INDENT,
    INLINE,
    INLINE_BOX,
    LEFT,
    MARGIN_LEFT,
    MARGIN_TOP,
    MAX_HEIGHT,
    MAX_WIDTH,
    NOT_DISPLAYED,
    OPACITY,
    OUTLINE,
    OVERFLOW,
    POSITION,
    RIGHT,
    ROOM,
    SCALE,
    SIZE,
    STATIC,
    TOP,
    TRANSFORM,
    TRANSLATE,
    VISIBILITY,
    WIDTH,
)
from mailfilter.mail.parsing.html.css.tokens import tidy
from mailfilter.mail.parsing.html.state import (
    LINE_GAP,
    MAX_CSS_BYTES,
    NO_GAP,
    PROPERTIES,
    WORD_GAP,
    Element,
    State,
)
from mailfilter.mail.parsing.html.tags import (
    BLOCK,
    CELL,
    FOREIGN,
    OWN_LOOK,
    TABLE,
    TABLE_PART,
    UNSHOWN,
)
from mailfilter.mail.parsing.names import keys

# The bits of an element's `hiding`, which its children inherit.
(
    REMOVED,  # takes no room, and nothing in it can show
    _ERASED,  # nothing in it can show
    _CLIPPED,  # by a box that a positioned element escapes
    _CLIPPED_FAST,  # by one that only a fixed element escapes
    INDENTED,  # the first line is off the screen
    _FOLDED,  # in a closed <details>, but not in its summary
    _UNDRAWN,  # in SVG, but not in its text
    _OUTLINED,  # shows whatever its colour
    KEEPS_LINES,
) = (1 << bit for bit in range(9))
_UNSEEN = _OUTLINED - 1

_STYLE, _HIDDEN, _POPOVER, _BGCOLOR, _BACKGROUND, _COLOR, _SIZE, _TEXT, _OPEN, _SHADOW = keys(
    "style hidden popover bgcolor background color size text open shadowrootmode"
)
_A, _FONT, _BODY, _DETAILS, _SUMMARY, _DIALOG, _SVG, _FOREIGN_OBJECT, _MARQUEE = keys(
    "a font body details summary dialog svg foreignobject marquee"
)
_PREFORMATTED = keys("pre listing")
_CONTROLS = keys("button select textarea mark")
_UNDRAWN_SVG = keys("defs desc metadata symbol clippath mask pattern marker annotation")
_STYLING = (_STYLE, _HIDDEN, _POPOVER, _BGCOLOR, _BACKGROUND)


@compiled_part
def set_canvas(element: Element) -> None:
    element.hiding, element.is_hidden, element.visibility = 0, False, 1
    element.size, element.opacity, element.zoom, element.x, element.y = NORMAL_SIZE, 1, 1, 0, 0
    element.colour, element.fill, element.background = BLACK, CURRENT, WHITE


@compiled_part
def usual_gap(kind: int) -> int:
    return LINE_GAP if kind & BLOCK else WORD_GAP if kind & CELL else NO_GAP


@compiled_part
def judge(element: Element) -> None:
    fill = element.colour if element.fill == CURRENT else element.fill
    element.is_hidden = (
        element.hiding & _UNSEEN != 0
        or not element.visibility
        or element.size * element.zoom < SLIT
        or is_far(element.x)
        or is_far(element.y)
        or is_faint(
            UNKNOWN if element.hiding & _OUTLINED else fill, element.background, element.opacity
        )
    )


@compiled_part
def takes_room(element: Element) -> bool:
    """Whether its hidden text parts the words around it, as a white letter does."""
    return bool(element.hiding & _UNSEEN == 0 and element.size >= SLIT)


@compiled_part
def _set_colour(state: State, html: Bytes, name: int, slot: int) -> None:
    start, end = attribute(state, name)
    colour = attribute_colour(html, start, end) if start < end else INVALID
    if not math.isnan(colour):
        state.values[slot] = colour


@compiled_part
def _take_tag(state: State, html: Bytes, element: Element) -> None:
    """What a browser's own style sheet says, and the attributes that are older than CSS."""
    values, tag, kind = state.values, element.tag, element.kind
    if tag == _FONT:
        _set_colour(state, html, _COLOR, COLOUR)
        if attribute(state, _SIZE)[0]:
            values[SIZE] = NORMAL_SIZE
    elif tag == _A:
        values[COLOUR] = UNKNOWN
    elif kind & TABLE_PART or tag in (_BODY, _MARQUEE):
        _set_colour(state, html, _BGCOLOR, BACKGROUND)
        start, end = attribute(state, _BACKGROUND)
        values[IMAGE] = start < end
        if tag == _BODY:
            _set_colour(state, html, _TEXT, COLOUR)
        elif kind & TABLE and state.is_quirky:
            values[SIZE], values[COLOUR] = NORMAL_SIZE, state.open[2].colour
    elif tag in _CONTROLS:
        values[SIZE], values[COLOUR], values[BACKGROUND] = NORMAL_SIZE, BLACK, UNKNOWN
    elif tag in _PREFORMATTED:
        element.hiding |= KEEPS_LINES
    if kind & TABLE_PART:
        values[DISPLAY] = AS_CELL if kind & CELL else AS_TABLE
    elif kind & BLOCK or tag == _BODY:
        values[DISPLAY] = AS_BLOCK
    is_closed = tag in (_DETAILS, _DIALOG) and not attribute(state, _OPEN)[0]
    if (
        attribute(state, _HIDDEN)[0]
        or attribute(state, _POPOVER)[0]
        or (is_closed and tag == _DIALOG)
    ):
        values[DISPLAY] = NOT_DISPLAYED
    if element.hiding & _FOLDED:
        element.hiding ^= _FOLDED if tag == _SUMMARY else _FOLDED | _ERASED
    if is_closed:
        element.hiding |= _FOLDED
    if kind & UNSHOWN and not attribute(state, _SHADOW)[0]:
        element.hiding |= REMOVED
    if kind & FOREIGN:
        if tag in _UNDRAWN_SVG:
            element.hiding |= REMOVED
        elif tag == _SVG:
            element.hiding |= _UNDRAWN | _OUTLINED
        elif tag in (_TEXT, _FOREIGN_OBJECT):
            element.hiding &= ~_UNDRAWN


@compiled_part
def _paint(state: State, element: Element) -> None:
    values = state.values
    element.size, element.fill, element.visibility = values[SIZE], values[FILL], values[VISIBILITY]
    if values[COLOUR] != CURRENT:
        element.colour = values[COLOUR]
    if values[OUTLINE]:
        element.hiding |= _OUTLINED
    if state.is_painted and (values[POSITION] >= ABSOLUTE or values[MARGIN_TOP] < 0):
        element.background = UNKNOWN  # it may lie over anything
    shade = element.colour if values[BACKGROUND] == CURRENT else values[BACKGROUND]
    element.background = UNKNOWN if values[IMAGE] else over(shade, element.background)
    state.is_painted |= element.background != WHITE


@compiled_part
def _place(state: State, element: Element, is_box: bool) -> None:
    """Much of this does not apply to an inline element, which is no box."""
    values = state.values
    position = values[POSITION]
    if position >= ABSOLUTE:
        element.hiding &= ~_CLIPPED
    if position == FIXED:
        element.hiding &= ~_CLIPPED_FAST
        element.x = element.y = 0
    if position != STATIC:
        element.x += values[LEFT] or -values[RIGHT]
        element.y += values[TOP] or -values[BOTTOM]
        if element.hiding & _CLIPPED:
            element.hiding |= _CLIPPED_FAST
    element.x += values[MARGIN_LEFT]
    element.opacity *= min(values[OPACITY], 1.0) * min(values[FILTER], 1.0)
    if values[CLIP_PATH] == 0 or (position >= ABSOLUTE and values[CLIP] == 0):
        element.hiding |= _ERASED
    if not is_box:
        return
    element.y += min(values[MARGIN_TOP], 0.0)
    element.zoom *= values[TRANSFORM] * values[SCALE] * values[TRANSLATE]
    if state.ranks[INDENT] >= 0:
        element.hiding = element.hiding & ~INDENTED | (INDENTED if is_far(values[INDENT]) else 0)
    if values[CONTENT] == 0:
        element.hiding |= _ERASED
    narrowest = min(values[MAX_WIDTH], values[WIDTH], values[MAX_HEIGHT], values[HEIGHT])
    # A table and its parts grow to fit what they hold, and the page's own overflow is the window's.
    grows = values[DISPLAY] == AS_CELL or values[DISPLAY] == AS_TABLE or state.depth <= 2
    if values[OVERFLOW] == 0 and max(narrowest, values[ROOM] / 4) < SLIT and not grows:
        element.hiding |= _CLIPPED if position == STATIC else _CLIPPED_FAST


@compiled_part
def _restyle(state: State, html: Bytes, element: Element, parent: Element) -> None:
    values = state.values
    for slot in range(PROPERTIES):
        values[slot], state.ranks[slot] = DEFAULTS[slot], -1
    values[COLOUR], values[FILL], values[SIZE] = parent.colour, parent.fill, parent.size
    values[VISIBILITY], state.deferred_count = parent.visibility, 0
    _take_tag(state, html, element)
    if state.step_count:
        take_rules(state, html, parent)
    start, end = attribute(state, _STYLE)
    if start < end:
        first = element.css_end
        end = tidy(state, html, start, end, first, MAX_CSS_BYTES, True)
        take_block(state, element, parent, first, end, IN_ATTRIBUTE + UNLAYERED, True)
        if element.variable_count > parent.variable_count:
            element.css_end = end
    if state.deferred_count:
        take_deferred(state, element, parent)

    display = values[DISPLAY]
    if display > CONTENTS and (values[FLOAT] or values[POSITION] >= ABSOLUTE):
        display = max(display, AS_TABLE)
    if display == NOT_DISPLAYED:
        element.hiding |= REMOVED
    elif display >= AS_CELL:
        element.gap = WORD_GAP if display == AS_CELL else LINE_GAP
    else:  # the columns of a newsletter are inline boxes
        element.gap = min(element.gap, WORD_GAP if display == INLINE_BOX else NO_GAP)
    _paint(state, element)
    # An animation may well fade it in.
    if (state.step_count or start < end) and display > CONTENTS and not values[ANIMATION]:
        _place(state, element, display > INLINE)
    judge(element)


@compiled_part
def style(state: State, html: Bytes, parent: Element) -> None:
    """Of the newest element, which starts as a copy of its parent. Its attributes are listed."""
    element = state.open[state.depth]
    element.gap = usual_gap(element.kind)
    is_plain = not (
        state.step_count
        or element.kind & (UNSHOWN | OWN_LOOK | FOREIGN)
        or element.hiding & _FOLDED
        or element.tag in (_FONT, _BODY, _A)
        or element.kind & TABLE
    )
    for number in range(state.attribute_count):
        is_plain &= state.attributes[number].name not in _STYLING
    if not is_plain:
        _restyle(state, html, element, parent)
