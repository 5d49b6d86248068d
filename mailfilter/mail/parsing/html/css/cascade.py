"""Let the declarations for one element compete, and fill in their variables.

A rank is a sum of the constants here, a selector's specificity and a place in `state.css`.
"""

from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.properties import NAMES, declare
from mailfilter.mail.parsing.html.css.tokens import (
    CLOSE_BRACE,
    COMMA,
    OPEN,
    OPEN_BRACE,
    find_outside,
    key_of,
    trimmed,
    word,
)
from mailfilter.mail.parsing.html.state import MAX_DECLARATIONS, Element, State, has_room, spend
from mailfilter.mail.parsing.html.syntax import BANG, COLON, DASH, SEMICOLON, find, skip_space
from mailfilter.mail.parsing.html.tables import ABSENT, look_up
from mailfilter.mail.parsing.names import keys

BY_TAG, BY_CLASS, BY_ID, UNLAYERED, IN_ATTRIBUTE, _IMPORTANT = (
    1 << bit for bit in (21, 31, 41, 56, 57, 58)
)
_IMPORTANT_WORD, _VAR = keys("important var")
_MAX_HOPS = 8  # from one variable to another


@compiled_part
def _is_variable(state: State, at: int, end: int) -> bool:
    name, after = word(state.css, at, end)
    return bool(name == _VAR and state.css[after] == OPEN)


@compiled_part
def take_block(
    state: State, element: Element, parent: Element, at: int, end: int, rank: int, is_sure: bool
) -> None:
    """Take the declarations in `state.css[at:end]`. Those that depend on others are put off."""
    css = state.css
    spend(state, end - at)
    while at < end:
        first = skip_space(css, at, end)
        name, name_end = word(css, first, end)
        colon = skip_space(css, name_end, end)
        stop = find_outside(css, colon, end, SEMICOLON, OPEN_BRACE)
        if stop < end and css[stop] == OPEN_BRACE:  # a nested rule
            at = find_outside(css, stop + 1, end, CLOSE_BRACE, CLOSE_BRACE) + 1
            continue
        at = stop + 1
        slot, defines = look_up(NAMES, name), css[first] == css[first + 1] == DASH
        if colon >= stop or css[colon] != COLON or (slot == ABSENT and not defines):
            continue
        own_rank, bang = rank + first, find(css, colon, stop, BANG)
        if bang < stop:
            flag, after = word(css, skip_space(css, bang + 1, stop), stop)
            if flag != _IMPORTANT_WORD or skip_space(css, after, stop) < stop:
                continue
            own_rank = (own_rank ^ UNLAYERED) + _IMPORTANT
        start, stop = trimmed(css, colon + 1, bang)
        if start == stop:
            continue
        if defines:
            if not has_room(state, element.variable_count, MAX_DECLARATIONS):
                return
            kept = state.variables[element.variable_count]
            kept.name, kept.owner = key_of(css, first, name_end, False), element.serial
            element.variable_count += 1
        elif is_sure and not _is_variable(state, start, stop):
            declare(state, parent, slot, start, stop, own_rank, True)
            continue
        else:
            if not has_room(state, state.deferred_count, MAX_DECLARATIONS):
                return
            kept = state.deferred[state.deferred_count]
            kept.name = slot
            state.deferred_count += 1
        kept.start, kept.end, kept.rank, kept.is_sure = start, stop, own_rank, is_sure


@compiled_part
def _definition(state: State, element: Element, name: int) -> int:
    """The strongest on the nearest element that has any, or -1."""
    best = -1
    spend(state, element.variable_count)
    for number in range(element.variable_count - 1, -1, -1):
        found, held = state.variables[number], state.variables[best]
        if found.name == name and (
            best < 0 or (found.owner == held.owner and found.rank > held.rank)
        ):
            best = number
    return best


@compiled_part
def _resolved(state: State, element: Element, at: int, end: int) -> tuple[int, int, bool]:
    """The span that a value stands for, empty if there is none; and whether that is sure."""
    css, is_sure = state.css, True
    for _ in range(_MAX_HOPS):
        if not (_is_variable(state, at, end) and spend(state, end - at)):
            break
        first = skip_space(css, at + len("var("), end)
        name_end = word(css, first, end)[1]
        number = _definition(state, element, key_of(css, first, name_end, False))
        if number < 0:
            at, end = trimmed(css, min(find(css, name_end, end, COMMA) + 1, end - 1), end - 1)
        else:
            found = state.variables[number]
            at, end, is_sure = found.start, found.end, is_sure and found.is_sure != 0
    return at, end, is_sure


@compiled_part
def take_deferred(state: State, element: Element, parent: Element) -> None:
    for sure_ones in (True, False):
        for number in range(state.deferred_count):
            kept = state.deferred[number]
            at, end, is_sure = _resolved(state, element, kept.start, kept.end)
            if (is_sure and kept.is_sure != 0) == sure_ones and spend(state, end - at):
                declare(state, parent, kept.name, at, end, kept.rank, sure_ones)
