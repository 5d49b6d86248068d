"""`train` and `retrain`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from mailfilter.cli.invocation import Invocation
from mailfilter.cli.output import counted, json_option, print_json, printable, with_progress
from mailfilter.cli.sources import (
    jobs_option,
    labelled_mail,
    labelled_options,
    left_out,
    named_user,
    user_option,
)
from mailfilter.errors import InputError

if TYPE_CHECKING:
    from mailfilter.service.spam.training import Training


@click.command("train")
@labelled_options
@user_option
@jobs_option
@json_option
@click.pass_obj
def train_command(
    invocation: Invocation, /, user: str | None, jobs: int, as_json: bool, **inputs: Any
) -> None:
    """Learn from labelled mail. Safe to repeat.

    A SOURCE is a message file, an mbox (also compressed), a Maildir, a folder, or - for standard
    input.
    """
    mail = labelled_mail(**inputs)
    spam_filter = invocation.spam_filter()
    owner = named_user(user, spam_filter.settings)
    relearning = partial(with_progress, doing="Relearning")
    training = spam_filter.train(with_progress(mail, "Learning"), owner, jobs, relearning)
    if not any(training._replace(empty=0)):
        raise InputError("the sources hold no messages to learn from")
    status = spam_filter.status()
    if as_json:
        facts = {"skipped": left_out().total(), "labels": status["labels"]}
        print_json(training._asdict() | facts | {"mature": status["mature"]})
        _warn_of_both_classes(training)
    else:
        report_training(training, status)


def report_training(training: Training, status: dict[str, Any]) -> None:
    click.echo(f"Learned {training.spam} spam and {training.ham} ham.")
    for count, what in (
        (training.known, "had their label already, or came twice"),
        (training.corrected, "kept the label that a correction gave them"),
        (training.empty, "empty or not mail, and skipped"),
        (training.expired, "old labels expired (max_labels)"),
    ):
        if count:
            click.echo(f"{count} {what}.")
    if status["labels"] != {"spam": training.spam, "ham": training.ham}:
        click.echo("There are now {spam} spam and {ham} ham in all.".format_map(status["labels"]))
    if not status["mature"]:
        click.echo(
            f"Verdicts are 'unsure' for now: waiting for {printable(status['waiting_for'])}."
        )
    _warn_of_both_classes(training)


def _warn_of_both_classes(training: Training) -> None:
    if training.relabelled:
        click.secho(
            f"WARNING: {counted(training.relabelled, 'message')} given as both spam and ham,"
            f' such as "{printable(training.example[:60])}". The label that was read last holds.'
            " Unless you meant to change their labels, the sources overlap and the filter has"
            " learned mistakes: separate them, and train again.",
            err=True,
            fg="red",
            bold=True,
        )


@click.command("retrain")
@jobs_option
@json_option
@click.pass_obj
def retrain_command(invocation: Invocation, jobs: int, as_json: bool) -> None:
    """Rebuild every model from what is stored, with today's settings."""
    from mailfilter.service.upkeep import retrain_named_models

    spam_filter = invocation.spam_filter()
    total = sum(spam_filter.store.journal.counts().values())
    spam_filter.retrain(lambda entries: with_progress(entries, "Relearning", total), jobs)
    status = spam_filter.status()
    labels, expired = status["labels"], status["expired"]
    named = retrain_named_models(spam_filter.store)
    if as_json:
        models = [{"kind": kind, "name": name} for kind, name in named]
        print_json({"labels": labels, "expired": expired, "models": models})
        return
    click.echo(f"Rebuilt the spam model from {labels['spam']} spam and {labels['ham']} ham.")
    if any(expired.values()):
        click.echo(f"{expired['spam']} spam and {expired['ham']} ham had expired (max_labels).")
    for kind, name in named:
        click.echo(f"Rebuilt the {kind} model {printable(name)}.")
