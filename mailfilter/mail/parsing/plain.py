"""Take out of plain text what transit or a spammer's padding has put in."""

import io
import re

_BLANK = r"\s\0\xad\u034f\u200b-\u200f\u2060-\u2064\u2800\u3164\ufeff"
_PADDING = re.compile(f"[{_BLANK}]{{100,}}")
_STRAY_RETURNS = re.compile("\r\r*+\n?")
_QUOTED_FROM = re.compile("^>+(?=From )", re.MULTILINE)
_RULE = re.compile(r"([^\w\s])\1{200}\1*+")


def as_written(text: str) -> str:
    """Line ends and an mbox's quoting differ between copies, and must leave no trace in a view."""
    if "\r" in text:
        text = _with_line_feeds(text)
    # A search for one character is far faster.
    return _QUOTED_FROM.sub("", text) if ">" in text and ">From" in text else text


def is_padded(text: str) -> bool:
    """By samples, since searching all of a long text would cost more than the rest of a scan."""
    return sum(len(set(text[at : at + 100])) <= 4 for at in range(0, len(text), 2000)) >= 4


def unpadded(text: str) -> str:
    return _RULE.sub(r"\1\1\1\1", _PADDING.sub("\n\n", text))


def _with_line_feeds(text: str) -> str:
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    translated = line_ends.decode(text, final=True)
    # Relays that add a return to every line end leave runs of them, which are one line end.
    is_plain = line_ends.newlines in ("\r\n", ("\n", "\r\n"))
    return translated if is_plain else _STRAY_RETURNS.sub("\n", text)
