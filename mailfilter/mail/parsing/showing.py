"""Which children of a multipart a mail program shows. Filler hides in the others."""

import re
from collections.abc import Sequence

from mailfilter.mail.parsing.parts import AMBIGUOUS, Part

_CONTENT_ID = re.compile(rb"(?:^|\n)content-id: <?([^>\n]*+)")


def shown_and_unshown(part: Part) -> tuple[Sequence[Part], Sequence[Part]]:
    children = part.children
    if part.media_type == "multipart/alternative":
        # The last that it can show, and HTML for choice.
        shown = [max(reversed(children), key=lambda child: (child.richness, not child.is_broken))]
    elif part.media_type == AMBIGUOUS:
        best = max(map(_likelihood, children))
        shown = [way for way in children if _likelihood(way) == best]
    elif part.media_type == "multipart/related":
        shown = _root_and_files(part)
    else:
        shown = [child for child in children if not child.is_broken] or list(children)
    if len(shown) == len(children):
        return shown, ()
    chosen = set(map(id, shown))
    return shown, [child for child in children if id(child) not in chosen]


def _likelihood(way: Part) -> tuple[bool, int]:
    """A body that does split, or is declared HTML, was written to be read so."""
    return bool(way.children), way.richness


def _root_and_files(part: Part) -> list[Part]:
    """Programs differ on the text beside the root, so it counts unless `start` passes it over."""
    children = [child for child in part.children if not child.is_broken] or list(part.children)
    if start := part.parameters.get("start", "").strip("<>").encode("latin-1"):
        for place, child in enumerate(children):
            found = _CONTENT_ID.search(child.header.lines)
            if found and found[1] == start and child.richness:
                return children[place:]
    return children
