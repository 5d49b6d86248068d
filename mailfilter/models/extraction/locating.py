"""Turn the values that a person copied out of texts into spans of those texts.

Letter case and white space may differ, as may the format of a date or number, which spreadsheets
rewrite. A value never matches inside a longer word or number.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from mailfilter.features.sequences.patterns import MONTHS, patterns_in
from mailfilter.features.sequences.tokens import tokenize
from mailfilter.models.extraction.examples import Span

# A shorter number, such as a quantity, also turns up by chance, so only one mention is marked.
_DISTINCTIVE_LENGTH = 4
_CONTEXT = 24  # characters
_NUMBER = re.compile(r"\d+(?:[.,']\d+)*")


class Value(NamedTuple):
    text_number: int
    label: str
    text: str


def mentions(text: str, value: str) -> list[tuple[int, int]]:
    """Where the value stands. Those inside a date or a time count only for want of others."""
    tokens = tokenize([text, value])
    folded, size = (
        [unicodedata.normalize("NFKC", word).casefold() for word in tokens.words()],
        tokens.bounds[1],
    )
    words, wanted = folded[:size], folded[size:]
    found = [
        (int(tokens.starts[at]), int(tokens.ends[at + len(wanted) - 1]))
        for at, word in enumerate(words)
        if word == wanted[0] and words[at : at + len(wanted)] == wanted
    ]
    # "250" is not in "1,250.00" at all, but "4" may be the start time in "4-5:30".
    found = [place for place in found if not _cuts_number(text, *place, ".,")]
    return (
        [place for place in found if not _cuts_number(text, *place, ":/-")]
        or found
        or _reformatted(text, value)
    )


def _reformatted(text: str, value: str) -> list[tuple[int, int]]:
    """The same number or date in another format, unless the text has several candidates."""
    meaning: Callable[[str], object]
    if patterns_in(value) == {"date": [(0, len(value))]}:
        places, meaning = patterns_in(text).get("date", []), _date
    elif _NUMBER.fullmatch(value):
        places, meaning = [match.span() for match in _NUMBER.finditer(text)], _number
    else:
        return []
    same = [(start, end) for start, end in places if meaning(text[start:end]) == meaning(value)]
    return same if len({text[start:end] for start, end in same}) == 1 else []


def _number(written: str) -> tuple[str, str]:
    """Its whole and decimal digits. A sign before three digits groups thousands."""
    parts = re.fullmatch(r"(.*)[.,](\d\d?)", written)
    whole, decimals = parts.groups() if parts else (written, "")
    return re.sub(r"\D", "", whole).lstrip("0"), decimals.rstrip("0")


def _date(written: str) -> list[int]:
    """Its day, month and short year by size, as their order differs from place to place."""
    months = [n for n, start in enumerate(MONTHS, 1) if re.search(rf"(?i)\b{start}", written)]
    return sorted(months + [int(digits) % 100 for digits in re.findall(r"\d+", written)])


def _cuts_number(text: str, start: int, end: int, joiners: str) -> bool:
    edges = text[max(start - 2, 0) : start + 1], text[end - 1 : end + 2]
    return any(re.fullmatch(rf"\d[{joiners}]\d", edge) for edge in edges)


def locate(
    texts: Sequence[str], places: Mapping[Value, Sequence[tuple[int, int]]]
) -> tuple[list[list[Span]], list[Value]]:
    """From each value's `mentions`: the spans of each text, and the values left without a place."""
    usual: Counter[tuple[str, str]] = Counter()
    for value, found in places.items():
        if len(found) == 1:
            usual.update(
                (value.label, word) for word in _around(texts[value.text_number], *found[0])
            )

    def fitness(value: Value, place: tuple[int, int]) -> int:
        """Whether the field's name, or the words around it in other texts, are around it here."""
        near, name = _around(texts[value.text_number], *place), value.label.casefold()
        return sum(usual[value.label, word] + (len(word) > 3 and word[1:] in name) for word in near)

    spans: list[list[Span]] = [[] for _ in texts]

    def claim(value: Value, start: int, end: int) -> bool:
        taken = spans[value.text_number]
        free = all(end <= span.start or span.end <= start for span in taken)
        if free:
            taken.append(Span(start, end, value.label))
        return free

    longest_first = sorted(places, key=lambda value: -len(value.text))
    placed = {
        value
        for value in longest_first
        if any(claim(value, *p) for p in sorted(places[value], key=lambda p: -fitness(value, p)))
    }
    for value in longest_first:
        if len(value.text) >= _DISTINCTIVE_LENGTH or value.text.isalpha():
            for place in places[value]:
                claim(value, *place)
    return [sorted(found) for found in spans], [value for value in places if value not in placed]


def _around(text: str, start: int, end: int) -> list[str]:
    """Two words before, each led by '<', and one after, led by '>'."""
    before = re.findall(r"[^\W\d]+", text[max(start - _CONTEXT, 0) : start].casefold())
    after = re.findall(r"[^\W\d]+", text[end : end + _CONTEXT].casefold())
    return [f"<{word}" for word in before[-2:]] + [f">{word}" for word in after[:1]]
