"""A message's header as it was sent, for checks on who sent it.

A view will not do: its encoded words are decoded, and could spell out an address or a result
that no signature covers and no checker saw.
"""

import re
from email.utils import getaddresses
from functools import cached_property, lru_cache

from mailfilter.mail.stamp import Raw

_MAX_HEADER = 1 << 18
_MAX_VALUE = 2000
_MAX_AUTHORS = 8
_MAX_ADDRESS = 320
_MAX_QUOTED_IDS = 10
_END = re.compile(rb"(?:\A|\n)(\r?\n)")
_FIELD = re.compile(rb"^([!-9;-~]++[ \t]*+):(.*+(?>(?:\n[ \t].*+)*))", re.MULTILINE)
_MESSAGE_ID = re.compile(r"<([^<>\s]{1,300})>")


class RawHeader:
    def __init__(self, raw: Raw) -> None:
        start = raw[:_MAX_HEADER]
        end = _END.search(start)
        header = start[: end.start(1)] if end else start
        self.body_start = end.end() if end else len(raw)
        # A bare CR ends a line for some programs, which would then see other fields than we do.
        has_bare_return = header.count(b"\r") != header.count(b"\r\n")
        self.is_sound = bool(end or len(raw) <= _MAX_HEADER) and not has_bare_return
        # Names and values, byte for byte but for the last LF.
        self.fields: list[tuple[bytes, bytes]] = _FIELD.findall(header)
        self._by_name: dict[bytes, list[bytes]] = {}
        for name, value in self.fields:
            self._by_name.setdefault(name.rstrip().lower(), []).append(value)

    def values(self, name: str) -> list[str]:
        """Of the fields with this lower-case name, from the top, unfolded."""
        found = self._by_name.get(name.encode(), ())
        return [" ".join(value.decode(errors="replace").split()) for value in found]

    def first(self, name: str) -> str:
        return next(iter(self.values(name)), "")

    @cached_property
    def authors(self) -> tuple[str, ...]:
        """The lower-cased addresses in From."""
        found = (
            address
            for value in self.values("from")[:_MAX_AUTHORS]
            for address in addresses_in(value)[:_MAX_AUTHORS]
        )
        return tuple(dict.fromkeys(found))

    @property
    def sole_author(self) -> str:
        """The author, if every mail program must show the same one; or ''."""
        values = self.values("from")
        is_plain = self.is_sound and len(values) == 1 and len(values[0]) <= _MAX_VALUE
        return self.authors[0] if is_plain and len(self.authors) == 1 else ""

    @property
    def quoted_ids(self) -> list[str]:
        """The Message-IDs that it answers, the nearest first."""
        thread = message_ids(self.first("references"))[::-1]
        nearest_first = message_ids(self.first("in-reply-to")) + thread
        return list(dict.fromkeys(nearest_first))[:_MAX_QUOTED_IDS]


def message_ids(text: str) -> list[str]:
    """Without their brackets."""
    return _MESSAGE_ID.findall(text)


def addresses_in(value: str) -> tuple[str, ...]:
    """Of a field such as From, in lower case."""
    return _parsed(value[-_MAX_VALUE:])


@lru_cache(maxsize=512)
def _parsed(value: str) -> tuple[str, ...]:
    try:
        found = getaddresses([value])
    except RecursionError:  # the parser recurses into nested comments and groups
        return ()
    return tuple(address.lower()[-_MAX_ADDRESS:] for _, address in found if "@" in address)
