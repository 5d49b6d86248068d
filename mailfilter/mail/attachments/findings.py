"""What an attached file yields: text, links and further files."""

from typing import NamedTuple

TEXT, LINK = "text", "link"
QR_LABEL = "<qr>"


class Finding(NamedTuple):
    media_type: str  # or TEXT or LINK
    name: str  # of a file; a link's label
    content: bytes  # UTF-8, unless it is a file


def text(words: str) -> Finding:
    return Finding(TEXT, "", words.encode(errors="replace"))


def link(address: str, label: str = "") -> Finding:
    return Finding(LINK, label, address.encode(errors="replace"))


def page(html: str) -> Finding:
    # The byte order mark overrules whatever charset the page still names.
    return Finding("text/html", "", html.encode("utf-8-sig", "replace"))


def file(name: str, content: bytes) -> Finding:
    """It has no type. Other kinds than plain text are known by their names or first bytes."""
    is_text = name.lower().endswith(".txt")
    return Finding("text/plain" if is_text else "application/octet-stream", name, content)
