"""Dictionaries from names to numbers, in a form that compiled code can read."""

from collections.abc import Mapping

import numpy as np

from mailfilter.arrays import Array
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.names import name_key

ABSENT = -1


def table_of(values: Mapping[str, int]) -> Array:
    """Each of the mapping's keys is one name or several. A name's values are joined as bits."""
    pairs = [(name_key(name), value) for names, value in values.items() for name in names.split()]
    size = 2 << len(pairs).bit_length()
    rows = [[ABSENT, 0] for _ in range(size)]
    for key, value in pairs:
        place = key % size
        while rows[place][0] not in (ABSENT, key):
            place = (place + 1) % size
        rows[place] = [key, rows[place][1] | value]
    return np.array(rows)


@compiled_part
def look_up(table: Array, key: int) -> int:
    last = len(table) - 1
    place = key & last
    while table[place, 0] != ABSENT:
        if table[place, 0] == key:
            value: int = table[place, 1]
            return value
        place = (place + 1) & last
    return ABSENT
