"""Whether a message's MIME headers say only what its body shows anyway.

A body implies one way to read it. An id leaves out headers that agree with that way, and covers
those that do not, so two readings of one body never share an id. Stored ids depend on each rule
here. None of them has any say in how a message is read.
"""

import re

from mailfilter.mail.parsing.charsets import ESCAPE, codec_named, keeps_ascii
from mailfilter.mail.parsing.decoding import ENCODINGS
from mailfilter.mail.parsing.parameters import file_name, is_attached
from mailfilter.mail.parsing.parts import Part, find_in_message
from mailfilter.mail.parsing.searching import find

_MAX_SIGNIFICANT, _MAX_BYTES = 1 << 20, 16 << 20
_BOUNDARY = re.compile(rb"\n--([^\r\n]{0,200}+)")
_ALL_SHOWN = ("multipart/mixed", "multipart/related", "multipart/signed", "multipart/report")
_BASE64 = re.compile(rb"\s*+[A-Za-z0-9+/]{16,}+={0,2}(?:[\r\n]|\Z)")
# Postfix breaks a long line with a line end and a space, which may follow any "=".
_QUOTED = re.compile(rb"=(?:3D|[C-E][0-9A-F]=[89AB]|(?:20|(?<=[^\n]{60}=)(?<!==))\r*+\n(?=\S))")
_TAG = re.compile(rb"<(?i:html|body|div|p|br|a|b|table|font|img|span|center|h\d)[\s>]")
_HIGH_BITS = bytes(byte >> 7 for byte in range(256))
_IDEOGRAMS = b"\1" * 6  # in high bits


def is_declared_as_implied(message: Part, significant_bytes: int) -> bool:
    boundary = _implied_boundary(message)
    if boundary or message.children:
        return _is_split_as_implied(message, boundary)
    header = message.header
    if significant_bytes > _MAX_SIGNIFICANT or file_name(message.parameters, header):
        return False
    if header.disposition and is_attached(header):
        return False
    body = content = message.raw[header.body : min(message.end, header.body + _MAX_BYTES)]
    implied = "quoted-printable" if _found(_QUOTED, body) else ""
    implied = "base64" if _BASE64.match(body) else implied
    if not message.encoding.startswith(implied):
        return False
    if message.encoding.startswith(ENCODINGS):
        content = message.content(_MAX_BYTES)
        if not implied and content.rstrip() != body.rstrip():
            return False
    is_html = _found(_TAG, content)
    if message.media_type != ("text/html" if is_html else "text/plain"):
        return False
    return _is_implied_charset(
        content, codec_named(message.parameters.get("charset", "")[:40]), is_html
    )


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _found(pattern: re.Pattern[bytes], data: bytes) -> bool:
    """The pattern starts with a fixed byte, which `find` reaches several times as fast."""
    start = data.find(pattern.pattern[0])
    return start >= 0 and bool(pattern.search(data, start))


def _implied_boundary(message: Part) -> str:
    """What follows the first "--" at the start of a line, if a line near the end closes it."""
    start, end = max(message.header.body - 1, 0), message.end
    first = find_in_message(message.raw, b"\n--", start, min(end, start + _MAX_BYTES))
    found = first >= 0 and _BOUNDARY.match(message.raw, first)
    if not found or not (boundary := found[1].rstrip()).strip(b"-"):
        return ""
    near_end = max(start, end - _MAX_SIGNIFICANT)
    closing = find_in_message(message.raw, b"\n--%b--" % boundary, near_end, end)
    return boundary.decode("latin-1") if closing >= 0 else ""


def _is_split_as_implied(message: Part, boundary: str) -> bool:
    declared = message.parameters
    if not message.children or declared.get("boundary") != boundary or "start" in declared:
        return False
    first, *others = message.children
    has_alternatives = first.richness == 1 and any(child.richness == 2 for child in others)
    if message.media_type == "multipart/alternative":
        return has_alternatives or not others
    return message.media_type in _ALL_SHOWN and not has_alternatives


def _is_implied_charset(content: bytes, codec: str, is_html: bool) -> bool:
    if ESCAPE in content:
        return codec == "iso2022_jp_ext"
    if content.isascii():
        return keeps_ascii(codec) or codec == "iso2022_jp_ext"
    if _is_utf8_once_rejoined(content):
        return codec == "utf-8" or not (codec or is_html)  # a page may name another
    has_ideograms = find(content.translate(_HIGH_BITS), _IDEOGRAMS, 0, len(content)) >= 0
    return codec == ("gb18030" if has_ideograms else "cp1252")


def _is_utf8_once_rejoined(content: bytes) -> bool:
    """The breaking of a long line may split a character."""
    try:
        content.decode()
    except UnicodeDecodeError as error:
        is_at_break = content.startswith((b"\r", b"\n"), error.end)
        return is_at_break and is_utf8(content.replace(b"\r", b"").replace(b"\n ", b""))
    return True
