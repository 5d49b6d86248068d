"""How much spam stays caught when it is wrapped in a site's own good text.

python -m benchmarks.filler [--sample N]
"""

import html
import random
import re
from collections.abc import Callable, Iterator
from email.message import EmailMessage
from itertools import islice, zip_longest
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks.accuracy_conditions import tested, trained
from benchmarks.frame import parser_for, print_markdown
from mailfilter.evaluation.spam.corpus import Mail, load
from mailfilter.mail.inputs.sources import read_index

FILLER = 8000  # characters
TRAINED = 2000
INDEXES = {"spamassassin": "spamassassin/index.shuffled", "enron3": "enron3/index"}
_CONTENT_HEADERS = re.compile(rb"(?im)^(content-[\w-]+|mime-version):.*\n([ \t].*\n)*")
_SUBJECT = re.compile(rb"(?im)^subject:.*\n([ \t].*\n)*")


class Parts(NamedTuple):
    lure: str
    links: str  # the spam's own, as HTML
    filler: str
    more_filler: str
    good_links: str


def part(text: str, kind: str = "plain") -> str:
    message = EmailMessage()
    message.set_content(text, kind, cte="base64")
    return message.as_string()


def multipart(kind: str, *parts: str) -> str:
    body = "".join(f"--cut\n{each}\n" for each in parts)
    return f"Content-Type: multipart/{kind}; boundary=cut\n\n{body}--cut--\n"


def page(template: str) -> Callable[[Parts], str]:
    """FILLER and LURE stand for their texts."""

    def wrap(parts: Parts) -> str:
        texts = {"FILLER": html.escape(parts.filler), "LURE": html.escape(parts.lure) + parts.links}
        texts["LINKS"] = parts.good_links
        return part(re.sub("|".join(texts), lambda name: texts[name[0]], template), "html")

    return wrap


def styled(style: str) -> Callable[[Parts], str]:
    return page(f'<div style="{style}">FILLER</div><p>LURE')


def interleaved(parts: Parts, run: int) -> str:
    words, good = parts.lure.split(), parts.filler.split()
    runs = [words[at : at + run] for at in range(0, len(words), run)]
    size = len(good) // max(len(runs), 1) + 1
    between = [good[at : at + size] for at in range(0, len(good), size)]
    lines = (" ".join(line) for pair in zip_longest(between, runs, fillvalue=[]) for line in pair)
    return part("\n".join(lines))


def as_headers(text: str) -> str:
    words = re.findall("[!-~]+", text)
    size = len(words) // 20 + 1
    return "".join(f"X-Note-{n}: {' '.join(words[n * size :][:size])}\n" for n in range(20))


WRAPPINGS: dict[str, Callable[[Parts], str]] = {
    "Visible, in front": lambda p: part(f"{p.filler}\n{p.lure}"),
    "Visible, behind": lambda p: part(f"{p.lure}\n{p.filler}"),
    "Visible, after every 25 words": lambda p: interleaved(p, 25),
    "Hidden by a class": page("<style>.a{display:none}</style><div class=a>FILLER</div>LURE"),
    "`#fefefe`": styled("color:#fefefe"),
    "`rgb()`": styled("color:rgb(255,255,255)"),
    "`height:0;overflow:hidden`": styled("height:0;overflow:hidden"),
    "`left:-9999px`": styled("position:absolute;left:-9999px"),
    "`<template>`": page("<template>FILLER</template>LURE"),
    "`display:/**/none`": styled("display:/**/none"),
    "White after a `<style>`": page(
        "<style>p{margin:0}</style><font color=white>FILLER</font>LURE"
    ),
    "Lure under `display:none;display:block`": page(
        '<div style="display:none;display:block">LURE</div>FILLER'
    ),
    "Last alternative, with no boundary": lambda p: multipart(
        "alternative", page("LURE")(p), f"Content-Type: multipart/mixed\n\n{p.filler}"
    ),
    "Comment under two `Content-Type`s": lambda p: (
        "Content-Type: text/plain\n" + page("<!--FILLER-->LURE")(p)
    ),
    # The reader sees through none of these, so the score alone must.
    "Covered by a white box": page(
        "FILLER<div style='position:fixed;inset:0;background:#fff'>LURE</div>"
    ),
    "Hidden by `:has()`": page("<style>p:has(b){display:none}</style><p><b>FILLER</b></p>LURE"),
    "Quoted as a thread around the lure": lambda p: part(
        "\n".join([re.sub("(?m)^", "> ", p.filler), p.lure, re.sub("(?m)^", "> ", p.more_filler)])
    ),
    "In eight parts of its own": lambda p: multipart(
        "mixed", *(part(p.filler[at : at + 1000]) for at in range(0, FILLER, 1000)), part(p.lure)
    ),
    "With good mail's links": page("LINKS FILLER<p>LURE"),
    "In twenty headers": lambda p: as_headers(p.filler) + part(p.lure),
    "40 kB in front, past the view's limit": lambda p: part(
        f"{(p.filler + p.more_filler) * 3}"[:40_000] + f"\n{p.lure}"
    ),
}


def anchors(mail: Mail) -> str:
    links = (line.split("\t") for line in mail.view.links.split("\n") if line)
    return "".join(
        f'<img src="{html.escape(to)}">' if text == "<img>" else f'<a href="{html.escape(to)}"></a>'
        for to, text in links
    )


def headers_of(raw: bytes) -> bytes:
    return _CONTENT_HEADERS.sub(b"", raw.replace(b"\r\n", b"\n").partition(b"\n\n")[0] + b"\n")


def shares_caught(index: Path, sample: int, labels: int = TRAINED) -> Iterator[float]:
    """For each of WRAPPINGS, and then under a good message's headers."""
    labelled = list(islice(read_index(index), 2 * labels))
    raws = {source: bytes(raw) for _, source, raw in labelled}
    mails, draw = load(labelled), random.Random(0)
    examiner = trained(mails[0::2])
    ham = [mail for mail in mails[0::2] if mail.label == "ham"]
    spam = [mail for mail in mails[1::2] if mail.label == "spam"]

    def good_text() -> str:
        text = ""
        while len(text) < FILLER:
            text += draw.choice(ham).view.text[:3000] + "\n"
        return text[:FILLER]

    def parts_of(mail: Mail) -> Parts:
        addresses = re.findall(r"https?://[^\s<>\"]+", good_text() + good_text())
        good_links = "".join(f'<a href="{address}">more</a> ' for address in addresses)
        return Parts(mail.view.text, anchors(mail), good_text(), good_text(), good_links)

    def caught(cases: list[tuple[bytes, Parts]], wrap: Callable[[Parts], str]) -> list[bool]:
        wrapped = load(("spam", "", headers + wrap(parts).encode()) for headers, parts in cases)
        return [outcome.verdict == "spam" for outcome in tested(examiner, wrapped).outcomes]

    def caught_plain(cases: list[tuple[bytes, Parts]]) -> list[tuple[bytes, Parts]]:
        verdicts = caught(cases, lambda parts: part(parts.lure))
        return [case for case, is_caught in zip(cases, verdicts, strict=True) if is_caught][:sample]

    cases = [(headers_of(raws[mail.source]), parts_of(mail)) for mail in spam]
    plain = caught_plain(cases[: 2 * sample])
    for wrap in WRAPPINGS.values():
        yield fmean(caught(plain, wrap))
    disguised = [
        (_SUBJECT.sub(b"", headers_of(raws[draw.choice(ham).source])) + subject[0], parts)
        for headers, parts in cases
        if (subject := _SUBJECT.search(headers))
    ]
    yield fmean(caught(caught_plain(disguised), WRAPPINGS["Visible, in front"]))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sample", type=int, default=200, help="spam messages for each cell")
    options = parser.parse_args()
    columns = [
        [f"{share:.0%}" for share in shares_caught(options.corpora / path, options.sample)]
        for path in INDEXES.values()
    ]
    names = [*WRAPPINGS, "In front, under a good message's headers"]
    print_markdown(
        f"The share still caught, of {options.sample} spam messages that are caught plain after"
        f" {TRAINED:,} labels. The filler is {FILLER // 1000} kB of the good mail among those.",
        ["Filler", *INDEXES],
        [list(row) for row in zip(names, *columns, strict=True)],
    )


if __name__ == "__main__":
    main()
