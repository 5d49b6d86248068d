"""The zones of a view that the spam model reads, each hashed apart and with its own budget."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array, Bytes, Indices
from mailfilter.features.folding import Codes, fold_zones, foldable
from mailfilter.features.signals import signals
from mailfilter.features.tokens import token_arrays
from mailfilter.jit import jit
from mailfilter.mail.view import PART_BREAK, View, shared_out


class Zone(NamedTuple):
    name: str
    budget: int  # in folded characters, so that white space and invisible padding cost nothing
    character_budget: int  # the same for character n-grams, of which there are more


_TEXT = Zone("text", 6000, 1100)
ZONES = (
    Zone("signal", 1000, 0),
    Zone("header", 3000, 1000),
    Zone("subject", 300, 300),
    _TEXT,
    Zone("hidden text", 300, 100),
    Zone("plain part", 500, 0),
    Zone("link", 800, 300),
    Zone("markup", 800, 300),
)
HEADER_ZONES = 3
TEXT_ZONE = ZONES.index(_TEXT)
_BUDGETS = np.array([zone.budget for zone in ZONES], np.int32)
_CHARACTER_BUDGETS = np.array([zone.character_budget for zone in ZONES], np.int32)


def zone_texts(view: View) -> list[str]:
    text = view.text or view.alternative or view.hidden
    # A search for one character is far faster.
    if len(text) > _TEXT.character_budget and "\f" in text and PART_BREAK in text:
        text = _openings_first(text.split(PART_BREAK))
    return [
        signals(view),
        view.headers[:4000],
        view.subject,
        text,
        view.hidden[:600],
        view.alternative[:1000],
        view.links[:800],
        view.attachments[:200] + view.markup[:800],
    ]


def _openings_first(parts: list[str]) -> str:
    """So that a long first part cannot push the others out of either budget."""
    opening = _TEXT.character_budget // len(parts)
    rests = shared_out(
        [part[opening:] for part in parts], _TEXT.budget - opening * len(parts), "\n"
    )
    return "\n".join([*(part[:opening] for part in parts), rests])


def end_to_end(texts: Sequence[str]) -> tuple[Codes, Indices]:
    """The characters of some zones' texts, and how many each text has."""
    return foldable("".join(texts)), np.fromiter(map(len, texts), np.int32, len(texts))


class Units(NamedTuple):
    """The folded characters and the tokens of a message."""

    codes: Codes
    hashes: Array
    starts: Indices  # of each token, in `codes`
    ends: Indices
    spans: Indices  # each zone's start, end and salt: in tokens at [0], in characters at [1]


@jit
def units_of(source: Codes, sizes: Indices, folded: Array, kinds: Bytes, origins: Indices) -> Units:
    """From `end_to_end` of one message's zones. The other arguments are as for `fold_zones`."""
    codes, zone_ends = fold_zones(source, sizes, _BUDGETS, folded, origins)
    # A signal is one token, and the punctuation of headers is no more than their syntax.
    hashes, starts, ends = token_arrays(codes, kinds, int(zone_ends[0]), int(zone_ends[1]))
    spans = np.empty((2, len(sizes), 3), np.int32)
    start = first_token = 0
    for zone, end in enumerate(zone_ends):
        end_token = int(np.searchsorted(starts, end))
        spans[0, zone] = first_token, end_token, zone
        spans[1, zone] = start, min(end, start + _CHARACTER_BUDGETS[zone]), zone
        start, first_token = end, end_token
    return Units(codes, hashes, starts, ends, spans)
