"""The look that an element has before any CSS of the page, from its tag and attributes."""

import math

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.attributes import attribute
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.colours import (
    BLACK,
    attribute_colour,
)
from mailfilter.mail.parsing.html.css.lengths import INVALID, NORMAL_SIZE, UNKNOWN
from mailfilter.mail.parsing.html.css.properties import (
    AS_BLOCK,
    AS_CELL,
    AS_TABLE,
    BACKGROUND,
    COLOUR,
    DISPLAY,
    IMAGE,
    NOT_DISPLAYED,
    SIZE,
)
from mailfilter.mail.parsing.html.state import (
    ERASED,
    FOLDED,
    KEEPS_LINES,
    OUTLINED,
    REMOVED,
    UNDRAWN,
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
def is_plain(state: State, element: Element) -> bool:
    """Whether neither its tag nor its attributes can change the look that it inherits."""
    for number in range(state.attribute_count):
        if state.attributes[number].name in _STYLING:
            return False
    return not (
        element.kind & (UNSHOWN | OWN_LOOK | FOREIGN | TABLE)
        or element.hiding & FOLDED
        or element.tag in (_FONT, _BODY, _A)
    )


@compiled_part
def _set_colour(state: State, html: Bytes, name: int, slot: int) -> None:
    start, end = attribute(state, name)
    colour = attribute_colour(html, start, end) if start < end else INVALID
    if not math.isnan(colour):
        state.values[slot] = colour


@compiled_part
def take_tag(state: State, html: Bytes, element: Element) -> None:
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
    if element.hiding & FOLDED:
        element.hiding ^= FOLDED if tag == _SUMMARY else FOLDED | ERASED
    if is_closed:
        element.hiding |= FOLDED
    if kind & UNSHOWN and not attribute(state, _SHADOW)[0]:
        element.hiding |= REMOVED
    if kind & FOREIGN:
        if tag in _UNDRAWN_SVG:
            element.hiding |= REMOVED
        elif tag == _SVG:
            element.hiding |= UNDRAWN | OUTLINED
        elif tag in (_TEXT, _FOREIGN_OBJECT):
            element.hiding &= ~UNDRAWN
