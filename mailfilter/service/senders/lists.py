"""Ask DNS lists (RFC 5782) about a client or a link's domain, unless a list cannot be believed."""

import asyncio
from collections.abc import Sequence

from mailfilter.service.senders.resolver import Lookups
from mailfilter.service.senders.stub import DnsFault, Records

# What no sound list names: 127.0.0.1 as it is asked for, and the domain `invalid`.
NEVER_LISTED = {"client_lists": "1.0.0.127", "link_lists": "invalid"}

# How lists say that they refuse a resolver, or that it has asked too often.
_ERROR_CODES = ("127.0.0.1", "127.0.0.255")
_MOST_CODES = 4


class BrokenList(Exception):
    """Says why its answers are ignored."""


async def listings(lookups: Lookups, zone: str, keys: Sequence[str], control: str) -> list[str]:
    """As "zone=answer", for each answer to any of the keys. `control` must not be listed."""
    questions = [_answers(lookups, f"{key}.{zone}") for key in (control, *keys)]
    for_control, *for_keys = await asyncio.gather(*questions)
    if isinstance(for_control, DnsFault):
        raise BrokenList(str(for_control))
    codes = sorted({code for answers in for_keys if isinstance(answers, tuple) for code in answers})
    for code in (*codes, *for_control):
        if code in _ERROR_CODES or code.startswith("127.255.255.") or not code.startswith("127."):
            raise BrokenList(f"it answers with the error code {code}")
    if for_control:
        raise BrokenList("it lists what no list should, so perhaps everything")
    return [f"{zone}={code}" for code in codes[:_MOST_CODES]]


async def _answers(lookups: Lookups, name: str) -> Records | DnsFault:
    try:
        return await lookups.ask(name, "A")
    except DnsFault as fault:
        return fault
