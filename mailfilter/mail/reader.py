"""Turn any bytes into a bounded view. It never raises; docs/limits.md states the bounds."""

import io
import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from mailfilter.mail.parsing.decoding import decode_text
from mailfilter.mail.parsing.header_view import header_view
from mailfilter.mail.parsing.headers import message_start
from mailfilter.mail.parsing.html.page import read_html
from mailfilter.mail.parsing.identity import identify
from mailfilter.mail.parsing.parameters import file_name
from mailfilter.mail.parsing.parts import MAX_DEPTH, Part, Splitter, read_part
from mailfilter.mail.sample import NO_DELIVERY, Delivery, Sample
from mailfilter.mail.stamp import Raw
from mailfilter.mail.view import MAX_ASIDE, MAX_TEXT, PART_BREAK, View, header_value, shared_out

MAX_DECODED_BYTES = 16 << 20
_FIRST_LOOK = 2 * MAX_TEXT  # enough of a plain part, unless it is padded
_MAX_TEXT_PARTS = 200
_MAX_ATTACHMENTS = 50
_MESSAGE_TYPES = ("message/rfc822", "message/global", "message/partial")
_BLANK = r"\s\0\xad\u034f\u200b-\u200f\u2060-\u2064\u2800\u3164\ufeff"
_PADDING = re.compile(f"[{_BLANK}]{{100,}}")
_STRAY_RETURNS = re.compile("\r\r*+\n?")
_QUOTED_FROM = re.compile("^>+(?=From )", re.MULTILINE)
_RULE = re.compile(r"([^\w\s])\1{200}\1*+")


class Message(NamedTuple):
    id: str
    view: View
    delivery: Delivery = NO_DELIVERY

    @property
    def sample(self) -> Sample:
        return Sample(self.view, self.delivery)


def read(raw: Raw) -> Message:
    top = _top_part(raw)
    return Message(identify(top), _Reading().view(top))


def read_view(raw: Raw) -> View:
    return _Reading().view(_top_part(raw))


def read_all(raws: Sequence[Raw], with_ids: bool = True) -> tuple[list[str], list[View]]:
    """The ids (or '') and the views. A step at a time, which keeps each step's code in cache."""
    tops = list(map(_top_part, raws))
    ids = list(map(identify, tops)) if with_ids else [""] * len(tops)
    return ids, [_Reading().view(top) for top in tops]


def _top_part(raw: Raw) -> Part:
    return read_part(raw, message_start(raw), len(raw))


def attached_messages(raw: Raw) -> list[bytes]:
    """The messages that this one forwards as attachments, but not those inside them."""
    splitter, found, pending = Splitter(), [], [_top_part(raw)]
    while pending:
        part = pending.pop()
        if part.media_type.startswith("multipart/"):
            pending += reversed(list(splitter.children(part)))
        elif _is_message(part):
            found.append(part.content(len(raw)))
    return found


def _name_of(part: Part) -> str:
    if "name" not in part.parameters and "=" not in part.header.disposition:
        return ""
    return file_name(part.parameters, part.header.disposition)


def _is_message(part: Part) -> bool:
    return part.media_type in _MESSAGE_TYPES or _name_of(part).lower().endswith(".eml")


class _Reading:
    """Gathers what the parts of one message contribute."""

    def __init__(self) -> None:
        self._splitter = Splitter()
        self._bytes_left = MAX_DECODED_BYTES
        self._texts: list[str] = []
        self._attached_texts: list[str] = []
        self._alternatives: list[str] = []
        self._attachments: list[str] = []
        self._hidden = self._links = self._structure = self._elements = ""

    def view(self, top: Part) -> View:
        self._visit(top, self._texts, 0)
        return View(
            header_view(top.header.lines),
            shared_out(self._texts + self._attached_texts, MAX_TEXT, PART_BREAK),
            self._hidden[:MAX_ASIDE],
            shared_out(self._alternatives, MAX_ASIDE, PART_BREAK),
            self._links[: self._links.rfind("\n", 0, MAX_ASIDE) + 1],
            (self._structure + self._elements)[:MAX_ASIDE],
            "".join(self._attachments),
        )

    def _visit(self, part: Part, texts: list[str], depth: int) -> None:
        media_type = part.media_type
        if len(self._structure) < MAX_ASIDE // 8:
            charset = part.parameters.get("charset", "")[:30]
            self._structure += f"{media_type} {charset} {part.encoding[:20]}\n"
        if media_type.startswith("multipart/"):
            children = self._splitter.children(part)
            first = next(children, None) if depth < MAX_DEPTH else None
            if not first:
                self._read_plain(part, texts)
            elif media_type == "multipart/alternative":
                self._visit_alternatives([first, *children], texts, depth + 1)
            else:
                for child in chain([first], children):
                    self._visit(child, texts, depth + 1)
            return
        name = _name_of(part)
        is_text = media_type.startswith("text/")
        attached = part.header.disposition[:10].lower() == "attachment"
        if (name or attached or not is_text) and len(self._attachments) < _MAX_ATTACHMENTS:
            # The end of an overlong name is what tells its kind.
            self._attachments.append(f"{media_type}\t{name[-200:]}\n")
        if attached:
            texts = self._attached_texts
        if media_type == "text/html" or name.lower().endswith((".html", ".htm", ".shtml")):
            self._read_html(part, texts)
        elif _is_message(part) and depth < MAX_DEPTH:
            self._visit_message(part, texts, depth + 1)
        elif is_text or media_type.startswith("message/"):
            self._read_plain(part, texts)

    def _visit_alternatives(self, children: list[Part], texts: list[str], depth: int) -> None:
        """A mail program shows the last alternative that it can, in practice the HTML."""
        rich = [c for c in children if c.media_type.startswith(("text/html", "multipart/"))]
        plain = [c for c in children if c.media_type == "text/plain"]
        shown = (rich or plain or children)[-1]
        self._visit(shown, texts, depth)
        for child in children:
            if child is not shown:
                self._visit(child, self._alternatives, depth)

    def _visit_message(self, part: Part, texts: list[str], depth: int) -> None:
        if part.encoding.startswith(("base64", "quoted-printable")):
            content = self._content(part, self._bytes_left // 2)
            inner = self._splitter.read(content, message_start(content), len(content))
        else:
            inner = self._splitter.read(part.raw, part.header.body, part.end)
        headers = header_view(inner.header.lines)
        shown = (header_value(headers, name) for name in ("from", "subject"))
        self._keep("\n".join(filter(None, shown)), texts)
        self._visit(inner, texts, depth)

    def _read_html(self, part: Part, texts: list[str]) -> None:
        # An attached or unshown part may not use up what the shown ones need.
        page = read_html(self._text(part, self._share(texts)))
        self._keep(page.text, texts)
        if len(self._hidden) < MAX_ASIDE:
            self._hidden += page.hidden
        if len(self._links) < MAX_ASIDE:
            self._links += page.links
        self._elements = self._elements or page.markup

    def _read_plain(self, part: Part, texts: list[str]) -> None:
        text = self._text(part, _FIRST_LOOK)
        if part.size > MAX_TEXT and _is_padded(text):
            text = _unpadded(text)
            if len(text) < MAX_TEXT // 2 and part.size > _FIRST_LOOK:
                text = _unpadded(self._text(part, self._share(texts)))
        if texts is self._alternatives:  # often made from the HTML, and mostly its indentation
            text = " ".join(text[:MAX_TEXT].split(maxsplit=100))
        self._keep(text[:MAX_TEXT], texts)

    def _share(self, texts: list[str]) -> int:
        return self._bytes_left * 3 // 4 if texts is self._texts else self._bytes_left // 8

    def _text(self, part: Part, limit: int) -> str:
        text = decode_text(self._content(part, limit), part.parameters.get("charset", "")[:40])
        # Line ends differ between a file and the wire, and must leave no trace in the view.
        if "\r" in text:
            text = _with_line_feeds(text)
        # Nor must an mbox. A search for one character is far faster.
        return _QUOTED_FROM.sub("", text) if ">" in text and ">From" in text else text

    def _content(self, part: Part, limit: int) -> bytes:
        limit = min(limit, self._bytes_left, part.size)
        self._bytes_left -= limit
        return part.content(limit)

    @staticmethod
    def _keep(text: str, texts: list[str]) -> None:
        # Empty lines at the end come and go in transit, and must leave no trace in the view.
        if not (text := text.rstrip()):
            return
        if len(texts) < _MAX_TEXT_PARTS:
            texts.append(text)
        else:  # a crowd of tiny parts gives way to one that says something
            shortest = min(texts, key=len)
            if len(text) > len(shortest):
                texts.remove(shortest)
                texts.append(text)


def _with_line_feeds(text: str) -> str:
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    translated = line_ends.decode(text, final=True)
    # Relays that add a return to every line end leave runs of them, which are one line end.
    is_plain = line_ends.newlines in ("\r\n", ("\n", "\r\n"))
    return translated if is_plain else _STRAY_RETURNS.sub("\n", text)


def _is_padded(text: str) -> bool:
    """By samples, since searching all of a long text would cost more than the rest of a scan."""
    return sum(len(set(text[at : at + 100])) <= 4 for at in range(0, len(text), 2000)) >= 4


def _unpadded(text: str) -> str:
    return _RULE.sub(r"\1\1\1\1", _PADDING.sub("\n\n", text))
