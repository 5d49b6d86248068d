"""The packets of the milter protocol, version 6: a length, a command letter and its data."""

import functools
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mailfilter.mail.stamp import Header
from mailfilter.service.scanning.replies import Reply

VERSION = 6
MAX_PACKET = 1 << 20  # libmilter's own largest

ABORT, BODY, CONNECT, MACROS, END_OF_MESSAGE, HELO, QUIT_AND_STAY = b"ABCDEHK"
HEADER, MAIL, END_OF_HEADERS, OPTIONS, QUIT, RCPT, DATA, UNKNOWN = b"LMNOQRTU"

# Add headers, remove recipients, change headers, quarantine.
_ACTIONS = 0x01 | 0x08 | 0x10 | 0x20
# The flags with which we ask the MTA to skip a step, or else not to wait for our reply to it.
_SKIP = {HELO: 0x2, END_OF_HEADERS: 0x40, UNKNOWN: 0x100, DATA: 0x200}
_NO_REPLY = {HEADER: 0x80, CONNECT: 0x1000, MAIL: 0x4000, RCPT: 0x8000, BODY: 0x80000}
_NO_REPLY_TO_HELO = 0x2000
# Header values then keep the space after the colon, or its absence, which DKIM may have signed.
_EXACT_HEADERS = 0x100000


class ProtocolError(Exception):
    """The client is no MTA that we can work with."""


def packet(command: bytes, data: bytes = b"") -> bytes:
    return (len(data) + 1).to_bytes(4) + command + data


CONTINUE, ACCEPT, DISCARD = packet(b"c"), packet(b"a"), packet(b"d")
QUARANTINE = packet(b"q", b"held as spam by mailfilter\0")


class Terms(NamedTuple):
    reply: bytes  # to the MTA's offer
    answered: frozenset[int]  # the steps at which it will wait for an answer
    exact_headers: bool


@functools.lru_cache(maxsize=16)
def negotiate(offer: bytes, *, answers_rcpt: bool, verifies: bool) -> Terms:
    if len(offer) != 12:
        raise ProtocolError("a malformed negotiation")
    version, actions, offered = struct.unpack("!III", offer)
    if version < 2 or actions & _ACTIONS != _ACTIONS:
        raise ProtocolError("the MTA does not let us change headers; set milter_protocol = 6")
    silent = {step: flag for step, flag in _NO_REPLY.items() if flag & offered}
    if answers_rcpt:
        silent.pop(RCPT, None)
    wanted = sum(_SKIP.values())
    if verifies:
        wanted = wanted & ~_SKIP[HELO] | _EXACT_HEADERS
        silent |= {HELO: _NO_REPLY_TO_HELO} if offered & _NO_REPLY_TO_HELO else {}
    flags = wanted & offered | sum(silent.values())
    reply = packet(b"O", struct.pack("!III", min(version, VERSION), _ACTIONS, flags))
    answered = frozenset((_SKIP | _NO_REPLY).keys() - silent.keys())
    return Terms(reply, answered, bool(flags & _EXACT_HEADERS))


def macros(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Names and values. They follow the letter of the step that they belong to."""
    words = data[1:].split(b"\0")
    return zip(words[::2], words[1::2], strict=False)


def client_address(data: bytes) -> bytes:
    """Of a connect step: a host name, a family letter, two bytes of port, an address."""
    rest = data.partition(b"\0")[2]
    return rest[3:].rstrip(b"\0").removeprefix(b"IPv6:") if rest[:1] in (b"4", b"6") else b""


def header_edits(
    forged: Sequence[tuple[bytes, int]], headers: Iterable[Header], terms: Terms
) -> Iterator[bytes]:
    """Delete the forged headers, then put ours on top, in order."""
    # From the last up, since MTAs differ on whether a deletion renumbers the rest.
    for name, index in reversed(forged):
        yield packet(b"m", index.to_bytes(4) + name + b"\0\0")
    space = " " * terms.exact_headers
    for index, (label, value) in enumerate(headers):
        folded = value.replace("\r\n", "\n")
        yield packet(b"i", index.to_bytes(4) + f"{label}\0{space}{folded}\0".encode())


def remove_recipient(as_given: bytes) -> bytes:
    return packet(b"-", as_given + b"\0")


def refusal(reply: Reply) -> bytes:
    # Sendmail takes the text for a format string.
    return packet(b"y", str(reply).replace("%", "%%").encode() + b"\0")
