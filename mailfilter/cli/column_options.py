"""The options that name a table's columns, for category and extraction commands alike."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from mailfilter.cli.output import printable

_Command = Callable[..., None]


def column_options(label: str = "") -> Callable[[_Command], _Command]:
    """The command takes them as `columns`. `label` is the help for --label-column, if it has it."""
    abouts = {
        "text": "The column with the text; several are joined.",
        "title": "The column with the subject or title.",
    } | ({"label": label} if label else {})

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def with_columns(*arguments: Any, **options: Any) -> None:
            from mailfilter.mail.inputs.columns import Columns

            named = {part: options.pop(f"{part}_column") for part in abouts}
            # Only `train` prints nothing that another program would read.
            is_aside = command.__name__ != "train" or options["as_json"]
            columns = Columns(**named, report=lambda n: click.echo(printable(n), err=is_aside))
            command(*arguments, columns=columns, **options)

        for part, about in reversed(abouts.items()):
            option = click.option(f"--{part}-column", metavar="NAME", multiple=True, help=about)
            option(with_columns)
        return with_columns

    return decorate
