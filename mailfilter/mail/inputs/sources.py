"""Stream messages from files, mboxes, Maildirs, folders, indexes and standard input.

Memory holds one message at a time, and one over 8 MiB stays on disk.
"""

import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mailfilter.errors import InputError
from mailfilter.mail.inputs.listing import DELETED, LeftOut, message_files
from mailfilter.mail.inputs.mbox import is_deleted, joined, mbox_messages, mbox_start
from mailfilter.mail.inputs.packing import ARCHIVE, BLOCK, ArchiveError, is_plain, unpacked_blocks
from mailfilter.mail.inputs.report_safe import unwrapped
from mailfilter.mail.parsing.headers import raw_fields
from mailfilter.mail.stamp import Raw

LABELS = ("spam", "ham")

_SAMPLED = 50
# Apple Mail puts it in front, and its own notes behind.
_EMLX_LENGTH = re.compile(rb"(\d{1,10}) *\n")
_INDEX_LINE = re.compile(r'[\s"]*+((?i:spam|ham))"?[\s,;]++"?(.*[^\s,;"])')


class Item(NamedTuple):
    source: str  # a path; for the messages of an mbox that holds several, PATH#NUMBER
    raw: Raw


class Labelled(NamedTuple):
    label: str
    source: str
    raw: Raw


def read_source(source: str, left_out: LeftOut | None = None) -> Iterator[Item]:
    """The messages as they were sent. A missing source is reported before any is read."""
    return (Item(name, unwrapped(raw)) for name, raw in stored_mail(source, left_out))


def stored_mail(
    source: str, left_out: LeftOut | None = None, without: Collection[Path] = ()
) -> Iterator[Item]:
    """The same, but still in any report that a filter put around them."""
    left_out = LeftOut() if left_out is None else left_out
    if source == "-":
        if sys.stdin is None:
            raise InputError("standard input is closed")
        return _items("-", unpacked_blocks("-", sys.stdin.buffer), left_out)
    if Path(source).is_dir():
        return _folder_items(source, left_out, without)
    if not Path(source).exists():
        raise InputError(f"{source}: no such file or folder")
    return _file_items(source, left_out)


def estimate_size(source: str, without: Collection[Path] = ()) -> int:
    """About how many messages a source holds, without reading it all; 0 if that cannot be told."""
    if Path(source).is_dir():
        files = list(message_files(source, without=without))
        return len(files) if len(files) > _SAMPLED else sum(map(estimate_size, files))
    if not Path(source).is_file():
        return 0
    with Path(source).open("rb") as file, suppress(ArchiveError):
        items = _items(source, unpacked_blocks(source, file), LeftOut())
        seen = sum(1 for _ in islice(items, 10 * _SAMPLED))
        return seen * Path(source).stat().st_size // max(file.tell(), 1)
    return 0


def read_file(path: str) -> Raw:
    """One message, whole and as it is stored."""
    if (raw := _if_small(path)) is not None:
        return raw
    with Path(path).open("rb") as file:
        return joined(unpacked_blocks(path, file))


def index_entries(index: str | Path) -> list[tuple[str, str, str]]:
    """The (label, name as written, path) of each line of a TREC index."""
    folder = str(Path(index).parent) if Path(index).is_file() else "."  # a pipe has none
    text = Path(index).read_text(encoding="utf-8-sig", errors="surrogateescape")
    entries = []
    for number, line in enumerate(text.split("\n"), 1):
        if found := _INDEX_LINE.match(line):
            label, name = found.groups()
            entries.append((label.lower(), name, name if name[0] == "/" else f"{folder}/{name}"))
        elif line.strip(" \t,;") and not line.startswith("#"):
            raise InputError(f"{index}:{number}: expected 'spam PATH' or 'ham PATH': {line[:60]!r}")
    return entries


def read_index(index: str | Path) -> Iterator[Labelled]:
    """In file order; `source` is the path as the index spells it. The index is checked first."""
    entries = index_entries(index)
    return (
        Labelled(label, name, unwrapped(_listed_file(index, path))) for label, name, path in entries
    )


def stored_in_index(index: str | Path) -> Iterator[tuple[str, Raw]]:
    """The same messages without their labels, as `stored_mail` would give them."""
    entries = index_entries(index)
    return ((name, _listed_file(index, path)) for _, name, path in entries)


def arrival_time(raw: Raw) -> float | None:
    """When the message came: by its newest Received line, which no sender writes, else its Date."""
    fields = raw_fields(raw)
    for wanted in ("received", "delivery-date", "date"):
        for name, value in fields:
            if name == wanted and (date := parsedate_tz(value.rpartition(";")[2][:100])):
                try:
                    return float(mktime_tz(date))
                except (OverflowError, ValueError):
                    continue
    return None


def _if_small(path: str) -> bytes | None:
    """The content of a plain file of under one block; a file object would double the cost."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        raw = os.read(descriptor, BLOCK)
    finally:
        os.close(descriptor)
    return raw if len(raw) < BLOCK and is_plain(raw) else None


def _listed_file(index: str | Path, path: str) -> Raw:
    try:
        return read_file(path)
    except OSError as error:
        raise InputError(f"{index} lists {path}: {error.strerror}") from None


def _folder_items(folder: str, left_out: LeftOut, without: Collection[Path]) -> Iterator[Item]:
    for path in message_files(folder, left_out, without):
        try:
            if (raw := _if_small(path)) is None:
                yield from _file_items(path, left_out)
            else:
                yield from _items(path, iter([raw]), left_out)
        except FileNotFoundError:  # in a live Maildir, reading a message renames its file
            continue
        except ArchiveError:
            left_out[ARCHIVE] += 1


def _file_items(path: str, left_out: LeftOut) -> Iterator[Item]:
    with Path(path).open("rb") as file:
        yield from _items(path, unpacked_blocks(path, file), left_out)


def _items(name: str, blocks: Iterator[bytes], left_out: LeftOut) -> Iterator[Item]:
    first = next(blocks, b"")
    if b"\n" not in first and first.count(b"\r") > 1:  # the line ends of old Macs
        first, blocks = first.replace(b"\r", b"\n"), (b.replace(b"\r", b"\n") for b in blocks)
    if name.endswith(".emlx") and (length := _EMLX_LENGTH.match(first)):
        yield Item(name, joined(blocks, first)[length.end() : length.end() + int(length[1])])
    elif start := mbox_start(first):
        for item in _numbered(name, mbox_messages(blocks, start)):
            # One piped message may have just arrived, with any marks that its sender chose.
            if item.source != "-" and is_deleted(item.raw):
                left_out[DELETED] += 1
            else:
                yield item
    else:
        yield Item(name, joined(blocks, first))


def _numbered(name: str, messages: Iterator[Raw]) -> Iterator[Item]:
    current, number = next(messages), 1
    for following in messages:
        yield Item(f"{name}#{number}", current)
        current, number = following, number + 1
    yield Item(f"{name}#{number}" if number > 1 else name, current)
