"""Make marked mail of several kinds from the model-written parts in kinds.toml.

Each of 40 senders has its own wording, layout and form of code. A few send most of the mail, so
a small draw of examples leaves many senders unseen.
"""

import random
import re
import string
import tomllib
from pathlib import Path
from typing import Any

from mailfilter.models.extraction.examples import Example, Span

KINDS = tomllib.loads(Path(__file__).with_name("kinds.toml").read_text())

_SENDERS = 40
_SIGNS = {"9": string.digits, "A": string.ascii_uppercase, "a": string.ascii_lowercase}
_SIGNS |= {"X": string.ascii_uppercase + string.digits, "h": "0123456789abcdef"}
_MONTHS = "January February March April May June July August September October".split()
_DATES = ("{d} {month} 2027", "2027-{m:02}-{d:02}", "{month} {d}, 2027", "{d:02}.{m:02}.2027")
_AMOUNTS = ("€{:,.2f}", "${:,.2f}", "{:.2f} EUR", "£{:.2f}")
_FOOTERS = (
    "Call us on {+99 999 999 9999}.",
    "Helpline {9-999-999-9999}",
    "{company}, {999} Mill Road, {city} {99999}",
    "Registered in England, no. {99999999}. VAT {AA999999999}",
    "PO Box {99999}, {city} {99999-9999}",
    "Unsubscribe: https://mail.example/u/{hhhhhhhhhhhhhhhh}?c={9999999}",
    "© 2027 {company}. All rights reserved.",
    "This message is confidential. If it has reached you in error, please delete it.",
    "Privacy policy | Terms | Contact",
    "Get our app, and follow us for news and offers. Save {99}% with {AAAAA99}.",
)


def written(
    kind: str, count: int, seed: int = 0, wording: slice = slice(None), sender_count: int = _SENDERS
) -> list[Example]:
    """`wording` picks the subjects, sentences and cues that senders may use."""
    draw = random.Random(f"{kind} {seed}")
    senders = [_sender(KINDS[kind], draw, wording) for _ in range(sender_count)]
    chosen = draw.choices(senders, [1 / rank for rank in range(1, sender_count + 1)], k=count)
    return [_message(number, *sender, draw) for number, sender in enumerate(chosen)]


def _sender(
    kind: dict[str, Any], draw: random.Random, wording: slice
) -> tuple[str, dict[str, str], int]:
    """Its template, its form of each field, and its style of dates and amounts."""
    # Some senders leave a field out.
    fields = {name: field for name, field in kind["fields"].items() if draw.random() < 0.9}
    lines = [
        draw.choice(f["cues"][wording]).replace("{}", f"{{{name}}}") for name, f in fields.items()
    ]
    lines += draw.sample(kind["prose"][wording], draw.randint(1, 4))
    lines += draw.sample(kind["others"], draw.randint(1, 4))
    draw.shuffle(lines)
    footer = "\n".join(draw.sample(_FOOTERS, draw.randint(0, 5)))
    company, greeting = _word(draw), draw.choice(["Hello,", "Dear {person},", "Hi {person}", ""])
    head = f"From: {company} <mail@{company.lower()}.example>\n"
    head += f"Subject: {draw.choice(kind['subjects'][wording])}"
    body = draw.choice(["\n", "\n\n"]).join(lines)
    template = "\n\n".join(filter(None, [head, greeting, body, footer]))
    forms = {name: draw.choice(field["forms"]) for name, field in kind["fields"].items()}
    return template.replace("{company}", company), forms, draw.randrange(len(_DATES))


def _message(
    number: int, template: str, forms: dict[str, str], style: int, draw: random.Random
) -> Example:
    values = {name: _value(form, style, draw) for name, form in forms.items()}
    text, spans = "", []
    for before, slot in re.findall(r"([^{]*)(?:\{(.*?)\}|\Z)", template):
        value = values.get(slot) or _value(slot, style, draw)
        text += before + value
        if slot in values:
            spans.append(Span(len(text) - len(value), len(text), slot))
    return Example(number, text, spans)


def _value(form: str, style: int, draw: random.Random) -> str:
    month = draw.randrange(len(_MONTHS))
    match form:
        case "date":
            return _DATES[style].format(d=draw.randint(1, 28), m=month + 1, month=_MONTHS[month])
        case "amount":
            return _AMOUNTS[style].format(10 ** draw.uniform(1, 3.5))
        case "person":
            return f"{_word(draw)} {_word(draw)}"
        case "city":
            return _word(draw)
    return "".join(draw.choice(_SIGNS.get(sign, sign)) for sign in form)


def _word(draw: random.Random) -> str:
    syllables = (draw.choice("bdfgklmnprstv") + draw.choice("aeiou") for _ in range(3))
    return "".join(syllables)[: draw.randint(4, 6)].title()
