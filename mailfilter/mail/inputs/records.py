"""The records of data files, and how to read those of JSON Lines, which is UTF-8.

Field names come out stripped and in lower case. Whatever cannot be read raises InputError with
the file and the line; nothing is skipped in silence but empty lines.
"""

import json
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mailfilter.errors import InputError

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


class Record(NamedTuple):
    path: Path
    line: int  # on which it starts
    fields: dict[str, Any]
    spelled: Mapping[str, str]  # each name in `fields` as the file has it
    unit: str = "line"  # what `line` counts

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, {self.unit} {self.line}: {cause}")


def field_name(written: str) -> str:
    return " ".join(unicodedata.normalize("NFC", written).lower().split())


def line_error(path: Path, line: int, cause: str) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a text file, each ended by LF whatever ended it in the file."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            try:
                line.encode()
            except UnicodeEncodeError:
                raise line_error(path, number, "not UTF-8; save the file as UTF-8") from None
            yield line


def read_json_lines(path: Path) -> Iterator[Record]:
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too long a number or too deep a nesting")
            raise line_error(path, number, f"expected one JSON object a line ({cause})") from None
        if not isinstance(value, dict):
            raise line_error(path, number, "expected one JSON object a line, as in {...}")
        spelled = {field_name(key): key for key in value}
        yield Record(path, number, {name: value[key] for name, key in spelled.items()}, spelled)
