"""Find the rules that apply to the element that has just been opened.

An element that passes one of a selector's earlier steps leaves a mark, which the next step asks
for. So no element is ever looked at twice.
"""

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.attributes import attribute
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.cascade import take_block
from mailfilter.mail.parsing.html.css.selectors import (
    ANY_OF,
    BAR,
    CARET,
    CLASS,
    DOLLAR,
    HAS_ATTRIBUTE,
    ID,
    NEVER,
    NONE_OF,
    NTH,
    NTH_LAST,
    NTH_OF_TYPE,
    OR,
    TAG,
    TILDE,
)
from mailfilter.mail.parsing.html.css.sheets import bucket_of
from mailfilter.mail.parsing.html.css.tokens import PLUS, key_of
from mailfilter.mail.parsing.html.state import (
    MAX_ATTRIBUTES,
    MAX_COUNTED,
    MAX_MARKS,
    Element,
    State,
    has_room,
    spend,
)
from mailfilter.mail.parsing.html.syntax import AMP, DASH, EQUALS, GT, SPACE, is_space
from mailfilter.mail.parsing.html.text import entity, put
from mailfilter.mail.parsing.names import keys

_CLASS, _ID = keys("class id")


@compiled_part
def _add_names(state: State, html: Bytes, kind: int) -> None:
    """List the element's classes, or its id."""
    at, end = attribute(state, _CLASS if kind == CLASS else _ID)
    spelled, size = state.spelling, 0
    while at <= end and has_room(state, size + 4, len(spelled)):
        code, after = entity(html, at, end) if html[at] == AMP else (html[at] + 0, at + 1)
        if at < end and not (kind == CLASS and is_space(code)):
            spelled[size] = code & 0xFF
            size = put(spelled, size, code) if html[at] == AMP else size + 1
        elif size and has_room(state, state.name_count, MAX_ATTRIBUTES):
            added = state.names[state.name_count]
            added.kind, added.name = kind, key_of(spelled, 0, size, state.is_quirky != 0)
            state.name_count, size = state.name_count + 1, 0
        at = after


@compiled_part
def _compares(state: State, html: Bytes, number: int) -> bool:
    test = state.tests[number]
    start, end = attribute(state, test.name)
    size, sign = test.end - test.start, test.kind
    if not start or (size == 0 and sign != EQUALS) or not spend(state, end - start):
        return False
    first = end - size if sign == DOLLAR else start
    last = start if sign in (EQUALS, CARET, BAR) else end
    for at in range(max(first, start), min(last, end - size) + 1):
        same = 0
        while same < size and (html[at + same] ^ state.css[test.start + same]) & 0x7F == 0:
            same += 1
        if not spend(state, same):
            break
        ends, following = at + size == end, html[at + size]
        if sign == TILDE:
            fits = (at == start or is_space(html[at - 1])) and (ends or is_space(following))
        else:
            fits = ends or (following == DASH if sign == BAR else sign != EQUALS)
        if same == size and fits:
            return True
    return False


@compiled_part
def _passes(state: State, html: Bytes, number: int) -> bool:
    test = state.tests[number]
    if test.kind in (TAG, CLASS, ID):
        for place in range(state.name_count):
            if state.names[place].name == test.name and state.names[place].kind == test.kind:
                return True
        return False
    if test.kind == HAS_ATTRIBUTE:
        return attribute(state, test.name)[0] > 0
    if test.kind not in (NTH, NTH_OF_TYPE, NTH_LAST):
        return test.kind != NEVER and _compares(state, html, number)
    parent = state.open[state.depth - 1]
    place = state.place_in_type if test.kind == NTH_OF_TYPE else parent.children
    if test.kind == NTH_LAST:
        if state.is_first_pass or not has_room(state, parent.serial, MAX_COUNTED):
            return False
        place = state.child_counts[parent.serial] + 1 - place
    place -= test.end
    return bool(place == 0 or (place * test.start > 0 and place % test.start == 0))


@compiled_part
def _passes_all(state: State, html: Bytes, at: int, end: int) -> bool:
    while at < end:
        test = state.tests[at]
        if test.kind in (ANY_OF, NONE_OF):
            any_passed, passing = False, True
            for number in range(at + 1, test.end):
                if state.tests[number].kind == OR:
                    any_passed, passing = any_passed or passing, True
                else:
                    passing = passing and _passes(state, html, number)
            if any_passed != (test.kind == ANY_OF):
                return False
            at = test.end
        elif _passes(state, html, at):
            at += 1
        else:
            return False
    return True


@compiled_part
def _follows(state: State, step: int, combinator: int) -> bool:
    """Whether an element that passed this step lies where the combinator wants it."""
    level, number = state.depth, state.steps[step].mark
    own, before = state.open[level].serial, state.open[level - 1].last_child
    while number >= 0 and spend(state, 1):
        mark = state.marks[number]
        if combinator not in (SPACE, GT):
            sibling = mark.earlier_serial if mark.serial == own else mark.serial
            is_sibling = mark.level == level and sibling > 0
            return bool(is_sibling and (combinator != PLUS or sibling == before))
        if mark.level < level and state.open[mark.level].serial == mark.serial:
            return bool(combinator == SPACE or mark.level == level - 1)
        number = mark.outer
    return False


@compiled_part
def _leave_mark(state: State, number: int) -> None:
    """A step has at most one mark on each level, for its latest two elements there."""
    step, serial = state.steps[number], state.open[state.depth].serial
    if step.mark >= 0 and state.marks[step.mark].level == state.depth:
        mark = state.marks[step.mark]
        if mark.serial != serial:
            mark.earlier_serial, mark.serial = mark.serial, serial
    elif has_room(state, state.mark_count, MAX_MARKS):
        mark = state.marks[state.mark_count]
        mark.step, mark.level, mark.outer = number, state.depth, step.mark
        mark.serial, mark.earlier_serial = serial, 0
        step.mark, state.mark_count = state.mark_count, state.mark_count + 1


@compiled_part
def drop_marks(state: State, level: int) -> None:
    """Those deeper than this level."""
    while state.mark_count and state.marks[state.mark_count - 1].level > level:
        mark = state.marks[state.mark_count - 1]
        state.steps[mark.step].mark = mark.outer
        state.mark_count -= 1


@compiled_part
def _count_type(state: State) -> None:
    """A tally lasts as long as its parent is open, and tallies lie in the order of their levels."""
    level, tag = state.depth, state.open[state.depth].tag
    while state.tally_count and state.tallies[state.tally_count - 1].level > level:
        state.tally_count -= 1
    number = state.tally_count - 1
    while number >= 0 and state.tallies[number].level == level and spend(state, 1):
        if state.tallies[number].tag == tag:
            state.tallies[number].total += 1
            state.place_in_type = state.tallies[number].total
            return
        number -= 1
    state.place_in_type = 1
    if has_room(state, state.tally_count, MAX_MARKS):
        tally = state.tallies[state.tally_count]
        tally.level, tally.tag, tally.total = level, tag, 1
        state.tally_count += 1


@compiled_part
def take_rules(state: State, html: Bytes, parent: Element) -> None:
    """`parent` is the one that it inherits from: not the one below it, if a table put it out."""
    element = state.open[state.depth]
    is_in_place = parent.serial == state.open[state.depth - 1].serial
    drop_marks(state, state.depth)
    _count_type(state)
    state.names[0].kind, state.names[0].name, state.name_count = TAG, element.tag, 1
    _add_names(state, html, CLASS)
    _add_names(state, html, ID)
    cost = 1 + (state.name_count + state.attribute_count) // 8
    for place in range(-1, state.name_count):
        number = state.buckets[0 if place < 0 else bucket_of(state.names[place].name)]
        while number >= 0:
            step = state.steps[number]
            if not spend(state, cost * (1 + step.end_test - step.first_test)):
                return
            is_placed = not step.combinator or _follows(state, number - 1, step.combinator)
            if is_placed and _passes_all(state, html, step.first_test, step.end_test):
                if step.start:
                    is_sure = step.is_sure != 0 and (is_in_place or not step.combinator)
                    take_block(state, element, parent, step.start, step.end, step.rank, is_sure)
                else:
                    _leave_mark(state, number)
            number = step.next
