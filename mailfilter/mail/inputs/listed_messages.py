"""Fetch the message that a table's row names, as `predict --csv` writes it."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Generic, TypeVar

from mailfilter.errors import InputError
from mailfilter.mail.inputs.records import Record
from mailfilter.mail.inputs.sources import Item, read_source

FILE_COLUMNS = ("file", "filename", "file name", "message file", "path")

_FILES_HELD = 8
_Read = TypeVar("_Read")


class ListedMessages(Generic[_Read]):
    """Each message as `read` gives it. An mbox is read once for many rows."""

    def __init__(self, read: Callable[[Item], _Read]) -> None:
        self._messages: Callable[[Path], dict[str, _Read]] = lru_cache(_FILES_HELD)(
            lambda path: {item.source: read(item) for item in read_source(str(path))}
        )

    def fetch(self, row: Record, name: str) -> _Read:
        """`name` is relative to the table, or else to the working folder. NAME#3 is in an mbox."""
        file, place = _parts(name)
        if (path := listed_file(row, name)) is None:
            raise row.error(f"there is no message file {file[:200]!r}")
        try:
            messages = self._messages(path)
        except InputError as error:
            raise row.error(str(error)) from None
        if (source := f"{path}#{int(place or 0)}") in messages:
            return messages[source]
        if len(messages) == 1 and place in ("", "1"):
            return next(iter(messages.values()))
        raise row.error(f"{file} holds {len(messages)} messages; name one, as in {file}#1")


def listed_file(row: Record, name: str) -> Path | None:
    file = _parts(name)[0]
    spellings, folders = (file, file.replace("\\", "/")), (row.path.parent, Path())
    candidates = (folder / spelling for spelling in spellings for folder in folders)
    try:
        return next((candidate for candidate in candidates if candidate.is_file()), None)
    except OSError:  # too long to be a name
        return None


def _parts(name: str) -> tuple[str, str]:
    file, _, place = name.rpartition("#") if re.search(r"#\d{1,9}$", name) else (name, "", "")
    return file, place
