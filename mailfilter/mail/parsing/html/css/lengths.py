"""Read numbers and lengths."""

import math

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.tokens import OPEN, PERCENT, PLUS, STAR, word
from mailfilter.mail.parsing.html.syntax import DASH, DOT, SLASH, ZERO, is_digit, lower, skip_space
from mailfilter.mail.parsing.html.tables import ABSENT, look_up, table_of
from mailfilter.mail.parsing.names import keys

INVALID = math.nan  # a browser ignores the declaration
UNKNOWN = math.inf  # a browser may know what it means, but we do not
NORMAL_SIZE = 16.0
SCREEN = 1000.0  # pixels each way

_CALC, _EM, _EX, _CH = keys("calc em ex ch")
_HUNDREDTH_PIXELS = table_of(
    {
        "px": 100,
        "pt": 133,
        "pc rem lh rlh": 1600,
        "in": 9600,
        "cm": 3780,
        "mm": 378,
        "q": 94,
        "vw vh vmin vmax dvw dvh svw svh lvw lvh": 1000,
    }
)


@compiled_part
def number(css: Bytes, at: int, end: int) -> tuple[float, int]:
    """The number at `at`, or INVALID; and its end."""
    sign = -1.0 if css[at] == DASH else 1.0
    place = at + (css[at] == DASH or css[at] == PLUS)
    amount, scale, digits = 0.0, 0.0, 0
    while place < end and (is_digit(css[place]) or (css[place] == DOT and not scale)):
        if css[place] == DOT:
            scale = 1.0
        else:
            amount, scale, digits = amount * 10 + css[place] - ZERO, scale * 10, digits + 1
        place += 1
    if not digits:
        return INVALID, at
    if place + 1 < end and lower(css[place]) == ord("e"):
        after = first = place + 1 + (css[place + 1] == DASH or css[place + 1] == PLUS)
        power = 0.0
        while after < end and is_digit(css[after]):
            power, after = power * 10 + css[after] - ZERO, after + 1
        if after > first:
            amount *= 10.0 ** (-power if css[place + 1] == DASH else min(power, 20.0))
            place = after
    return sign * amount / max(scale, 1.0), place


@compiled_part
def _term(css: Bytes, at: int, end: int, em: float, whole: float) -> tuple[float, int]:
    amount, at = number(css, at, end)
    if at < end and css[at] == PERCENT:
        return amount * whole / 100 if amount else 0.0, at + 1
    unit, at = word(css, at, end)
    if unit in (_EM, _EX, _CH):
        return amount * (em if unit == _EM else em / 2), at
    hundredths = look_up(_HUNDREDTH_PIXELS, unit) if unit else 100
    return UNKNOWN if hundredths == ABSENT else amount * hundredths / 100, at


@compiled_part
def _sum(css: Bytes, at: int, end: int, em: float, whole: float) -> float:
    """The inside of a calc() that holds no brackets."""
    total, product, operator = 0.0, 0.0, PLUS
    while at < end:
        term, at = _term(css, skip_space(css, at, end), end, em, whole)
        if operator in (PLUS, DASH):
            total, product = total + product, term if operator == PLUS else -term
        elif operator in (STAR, SLASH):
            product *= term if operator == STAR else 1 / term
        else:
            return UNKNOWN
        at = skip_space(css, at, end) + 1
        operator = css[at - 1] + 0
    return total + product if math.isfinite(total + product) else UNKNOWN


@compiled_part
def length(css: Bytes, at: int, end: int, em: float, whole: float, needs_unit: bool) -> float:
    """css[at:end] in pixels, where `whole` is 100%. Any keyword is UNKNOWN."""
    if math.isnan(number(css, at, end)[0]):
        name, after = word(css, at, end)
        if name == _CALC and css[after] == OPEN:
            return _sum(css, after + 1, end - 1, em, whole)
        return UNKNOWN if name else INVALID
    amount, after = _term(css, at, end, em, whole)
    if after < end or (needs_unit and amount != 0 and is_digit(css[end - 1])):
        return INVALID
    return amount
