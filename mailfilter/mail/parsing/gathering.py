"""Gather what the parts of one message contribute to its view."""

import re
from itertools import islice
from typing import NamedTuple

from mailfilter.mail.attachments import calendar, kinds
from mailfilter.mail.attachments.findings import LINK, TEXT, Finding
from mailfilter.mail.parsing.charsets import codec_for, decode_as
from mailfilter.mail.parsing.decoding import ENCODINGS
from mailfilter.mail.parsing.header_view import header_view
from mailfilter.mail.parsing.headers import read_block
from mailfilter.mail.parsing.html.page import read_html
from mailfilter.mail.parsing.parameters import file_name, is_attached
from mailfilter.mail.parsing.parts import AMBIGUOUS, MAX_DEPTH, Part, Splitter
from mailfilter.mail.parsing.plain import as_written, is_padded, unpadded
from mailfilter.mail.parsing.showing import shown_and_unshown
from mailfilter.mail.parsing.wrappers import has_wrapped, unwrapped
from mailfilter.mail.view import MAX_ASIDE, MAX_TEXT, PART_BREAK, View, header_value, shared_out

MAX_DECODED_BYTES = 16 << 20
MAX_OPENED_BYTES = 36 << 20  # before decoding, so a file of 25 MiB fits
MAX_OPENED_FILES = 100
_FIRST_LOOK = 2 * MAX_TEXT  # enough of a plain part, unless it is padded
_MAX_TEXT_PARTS = 200
_MAX_ATTACHMENTS = 50
_MAX_ADDRESS = 200
_MAX_CALENDARS = 10
_MAX_UNWRAPPED = 500_000  # characters of HTML
_MAX_INLINE_PICTURES = 20
_MESSAGE_TYPES = ("message/rfc822", "message/global", "message/partial")
_PAGE_ENDINGS = (".html", ".htm", ".shtml", ".xhtml")
_INLINE_PICTURE = re.compile(r"data:(image/[\w+]{1,20}+);base64,([^\"'>)]*+)")


class _File(NamedTuple):
    kind: str
    part: Part
    depth: int


def is_message(media_type: str, name: str) -> bool:
    return media_type in _MESSAGE_TYPES or name.lower().endswith(".eml")


class Gathering:
    def __init__(self, top: Part, splitter: Splitter) -> None:
        self.unopened: list[_File] = []
        self._header, self._splitter = top.header, splitter
        self._bytes_left = MAX_DECODED_BYTES
        self._calendars_left, self._unwrapping_left = _MAX_CALENDARS, _MAX_UNWRAPPED
        self._pictures_left = _MAX_INLINE_PICTURES
        self._codec = "utf-8"  # of the first text that has another
        self._texts: list[str] = []
        self._attached_texts: list[str] = []
        self._alternatives: list[str] = []
        self._attachments: list[str] = []
        self._hidden = self._links = self._file_links = self._structure = self._elements = ""
        self._visit(top, self._texts, 0)

    def view(self) -> View:
        links = self._file_links + self._links
        return View(
            header_view(self._header.lines, self._codec),
            unwrapped(shared_out(self._texts + self._attached_texts, MAX_TEXT, PART_BREAK)),
            self._hidden[:MAX_ASIDE],
            shared_out(self._alternatives, MAX_ASIDE, PART_BREAK),
            links[: links.rfind("\n", 0, MAX_ASIDE) + 1],
            (self._structure + self._elements)[:MAX_ASIDE],
            "".join(self._attachments),
        )

    def open_files(self) -> None:
        if not self.unopened:
            return
        from mailfilter.mail.attachments.opener import Opener

        opener, bytes_left = Opener(), MAX_OPENED_BYTES
        for _ in range(MAX_OPENED_FILES):
            if opener.is_spent or not self.unopened:
                break
            # Documents first, so that an album does not use up the time. Opening may add files.
            waiting = [file.kind == kinds.PICTURE for file in self.unopened]
            kind, part, depth = self.unopened.pop(waiting.index(all(waiting)))
            if part.size <= bytes_left:
                bytes_left -= part.size
                self._take(opener.findings(kind, part.content(part.size)), depth)
        self.unopened.clear()

    def _visit(self, part: Part, texts: list[str], depth: int) -> None:
        if len(self._structure) < MAX_ASIDE // 8:
            charset = part.parameters.get("charset", "")[:30]
            self._structure += f"{part.media_type} {charset} {part.encoding[:20]}\n"
        if part.children:
            shown, unshown = shown_and_unshown(part)
            for child in shown:
                self._visit(child, texts, depth + 1)
            for child in unshown:
                self._visit(child, self._alternatives, depth + 1)
            if part.media_type == AMBIGUOUS:  # its children often read alike
                texts[:] = dict.fromkeys(texts)
        elif part.media_type.startswith("multipart/"):
            self._read_plain(part, texts)
        else:
            name = file_name(part.parameters, part.header, self._codec)
            self._visit_leaf(part, name, texts, depth)

    def _visit_leaf(self, part: Part, name: str, texts: list[str], depth: int) -> None:
        media_type = part.media_type
        is_text = media_type.startswith("text/")
        attached = part.header.disposition and is_attached(part.header)
        if (name or attached or not is_text) and len(self._attachments) < _MAX_ATTACHMENTS:
            # The end of an overlong name is what tells its kind.
            self._attachments.append(f"{media_type}\t{name[-200:]}\n")
        if attached:
            texts = self._attached_texts
        if media_type == "text/plain" and not name:
            self._read_plain(part, texts)
        elif media_type == "text/html" and name and self._note_file(part, name, depth):
            return  # a file is opened by its name, whatever its type
        elif media_type == "text/html" or name.lower().endswith(_PAGE_ENDINGS):
            self._read_html(part, texts, depth)
        elif is_message(media_type, name) and depth < MAX_DEPTH:
            self._visit_message(part, texts, depth + 1)
        elif self._note_file(part, name, depth):
            return
        elif is_text or media_type.startswith("message/"):
            self._read_plain(part, texts)

    def _visit_message(self, part: Part, texts: list[str], depth: int) -> None:
        if part.encoding.startswith(ENCODINGS):
            inner = self._splitter.message(self._content(part, self._bytes_left // 2), depth)
        else:
            inner = self._splitter.part(part.raw, part.header.body, part.end, depth)
        if len(texts) < _MAX_TEXT_PARTS:
            headers = header_view(inner.header.lines)
            shown = (header_value(headers, name) for name in ("from", "subject"))
            self._keep("\n".join(filter(None, shown)), texts)
        self._visit(inner, texts, depth)

    def _note_file(self, part: Part, name: str, depth: int) -> bool:
        """Whether it is of a kind that we open."""
        kind = kinds.kind_of(part.media_type, name, part.content(kinds.HEAD_BYTES))
        if not (kind and part.size) or depth >= MAX_DEPTH:
            return False
        if kind != kinds.CALENDAR:
            if len(self.unopened) < MAX_OPENED_FILES * (1 if kind == kinds.PICTURE else 2):
                self.unopened.append(_File(kind, part, depth))
        elif self._calendars_left:
            self._calendars_left -= 1
            content = self._content(part, self._share(self._attached_texts))
            self._take(list(calendar.findings(content, part.parameters.get("charset", ""))), depth)
        return True

    def _take(self, findings: list[Finding], depth: int) -> None:
        words = b"\n".join([content for kind, _, content in findings if kind == TEXT])
        self._read_plain(_loose_part("text/plain", words, "utf-8"), self._attached_texts)
        for kind, name, content in findings:
            name = " ".join(name.encode(errors="replace").decode().split())
            if kind == LINK and len(self._file_links) < MAX_ASIDE // 2:
                address = " ".join(content[:MAX_ASIDE].decode(errors="replace").split())
                self._file_links += f"{unwrapped(address)[:_MAX_ADDRESS]}\t{name}\n"
            elif kind not in (LINK, TEXT):
                self._visit_leaf(_loose_part(kind, content), name, self._attached_texts, depth + 1)

    def _read_html(self, part: Part, texts: list[str], depth: int) -> None:
        # An attached or unshown part may not use up what the shown ones need.
        html = self._text(part, self._share(texts), is_html=True)
        page = read_html(html)
        if has_wrapped(page.links):  # in the source, since a page keeps only an address's start
            cut = max(self._unwrapping_left, 0)
            self._unwrapping_left -= len(html)
            page = read_html(unwrapped(html[:cut]) + html[cut:])
        self._keep(page.text, texts)
        if len(self._hidden) < MAX_ASIDE:
            self._hidden += page.hidden
        if len(self._links) < MAX_ASIDE:
            self._links += page.links
        self._elements = self._elements or page.markup
        if self._pictures_left and "data:image" in page.links:
            for found in islice(_INLINE_PICTURE.finditer(html), self._pictures_left):
                self._pictures_left -= 1
                picture = _loose_part(found[1], found[2].encode())._replace(encoding="base64")
                self._note_file(picture, "", depth + 1)

    def _read_plain(self, part: Part, texts: list[str]) -> None:
        text = self._text(part, _FIRST_LOOK)
        if part.size > MAX_TEXT and is_padded(text):
            text = unpadded(text)
            if len(text) < MAX_TEXT // 2 and part.size > _FIRST_LOOK:
                text = unpadded(self._text(part, self._share(texts)))
        if texts is self._alternatives:  # often made from the HTML, and mostly its indentation
            text = " ".join(text[:MAX_TEXT].split(maxsplit=100))
        self._keep(text[:MAX_TEXT], texts)

    def _share(self, texts: list[str]) -> int:
        return self._bytes_left * 3 // 4 if texts is self._texts else self._bytes_left // 8

    def _text(self, part: Part, limit: int, is_html: bool = False) -> str:
        content = self._content(part, limit)
        codec = codec_for(content, part.parameters.get("charset", ""), is_html)
        if self._codec == "utf-8":
            self._codec = codec
        return as_written(decode_as(content, codec))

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


def _loose_part(media_type: str, content: bytes, charset: str = "") -> Part:
    """For a file that came out of another, and so has no header."""
    no_header = read_block(b"\n", 0, 0)
    return Part(content, len(content), no_header, media_type, {"charset": charset}, "")
