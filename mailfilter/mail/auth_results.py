"""Read the value of an Authentication-Results header (RFC 8601).

Comments and quoted strings are set aside first. A checker quotes what the sender chose, such as
the envelope address, so nothing inside them may be taken for a result.
"""

import re
from typing import NamedTuple

_MAX_START = 2000  # bytes in which the checker's name must stand
_PIECES = re.compile(r'(\\.|["()\0])', re.DOTALL)
_SET_ASIDE = re.compile(r"\0(\d+)\0")
_RESULT = re.compile(r"\s*+([\w-]++)\s*+(?:/\s*+1\s*+)?=\s*+([\w-]++)")
_PROPERTY = re.compile(r"(?<!\S)([\w-]++)\s*+(?:\.\s*+([\w-]++)\s*+)?=\s*+(\S*+)")


class Result(NamedTuple):
    method: str
    result: str
    properties: dict[str, str]  # such as "header.from"


class Report(NamedTuple):
    """All in lower case."""

    checker: str
    results: list[Result]


def read_report(value: str) -> Report:
    plain, quoted = _without_comments_and_quotes(value.lower())

    def restored(word: str) -> str:
        return _SET_ASIDE.sub(lambda mark: quoted[int(mark[1])], word)

    opening, *clauses = plain.split(";")
    results = []
    for clause in clauses:
        if found := _RESULT.match(clause):
            listed = _PROPERTY.findall(clause, found.end())
            properties = {f"{kind}.{name}": restored(word) for kind, name, word in listed[::-1]}
            results.append(Result(found[1], found[2], properties))
    checker = next(iter(opening.split()), "")
    return Report(restored(checker).removesuffix("."), results)


def may_be_from(checker: str, value: bytes) -> bool:
    """Also true where padding hides whose it is."""
    start = value[:_MAX_START].decode(errors="replace")
    if len(value) > _MAX_START and ";" not in _without_comments_and_quotes(start)[0]:
        return True
    return read_report(start).checker == checker


def _without_comments_and_quotes(value: str) -> tuple[str, list[str]]:
    """The text, with each quoted string replaced by its number between NULs; and the strings."""
    kept: list[str] = []
    quoted: list[list[str]] = []
    depth, in_quotes = 0, False
    for piece in _PIECES.split(value):
        if piece == '"' and not depth:
            if in_quotes := not in_quotes:
                kept.append(f"\0{len(quoted)}\0")
                quoted.append([])
        elif in_quotes:
            quoted[-1].append(piece.removeprefix("\\"))
        elif piece in ("(", ")"):
            depth = depth + 1 if piece == "(" else max(depth - 1, 0)
            kept.append(" ")
        elif not depth and piece != "\0" and not piece.startswith("\\"):
            kept.append(piece)
    return "".join(kept), list(map("".join, quoted))
