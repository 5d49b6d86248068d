"""Cut a message's texts into runs, with a shade on each word that moved the score."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from mailfilter.features.deceit import deceptive_links
from mailfilter.features.folding import fold_with_origins
from mailfilter.features.tokens import tokenize
from mailfilter.mail.view import MAX_ASIDE, MAX_TEXT, PART_BREAK, View
from mailfilter.models.spam.clues import Clue, word_spans, word_weights
from mailfilter.models.spam.zones import ZONES

# Each run is a text and its shade: '' or a side with a strength, from "ham3" to "spam3".
# The shade "deceit" is that of our own note on where a link really leads.
Runs = list[tuple[str, str]]

# The least weight for each strength, as a share of that of the message's strongest word.
_STEPS = (0.12, 0.3, 0.55)
_ADDRESSING = ("from", "reply-to", "to", "cc", "date")
_WEIGHED = next(zone.budget for zone in ZONES if zone.name == "text")
_NEARLY = 0.9  # of a limit, at which the next line or part may not have fitted


class ColouredMail(NamedTuple):
    subject: Runs
    addressing: dict[str, Runs]
    text: Runs
    asides: dict[str, Runs]
    cuts: list[str]  # sentences on what is missing


def coloured(view: View, clues: Sequence[Clue]) -> ColouredMail:
    texts = {
        "subject": view.subject,
        "text": (view.text or view.alternative).replace(PART_BREAK, "\n\n").strip(),
        "header": view.headers,
        "hidden text": view.hidden,
        "plain part": view.alternative if view.text else "",
        "link": view.links,
        "markup": view.attachments,
    }
    shades = _shades(texts, clues)
    runs = {zone: list(_runs(text, shades[zone])) for zone, text in texts.items()}
    addressing = {
        name.capitalize(): list(_runs(view.header(name), shades["header"])) for name in _ADDRESSING
    }
    asides = {
        "Attachments": runs["markup"],
        "Text hidden from the reader": runs["hidden text"],
        "Plain alternative": runs["plain part"],
        "Links": runs["link"],
        "Headers": runs["header"],
    }
    text = list(_with_warnings(texts["text"], shades["text"], view))
    return ColouredMail(runs["subject"], _filled(addressing), text, _filled(asides), _cuts(view))


def _with_warnings(text: str, shades: dict[str, str], view: View) -> Iterator[tuple[str, str]]:
    deceptive, done = {link.text for link in deceptive_links(view)}, 0
    for line in view.links.split("\n"):
        # An honest link with the same text is stepped over, so that the note lands on the other.
        shown = line.partition("\t")[2]
        if shown in deceptive and (start := text.find(shown, done)) >= 0:
            yield from _runs(text[done : start + len(shown)], shades)
            for link in deceptive_links(View(links=line)):
                yield f"really goes to {link.host}", "deceit"
            done = start + len(shown)
    yield from _runs(text[done:], shades)


def _cuts(view: View) -> list[str]:
    limited = (
        ("text", view.text, MAX_TEXT),
        ("hidden text", view.hidden, MAX_ASIDE),
        ("plain alternative", view.alternative, MAX_ASIDE),
        ("list of links", view.links, MAX_ASIDE),
    )
    unread = f"The filter weighed only about the first {_WEIGHED:,} characters of the text."
    return [unread] * (len(view.text) > _WEIGHED) + [
        f"The {name} may be cut: at most {limit:,} characters of it are kept."
        for name, kept, limit in limited
        if len(kept) > _NEARLY * limit
    ]


def _shades(texts: dict[str, str], clues: Sequence[Clue]) -> dict[str, dict[str, str]]:
    """By zone and word. A word's weight is shared among its uses."""
    uses = Counter((zone, text[span]) for zone, text in texts.items() for span in _words(text))
    totals = word_weights(clues)
    weights = defaultdict(float, {word: totals.get(word, 0) / uses[word] for word in uses})
    for zone, text in uses:
        if zone == "subject":  # it counts among the headers too
            weights[zone, text] += weights["header", text]
    strongest = max(map(abs, weights.values()), default=0)
    shades: dict[str, dict[str, str]] = {zone: {} for zone in texts}
    for (zone, text), weight in weights.items():
        if strength := sum(abs(weight) > step * strongest for step in _STEPS):
            shades[zone][text] = f"{'spam' if weight > 0 else 'ham'}{strength}"
    return shades


def _runs(text: str, shades: dict[str, str]) -> Iterator[tuple[str, str]]:
    done = 0
    for span in _words(text):
        # One character can fold into several words, as ½ does.
        if text[span] in shades and span.start >= done:
            yield text[done : span.start], ""
            yield text[span], shades[text[span]]
            done = span.stop
    if text[done:]:
        yield text[done:], ""


def _words(text: str) -> Iterator[slice]:
    """Where the words are, as the model cuts them."""
    codes, origins = fold_with_origins(text)
    tokens = tokenize(codes)
    starts, ends = origins[tokens.starts].tolist(), (origins[tokens.ends - 1] + 1).tolist()
    return (span for span, _ in groupby(word_spans(text, starts, ends)))


def _filled(named: dict[str, Runs]) -> dict[str, Runs]:
    return {name: runs for name, runs in named.items() if runs}
