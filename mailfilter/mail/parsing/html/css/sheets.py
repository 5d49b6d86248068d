"""Read a style sheet's rules, and file each step of a selector under a name that it asks for."""

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.attributes import attribute
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.cascade import UNLAYERED
from mailfilter.mail.parsing.html.css.media import ALWAYS, NEVER, SOMETIMES, media_holds
from mailfilter.mail.parsing.html.css.selectors import CLASS, ID, INVALID, TAG, add_selector
from mailfilter.mail.parsing.html.css.tokens import (
    CLOSE_BRACE,
    COMMA,
    OPEN_BRACE,
    find_outside,
    key_of,
    tidy,
    word,
)
from mailfilter.mail.parsing.html.state import BUCKETS, MAX_SHEET_BYTES, State, spend
from mailfilter.mail.parsing.html.syntax import SEMICOLON, skip_space, starts_with
from mailfilter.mail.parsing.names import keys

_AT = ord("@")
_MEDIA, _TYPE, _CSS, _LAYER = keys("media type text/css layer")
_CONDITIONS = keys("supports container scope")


@compiled_part
def bucket_of(name: int) -> int:
    """Bucket 0 is for the steps that ask for no name."""
    return 1 + name % (BUCKETS - 1)


@compiled_part
def _file(state: State, number: int) -> None:
    if number == 0:
        for bucket in range(BUCKETS):
            state.buckets[bucket] = -1
    step, bucket = state.steps[number], 0
    for place in range(step.first_test, step.end_test):
        test = state.tests[place]
        if test.kind not in (TAG, CLASS, ID):
            break
        bucket = bucket_of(test.name)
    step.mark, step.next = -1, state.buckets[bucket]
    state.buckets[bucket] = number


@compiled_part
def _add_rule(state: State, at: int, brace: int, end: int, rank: int, is_sure: bool) -> None:
    """One selector that a browser refuses voids the whole rule, so doubt about one is about all."""
    first_step, first_test = state.step_count, state.test_count
    while at <= brace:
        comma = find_outside(state.css, at, brace, COMMA, COMMA)
        specificity, is_understood = add_selector(state, at, comma)
        if specificity == INVALID:
            state.step_count, state.test_count = first_step, first_test
            return
        last = state.steps[state.step_count - 1]
        last.start, last.end, last.rank = brace + 1, end, rank + specificity
        at, is_sure = comma + 1, is_sure and is_understood
    for number in range(first_step, state.step_count):
        state.steps[number].is_sure = is_sure
        _file(state, number)


@compiled_part
def _add_rules(state: State, at: int, end: int, holds: int) -> None:
    css = state.css
    # Where the outermost at-rule, the outermost uncertain one and the outermost layer end.
    group_end, doubt_end, layer_end = 0, 0 if holds == ALWAYS else end, 0
    while skip_space(css, at, end) < end:
        at = skip_space(css, at, end)
        if at <= group_end and css[at] == CLOSE_BRACE:
            at += 1
            continue
        if starts_with(css, at, end, b"<!--") or starts_with(css, at, end, b"-->"):
            at += 3 + (css[at] == ord("<"))
            continue
        is_at_rule = css[at] == _AT
        ender = SEMICOLON if is_at_rule else CLOSE_BRACE if at < group_end else OPEN_BRACE
        brace = find_outside(css, at, end, OPEN_BRACE, ender)
        if brace == end or css[brace] != OPEN_BRACE:
            at = brace + 1
            continue
        stop = find_outside(css, brace + 1, end, CLOSE_BRACE, CLOSE_BRACE)
        if not spend(state, stop - at):
            return
        holds = NEVER
        name, after = word(css, at + 1, brace)
        if not is_at_rule:
            _add_rule(state, at, brace, stop, 0 if at < layer_end else UNLAYERED, at >= doubt_end)
        elif name == _MEDIA:
            holds = media_holds(css, after, brace)
        elif name == _LAYER:
            holds, layer_end = ALWAYS, max(layer_end, stop)
        elif name in _CONDITIONS:
            holds = SOMETIMES
        if holds == SOMETIMES:
            doubt_end = max(doubt_end, stop)
        if holds != NEVER:
            group_end = max(group_end, stop)
        at = stop + 1 if holds == NEVER else brace + 1


@compiled_part
def add_sheet(state: State, html: Bytes, at: int, end: int) -> None:
    """The attributes in the state are those of its <style>."""
    start, stop = attribute(state, _TYPE)
    if start < stop and key_of(html, start, stop, True) != _CSS:
        return
    first = state.sheet_end
    start, stop = attribute(state, _MEDIA)
    stop = tidy(state, html, start, stop, first, MAX_SHEET_BYTES, True)
    holds = media_holds(state.css, first, stop)
    if holds != NEVER:
        state.sheet_end = tidy(state, html, at, end, first, MAX_SHEET_BYTES, False)
        _add_rules(state, first, state.sheet_end, holds)
