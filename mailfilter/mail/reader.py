"""Turn any bytes into a bounded view. It never raises; docs/limits.md states the bounds.

A message with a PDF or a picture can take a second, so code on an event loop uses `Reading`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mailfilter.mail.parsing.gathering import Gathering, is_message
from mailfilter.mail.parsing.identity import identify
from mailfilter.mail.parsing.parameters import file_name
from mailfilter.mail.parsing.parts import AMBIGUOUS, Splitter
from mailfilter.mail.sample import NO_DELIVERY, Delivery, Sample
from mailfilter.mail.stamp import Raw
from mailfilter.mail.view import View


class Message(NamedTuple):
    id: str
    view: View
    delivery: Delivery = NO_DELIVERY
    former_id: str = ""  # under which 0.2.0 may have stored it, if that is another

    @property
    def sample(self) -> Sample:
        return Sample(self.view, self.delivery)


class Reading:
    """Reads all that is quick at once, and leaves the files that need a child process."""

    def __init__(self, raw: Raw) -> None:
        splitter = Splitter()
        self._top = splitter.message(raw)
        self._gathering = Gathering(self._top, splitter)

    @property
    def has_files_to_open(self) -> bool:
        return bool(self._gathering.unopened)

    def open_files(self) -> "Reading":
        self._gathering.open_files()
        return self

    def view(self) -> View:
        return self._gathering.view()

    def message(self) -> Message:
        found, former = identify(self._top)
        return Message(found, self.view(), NO_DELIVERY, former)


def read(raw: Raw) -> Message:
    return Reading(raw).open_files().message()


def read_view(raw: Raw) -> View:
    return Reading(raw).open_files().view()


def read_all(raws: Sequence[Raw], with_ids: bool = True) -> list[Message]:
    """A step at a time, which keeps each step's code in cache. Ids not asked for are ''."""
    splitters = [Splitter() for _ in raws]
    tops = list(map(Splitter.message, splitters, raws))
    gatherings = list(map(Gathering, tops, splitters))
    for gathering in gatherings:
        gathering.open_files()
    views = [gathering.view() for gathering in gatherings]
    ids = map(identify, tops) if with_ids else [("", "")] * len(raws)
    return [
        Message(found, view, NO_DELIVERY, former)
        for (found, former), view in zip(ids, views, strict=True)
    ]


def attached_messages(raw: Raw) -> list[bytes]:
    """The messages that this one forwards as attachments: none that is empty or inside another."""
    found, pending = [], [Splitter().message(raw)]
    while pending:
        part = pending.pop()
        if part.children:
            pending += part.children[:1] if part.media_type == AMBIGUOUS else part.children[::-1]
        elif is_message(part.media_type, file_name(part.parameters, part.header)):
            found.append(part.content(len(raw)))
    return [message for message in found if not Reading(message).view().is_empty]
