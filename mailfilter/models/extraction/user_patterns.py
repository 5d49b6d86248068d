"""A user's regular expression for a field. Whatever it matches is a value, in any text.

RE2 searches in linear time, so no pattern and no message can make a search hang.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from mailfilter.errors import InputError
from mailfilter.models.extraction.examples import Example, Span

# Each search may read to the end of the text, so their number needs a bound too.
_MOST_MATCHES = 200
# Before any example has tested a pattern, it counts as right so often in so many tries.
_ASSUMED_RIGHT, _ASSUMED_TRIES = 1.9, 2


class UserPattern(NamedTuple):
    label: str
    expression: str
    right: int = 0  # its matches in the examples that were marked so
    wrong: int = 0
    takes_group: bool = True  # False where groups only list choices, as in (PO|SO)-\d+

    def tested(self, examples: Sequence[Example]) -> "UserPattern":
        """Examples cannot test a pattern for a field that none of them marks."""
        _compiled(self.expression)
        if not any(span.label == self.label for example in examples for span in example.spans):
            return self._replace(right=0, wrong=0)
        readings = (self._replace(takes_group=takes)._counted(examples) for takes in (True, False))
        return max(readings, key=lambda reading: reading.right)

    def _counted(self, examples: Sequence[Example]) -> "UserPattern":
        verdicts = [span[:3] in e.marks for e in examples for span in self.spans(e.text)]
        return self._replace(right=sum(verdicts), wrong=verdicts.count(False))

    @property
    def confidence(self) -> float:
        return round((self.right + _ASSUMED_RIGHT) / (self.right + self.wrong + _ASSUMED_TRIES), 3)

    def spans(self, text: str) -> Iterator[Span]:
        """The first group that takes part, or else the whole match; never a part of a word."""
        pattern = _compiled(self.expression)
        numbers = range(1, pattern.groups + 1) if self.takes_group else ()
        for match in islice(
            pattern.finditer(text.encode(errors="replace").decode()), _MOST_MATCHES
        ):
            groups = (match.span(number) for number in numbers)
            start, end = next((span for span in groups if span[0] >= 0), match.span())
            value = text[start:end]
            start, end = end - len(value.lstrip()), start + len(value.rstrip())
            if start < end and not (_is_inside_word(text, start) or _is_inside_word(text, end)):
                yield Span(start, end, self.label, self.confidence)


def _is_inside_word(text: str, edge: int) -> bool:
    pair = text[max(edge - 1, 0) : edge + 1]
    return len(pair) == 2 and pair.isascii() and (pair.isdigit() or pair.isalpha())


@lru_cache(256)
def _compiled(expression: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(expression, options)
    except (re2.error, UnicodeError) as error:
        cause = (
            error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        )
        raise InputError(
            f"the pattern {expression!r} cannot be used: {cause}. Look-arounds and back-references"
            " are not supported; put the value in a group, as in 'No\\. (\\d+)'"
        ) from None
