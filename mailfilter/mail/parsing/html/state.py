"""All that is remembered while a page is read, as one record of fixed size.

Compiled code passes a record as one pointer. It starts out uninitialised, since clearing it would
take longer than reading most pages.
"""

from typing import Any, TypeAlias

import numpy as np

from mailfilter.mail.parsing.html.compiling import compiled_part

State: TypeAlias = Any
Element: TypeAlias = Any

MAX_OPEN = 512
MAX_ATTRIBUTES = 256  # of one element
MAX_UNCLOSED = 64  # formatting elements that wait to be opened again
MAX_SHEET_BYTES = 1 << 20
MAX_CSS_BYTES = MAX_SHEET_BYTES + (1 << 17)  # style attributes lie behind the sheets
MAX_STEPS = 1 << 14
MAX_TESTS = 1 << 15
MAX_MARKS = 1 << 13
MAX_DECLARATIONS = 1 << 11
MAX_COUNTED = 1 << 14  # elements whose children are counted
BUCKETS = 1 << 10
NOTED = 509  # start tags that are remembered as seen
PROPERTIES = 32

NO_GAP, WORD_GAP, LINE_GAP = range(3)

# The bits of an element's `hiding`, which its children inherit.
(
    REMOVED,  # takes no room, and nothing in it can show
    ERASED,  # nothing in it can show
    CLIPPED,  # by a box that a positioned element escapes
    CLIPPED_FAST,  # by one that only a fixed element escapes
    INDENTED,  # the first line is off the screen
    FOLDED,  # in a closed <details>, but not in its summary
    UNDRAWN,  # in SVG, but not in its text
    OUTLINED,  # shows whatever its colour
    KEEPS_LINES,
) = (1 << bit for bit in range(9))


def _record(integers: str, floats: str = "", **arrays: tuple[Any, int]) -> np.dtype[Any]:
    fields: list[Any] = [(name, np.int64) for name in integers.split()]
    fields += [(name, np.float64) for name in floats.split()]
    fields += [(name, kind, (length,)) for name, (kind, length) in arrays.items()]
    return np.dtype(fields, align=True)


_ELEMENT = _record(
    "tag kind"
    " at"  # where its attributes start in the page, or 0
    " serial children last_child"
    " paragraph table_part"  # the levels of the nearest such elements, or 0
    " unclosed_from"  # formatting left unclosed outside a cell does not reach into it
    " in_template variable_count css_end"
    " gap"  # what parts its text from the text around it
    " hiding is_hidden",
    "visibility size zoom colour fill background opacity x y",
)
_TAG = _record("tag at")
_DECLARATION = _record("name start end rank is_sure owner")
# A selector is a row of steps, such as `td.a` and `p` in `td.a > p`, and a step a row of tests.
_STEP = _record("next first_test end_test combinator mark start end rank is_sure")
_TEST = _record("kind name start end")
_MARK = _record("step level serial earlier_serial outer")

STATE = _record(
    "work"  # what is left of the allowance for this page
    " is_lost"  # a limit was passed, so all text counts as visible
    " is_late"  # something turned up that changes the look of what came before it
    " is_first_pass is_quirky in_form is_painted"
    " depth serial gap hidden_gap unclosed_count root_count attribute_count attributes_at"
    " sheet_end step_count test_count mark_count deferred_count counts_from_end"
    " name_count tally_count place_in_type"
    " text_end hidden_end links_end markup_end link link_end link_text",
    open=(_ELEMENT, MAX_OPEN),
    attributes=(_record("name start end name_start name_end"), MAX_ATTRIBUTES),
    roots=(_TAG, MAX_UNCLOSED),  # every <html> and <body> tag, whose attributes add up
    unclosed=(_TAG, MAX_UNCLOSED),
    noted=(np.int64, NOTED),
    values=(np.float64, PROPERTIES),
    ranks=(np.int64, PROPERTIES),
    buckets=(np.int64, BUCKETS),
    names=(_record("kind name"), MAX_ATTRIBUTES),  # the element's tag, classes and id
    spelling=(np.uint8, 1 << 10),
    tallies=(_record("level tag total"), MAX_MARKS),  # of the children of each type
    deferred=(_DECLARATION, MAX_DECLARATIONS),
    variables=(_DECLARATION, MAX_DECLARATIONS),
    steps=(_STEP, MAX_STEPS),
    tests=(_TEST, MAX_TESTS),
    marks=(_MARK, MAX_MARKS),
    child_counts=(np.int64, MAX_COUNTED),
    css=(np.uint8, MAX_CSS_BYTES + 8),
)


@compiled_part
def has_room(state: State, count: int, limit: int) -> bool:
    if count >= limit:
        state.is_lost = True
    return count < limit


@compiled_part
def spend(state: State, work: int) -> bool:
    """Charge for work that could outgrow the page's length. Whether to go on."""
    state.work -= work
    if state.work < 0:
        state.is_lost = True
    return not state.is_lost
