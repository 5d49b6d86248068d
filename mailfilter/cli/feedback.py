"""`feedback`."""

from __future__ import annotations

import itertools
import os
import select
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mailfilter.cli.invocation import Invocation
from mailfilter.cli.moments import Moment
from mailfilter.cli.output import counted, json_option, print_json, printable, with_progress
from mailfilter.cli.sources import PATH, all_mail, mail_of_class, named_user, user_option
from mailfilter.errors import InputError

if TYPE_CHECKING:
    from mailfilter.service.spam.spamfilter import Correction, SpamFilter

_relearning = partial(with_progress, doing="Relearning")


@click.command("feedback")
@click.argument("label", type=click.Choice(["spam", "ham", "forget"], case_sensitive=False))
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, type=PATH)
@click.option("--id", "ids", metavar="ID", multiple=True, help="A message's X-Mailfilter-Id.")
@user_option
@click.option("--since", type=Moment(), help="With forget: all labels since 2027-01-31, 2h or 3d.")
@click.option("--inferred", is_flag=True, help="With forget: only labels that no person gave.")
@json_option
@click.pass_obj
def feedback_command(
    invocation: Invocation,
    label: str,
    sources: tuple[str, ...],
    ids: tuple[str, ...],
    user: str | None,
    since: float | None,
    inferred: bool,
    as_json: bool,
) -> None:
    """Correct a verdict, or take a correction back.

    With no SOURCE and no id it reads standard input. `forget --user ADDRESS` alone erases all
    that is stored about that user; to take back one of their labels, name the message or -.
    """
    from mailfilter.mail.reader import read

    is_narrowed = since is not None or inferred
    if is_narrowed and (label != "forget" or sources or ids):
        raise click.UsageError("--since and --inferred go with forget, and with no message")
    spam_filter = invocation.spam_filter()
    owner = named_user(user, spam_filter.settings)
    if label == "forget" and not (sources or ids) and (owner or is_narrowed):
        if not is_narrowed and _was_given_input():
            raise click.UsageError(
                "name the SOURCE - to forget the message on standard input;"
                " to erase the user, give no input"
            )
        _forget_many(spam_filter, owner, since, inferred, as_json)
        return
    recalled = [(message_id, spam_filter.recall(message_id, owner)) for message_id in ids]
    sources = sources if sources or ids else ("-",)
    mail = all_mail(sources) if label == "forget" else mail_of_class(sources, label)
    given = ((name, read(raw)) for name, raw in mail)
    done = 0
    for name, message in itertools.chain(given, recalled):
        if message.view.is_empty:
            raise InputError(f"{name}: the message is empty")
        if label == "forget":
            correction = spam_filter.forget(message, owner)
        else:
            correction = spam_filter.correct(message, label, owner)
        _report(name, label, correction, as_json)
        done += 1
    if not done:
        raise InputError("the sources hold no messages")
    if label != "forget":
        spam_filter.finish_corrections(done, _relearning)


def _was_given_input() -> bool:
    """Whether data was sent to this very command. A script's or a loop's own is left unread."""
    try:
        descriptor = sys.stdin.fileno()
    except (AttributeError, OSError):
        return False
    with suppress(OSError):
        if os.path.samestat(os.fstat(descriptor), Path(f"/proc/{os.getppid()}/fd/0").stat()):
            return False
    waiting = not os.isatty(descriptor) and select.select([descriptor], [], [], 2)[0]
    return bool(waiting and os.read(descriptor, 1))


def _report(source: str, label: str, correction: Correction, as_json: bool) -> None:
    message_id, changed, before, after = correction
    if as_json:
        facts = {"source": source, "id": message_id, "label": label, "changed": changed}
        print_json(facts | {"before": before._asdict(), "after": after._asdict()})
        return
    note = "" if changed else "; it had no label" if label == "forget" else f"; already {label}"
    click.echo(
        f"{printable(source)}: {before.verdict} ({before.score:.3f})"
        f" -> {after.verdict} ({after.score:.3f}){note}"
    )


def _forget_many(
    spam_filter: SpamFilter, user: str, since: float | None, inferred: bool, as_json: bool
) -> None:
    from mailfilter.models.spam.labels import GIVEN, INFERRED
    from mailfilter.service.upkeep import erase_user

    if since is None and not inferred:
        removed = erase_user(spam_filter, user, _relearning)._asdict()
    else:
        origins = INFERRED if inferred else GIVEN + INFERRED
        removed = {"labels": spam_filter.forget_all(user or None, since or 0, _relearning, origins)}
    if as_json:
        print_json(removed)
    else:
        shown = {what: count for what, count in removed.items() if count or what != "rules"}
        counts = (counted(count, what.removesuffix("s")) for what, count in shown.items())
        click.echo(f"Forgot {' and '.join(counts)}.")
