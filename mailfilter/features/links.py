"""Where a message leads: its links, and the addresses written in its text."""

from functools import lru_cache

import numpy as np

from mailfilter.features.domains import is_domain, registered_domain
from mailfilter.jit import inlined, jit_lean
from mailfilter.mail.view import View
from mailfilter.processor import BLOCK, bytes_between, trailing_zeros

_ROOM = 6000  # bytes, for all the hosts of a message
_LONGEST = 253
_MARGIN = " " * (BLOCK + 3)  # lets the search look ahead without a check
_DOT, _SLASH, _COLON, _AT, _SPACE, _DOUBTFUL, _W = b"./:@ ?w"
_IN_HOST = np.array([chr(b).isalnum() or chr(b) in "-_." for b in range(128)] + [False] * 128)
_IN_USER_NAME = np.array([byte > _SPACE and byte not in b'/?#\\<>"' for byte in range(256)])
# Letters of two bytes count too, which covers those that look like Latin ones.
_FIRST_OF_TWO = np.array([0xC3 <= byte <= 0xD4 for byte in range(256)])
# Many other suffixes also end the names of files: setup.py, notes.md, archive.zip.
_PLAINLY_DOMAINS = tuple(int.from_bytes(end) for end in (b".com", b".net", b".org"))


def link_domains(view: View) -> list[str]:
    """The registered domains, in order and each once."""
    text = f"  {view.links}{view.text}{_MARGIN}".encode(errors="replace")
    out = bytearray(_ROOM + _LONGEST + 2)
    hosts = out[: _find_hosts(text, out)].decode(errors="ignore").split()
    return [domain for domain in dict.fromkeys(map(_domain, hosts)) if domain]


@lru_cache(maxsize=8192)
def _domain(host: str) -> str:
    name = host.removeprefix("?")
    return registered_domain(name) if name == host or is_domain(name) else ""


@inlined
def _host_start(text: bytes, at: int) -> int:
    while _IN_HOST[text[at - 1]] or _FIRST_OF_TWO[text[at - 2]]:
        at -= 1 if _IN_HOST[text[at - 1]] else 2
    return at


@inlined
def _host_end(text: bytes, at: int) -> int:
    while _IN_HOST[text[at]] or _FIRST_OF_TWO[text[at]]:
        at += 1 if _IN_HOST[text[at]] else 2
    return at


@inlined
def _past_user_name(text: bytes, start: int) -> int:
    """https://bank.com@evil.example leads to the second."""
    at = start
    while _IN_USER_NAME[text[at]]:
        at += 1
        if text[at - 1] == _AT:
            start = at
    return start


@inlined
def _looks_like_address(text: bytes, start: int, end: int) -> bool:
    """Of a dotted name with no "://" before it."""
    if text[start - 1] in (_AT, _SLASH) or text[end] == _AT:
        return False
    is_www = (text[start] | 32) == (text[start + 1] | 32) == (text[start + 2] | 32) == _W
    end -= text[end - 1] == _DOT
    last_four = 0
    for at in range(max(end - 4, start), end):
        last_four = last_four << 8 | text[at] | 32
    return is_www or text[end] == _SLASH or last_four in _PLAINLY_DOMAINS


@jit_lean
def _find_hosts(text: bytes, out: bytearray) -> int:
    """Write each host and a space; the length. "?" leads one that may prove to be no domain.

    Compiled, since no pattern can find a host without "://" faster than it tries every letter.
    """
    written = at = address_end = 0
    while at < len(text) - len(_MARGIN) and written < _ROOM:
        signs = bytes_between(text, at, _DOT, _DOT) | bytes_between(text, at, _COLON, _COLON)
        at += trailing_zeros(signs) + 1 if signs else BLOCK
        byte = text[at - 1]
        if byte == _COLON and text[at] == text[at + 1] == _SLASH:
            start = _past_user_name(text, at + 2)
            at = _host_end(text, start)
            address_end = max(address_end, at)
            while _SPACE < text[address_end] < 128:
                address_end += 1
        elif byte == _DOT and text[at] > _SPACE and at > address_end:
            start, at = _host_start(text, at), _host_end(text, at)
            if not _looks_like_address(text, start, at):
                continue
            out[written] = _DOUBTFUL
            written += 1
        else:
            continue
        for place in range(max(start, at - _LONGEST), at):
            out[written] = text[place]
            written += 1
        out[written] = _SPACE
        written += 1
    return written
