"""HTML's rules for which elements a tag opens and closes, whatever its writer meant."""

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.attributes import attribute
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.lengths import UNKNOWN
from mailfilter.mail.parsing.html.looks import judge
from mailfilter.mail.parsing.html.stack import BODY_LEVEL, ENDED, close, push, reopen
from mailfilter.mail.parsing.html.state import INDENTED, LINE_GAP, State, spend
from mailfilter.mail.parsing.html.tags import (
    CELL,
    ENDS_PARAGRAPH,
    FENCE,
    FOREIGN,
    FORMATTING,
    HEADING,
    HOLDS_HTML,
    ITEM,
    LEAVES_FOREIGN,
    OF_HEAD,
    ONLY_TABLE_PARTS,
    ROW,
    SCOPE,
    SECTION,
    SPECIAL,
    TABLE,
    TABLE_PART,
    UNSHOWN,
    VOID,
    kind_of,
)
from mailfilter.mail.parsing.names import keys

_A, _NOBR, _BUTTON, _FORM, _OPTION, _SELECT, _INPUT, _TEMPLATE = keys(
    "a nobr button form option select input template"
)
_P, _BR, _LI, _TBODY, _TR, _CAPTION, _NOSCRIPT, _BGCOLOR = keys(
    "p br li tbody tr caption noscript bgcolor"
)
_SELF_ENDING = keys("p li dd dt option optgroup rb rp rt rtc")
_LISTS = keys("ol ul")
_WITHIN_ITEMS = keys("address div p")


@compiled_part
def is_foreign(state: State) -> bool:
    """Whether a start tag is now one of SVG or MathML."""
    return bool(state.open[state.depth].kind & (FOREIGN | HOLDS_HTML) == FOREIGN)


@compiled_part
def _is_between_cells(state: State) -> bool:
    return bool(state.open[state.open[state.depth].table_part].kind & ONLY_TABLE_PARTS)


@compiled_part
def _level_of(state: State, tag: int, barrier: int) -> int:
    """Of the open element that an end tag means, or 0 if one of the barrier's kinds comes first."""
    level: int = state.depth
    any_heading = kind_of(tag) & HEADING if state.open[level].tag != tag else 0
    while level > BODY_LEVEL:
        element = state.open[level]
        if element.tag == tag or element.kind & any_heading:
            break
        if element.kind & barrier or (tag == _LI and element.tag in _LISTS):
            spend(state, state.depth - level)
            return 0
        level -= 1
    spend(state, state.depth - level)
    return level if level > BODY_LEVEL else 0


@compiled_part
def _end_formatting(state: State, html: Bytes, tag: int) -> None:
    """Blocks that were opened inside it stay open, and move out of it."""
    for number in range(state.unclosed_count - 1, state.open[state.depth].unclosed_from - 1, -1):
        if state.unclosed[number].tag == tag:
            state.unclosed_count -= 1
            for later in range(number, state.unclosed_count):
                state.unclosed[later] = state.unclosed[later + 1]
            return
    level = _level_of(state, tag, SCOPE)
    if not level:
        return
    last = state.depth
    while last > level and not state.open[last].kind & SPECIAL:
        last -= 1
    if last == level:
        close(state, level)
        return
    top, gap, state.depth = state.depth, state.gap, level - 1
    for inner in range(level + 1, top + 1):
        element = state.open[inner]
        if element.kind & (SPECIAL | FORMATTING):
            push(state, html, element.tag, element.kind, element.at)
        elif inner < last and element.is_hidden:
            state.is_lost = True  # text that we took for hidden has just moved out of it
    state.gap = gap


@compiled_part
def _end_item(state: State, tag: int) -> None:
    level = state.depth
    while spend(state, 1):
        element = state.open[level]
        if element.kind & ITEM and (element.tag == _LI) == (tag == _LI):
            close(state, level)
            return
        if element.kind & SPECIAL and element.tag not in _WITHIN_ITEMS:
            return
        level -= 1


@compiled_part
def _end_table_part(state: State, tag: int) -> None:
    level = state.open[state.depth].table_part
    while level and state.open[level].tag != tag:
        level = 0 if state.open[level].kind & TABLE else state.open[level - 1].table_part
    if level:
        close(state, level)


@compiled_part
def _make_way_in_table(state: State, html: Bytes, kind: int) -> bool:
    """For a section, row or cell. False outside a table, where such a tag means nothing."""
    level = state.open[state.depth].table_part
    if not level:
        return False
    # The bits of these kinds rise from table to cell.
    while state.open[level].kind & TABLE_PART >= kind & TABLE_PART or (
        state.open[level].tag == _CAPTION
    ):
        level -= 1
    if level < state.depth:
        close(state, level + 1)
    if kind & (ROW | CELL) and state.open[state.depth].kind & TABLE:
        push(state, html, _TBODY, kind_of(_TBODY), 0)
    if kind & CELL and state.open[state.depth].kind & SECTION:
        push(state, html, _TR, kind_of(_TR), 0)
    return True


@compiled_part
def _make_way(state: State, html: Bytes, tag: int, kind: int) -> None:
    if kind & TABLE:
        if _is_between_cells(state):
            _end_table_part(state, tag)
    elif kind & ITEM:
        _end_item(state, tag)
    elif tag in (_A, _NOBR):
        _end_formatting(state, html, tag)
        level = _level_of(state, tag, FENCE) if tag == _A else 0
        if level:  # out of an end tag's reach
            state.open[level].tag, state.open[level].kind = ENDED, 0
    elif tag == _OPTION and state.open[state.depth].tag == tag:
        close(state, state.depth)
    elif tag in (_BUTTON, _INPUT):
        level = _level_of(state, _SELECT if tag == _INPUT else tag, SCOPE)
        if level:
            close(state, level)
    if kind & ENDS_PARAGRAPH or (kind & TABLE and not state.is_quirky):
        level = state.open[state.depth].paragraph
        if level:
            close(state, level)
        if kind & state.open[state.depth].kind & HEADING:
            close(state, state.depth)
    elif not kind & (TABLE | OF_HEAD) or tag == _NOSCRIPT:
        reopen(state, html)


@compiled_part
def _break_line(state: State) -> None:
    level = state.depth
    while state.open[level].hiding & INDENTED:
        state.open[level].hiding ^= INDENTED
        judge(state.open[level])
        level -= 1


@compiled_part
def start_tag(state: State, html: Bytes, tag: int, kind: int, at: int, ends_itself: bool) -> None:
    while kind & LEAVES_FOREIGN and is_foreign(state):
        close(state, state.depth)
    if is_foreign(state):
        kind = FOREIGN | kind & (HOLDS_HTML | UNSHOWN) | (SPECIAL | SCOPE) * (kind & HOLDS_HTML > 0)
    elif kind & (SECTION | ROW | CELL):
        if not _make_way_in_table(state, html, kind):
            # A browser drops it, but a web mailer may have a table of its own around the message.
            if attribute(state, _BGCOLOR)[0]:
                state.open[state.depth].background = UNKNOWN
            return
    elif tag == _FORM and state.in_form:
        return
    elif tag == _SELECT and _level_of(state, tag, SCOPE):
        close(state, _level_of(state, tag, SCOPE))
        return
    else:
        if tag == _FORM:
            state.in_form = not state.open[state.depth].in_template
            kind |= VOID if _is_between_cells(state) else 0
        _make_way(state, html, tag, kind)
    push(state, html, tag, kind, at)
    if not state.is_lost and (kind & VOID or (kind & FOREIGN and ends_itself)):
        close(state, state.depth)
    if tag == _BR:
        _break_line(state)


@compiled_part
def end_tag(state: State, html: Bytes, tag: int, kind: int) -> None:
    level = 0
    if tag == _BR:
        start_tag(state, html, tag, kind, 0, False)
    elif tag == _P:
        while is_foreign(state):
            close(state, state.depth)
        level = state.open[state.depth].paragraph
        if not (level or state.open[state.depth].is_hidden):
            state.gap = LINE_GAP
    elif kind & TABLE_PART:
        _end_table_part(state, tag)
    elif kind & FORMATTING:
        _end_formatting(state, html, tag)
    elif tag == _FORM:
        form, state.in_form = _level_of(state, tag, SCOPE) if state.in_form else 0, False
        while form and state.open[state.depth].tag in _SELF_ENDING:
            close(state, state.depth)
        if form == state.depth:
            level = form
        elif form:
            state.open[form].tag, state.open[form].kind = ENDED, 0
    else:
        level = _level_of(
            state, tag, 0 if tag == _TEMPLATE else SCOPE if kind & SPECIAL else SPECIAL
        )
    if level:
        close(state, level)
