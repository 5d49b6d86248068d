"""Tell on which screens a media query holds. Mail is read on wide and narrow ones alike."""

import math

import numpy as np

from mailfilter.arrays import Bytes
from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.css.lengths import NORMAL_SIZE, length
from mailfilter.mail.parsing.html.css.tokens import CLOSE, COMMA, OPEN, find_outside, trimmed, word
from mailfilter.mail.parsing.html.syntax import COLON, EQUALS, GT, LT, skip_space
from mailfilter.mail.parsing.html.tables import ABSENT, look_up, table_of
from mailfilter.mail.parsing.names import keys

NEVER, SOMETIMES, ALWAYS = range(3)

_SCREENS = np.array([(1280.0, 720.0), (375.0, 667.0)])
_HEIGHT, _AT_LEAST, _AT_MOST = 1, 2, 4
_FEATURES = table_of(
    {
        "width device-width": 0,
        "height device-height": _HEIGHT,
        "min-width min-device-width": _AT_LEAST,
        "max-width max-device-width": _AT_MOST,
        "min-height min-device-height": _AT_LEAST | _HEIGHT,
        "max-height max-device-height": _AT_MOST | _HEIGHT,
    }
)
_NOT, _ONLY, _AND, _OR, _ALL, _SCREEN = keys("not only and or all screen")


@compiled_part
def _feature(css: Bytes, at: int, end: int, screen: int) -> int:
    name, at = word(css, skip_space(css, at, end), end)
    feature, at = look_up(_FEATURES, name), skip_space(css, at, end)
    sign, or_equal = css[at] + 0, css[at + 1] == EQUALS
    if feature == ABSENT or sign not in (COLON, LT, GT):
        return SOMETIMES
    at, end = trimmed(css, at + 1 + or_equal, end)
    excess = _SCREENS[screen, feature & _HEIGHT] - length(css, at, end, NORMAL_SIZE, 0.0, True)
    if not math.isfinite(excess):
        return SOMETIMES
    if excess == 0:
        holds = sign == COLON or or_equal
    else:
        holds = (
            sign == GT or feature & _AT_LEAST if excess > 0 else sign == LT or feature & _AT_MOST
        )
    return ALWAYS if holds else NEVER


@compiled_part
def _query(css: Bytes, at: int, end: int, screen: int) -> int:
    holds, is_negated, joint = ALWAYS, False, _AND
    at = skip_space(css, at, end)
    if at == end:
        return NEVER
    while at < end:
        name, after = word(css, at, end)
        if css[at] == OPEN:
            after = find_outside(css, at + 1, end, CLOSE, CLOSE) + 1
            part = _feature(css, at + 1, after - 1, screen)
            holds = max(holds, part) if joint == _OR else min(holds, part)
        elif name in (_AND, _OR):
            joint = name
        elif name == _NOT:
            is_negated = True
        elif after == at:
            return NEVER
        elif name not in (_ONLY, _ALL, _SCREEN):
            holds = NEVER
        at = skip_space(css, after, end)
    return ALWAYS - holds if is_negated else holds


@compiled_part
def media_holds(css: Bytes, start: int, end: int) -> int:
    if skip_space(css, start, end) == end:
        return ALWAYS
    total = 0
    for screen in range(len(_SCREENS)):
        at, holds = start, NEVER
        while at < end:
            stop = find_outside(css, at, end, COMMA, COMMA)
            at, holds = stop + 1, max(holds, _query(css, at, stop, screen))
        total += holds
    return NEVER if total == NEVER else ALWAYS if total == ALWAYS * len(_SCREENS) else SOMETIMES
