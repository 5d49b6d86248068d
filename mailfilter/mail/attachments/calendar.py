"""The words and links of an invitation (RFC 5545).

Few lines matter, and finding them takes one pass, so this needs no child process. The
`icalendar` library would add 9 MiB to an install, for time zones that we have no use for.
"""

import re
from collections.abc import Iterator
from itertools import islice

from mailfilter.mail.attachments.findings import Finding, file, link, page, text
from mailfilter.mail.parsing.charsets import decode_text
from mailfilter.mail.parsing.decoding import decode_transfer

_MAX_PROPERTIES = 500
_FOLD = re.compile(rb"\r?\n[ \t]")
_PROPERTY = re.compile(
    r"\n(summary|description|location|comment|x-alt-desc|url|conference|attach)"
    r'((?:;(?>(?:[^":\n]++|"[^"\n]*+")*))?):'
    r"([^\r\n]*+)",
    re.IGNORECASE,
)
_ESCAPED = re.compile(r"\\([nN,;\\])")
_FILE_NAME = re.compile(r'FILENAME="?([^";]++)', re.IGNORECASE)


def findings(content: bytes, charset: str) -> Iterator[Finding]:
    # A fold may fall inside a character.
    lines = decode_text(_FOLD.sub(b"", content), charset)
    for found in islice(_PROPERTY.finditer(lines), _MAX_PROPERTIES):
        name, parameters = found[1].lower(), found[2]
        value = _ESCAPED.sub(lambda sign: "\n" if sign[1] in "nN" else sign[1], found[3])
        if name == "attach" and "base64" in parameters.lower():
            named = _FILE_NAME.search(parameters)
            yield file(named[1] if named else "", decode_transfer(value.encode(), "base64"))
        elif name in ("url", "conference", "attach"):
            yield link(value)
        else:
            yield page(value) if name == "x-alt-desc" else text(value)
