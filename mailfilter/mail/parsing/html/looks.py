"""Work out from an element's style, and its parent's look, whether a reader sees its text."""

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
    is_faint,
    over,
)
from mailfilter.mail.parsing.html.css.effects import FAR, SLIT, is_far
from mailfilter.mail.parsing.html.css.lengths import NORMAL_SIZE, UNKNOWN
from mailfilter.mail.parsing.html.css.matching import take_rules
from mailfilter.mail.parsing.html.css.properties import (
    ABSOLUTE,
    ANIMATION,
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
    CLIPPED,
    CLIPPED_FAST,
    ERASED,
    INDENTED,
    LINE_GAP,
    MAX_CSS_BYTES,
    NO_GAP,
    OUTLINED,
    PROPERTIES,
    REMOVED,
    WORD_GAP,
    Element,
    State,
)
from mailfilter.mail.parsing.html.tag_styles import is_plain, take_tag
from mailfilter.mail.parsing.html.tags import (
    BLOCK,
    CELL,
)
from mailfilter.mail.parsing.names import name_key

_UNSEEN = OUTLINED - 1  # the bits that hide
_STYLE = name_key("style")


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
        or element.y <= -FAR
        or is_faint(
            UNKNOWN if element.hiding & OUTLINED else fill, element.background, element.opacity
        )
    )


@compiled_part
def takes_room(element: Element) -> bool:
    """Whether its hidden text parts the words around it, as a white letter does."""
    return bool(element.hiding & _UNSEEN == 0 and element.size >= SLIT)


@compiled_part
def _paint(state: State, element: Element) -> None:
    values = state.values
    element.size, element.fill, element.visibility = values[SIZE], values[FILL], values[VISIBILITY]
    if values[COLOUR] != CURRENT:
        element.colour = values[COLOUR]
    if values[OUTLINE]:
        element.hiding |= OUTLINED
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
        element.hiding &= ~CLIPPED
    if position == FIXED:
        element.hiding &= ~CLIPPED_FAST
        element.x = element.y = 0
    if position != STATIC:
        element.x += values[LEFT] or -values[RIGHT]
        element.y += values[TOP] or -values[BOTTOM]
        if element.hiding & CLIPPED:
            element.hiding |= CLIPPED_FAST
    element.x += values[MARGIN_LEFT]
    element.opacity *= min(values[OPACITY], 1.0) * min(values[FILTER], 1.0)
    if values[CLIP_PATH] == 0 or (position >= ABSOLUTE and values[CLIP] == 0):
        element.hiding |= ERASED
    if not is_box:
        return
    element.y += min(values[MARGIN_TOP], 0.0)
    element.zoom *= values[TRANSFORM] * values[SCALE] * values[TRANSLATE]
    if state.ranks[INDENT] >= 0:
        element.hiding = element.hiding & ~INDENTED | (INDENTED if is_far(values[INDENT]) else 0)
    if values[CONTENT] == 0:
        element.hiding |= ERASED
    narrowest = min(values[MAX_WIDTH], values[WIDTH], values[MAX_HEIGHT], values[HEIGHT])
    # A table and its parts grow to fit what they hold, and the page's own overflow is the window's.
    grows = values[DISPLAY] == AS_CELL or values[DISPLAY] == AS_TABLE or state.depth <= 2
    if values[OVERFLOW] == 0 and max(narrowest, values[ROOM] / 4) < SLIT and not grows:
        element.hiding |= CLIPPED if position == STATIC else CLIPPED_FAST


@compiled_part
def _restyle(state: State, html: Bytes, element: Element, parent: Element) -> None:
    values = state.values
    for slot in range(PROPERTIES):
        values[slot], state.ranks[slot] = DEFAULTS[slot], -1
    values[COLOUR], values[FILL], values[SIZE] = parent.colour, parent.fill, parent.size
    values[VISIBILITY], state.deferred_count = parent.visibility, 0
    take_tag(state, html, element)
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
    if state.step_count or not is_plain(state, element):
        _restyle(state, html, element, parent)
