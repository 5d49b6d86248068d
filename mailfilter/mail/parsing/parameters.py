"""What the MIME headers of a part declare, in time linear in their length.

Values are as in a `Block`: each character stands for one byte.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from mailfilter.mail.parsing.charsets import decode_header, decode_text
from mailfilter.mail.parsing.decoding import decode_words
from mailfilter.mail.parsing.headers import Block

_MEDIA_TYPE = re.compile(r" *+([\w.+-]{1,60} *+/ *+[\w.+-]{1,100})", re.ASCII)
_QUOTED = r'"([^"\\]*+(?:\\.[^"\\]*+)*)"?'
_PARAMETER = re.compile(rf"(?<![\w*-])([\w*-]++) *+= *+(?:{_QUOTED}|([^;]*+))")
_NESTING = 8
_COMMENT = r"\((?>(?:[^()\\]++|\\.|" * _NESTING + r"\(" + r")*)\)?" * _NESTING
_QUOTED_OR_COMMENT = re.compile(f"({_QUOTED})|{_COMMENT}")


class Declaration(NamedTuple):
    media_type: str  # '' if there is none
    parameters: Mapping[str, str]
    encoding: str


def declarations(header: Block) -> Sequence[Declaration]:
    """Each way in which mail programs take these headers. Honest mail has one."""
    declared = header.content_type, header.encoding
    if not (header.later_content_type or header.later_encoding):
        return (_usual if len(declared[0]) + len(declared[1]) < 80 else _declared)(*declared)
    found: list[Declaration] = []
    for content_type in (header.content_type, header.later_content_type or header.content_type):
        for encoding in (header.encoding, header.later_encoding or header.encoding):
            found += [each for each in _declared(content_type, encoding) if each not in found]
    return found


def is_attached(header: Block) -> bool:
    return _uncommented(header.disposition).lstrip(' "')[:10].lower() == "attachment"


def file_name(content_type: Mapping[str, str], header: Block, body_codec: str = "utf-8") -> str:
    if "name" not in content_type and "=" not in header.disposition:
        return ""
    # With its comments: people do send a bare `report (1).pdf`.
    name = _parameters(header.disposition).get("filename") or content_type.get("name", "")
    return decode_words(decode_header(name.encode("latin-1"), body_codec))


def _declared(content_type: str, encoding: str) -> list[Declaration]:
    plain = _uncommented(content_type)
    found = _MEDIA_TYPE.match(plain)
    media_type = found[1].lower().replace(" ", "") if found else ""
    encoding = _uncommented(encoding).strip(" \"'")[:30].lower()
    ways = [_parameters(plain)]
    # Programs differ on a boundary that is given twice or holds a comment.
    if plain != content_type or plain.lower().count("boundary") > 1:
        other = _parameters(content_type, last_wins=True)
        if other.get("boundary") != ways[0].get("boundary"):
            ways.append(other)
    return [Declaration(media_type, way, encoding) for way in ways]


_usual = lru_cache(maxsize=256)(_declared)  # most mail has one of a few short values


def _uncommented(value: str) -> str:
    return _QUOTED_OR_COMMENT.sub(r"\1", value) if "(" in value else value


def _parameters(value: str, last_wins: bool = False) -> dict[str, str]:
    """By lower-case name, with RFC 2231's sections and charsets resolved."""
    found: dict[str, str] = {}
    given = _PARAMETER.findall(value.partition(";")[2] or value)
    for name, quoted, bare in given if last_wins else reversed(given):
        found[name.lower()] = quoted.replace('\\"', '"') or bare.strip(" ")
    if "*" in value:
        for name in ("boundary", "charset", "name", "filename"):
            if joined := _join_sections(found, name):
                found[name] = joined.encode().decode("latin-1")
    return found


def _join_sections(found: dict[str, str], name: str) -> str:
    charset, sections = "", []
    for number in count():
        encoded = found.get(f"{name}*{number}*") or (None if number else found.get(f"{name}*"))
        if encoded is not None:
            if not number and encoded.count("'") >= 2:
                charset, _, encoded = encoded.split("'", 2)
            sections.append(unquote_to_bytes(encoded.encode("latin-1")))
        elif f"{name}*{number}" in found:
            sections.append(found[f"{name}*{number}"].encode("latin-1"))
        else:
            break
    return decode_text(b"".join(sections), charset)
