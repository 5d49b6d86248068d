"""Write a page's text, hidden text, links and markup, each to its region of one buffer."""

import numpy as np

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.attributes import attribute
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.looks import takes_room
from mailfilter.mail.parsing.html.stack import holder
from mailfilter.mail.parsing.html.state import KEEPS_LINES, LINE_GAP, NO_GAP, NOTED, WORD_GAP, State
from mailfilter.mail.parsing.html.syntax import LF, SPACE, TAB
from mailfilter.mail.parsing.html.text import copy_text, separate
from mailfilter.mail.parsing.names import extend, keys
from mailfilter.mail.view import MAX_ASIDE, MAX_TEXT

# Each region has room to overrun its limit by one item.
_MAX_ADDRESS, _MAX_LINK_TEXT, _MAX_MARKUP, _MAX_WORD, _ROOM = 200, 80, 1500, 16, 512
TEXT = 0
HIDDEN = TEXT + 3 * MAX_TEXT + _ROOM
LINKS = HIDDEN + MAX_ASIDE + _ROOM
MARKUP = LINKS + MAX_ASIDE + _ROOM
SIZE = MARKUP + _MAX_MARKUP + _ROOM

_A, _AREA, _IMG, _IMAGE, _FORM = keys("a area img image form")
_HREF, _SVG_HREF, _SRC, _ACTION, _STYLE = keys("href xlink:href src action style")
_UNNOTED = (_STYLE, _HREF, _SRC, _ACTION)


@compiled_part
def start_output(state: State) -> None:
    state.text_end, state.hidden_end, state.links_end, state.markup_end = (
        TEXT,
        HIDDEN,
        LINKS,
        MARKUP,
    )
    state.gap = state.hidden_gap = NO_GAP
    state.link = state.link_end = state.link_text = 0
    for place in range(NOTED):
        state.noted[place] = 0


@compiled_part
def add_text(state: State, html: Bytes, at: int, end: int, out: Bytes) -> None:
    element = state.open[0 if state.is_lost else holder(state)]
    if element.is_hidden:
        if state.hidden_gap and state.hidden_end < LINKS - _ROOM:
            state.hidden_end = separate(out, HIDDEN, state.hidden_end, SPACE)
        region = HIDDEN, state.hidden_end, LINKS - _ROOM
        state.hidden_end, state.hidden_gap = copy_text(html, at, end, out, region, False), NO_GAP
        if takes_room(element):
            state.gap = max(state.gap, WORD_GAP)
    elif state.text_end < HIDDEN - _ROOM:
        if state.gap:
            separator = LF if state.gap == LINE_GAP else SPACE
            state.text_end = separate(out, TEXT, state.text_end, separator)
        region = TEXT, state.text_end, HIDDEN - _ROOM
        state.text_end = copy_text(html, at, end, out, region, element.hiding & KEEPS_LINES != 0)
        state.gap, state.hidden_gap = NO_GAP, WORD_GAP


@compiled_part
def _add_link(
    state: State, html: Bytes, address: tuple[int, int], out: Bytes, label: tuple[int, int]
) -> None:
    """`label` is a span of the text; one that ends before it starts stands for an image."""
    cursor = state.links_end
    if address[0] >= address[1] or cursor >= LINKS + MAX_ASIDE:
        return
    region = cursor, cursor, cursor + _MAX_ADDRESS
    cursor = copy_text(html, address[0], address[1], out, region, False)
    out[cursor] = TAB
    first = cursor = cursor + 1
    if label[1] < label[0]:
        for byte in b"<img>":
            out[cursor] = byte
            cursor += 1
    for at in range(label[0], min(label[1], label[0] + _MAX_LINK_TEXT)):
        out[cursor] = max(out[at], SPACE)
        cursor += cursor > first or out[at] > SPACE
    out[cursor] = LF
    state.links_end = cursor + 1


@compiled_part
def end_link(state: State, html: Bytes, out: Bytes) -> None:
    _add_link(state, html, (state.link, state.link_end), out, (state.link_text, state.text_end))
    state.link = state.link_end = 0


@compiled_part
def note_link(state: State, html: Bytes, tag: int, out: Bytes) -> None:
    """Of a start tag, whose attributes are listed."""
    if tag == _A:
        end_link(state, html, out)
        state.link, state.link_end = attribute(state, _HREF)
        if not state.link:
            state.link, state.link_end = attribute(state, _SVG_HREF)
        state.link_text = state.text_end
    elif tag in (_IMG, _IMAGE):
        _add_link(state, html, attribute(state, _SRC), out, (1, 0))
    elif tag in (_FORM, _AREA):
        _add_link(state, html, attribute(state, _ACTION if tag == _FORM else _HREF), out, (0, 0))


@compiled_part
def _note(html: Bytes, start: int, end: int, out: Bytes, cursor: int) -> int:
    """Add a short word of markup."""
    if 0 < end - start <= _MAX_WORD and cursor < MARKUP + _MAX_MARKUP:
        for at in range(start, end):
            out[np.uint64(cursor)] = max(html[np.uint64(at)], SPACE)
            cursor += 1
        out[cursor] = SPACE
        cursor += 1
    return cursor


@compiled_part
def note_markup(state: State, html: Bytes, tag: int, name: int, name_end: int, out: Bytes) -> None:
    """Keep each distinct start tag once, without its style and addresses."""
    if state.markup_end >= MARKUP + _MAX_MARKUP:
        return
    key = tag
    for number in range(state.attribute_count):
        found = state.attributes[number]
        key = extend(key, found.name)
        if found.end - found.start <= _MAX_WORD and found.name not in _UNNOTED:
            for at in range(found.start, found.end):
                key = extend(key, html[np.uint64(at)])
    if state.noted[key % NOTED] == key:
        return
    state.noted[key % NOTED] = key
    cursor = _note(html, name, name_end, out, state.markup_end)
    for number in range(state.attribute_count):
        found = state.attributes[number]
        cursor = _note(html, found.name_start, found.name_end, out, cursor)
        if found.name not in _UNNOTED:
            cursor = _note(html, found.start, found.end, out, cursor)
    state.markup_end = separate(out, MARKUP, cursor, LF)
