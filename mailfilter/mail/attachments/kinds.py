"""Tell what kind of file a part is. Senders often declare no type, and spammers a wrong one.

Each kind is the name of the module whose `findings` reads it.
"""

import re

PDF, PICTURE, SVG, TNEF, CALENDAR = "pdf", "picture", "svg", "tnef", "calendar"
HEAD_BYTES = 1500  # before decoding; a PDF may start anywhere in its first 1,024

_SIGNATURES = {
    PDF: (b"%PDF-",),
    PICTURE: (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"),
    TNEF: (b"\x78\x9f\x3e\x22",),
}
_DECLARED = {
    PDF: "application/pdf .pdf",
    SVG: "image/svg+xml .svg .svgz",
    CALENDAR: "text/calendar text/x-vcalendar application/ics .ics .vcs .ical",
}
_BY_DECLARATION = {word: kind for kind, words in _DECLARED.items() for word in words.split()}
_OTHER_PICTURES = re.compile(rb"RIFF....WEBP|BM....\0\0", re.DOTALL)
_NEAR_THE_START = {PDF: b"%PDF-", SVG: b"<svg", CALENDAR: b"BEGIN:VCALENDAR"}


def kind_of(media_type: str, name: str, head: bytes) -> str:
    """'' for a file that we do not open."""
    ending = name[name.rfind(".") :].lower()
    declared = _BY_DECLARATION.get(ending) or _BY_DECLARATION.get(media_type, "")
    if media_type.startswith("text/"):  # which is shown as text, unless name and content agree
        return declared if declared and _NEAR_THE_START[declared].lower() in head.lower() else ""
    for kind, signatures in _SIGNATURES.items():
        if head.startswith(signatures):
            return kind
    if _OTHER_PICTURES.match(head):
        return PICTURE
    return declared or next((kind for kind, sign in _NEAR_THE_START.items() if sign in head), "")
