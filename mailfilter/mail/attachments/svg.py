"""An SVG drawing as a page of HTML, so that one reader decides what is seen and what is hidden."""

import gzip
import re
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from xml.parsers import expat

from mailfilter.mail.attachments.findings import Finding, link, page

_MAX_BYTES = 8 << 20  # unpacked
_MAX_SCRIPT_LINKS = 20
_SHOWING_TEXT = ("text", "foreignobject", "style")
_XML_ENCODING = re.compile(rb"<\?xml[^>]{0,40}?encoding\s*=\s*[\"']([\w-]+)")
_SAME_IN_HTML = ("a", "style", "form", "img", "p", "div", "br")
_TAGS = {"text": "p", "image": "img"} | {name: name for name in _SAME_IN_HTML}
_KEPT = ("class", "id", "href", "src", "action")
_STYLES = ("display", "visibility", "opacity", "font-size")
_ADDRESS = re.compile(r"https?://[^\s\"'`<>\\]+")


def findings(content: bytes) -> Iterator[Finding]:
    if content.startswith(b"\x1f\x8b"):
        content = gzip.decompress(content)
    drawing, parser = _Drawing(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = drawing.start, drawing.end
    parser.CharacterDataHandler = drawing.write
    with suppress(expat.ExpatError):  # a browser shows what came before the fault
        parser.Parse(_decoded(content[:_MAX_BYTES].lstrip()), True)
    yield page("".join(drawing.html))
    # Most SVG in spam is no drawing, but a script that sends the reader on.
    yield from map(link, _ADDRESS.findall("".join(drawing.scripts))[:_MAX_SCRIPT_LINKS])


def _decoded(content: bytes) -> bytes | str:
    """Expat itself knows UTF-8 and UTF-16, but none of the older charsets of Asia."""
    declared = _XML_ENCODING.match(content)
    with suppress(LookupError):
        return content.decode(declared[1].decode(), "replace") if declared else content
    return content.decode(errors="replace")


class _Drawing:
    def __init__(self) -> None:
        self.html: list[str] = []
        self.scripts: list[str] = []
        self._open = [("", False)]  # each element's name, and whether text in it is drawn

    def start(self, qualified_name: str, given: dict[str, str]) -> None:
        name = _local(qualified_name)
        self._open.append((name, self._open[-1][1] or name in _SHOWING_TEXT))
        attributes = {_local(key): value for key, value in given.items()}
        self.scripts += [f" {value} " for key, value in attributes.items() if key.startswith("on")]
        kept = {key: attributes[key] for key in _KEPT if key in attributes}
        styles = [f"{key}:{attributes[key]};" for key in _STYLES if key in attributes]
        kept["style"] = "".join(styles) + attributes.get("style", "")
        if name == "image":
            kept["src"] = kept.pop("href", "")
        elif name == "script":
            self.scripts.append(f" {kept.get('href') or kept.get('src', '')} ")
        written = "".join(f' {key}="{escape(value)}"' for key, value in kept.items() if value)
        starts_line = name == "tspan" and ("x" in attributes or "dy" in attributes)
        self.html.append(f"{' ' * starts_line}<{_TAGS.get(name, 'span')}{written}>")

    def end(self, _: str) -> None:
        self.html.append(f"</{_TAGS.get(self._open.pop()[0], 'span')}>")

    def write(self, words: str) -> None:
        name, is_drawn = self._open[-1]
        if name == "script":
            self.scripts.append(words)
        elif is_drawn:
            self.html.append(words.replace("<", " ") if name == "style" else escape(words))


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()
