"""What a search for decisions reads, and the SQL condition that a search becomes.

A search reads `decision_keys` from the newest row back. That table is narrow, and has all that
people remember of a message in one folded text, so that each word costs one LIKE a row.
"""

import hashlib
import re
import unicodedata
from collections.abc import Callable
from typing import Any, TypedDict

from mailfilter.errors import InputError
from mailfilter.store.database import Row
from mailfilter.store.decision_row import DecisionRow
from mailfilter.store.records import storable

KEY_COLUMNS = ("seq", "at", "verdict", "outcome", "queue_id", "message_id_hash", "text")

# These end the parts of the text. They count as white space, so no folded text holds one.
_AFTER_SENDERS, _AFTER_RECIPIENTS = "\x1c", "\x1d"
# Accents, which capitals often go without, and characters that take no room.
_IGNORED = re.compile("[\xad\u0300-\u036f\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_EXTENDED = re.compile(r"(?<![^\s<])([^\s<+@]++)\+[^\s@]*+(@[^\s>]+)")
_BRACKETED = re.compile(r"<(?:mailto:)?([^\s<>@]+@[^\s<>]+)>")
_PASTED_WITH = re.compile(r"^(?:(?:subject|from|to|cc|message-id|x-mailfilter-id|mailto):|id=)")
_OUR_ID = re.compile(r"[0-9a-f]{16,}")
_COMMON_FIRST = " .@eaoimnlstrcbpudhgfywvkxjqz"  # the letters of addresses, by frequency
_LONGEST_SEARCH = 400
_MATCHES = "text LIKE ? ESCAPE '\\'"

_Test = tuple[str, list[Any]]


class Criteria(TypedDict, total=False):
    """All that are given must hold. Case and accents are ignored; None and '' stand for any."""

    search: str | None  # words, each a part of the subject, a sender or a recipient, or an id
    subject: str | None  # any part of it
    sender: str | None  # any part of the envelope's sender or of the From header
    recipient: str | None  # any part of any recipient
    verdict: str | None
    outcome: str | None
    queue_id: str | None
    since: float | None
    until: float | None
    before: int | None  # a decision's number: only older ones


def keys(row: DecisionRow, message_id: str) -> Row:
    """The cells of KEY_COLUMNS after `seq`. `message_id` is the header of that name."""
    sender, author = _folded(row.sender), _folded(row.author)
    senders = _with_plain_forms(author if f"<{sender}>" in f"<{author}>" else f"{sender} {author}")
    recipients = _with_plain_forms(_folded(" ".join(row.recipients)))
    if (owner := _folded(row.owner)) not in recipients:
        recipients += f" {owner}"
    text = f"{senders}{_AFTER_SENDERS}{recipients}{_AFTER_RECIPIENTS}{_folded(row.subject)}"
    queue_id = _folded(row.queue_id)
    return row.at, row.verdict, row.outcome, queue_id, message_id_hash(message_id), text


def message_id_hash(message_id: str) -> int:
    plain = _folded(message_id).strip("<>")
    return int.from_bytes(hashlib.blake2b(plain.encode(), digest_size=6).digest())


def condition(criteria: Criteria, having_id: Callable[[str], str]) -> _Test:
    """SQL and its parameters. `having_id` gives the condition for one of our own ids."""
    plain = {
        "seq < ?": criteria.get("before"),
        "at >= ?": criteria.get("since"),
        "at < ?": criteria.get("until"),
        "verdict = ?": _folded(criteria.get("verdict")),
        "outcome = ?": _folded(criteria.get("outcome")),
        "queue_id = ?": _folded(criteria.get("queue_id")),
    }
    tests: list[_Test] = [(sql, [value]) for sql, value in plain.items() if value]
    for shape, parts in (
        (f"%{_AFTER_SENDERS}%{{}}%{_AFTER_RECIPIENTS}%", _parts(criteria.get("recipient"))),
        (f"%{{}}%{_AFTER_SENDERS}%", _parts(criteria.get("sender"))),
        (f"%{_AFTER_RECIPIENTS}%{{}}%", [_typed(criteria.get("subject"))]),
    ):
        tests += [_holding(part, shape) for part in parts if part]
    words = " ".join(_parts(criteria.get("search"))).split()
    # The longest is likely the rarest, and the others are tried only where it is found.
    for word in sorted({word.strip("\"',;:") or word for word in words}, key=len, reverse=True):
        tests.append(_anywhere(word, having_id))
    return " AND ".join(sql for sql, _ in tests) or "TRUE", [v for _, vs in tests for v in vs]


def _anywhere(word: str, having_id: Callable[[str], str]) -> _Test:
    sql, values = _holding(word, "%{}%")
    if _OUR_ID.fullmatch(word):
        sql += f" OR {having_id(word)}"
    if "@" in word:
        return f"({sql} OR message_id_hash = ?)", [*values, message_id_hash(word)]
    return f"({sql} OR queue_id = ?)", [*values, word]


def _holding(part: str, shape: str) -> _Test:
    # LIKE stops at each occurrence of its first letter: starting at a rare one halves a scan.
    starts = range(max(len(part) - 4, len(part) // 2) + 1)  # or the tail would match too much
    tail = part[max(starts, key=lambda at: _COMMON_FIRST.find(part[at])) :]
    patterns = list(dict.fromkeys([f"%{_escaped(tail)}%", shape.format(_escaped(part))]))
    return " AND ".join([_MATCHES] * len(patterns)), patterns


def _parts(given: str | None) -> list[str]:
    """Of a pasted `Name <address>` only the address, as programs rewrite the name."""
    text = _PASTED_WITH.sub("", _typed(given)).strip()
    return _BRACKETED.findall(text) or [text]


def _typed(given: str | None) -> str:
    text = _folded(given)
    if len(text) > _LONGEST_SEARCH:
        raise InputError(f"a search has at most {_LONGEST_SEARCH} characters")
    return text


def _folded(text: str | None) -> str:
    text = storable(text or "")
    if not text.isascii():
        text = _IGNORED.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", text.casefold()).replace("ı", "i")
    return " ".join(text.lower().split())


def _with_plain_forms(addresses: str) -> str:
    """So that bob@ finds bob+shop@."""
    extended = _EXTENDED.findall(addresses) if "+" in addresses else ()
    return " ".join([addresses, *map("".join, extended)])


def _escaped(part: str) -> str:
    return re.sub(r"[\\%_]", r"\\\g<0>", part)
