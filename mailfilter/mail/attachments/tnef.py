"""The body and the files that Outlook packs into winmail.dat."""

from collections.abc import Iterator

from striprtf.striprtf import rtf_to_text
from tnefparse import TNEF

from mailfilter.mail.attachments.findings import Finding, file, page, text

_MAX_FILES = 50


def findings(content: bytes) -> Iterator[Finding]:
    message = TNEF(content, do_checksum=False)
    for attached in message.attachments[:_MAX_FILES]:
        yield file(_text(attached.long_filename(), message), attached.data)
    if isinstance(message.htmlbody, bytes):  # it names its own charset
        yield Finding("text/html", "", message.htmlbody)
    elif message.htmlbody:
        yield page(message.htmlbody)
    elif message.body:
        yield text(_text(message.body, message))
    elif rich_text := message.rtfbody:
        yield text(rtf_to_text(_text(rich_text, message), errors="replace"))


def _text(value: str | bytes, message: TNEF) -> str:
    if isinstance(value, bytes):
        value = value.decode(message.codepage or "cp1252", "replace")
    return value.rstrip("\0")
