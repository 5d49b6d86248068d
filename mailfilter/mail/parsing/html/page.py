"""What a reader sees of HTML, what it hides, and where it links."""

import threading
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array, Bytes
from mailfilter.jit import jit_lean
from mailfilter.mail.parsing.html.attributes import read_attributes
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.sheets import add_sheet
from mailfilter.mail.parsing.html.looks import set_canvas, usual_gap
from mailfilter.mail.parsing.html.nesting import end_tag, is_foreign, start_tag
from mailfilter.mail.parsing.html.output import (
    HIDDEN,
    LINKS,
    MARKUP,
    SIZE,
    TEXT,
    add_text,
    end_link,
    note_link,
    note_markup,
    start_output,
)
from mailfilter.mail.parsing.html.stack import BODY_LEVEL, close, open_body, reopen
from mailfilter.mail.parsing.html.state import MAX_UNCLOSED, STATE, State, has_room
from mailfilter.mail.parsing.html.syntax import (
    BANG,
    GT,
    LT,
    QUERY,
    SLASH,
    comment_end,
    find,
    is_letter,
    raw_text_end,
    read_name,
    skip_space,
    starts_with,
)
from mailfilter.mail.parsing.html.tags import FOREIGN, OF_HEAD, RAW, UNSHOWN, kind_of
from mailfilter.mail.parsing.names import keys
from mailfilter.mail.view import MAX_TEXT

# Steps of matching and nesting that a page may take; real pages stay far below.
_WORK_A_BYTE, _LEAST_WORK, _MOST_WORK = 24, 4000, 20_000_000

_A, _FORM, _HTML, _HEAD, _BODY, _FRAMESET, _STYLE, _PLAINTEXT = keys(
    "a form html head body frameset style plaintext"
)


class Page(NamedTuple):
    """The fields are those of `View`."""

    text: str
    hidden: str
    links: str
    markup: str


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.state = np.empty(1, STATE)
        self.out = np.empty(SIZE, np.uint8)
        self.written = self.out.data


_scratch = _Scratch()


def read_html(html: str) -> Page:
    # The line feed at the end lets the scanner look one byte ahead without a check.
    source = np.frombuffer(html.encode(errors="replace") + b"\n", np.uint8)
    text, hidden, links, markup = _read(_scratch.state, source, _scratch.out)
    written = _scratch.written
    return Page(
        str(written[TEXT:text], "utf-8", "ignore").strip()[:MAX_TEXT],
        str(written[HIDDEN:hidden], "utf-8", "ignore").lstrip(),
        str(written[LINKS:links], "utf-8", "ignore"),
        str(written[MARKUP:markup], "utf-8", "ignore"),
    )


@compiled_part
def _is_quirky(html: Bytes, at: int, end: int) -> bool:
    """Whether this document type asks for the ways of the browsers of the 1990s."""
    name, at = read_name(html, skip_space(html, at + len("<!doctype"), end), end, GT)
    is_old = is_401 = False
    for place in range(at, min(end, at + 200)):
        is_old |= starts_with(html, place, end, b"dtd html")
        is_401 |= starts_with(html, place, end, b"html 4.01")
        if is_401 and (
            starts_with(html, place, end, b"01//") or starts_with(html, place, end, b"http")
        ):
            is_old = False
            break
    return name != _HTML or is_old


@compiled_part
def _is_news(state: State) -> bool:
    """Whether what turns up here can style the whole page, and has not been taken yet."""
    return bool(state.is_first_pass and not (state.depth and state.open[state.depth].in_template))


@compiled_part
def _restyle_all(state: State, html: Bytes) -> None:
    """After a style sheet or an attribute of the body turned up."""
    is_blank = state.text_end == TEXT and state.hidden_end == HIDDEN
    if state.depth == BODY_LEVEL and is_blank and state.serial == BODY_LEVEL:
        state.depth = 0
    state.is_late |= state.depth > 0


@compiled_part
def _text(state: State, html: Bytes, at: int, end: int, out: Bytes) -> None:
    if not state.is_lost:
        if not state.depth:
            if skip_space(html, at, end) == end:
                return
            open_body(state, html)
        element = state.open[state.depth]
        if element.tag == _STYLE and element.kind & FOREIGN:
            _sheet(state, html, at, end)
            return
        if state.unclosed_count > element.unclosed_from:
            reopen(state, html)
    add_text(state, html, at, end, out)


@compiled_part
def _sheet(state: State, html: Bytes, at: int, end: int) -> None:
    if _is_news(state):
        steps = state.step_count
        add_sheet(state, html, at, end)
        if state.step_count > steps:
            _restyle_all(state, html)


@compiled_part
def _start(state: State, html: Bytes, tag: int, name_end: int, at: int, out: Bytes) -> int:
    """Take a start tag that ends at `at`, and any raw text in it. Returns where to go on."""
    kind, end = kind_of(tag), len(html) - 1
    if tag in (_HTML, _BODY) and state.attribute_count and _is_news(state):
        if has_room(state, state.root_count, MAX_UNCLOSED):
            state.roots[state.root_count].tag, state.roots[state.root_count].at = tag, name_end
            state.root_count += 1
        _restyle_all(state, html)
    if tag in (_HTML, _HEAD, _BODY, _FRAMESET):
        return at
    is_raw = kind & RAW != 0
    if state.is_lost:
        state.gap = max(state.gap, usual_gap(kind))
    elif state.depth or not kind & OF_HEAD:
        if not state.depth:
            open_body(state, html)
            read_attributes(state, html, name_end)
        is_raw &= not is_foreign(state)
        last = state.attributes[max(state.attribute_count - 1, 0)]
        ends_itself = html[at - 2] == SLASH and not (state.attribute_count and last.end == at - 1)
        start_tag(state, html, tag, kind, name_end, ends_itself)
    if not is_raw:
        return at
    stop = end if tag == _PLAINTEXT else raw_text_end(html, at, end, tag)
    if tag == _STYLE:
        _sheet(state, html, at, stop)
    elif not kind & UNSHOWN:
        add_text(state, html, at, stop, out)
    return stop


@compiled_part
def _ends_newest(state: State, tag: int) -> bool:
    """As most end tags do, which then need none of the rules for nesting."""
    newest = state.open[state.depth]
    is_tidy = state.unclosed_count == newest.unclosed_from and tag != _FORM
    return bool(state.depth > BODY_LEVEL and newest.tag == tag and is_tidy)


@compiled_part
def _scan(state: State, html: Bytes, out: Bytes) -> None:
    """One pass, which is given up if it gets lost."""
    was_lost = state.is_lost
    start_output(state)
    set_canvas(state.open[0])
    state.depth = state.unclosed_count = state.in_form = state.is_painted = 0
    at, end, has_begun = 0, len(html) - 1, False
    while at < end and state.is_lost == was_lost:
        following = html[at + 1] + 0
        closing = following == SLASH
        if html[at] != LT or not (closing or following in (BANG, QUERY) or is_letter(following)):
            stop = find(html, at + 1, end, LT)
            _text(state, html, at, stop, out)
            at = stop
        elif is_letter(html[at + 1 + closing]):
            name, has_begun = at + 1 + closing, True
            tag, name_end = read_name(html, name, end, GT)
            at = read_attributes(state, html, name_end)
            if at > end:
                break
            if not closing:
                note_markup(state, html, tag, name, name_end, out)
                note_link(state, html, tag, out)
                at = _start(state, html, tag, name_end, at, out)
                continue
            if tag == _A:
                end_link(state, html, out)
            if state.is_lost:
                state.gap = max(state.gap, usual_gap(kind_of(tag)))
            elif _ends_newest(state, tag):
                close(state, state.depth)
            elif state.depth:
                end_tag(state, html, tag, kind_of(tag))
        elif state.depth and is_foreign(state) and starts_with(html, at, end, b"<![cdata["):
            stop = at = at + len("<![cdata[")
            while stop < end and not starts_with(html, stop, end, b"]]>"):
                stop += 1
            _text(state, html, at, stop, out)
            at = stop + len("]]>")
        else:
            stop = comment_end(html, at, end)
            if not (has_begun or state.depth) and starts_with(html, at, end, b"<!doctype"):
                state.is_quirky, has_begun = _is_quirky(html, at, min(stop, end)), True
            at = stop
    end_link(state, html, out)


@jit_lean
def _read(states: Array, html: Bytes, out: Bytes) -> tuple[int, int, int, int]:
    """Fill the regions of `out`; returns where each ends."""
    state = states[0]
    state.is_lost = state.is_late = state.counts_from_end = state.root_count = 0
    state.sheet_end = state.step_count = state.test_count = state.mark_count = 0
    state.is_quirky = state.is_first_pass = True
    while True:
        was_lost = state.is_lost
        state.work = min(_LEAST_WORK + _WORK_A_BYTE * len(html), _MOST_WORK)
        _scan(state, html, out)
        is_stale = state.is_first_pass and (state.is_late or state.counts_from_end)
        if state.is_lost == was_lost and not is_stale:
            return state.text_end, state.hidden_end, state.links_end, state.markup_end
        state.is_first_pass = False
