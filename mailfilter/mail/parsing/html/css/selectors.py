"""Compile selectors into the steps and tests of the state."""

import math

from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.cascade import BY_CLASS, BY_ID, BY_TAG
from mailfilter.mail.parsing.html.css.lengths import number
from mailfilter.mail.parsing.html.css.tokens import (
    CLOSE,
    CLOSE_SQUARE,
    COMMA,
    OPEN,
    OPEN_SQUARE,
    PLUS,
    STAR,
    find_outside,
    key_of,
    trimmed,
    word,
)
from mailfilter.mail.parsing.html.state import MAX_STEPS, MAX_TESTS, State, has_room
from mailfilter.mail.parsing.html.syntax import (
    COLON,
    DASH,
    DOT,
    EQUALS,
    GT,
    HASH,
    QUOTE,
    SPACE,
    find,
    is_digit,
    lower,
    skip_space,
)
from mailfilter.mail.parsing.html.tables import ABSENT, look_up, table_of
from mailfilter.mail.parsing.names import keys

# The kinds of test. A comparison of an attribute's value has its sign, such as "^", as its kind.
# The position tests hold for the children numbered `start` * n + `end`. The tests that belong to
# an ANY_OF or NONE_OF follow it, up to its `end`, with an OR after each choice.
TAG, CLASS, ID, HAS_ATTRIBUTE, NEVER, NTH, NTH_OF_TYPE, NTH_LAST, ANY_OF, NONE_OF, OR = range(11)
_ONLY, _ROOT, _LINK, _WHERE, _UNDECIDED = range(11, 16)
TILDE, CARET, DOLLAR, BAR = b"~^$|"

# What a parser gives in place of a specificity.
_DOUBTFUL, INVALID = -1, -2

_PSEUDO = table_of(
    {
        "hover active focus focus-within focus-visible visited target before after marker"
        " selection placeholder -webkit-scrollbar": NEVER,
        "first-child nth-child": NTH,
        "first-of-type nth-of-type": NTH_OF_TYPE,
        "last-child nth-last-child": NTH_LAST,
        "only-child": _ONLY,
        "is": ANY_OF,
        "where": _WHERE,
        "not": NONE_OF,
        "root": _ROOT,
        "link any-link": _LINK,
    }
)
_HTML, _HREF, _ODD, _EVEN = keys("html href odd even")


@compiled_part
def _add(state: State, kind: int, name: int, start: int, end: int) -> None:
    if has_room(state, state.test_count, MAX_TESTS - 1):
        test = state.tests[state.test_count]
        test.kind, test.name, test.start, test.end = kind, name, start, end
        state.test_count += 1


@compiled_part
def _attribute(state: State, at: int, end: int) -> int:
    css = state.css
    name, at = word(css, skip_space(css, at, end), end)
    at = skip_space(css, at, end)
    if at == end:
        _add(state, HAS_ATTRIBUTE, name, 0, 0)
        return BY_CLASS if name else INVALID
    sign = css[at] + 0
    at += sign != EQUALS
    if css[at] != EQUALS or sign not in (EQUALS, TILDE, CARET, DOLLAR, BAR, STAR):
        return INVALID
    at = skip_space(css, at + 1, end)
    is_quoted = css[at] == QUOTE
    stop = find(css, at + 1, end, QUOTE) if is_quoted else word(css, at, end)[1]
    if is_digit(css[at]):
        return INVALID
    if skip_space(css, stop + is_quoted, end) < end:
        return _DOUBTFUL
    _add(state, sign, name, at + is_quoted, stop)
    return BY_CLASS


@compiled_part
def _position(state: State, kind: int, at: int, end: int) -> int:
    """From a formula such as "2n+1"."""
    css = state.css
    at, end = trimmed(css, at, end)
    name, period = word(css, at, end)[0], 0.0
    offset, after = number(css, at, end)
    after += after == at and (css[at] == DASH or css[at] == PLUS)
    if name in (_ODD, _EVEN):
        period, offset, after = 2.0, 1.0 if name == _ODD else 0.0, end
    elif lower(css[after]) == ord("n"):
        period = offset if not math.isnan(offset) else -1.0 if css[at] == DASH else 1.0
        offset, after = 0.0, skip_space(css, after + 1, end)
        if after < end:
            sign = -1 if css[after] == DASH else 1
            offset, after = number(css, skip_space(css, after + 1, end), end)
            offset *= sign
    if after < end or not abs(period) + abs(offset) < 1e9:
        return _DOUBTFUL
    _add(state, kind, 0, int(period), int(offset))
    return BY_CLASS


@compiled_part
def _pseudo(state: State, at: int, end: int) -> tuple[int, int, int]:
    """The kind of the pseudo-class whose colon is at `at`, the end of its name, and its end."""
    css = state.css
    name, after = word(css, at + 1 + (css[at + 1] == COLON), end)
    has_argument = after < end and css[after] == OPEN
    stop = find_outside(css, after + 1, end, CLOSE, CLOSE) + 1 if has_argument else after
    kind = look_up(_PSEUDO, name)
    return _UNDECIDED if kind == ABSENT else kind, after, min(stop, end)


@compiled_part
def _simple(state: State, at: int, end: int) -> tuple[int, int]:
    """Add the test at `at`. Returns its specificity and its end."""
    css = state.css
    sign = css[at] + 0
    if sign == STAR:
        return 0, at + 1
    if sign == OPEN_SQUARE:
        stop = find(css, at, end, CLOSE_SQUARE)
        return _attribute(state, at + 1, stop), stop + 1
    if sign == COLON:
        kind, after, stop = _pseudo(state, at, end)
        state.counts_from_end |= kind in (NTH_LAST, _ONLY)
        if kind in (ANY_OF, NONE_OF, _WHERE, _UNDECIDED):
            return _DOUBTFUL, stop
        if NTH <= kind <= NTH_LAST and after < stop:
            return _position(state, kind, after + 1, stop - 1), stop
        if kind == _ROOT:
            _add(state, TAG, _HTML, 0, 0)
        elif kind == _LINK:
            _add(state, HAS_ATTRIBUTE, _HREF, 0, 0)
        elif kind == _ONLY:
            _add(state, NTH, 0, 0, 1)
            _add(state, NTH_LAST, 0, 0, 1)
        else:
            _add(state, kind, 0, 0, 1)
        return BY_CLASS, stop
    start = at + (sign in (DOT, HASH))
    name, stop = word(css, start, end)
    if stop == start:
        return INVALID, end
    if start == at:
        _add(state, TAG, name, 0, 0)
        return BY_TAG, stop
    _add(state, CLASS if sign == DOT else ID, key_of(css, start, stop, state.is_quirky != 0), 0, 0)
    # No name starts with a digit, unless that was escaped, which can no longer be told.
    return _DOUBTFUL if is_digit(css[start]) else BY_CLASS if sign == DOT else BY_ID, stop


@compiled_part
def _group(state: State, kind: int, at: int, end: int) -> int:
    """The inside of :is(), :where() or :not(), if it holds no combinator and no further group."""
    first, highest = state.test_count, 0
    _add(state, NONE_OF if kind == NONE_OF else ANY_OF, 0, 0, 0)
    while at < end:
        comma = find_outside(state.css, at, end, COMMA, COMMA)
        at, stop = trimmed(state.css, at, comma)
        total = 0
        while at < stop:
            specificity, at = _simple(state, at, stop)
            if specificity < 0:
                state.test_count = first
                return _DOUBTFUL
            total += specificity
        _add(state, OR, 0, 0, 0)
        at, highest = comma + 1, max(highest, total)
    state.tests[first].end = state.test_count
    return 0 if kind == _WHERE else highest


@compiled_part
def add_selector(state: State, at: int, end: int) -> tuple[int, bool]:
    """Add its steps. Returns its specificity or INVALID, and whether all of it was understood."""
    css = state.css
    at, end = trimmed(css, at, end)
    total, is_sure, combinator = 0, True, 0
    while has_room(state, state.step_count, MAX_STEPS):
        step, first = state.steps[state.step_count], at
        state.step_count += 1
        step.combinator, step.first_test, step.start, step.end = combinator, state.test_count, 0, 0
        while at < end and css[at] + 0 not in (SPACE, GT, PLUS, TILDE):
            kind, after, stop = _pseudo(state, at, end) if css[at] == COLON else (TAG, at, at)
            if kind in (ANY_OF, NONE_OF, _WHERE):
                specificity, at = _group(state, kind, after + 1, stop - 1), stop
            else:
                specificity, at = _simple(state, at, end)
            if specificity == INVALID:
                return INVALID, False
            is_sure &= specificity != _DOUBTFUL
            total += BY_ID if specificity == _DOUBTFUL else specificity
        step.end_test = state.test_count
        if at == first:
            break
        if at >= end:
            return total, is_sure
        at, combinator = skip_space(css, at, end), SPACE
        if css[at] + 0 in (GT, PLUS, TILDE):
            at, combinator = skip_space(css, at + 1, end), css[at] + 0
    return INVALID, False
