"""`train` and `retrain`."""

from functools import partial
from typing import Any

import click

from mailfilter.cli.invocation import Invocation
from mailfilter.cli.output import json_option, print_json, printable, with_progress
from mailfilter.cli.sources import (
    jobs_option,
    labelled_mail,
    labelled_options,
    left_out,
    named_user,
    user_option,
)
from mailfilter.errors import InputError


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
    if sum(training) == training.empty:
        raise InputError("the sources hold no messages to learn from")
    status = spam_filter.status()
    if as_json:
        facts = {"skipped": left_out().total(), "labels": status["labels"]}
        print_json(training._asdict() | facts | {"mature": status["mature"]})
        return
    click.echo(f"Learned {training.spam} spam and {training.ham} ham.")
    for count, what in (
        (training.known, "had their label already"),
        (training.corrected, "kept the label that a correction gave them"),
        (training.relabelled, "had been given as the other class; the last label wins"),
        (training.empty, "empty or not mail, and skipped"),
        (training.expired, "old labels expired (max_labels)"),
    ):
        if count:
            click.echo(f"{count} {what}.")
    if not status["mature"]:
        click.echo(
            f"Verdicts are 'unsure' for now: waiting for {printable(status['waiting_for'])}."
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
