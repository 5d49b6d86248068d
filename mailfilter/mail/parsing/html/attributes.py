"""List the attributes of a tag in the state, where they stay until another tag's are read."""

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.state import MAX_ATTRIBUTES, State, has_room
from mailfilter.mail.parsing.html.syntax import (
    EQUALS,
    GT,
    SLASH,
    attribute_value,
    read_name,
    skip_space,
)


@compiled_part
def read_attributes(state: State, html: Bytes, at: int) -> int:
    """`at` is the end of the tag's name, or 0 for no tag. Returns the end of the tag."""
    state.attribute_count, state.attributes_at = 0, at
    return at + 1 if not at or html[at] == GT else add_attributes(state, html, at)


@compiled_part
def add_attributes(state: State, html: Bytes, at: int) -> int:
    end = len(html) - 1
    while True:
        at = skip_space(html, at, end)
        if at >= end or html[at] == GT:
            return at + 1
        if html[at] == SLASH:
            at += 1
            continue
        name, name_end = read_name(html, at + (html[at] == EQUALS), end, EQUALS)
        if html[at] == EQUALS:  # then it belongs to the name, which is none that we know
            name = 0
        start, value_end, after = attribute_value(html, name_end, end)
        if has_room(state, state.attribute_count, MAX_ATTRIBUTES):
            added = state.attributes[state.attribute_count]
            added.name, added.start, added.end = name, start, value_end
            added.name_start, added.name_end = at, name_end
            state.attribute_count += 1
        at = after


@compiled_part
def attribute(state: State, name: int) -> tuple[int, int]:
    """The span of the first value under this name, or (0, 0)."""
    for number in range(state.attribute_count):
        found = state.attributes[number]
        if found.name == name:
            return found.start, found.end
    return 0, 0
