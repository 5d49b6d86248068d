"""`classify` and `explain`."""

from __future__ import annotations

import io
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mailfilter.cli.invocation import Invocation
from mailfilter.cli.output import json_option, printable, with_progress
from mailfilter.cli.sources import (
    PATH,
    all_mail,
    index_option,
    jobs_option,
    left_out,
    named_user,
    user_option,
)

if TYPE_CHECKING:
    from mailfilter.mail.stamp import Raw

_SIZED = 50  # sources; more are single messages


@click.command("classify")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, type=PATH)
@index_option
@user_option
@jobs_option
@json_option
@click.pass_obj
def classify_command(
    invocation: Invocation,
    sources: tuple[str, ...],
    index: tuple[str, ...],
    user: str | None,
    jobs: int,
    as_json: bool,
) -> None:
    """Print the verdict, score and probability of each message.

    With no SOURCE and no index it reads standard input. A higher score is spammier.
    """
    from json.encoder import encode_basestring_ascii as quoted

    from mailfilter.mail.inputs.sources import stored_in_index, stored_mail

    given = [stored_mail(source, left_out()) for source in (sources or ([] if index else ["-"]))]
    mail = _with_originals(itertools.chain(*given, *map(stored_in_index, index)))
    spam_filter = invocation.spam_filter()
    owner = named_user(user, spam_filter.settings)
    if not sys.stdout.isatty():
        mail = with_progress(mail, "Classifying")
        if isinstance(sys.stdout, io.TextIOWrapper):  # PYTHONUNBUFFERED would write each line alone
            sys.stdout.reconfigure(write_through=False)
    if not spam_filter.gives_verdicts(owner):  # which is also how a mistyped --db shows
        status = spam_filter.status()
        labels = "{spam} spam and {ham} ham".format(**status["labels"])
        note = f"{labels}: verdicts are 'unsure' for now, waiting for {status['waiting_for']}"
        click.echo(printable(f"{spam_filter.store.database.name} has {note}."), err=True)
    size = sum(path.stat().st_size for path in map(Path, sources[:_SIZED]) if path.is_file())
    wrapper = None
    for source, message_id, judgement in spam_filter.judge_all(mail, owner, jobs, as_json, size):
        if not source:
            wrapper = judgement
            continue
        # Anyone can send a lure in the shape of a report, around an innocent "original".
        if wrapper and wrapper.verdict == "spam" != judgement.verdict:
            judgement = wrapper
        wrapper = None
        verdict, score, probability = judgement
        if as_json:
            # json.dumps of the whole would take a fiftieth of a message's time.
            sys.stdout.write(
                f'{{"source": {quoted(source)}, "verdict": "{verdict}", "score": {score},'
                f' "probability": {probability}, "id": "{message_id}"}}\n'
            )
        else:
            sys.stdout.write(f"{verdict}\t{score:.3f}\t{probability:.4f}\t{printable(source)}\n")


def _with_originals(mail: Iterator[tuple[str, Raw]]) -> Iterator[tuple[str, Raw]]:
    """Another filter's report comes first and without a name, then the message inside it."""
    from mailfilter.mail.inputs.report_safe import unwrapped

    for source, raw in mail:
        if (original := unwrapped(raw)) is not raw:
            yield "", raw
        yield source, original


@click.command("explain")
@click.argument("source", required=False, type=PATH)
@click.option("--id", "message_id", metavar="ID", help="A message's X-Mailfilter-Id.")
@click.option("--top", type=click.IntRange(1), help="Also show this many raw clues.")
@click.option("--read", "reading", is_flag=True, help="Show what was read, instead of the reasons.")
@user_option
@json_option
@click.pass_obj
def explain_command(
    invocation: Invocation,
    source: str | None,
    message_id: str | None,
    top: int | None,
    reading: bool,
    user: str | None,
    as_json: bool,
) -> None:
    """Say why a message got its verdict.

    With --id that is the verdict it was given on arrival, and what became of it.
    """
    from mailfilter.cli.reading import print_reading
    from mailfilter.mail.reader import read

    if (source is None) == (message_id is None):
        raise click.UsageError("name either a SOURCE or an --id")
    if message_id is not None:
        owner = named_user(user, invocation.spam_filter().settings)
        messages = iter([(message_id, invocation.spam_filter().recall(message_id, owner))])
    else:
        messages = ((name, read(raw)) for name, raw in all_mail([source or "-"]))
    if reading:
        for name, message in messages:
            print_reading(name, message, as_json)
        return
    from mailfilter.cli.explanation import print_explanation
    from mailfilter.service.review.explanation import explain_now, explain_stored

    spam_filter = invocation.spam_filter()
    owner = named_user(user, spam_filter.settings)
    for name, message in messages:
        if message_id is None:
            explanations = [explain_now(spam_filter, message, owner)]
        else:
            explanations = explain_stored(spam_filter, message, owner)
        for explanation in explanations:
            print_explanation(name, explanation, top, as_json)
