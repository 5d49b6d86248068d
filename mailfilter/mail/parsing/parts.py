"""Split a message into its MIME tree within fixed limits, without copying or decoding bodies.

The standard library recurses without limit and builds every part in memory; the faster
parsers that were tried refuse or crash on real mail.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mailfilter.mail.parsing.decoding import decode_transfer
from mailfilter.mail.parsing.headers import Block, message_start, read_block
from mailfilter.mail.parsing.parameters import Declaration, declarations, is_attached
from mailfilter.mail.parsing.searching import find
from mailfilter.mail.stamp import Raw, release

MAX_DEPTH = 100
MAX_PARTS = 20_000
MAX_HEADER_BYTES = 4 << 20  # of all parts together
MAX_SEARCHED_BYTES = 400 << 20  # each level of nesting searches its parts again

# The type of a part whose headers contradict each other. Its children are the ways to take it.
AMBIGUOUS = "multipart/ambiguous"

_RICHNESS = {"text/plain": 1, "text/html": 2}
_WINDOW = 4 << 20
_AFTER_BOUNDARY = re.compile(rb"(--)|[ \t]{0,998}+(?:\r?\n|\Z)")


class Part(NamedTuple):
    raw: Raw
    end: int
    header: Block
    media_type: str
    parameters: Mapping[str, str]
    encoding: str
    children: Sequence["Part"] = ()  # none for a multipart whose boundary never comes
    richness: int = 0  # the best that it has to show: 2 for HTML, 1 for plain text

    @property
    def size(self) -> int:
        return self.end - self.header.body

    @property
    def is_broken(self) -> bool:
        return not self.children and self.media_type.startswith("multipart/")

    def content(self, limit: int) -> bytes:
        """What the first `limit` bytes of the body decode to."""
        start = self.header.body
        return decode_transfer(self.raw[start : min(self.end, start + limit)], self.encoding)


class Splitter:
    """Splits one message, and those attached to it, on a budget that they share."""

    def __init__(self) -> None:
        self._parts_left = MAX_PARTS
        self._header_bytes_left = MAX_HEADER_BYTES
        self._search_left = MAX_SEARCHED_BYTES

    def message(self, raw: Raw, depth: int = 0) -> Part:
        return self.part(raw, message_start(raw), len(raw), depth)

    def part(
        self, raw: Raw, start: int, end: int, depth: int, default_type: str = "text/plain"
    ) -> Part:
        header = read_block(raw, start, end)
        declared = declarations(header)
        if depth:
            self._header_bytes_left -= (header.body - start) * len(declared)
        if len(declared) == 1:
            return self._taken_as(declared[0], raw, end, header, depth, default_type)
        self._parts_left -= len(declared)
        ways = [self._taken_as(way, raw, end, header, depth + 1, default_type) for way in declared]
        ways = [way for way in ways if not way.is_broken] or ways[:1]
        return _holding(ways, Part(raw, end, header, AMBIGUOUS, {}, "")) if ways[1:] else ways[0]

    def _taken_as(
        self, way: Declaration, raw: Raw, end: int, header: Block, depth: int, default_type: str
    ) -> Part:
        media_type = way.media_type or default_type
        richness = 0 if header.disposition and is_attached(header) else _RICHNESS.get(media_type, 0)
        part = Part(raw, end, header, media_type, way.parameters, way.encoding, (), richness)
        if not media_type.startswith("multipart/") or depth >= MAX_DEPTH:
            return part
        default_type = "message/rfc822" if media_type == "multipart/digest" else "text/plain"
        children = []
        for start, stop in self._spans(part):
            if self._header_bytes_left <= 0:
                break
            children.append(self.part(raw, start, stop, depth + 1, default_type))
        return _holding(children, part) if children else part

    def _spans(self, part: Part) -> Iterator[tuple[int, int]]:
        raw, end = part.raw, part.end
        boundary = part.parameters.get("boundary", "").rstrip(" ")
        delimiter = b"\n--" + boundary.encode("latin-1")
        opened, position = None, max(part.header.body - 1, 0)
        while boundary and self._parts_left > 0 and self._search_left > 0:
            self._parts_left -= 1
            found = find_in_message(raw, delimiter, position, end)
            self._search_left -= (end if found < 0 else found) - position
            if found < 0:
                break
            position = found + len(delimiter)
            if not (rest := _AFTER_BOUNDARY.match(raw, position, end)):
                continue
            if opened is not None:
                yield opened, max(opened, found - (raw[found - 1] == ord("\r")))
            if rest[1]:
                return
            opened = rest.end()
        if opened is not None:
            yield opened, end


def _holding(children: list[Part], part: Part) -> Part:
    return Part(*part[:-2], children, max([child.richness for child in children]))


def find_in_message(raw: Raw, wanted: bytes, start: int, end: int) -> int:
    """One on disk is searched by windows, or all of it would end up in memory."""
    # An encoded boundary can repeat its first byte, and would take `find` quadratic time.
    if isinstance(raw, bytes) and wanted.count(wanted[0]) == 1:
        return find(raw, wanted, start, end)
    for window in range(start, min(end, len(raw)), _WINDOW):
        if (found := raw.find(wanted, window, min(window + _WINDOW + len(wanted), end))) >= 0:
            return found
        if end - window > _WINDOW:
            release(raw)
    return -1
