"""The block-wise searches give what Python's own do, wherever the blocks and the data end."""

import random

import numpy as np

from mailfilter.mail.parsing.searching import copy, find, next_between
from mailfilter.mail.reader import read_view


def cases():
    chance = random.Random(1)
    for _ in range(3000):
        data = bytes(chance.choices(b"ab\n\xff", [40, 3, 1, 1], k=chance.randrange(140)))
        yield chance, data, *sorted(chance.choices(range(len(data) + 1), k=2))


def test_find_agrees_with_bytes_find():
    for chance, data, start, end in cases():
        wanted = bytes(chance.choices(b"aaab\xff", k=chance.choice([1, 2, 3, 6, 40])))
        for stop in (end, 999):
            assert find(data, wanted, start, stop) == data.find(wanted, start, stop)


def test_next_between_finds_the_first_byte_in_range():
    for chance, data, start, end in cases():
        low, high = chance.choice([(0, 31), (98, 98), (98, 255)])
        first = next((at for at in range(start, end) if low <= data[at] <= high), end)
        assert next_between(data, start, end, low, high) == first


def test_a_copy_stays_inside_its_target():
    for chance, data, start, end in cases():
        memory, to = np.zeros(300, np.uint8), chance.randrange(9)
        room = to + end - start + chance.randrange(40)
        stop = copy(data, start, end, memory[:room], to)
        assert memory[:stop].tobytes() == bytes(to) + data[start:end]
        assert not memory[room:].any()


def test_a_boundary_that_nearly_matches_at_every_byte_is_read_to_the_end():
    half = b"%0A--" * 12_000
    header = b"Content-Type: multipart/mixed; boundary*=''%b%%0A-x%b\n\n" % (half, half)
    assert read_view(header + b"hello" + b"\n--" * 8_000_000).text.startswith("hello")
