"""Open and close elements. Level 0 of the stack is the window, 1 is <html> and 2 is <body>."""

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.attributes import add_attributes, read_attributes
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.matching import drop_marks
from mailfilter.mail.parsing.html.looks import set_canvas, style
from mailfilter.mail.parsing.html.state import (
    MAX_COUNTED,
    MAX_OPEN,
    MAX_SHEET_BYTES,
    MAX_UNCLOSED,
    REMOVED,
    Element,
    State,
    has_room,
    spend,
)
from mailfilter.mail.parsing.html.tags import (
    FENCE,
    FORMATTING,
    ONLY_TABLE_PARTS,
    SCOPE,
    SPECIAL,
    TABLE,
    TABLE_PART,
    kind_of,
)
from mailfilter.mail.parsing.names import keys

BODY_LEVEL = 2
ENDED = 0  # in place of the tag of an element that closes as soon as its children have

_HTML, _BODY, _P, _BUTTON, _TEMPLATE = keys("html body p button template")
_COST_OF_REOPENING = 40


@compiled_part
def holder(state: State) -> int:
    """The level of the element that text goes into now."""
    level: int = state.depth
    if state.open[level].kind & ONLY_TABLE_PARTS:
        while not state.open[level].kind & TABLE:
            level -= 1
        level -= 1
    return level


@compiled_part
def _leave_gap(state: State, element: Element) -> None:
    state.hidden_gap |= element.gap
    if not element.hiding & REMOVED:
        state.gap = max(state.gap, element.gap)


@compiled_part
def push(state: State, html: Bytes, tag: int, kind: int, at: int) -> None:
    """`at` is where its attributes start, or 0."""
    if not has_room(state, state.depth + 1, MAX_OPEN):
        return
    if state.attributes_at != at:
        spend(state, _COST_OF_REOPENING + read_attributes(state, html, at) - at)
    level = state.depth + 1
    below, outer = state.open[state.depth], state.depth if kind & TABLE_PART else holder(state)
    state.open[level] = state.open[outer]
    element = state.open[level]
    state.depth, state.serial = level, state.serial + 1
    element.tag, element.kind, element.at, element.serial = tag, kind, at, state.serial
    element.children = element.last_child = 0
    element.paragraph = level if tag == _P else below.paragraph
    if kind & SCOPE or tag == _BUTTON:
        element.paragraph = 0
    element.table_part = level if kind & TABLE_PART else 0 if tag == _TEMPLATE else below.table_part
    element.unclosed_from = state.unclosed_count if kind & FENCE else below.unclosed_from
    element.in_template = below.in_template or tag == _TEMPLATE
    below.children += 1
    if state.is_first_pass and below.serial < MAX_COUNTED:
        state.child_counts[below.serial] = below.children
    style(state, html, state.open[outer])
    below.last_child = element.serial
    _leave_gap(state, element)


@compiled_part
def close(state: State, level: int) -> None:
    """Close the element at this level and all in it. Formatting in it is kept for `reopen`."""
    for inner in range(level, state.depth + 1):
        element = state.open[inner]
        _leave_gap(state, element)
        if element.kind & FORMATTING and inner > level and state.unclosed_count < MAX_UNCLOSED:
            kept = state.unclosed[state.unclosed_count]
            kept.tag, kept.at = element.tag, element.at
            state.unclosed_count += 1
        if element.kind & FENCE:
            state.unclosed_count = element.unclosed_from
            break
    state.depth = min(state.depth, level - 1)
    while state.open[state.depth].tag == ENDED:
        _leave_gap(state, state.open[state.depth])
        state.depth -= 1


@compiled_part
def reopen(state: State, html: Bytes) -> None:
    """Formatting that was closed by another element's end goes on where text does."""
    first, end = state.open[state.depth].unclosed_from, state.unclosed_count
    state.unclosed_count = first
    for number in range(first, end):
        kept = state.unclosed[number]
        push(state, html, kept.tag, kind_of(kept.tag), kept.at)


@compiled_part
def open_body(state: State, html: Bytes) -> None:
    window = state.open[0]
    set_canvas(window)
    window.tag, window.kind, window.css_end = _HTML, SPECIAL | SCOPE, MAX_SHEET_BYTES + 8
    window.serial = window.children = window.last_child = window.variable_count = 0
    window.paragraph = window.table_part = window.unclosed_from = window.in_template = 0
    drop_marks(state, 0)
    state.depth = state.serial = state.tally_count = 0
    for tag in (_HTML, _BODY):
        read_attributes(state, html, 0)
        for number in range(state.root_count):
            root = state.roots[number]
            if root.tag == tag:
                spend(state, add_attributes(state, html, root.at) - root.at)
        state.open[state.depth].children = tag == _BODY  # the head comes before it
        push(state, html, tag, SPECIAL | SCOPE, 0)
    read_attributes(state, html, 0)
