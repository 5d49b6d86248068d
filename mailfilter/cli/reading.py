"""Show what the filter reads of a message, for `explain --read`."""

from typing import Any

import click

from mailfilter.cli.output import print_json, printable
from mailfilter.features.links import link_domains
from mailfilter.features.signals import signals
from mailfilter.mail.reader import Message
from mailfilter.mail.view import PART_BREAK


def print_reading(source: str, message: Message, as_json: bool) -> None:
    view = message.view
    reading: dict[str, Any] = {
        "source": source,
        "id": message.id,
        "subject": view.subject,
        "headers": view.headers.split("\n")[:-1],
        "text": view.text.replace(PART_BREAK, "\n\n"),
        "hidden": view.hidden.strip(),
        "alternative": view.alternative.replace(PART_BREAK, "\n\n"),
        "links": _pairs(view.links, "address", "text"),
        "link_domains": link_domains(view),
        "attachments": _pairs(view.attachments, "type", "name"),
        "signals": signals(view).split(),
    }
    if as_json:
        print_json(reading)
        return
    for name, value in reading.items():
        lines = value.splitlines() if isinstance(value, str) else list(map(_line, value))
        if name in ("link_domains", "signals") and lines:
            lines = [" ".join(lines)]
        heading = name.replace("_", " ").capitalize()
        if len(lines) <= 1:
            click.echo(f"{heading}: {printable(lines[0]) if lines else '(none)'}")
        else:
            click.echo("\n    ".join([f"{heading}:", *map(printable, lines)]))
    click.echo()


def _pairs(lines: str, first: str, second: str) -> list[dict[str, str]]:
    split = (line.partition("\t") for line in lines.split("\n")[:-1])
    return [{first: before, second: after.strip()} for before, _, after in split]


def _line(item: str | dict[str, str]) -> str:
    return item if isinstance(item, str) else "  ".join(item.values()).strip()
