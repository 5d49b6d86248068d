"""The mail on which extraction's constants are fitted. The benchmark tests on none of it."""

import logging
import random
import re
import string
from collections.abc import Iterator
from pathlib import Path

from benchmarks.categories import load
from benchmarks.fields.written import KINDS, written
from mailfilter.mail.inputs.sources import index_entries
from mailfilter.models.extraction.examples import Example, Span, file_text, titled
from mailfilter.models.extraction.reading import read_marks

Task = tuple[str, list[Example], list[Example]]  # its kind, what to learn from, what to test on

WRITTEN_KINDS = [kind for kind in KINDS if kind not in ("incidents", "samples")]
_SIZES, _TESTED = (10, 20, 40), 60
_CLAUSES = (
    ("It is on {}.", "Date: {}", "See you by {}."),
    ("It costs {}.", "Tickets: {}", "We raised {} in total."),
    ("Ask {}.", "{}", "Host: {}"),
)


def tasks(corpora: Path) -> Iterator[Task]:
    def texts(name: str) -> list[str]:
        return [titled(d.view.subject, d.view.text) for d in load(corpora, name, "train")]

    seminars = read_marks(str(corpora / "seminars" / "train.jsonl"), logging.debug).examples
    about_deals = [text for text in texts("farmer-d") if "deal" in text and len(text) < 5000]
    deals = _marked(about_deals, deal=r"(?<![\w.,/-])([1-9]\d{5})\b(?![.,/-]\d)")
    day = r"([A-Z]\w+ \d+)\b"
    dividends = _marked(texts("reuters10"), pay=f"Pay {day}", record=f"Record {day}")
    real = {"seminars": seminars, "deals": deals, "dividends": dividends}
    draw = random.Random(0)
    for size in _SIZES:
        for kind, examples in [*real.items(), *[("seminars", seminars)] * 3, ("deals", deals)]:
            chosen = draw.sample(examples, size + _TESTED)
            yield kind, chosen[:size], chosen[size:]
        for kind in WRITTEN_KINDS:
            # Some later mail is terse, or has wording or even a language that no example has.
            usual = written(kind, size + _TESTED // 2, size, slice(0, None, 2))
            reworded = written(kind, _TESTED // 3, size + 1, slice(1, None, 2))
            foreign = [_ciphered(e, draw) for e in written(kind, _TESTED // 6, size + 2)]
            terse = list(map(_terse, usual[size::3]))
            yield kind, usual[:size], usual[size:] + reworded + foreign + terse
            # Or it all comes from one system, so that the examples have no variety.
            uniform = written(kind, size + _TESTED // 3, size + 3, sender_count=1)
            if all(example.spans for example in uniform):
                yield kind, uniform[:size], uniform[size:] + list(map(_terse, uniform[-5:]))


def unrelated_texts(corpora: Path) -> list[str]:
    """Whole messages, scraps of them around a number, and notes with a date, a sum and a name."""
    draw, texts = random.Random(0), []
    for name in "spamassassin", "phishing", "lingspam":
        even = sorted(path for _, _, path in index_entries(corpora / name / "index"))[::2]
        texts += [file_text(Path(path).read_bytes()) for path in draw.sample(even, 80)]
    scraps = [
        found[0] for text in texts[::2] if (found := re.search(r"(?s).{150}\d\d.{150}", text))
    ]
    sentences = re.findall(r"[A-Z][a-z ,]{25,90}\.", " ".join(texts))
    notes = []
    for day in range(80):
        values = f"{day % 28 + 1} May 2027", f"€{draw.uniform(5, 900):.2f}", "Tova Lindel"
        parts = [draw.choice(c).format(v) for c, v in zip(_CLAUSES, values, strict=True)]
        parts = draw.sample(parts + draw.sample(sentences, 2), 5)
        notes.append(titled(draw.choice(sentences)[:20], draw.choice(" \n").join(parts)))
    return texts + scraps + notes


def similar_texts(kind: str) -> list[str]:
    """Business mail of the other kinds."""
    return [e.text for other in WRITTEN_KINDS if other != kind for e in written(other, 15, 99)]


def _marked(texts: list[str], **patterns: str) -> list[Example]:
    """Those in which a field's pattern matches, with the match's group as its value."""
    examples = []
    for number, text in enumerate(texts):
        matches = ((m, field) for field, p in patterns.items() for m in re.finditer(p, text))
        if spans := sorted(Span(*match.span(1), field) for match, field in matches):
            examples.append(Example(number, text, spans))
    return examples


def _terse(example: Example) -> Example:
    """Only the lines that have a value."""
    text, spans = "", []
    for line in re.finditer(r".+\n?", example.text):
        shift = len(text) - line.start()
        if own := [span for span in example.spans if line.start() <= span.start < line.end()]:
            spans += [Span(span.start + shift, span.end + shift, span.label) for span in own]
            text += line[0]
    return example._replace(passage=text, spans=spans)


def _ciphered(example: Example, draw: random.Random) -> Example:
    """As if in an unknown language: the small letters are swapped, but for those of the values."""
    letters = string.ascii_lowercase
    text = list(example.text.translate(str.maketrans(letters, "".join(draw.sample(letters, 26)))))
    for span in example.spans:
        text[span.start : span.end] = example.text[span.start : span.end]
    return example._replace(passage="".join(text))
