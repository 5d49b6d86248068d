"""Read, mix and compare colours.

A colour is 0xAARRGGBB, held in a float so that it can also be INVALID, UNKNOWN or CURRENT.
"""

import math

import webcolors

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.lengths import INVALID, UNKNOWN, number
from mailfilter.mail.parsing.html.css.tokens import OPEN, PERCENT, hex_digit, piece, trimmed, word
from mailfilter.mail.parsing.html.syntax import HASH
from mailfilter.mail.parsing.html.tables import ABSENT, look_up, table_of
from mailfilter.mail.parsing.names import keys

_OPAQUE = 0xFF000000
WHITE, BLACK, TRANSPARENT = float(_OPAQUE | 0xFFFFFF), float(_OPAQUE), 0.0
CURRENT = -1.0  # the colour of the element's text
_FAINT = 20  # of 255: text that differs less from its background in every channel is unreadable

_NAMED = table_of(
    {name: int(webcolors.name_to_hex(name)[1:], 16) for name in webcolors.names()}
    | {"rebeccapurple": 0x663399}
)
_OF_SYSTEM = table_of(
    {
        "canvas field window background menu infobackground scrollbar appworkspace": 0xFFFFFF,
        "canvastext fieldtext windowtext buttontext menutext infotext captiontext marktext": 0,
        "buttonface threedface buttonhighlight buttonshadow": 0xEFEFEF,
        "graytext": 0x808080,
        "linktext visitedtext activetext highlight accentcolor selecteditem": 0x0000EE,
    }
)
_TRANSPARENT, _CURRENT, _NONE, _TURN, _RAD, _GRAD = keys(
    "transparent currentcolor none turn rad grad"
)
_RGB, _RGBA, _HSL, _HSLA, _HWB, _COLOR, _SRGB = keys("rgb rgba hsl hsla hwb color srgb")
_LAB, _LCH, _OKLAB, _OKLCH = keys("lab lch oklab oklch")


@compiled_part
def _packed(red: float, green: float, blue: float, alpha: float) -> float:
    """From parts between 0 and 1."""
    total = 0.0
    for part in (alpha, red, green, blue):
        total = total * 256 + math.floor(min(max(part, 0.0), 1.0) * 255 + 0.5)
    return total


@compiled_part
def _part(colour: float, place: int) -> float:
    """Blue, green, red or alpha, between 0 and 1."""
    return (int(colour) >> 8 * place & 255) * (1 / 255)


@compiled_part
def _hex(css: Bytes, at: int, end: int) -> float:
    value, digits = 0, end - at
    if digits not in (3, 4, 6, 8):
        return INVALID
    for place in range(at, end):
        digit = hex_digit(css[place])
        if digit < 0:
            return INVALID
        value = value << 8 | digit * 17 if digits < 6 else value << 4 | digit
    return float(_OPAQUE | value if digits % 3 == 0 else (value & 255) << 24 | value >> 8)


@compiled_part
def _argument(css: Bytes, at: int, end: int, whole: float) -> tuple[float, int]:
    """The next one as a share of `whole`, and its end."""
    at, end = piece(css, at, end)
    amount, after = number(css, at, end)
    unit = word(css, after, end)[0]
    if unit == _NONE:
        return 0.0, end
    if css[after] == PERCENT:
        whole = 100.0
    elif unit in (_TURN, _RAD, _GRAD):
        whole = 1.0 if unit == _TURN else math.tau if unit == _RAD else 400.0
    return amount / whole, end


@compiled_part
def _of_hue(hue: float, low: float, high: float, alpha: float) -> float:
    """The colour of a hue, in turns, whose weakest and strongest channels are given."""
    red = min(max(abs(hue % 1 * 6 - 3) - 1, 0.0), 1.0)
    green = min(max(2 - abs(hue % 1 * 6 - 2), 0.0), 1.0)
    blue = min(max(2 - abs(hue % 1 * 6 - 4), 0.0), 1.0)
    span = high - low
    return _packed(low + red * span, low + green * span, low + blue * span, alpha)


@compiled_part
def _function(css: Bytes, name: int, at: int, end: int) -> float:
    space = 0
    if name == _COLOR:
        start, at = piece(css, at, end)
        space = word(css, start, at)[0]
    is_rgb, has_hue = name in (_RGB, _RGBA), name in (_HSL, _HSLA, _HWB)
    whole = 255.0 if is_rgb else 1.0 if name in (_COLOR, _OKLAB, _OKLCH) else 100.0
    first, at = _argument(css, at, end, 360.0 if has_hue else whole)
    second, at = _argument(css, at, end, whole)
    third, at = _argument(css, at, end, whole)
    alpha = _argument(css, at, end, 1.0)[0] if piece(css, at, end)[0] < end else 1.0
    if not math.isfinite(first + second + third + alpha):
        return UNKNOWN
    if is_rgb or space == _SRGB:
        return _packed(first, second, third, alpha)
    if name == _HWB:
        total = max(second + third, 1.0)
        return _of_hue(first, second / total, 1 - third / total, alpha)
    if has_hue:
        reach = min(second, 1.0) * max(min(third, 1 - third), 0.0)
        return _of_hue(first, third - reach, third + reach, alpha)
    # Of the other colour spaces only the greys, which are much alike in all.
    if name in (_LAB, _OKLAB, _LCH, _OKLCH):
        is_grey = abs(second) < 0.02 and (name in (_LCH, _OKLCH) or abs(third) < 0.02)
    else:
        is_grey = name == _COLOR and first == second == third
    return _packed(first, first, first, alpha) if is_grey or alpha == 0 else UNKNOWN


@compiled_part
def colour(css: Bytes, at: int, end: int, needs_hash: bool) -> float:
    if css[at] == HASH:
        return _hex(css, at + 1, end)
    name, after = word(css, at, end)
    if after < end:
        return _function(css, name, after + 1, end - 1) if css[after] == OPEN else INVALID
    if name in (_TRANSPARENT, _CURRENT):
        return TRANSPARENT if name == _TRANSPARENT else CURRENT
    value = max(look_up(_NAMED, name), look_up(_OF_SYSTEM, name))
    if value != ABSENT:
        return float(_OPAQUE | value)
    return INVALID if needs_hash or (end - at) % 3 else _hex(css, at, end)


@compiled_part
def attribute_colour(html: Bytes, at: int, end: int) -> float:
    """By HTML's rules, under which nearly any text is some colour."""
    at, end = trimmed(html, at, end)
    if html[at] == HASH:
        at += 1
        value = _hex(html, at, end)
        if end - at in (3, 6) and not math.isnan(value):
            return value
    else:
        name, after = word(html, at, end)
        if at == end or name == _TRANSPARENT:
            return INVALID
        named = look_up(_NAMED, name)
        if after == end and named != ABSENT:
            return float(_OPAQUE | named)
    width = (end - at + 2) // 3
    if width > 8 or html[at] == ord("&"):
        return UNKNOWN
    red = green = blue = 0
    for place in range(at, at + 3 * width):
        if (place - at) % width == 0:
            red, green, blue = green, blue, 0
        blue = blue * 16 + (max(hex_digit(html[place]), 0) if place < end else 0)
    while red | green | blue > 255:
        red, green, blue = red >> 4, green >> 4, blue >> 4
    return float(_OPAQUE | red << 16 | green << 8 | blue)


@compiled_part
def over(top: float, below: float) -> float:
    """What shows of a background, with another colour laid on it."""
    if top == UNKNOWN or top >= BLACK:
        return top
    alpha = _part(top, 3)
    if alpha == 0 or below == UNKNOWN:
        return below
    return _packed(
        alpha * _part(top, 2) + (1 - alpha) * _part(below, 2),
        alpha * _part(top, 1) + (1 - alpha) * _part(below, 1),
        alpha * _part(top, 0) + (1 - alpha) * _part(below, 0),
        1.0,
    )


@compiled_part
def is_faint(text: float, background: float, opacity: float) -> bool:
    difference = 1.0
    if text != UNKNOWN:
        opacity *= _part(text, 3)
        if background != UNKNOWN:
            difference = 0.0
            for place in range(3):
                difference = max(difference, abs(_part(text, place) - _part(background, place)))
    return difference * opacity * 255 < _FAINT
