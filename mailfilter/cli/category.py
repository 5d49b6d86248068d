"""`mailfilter category`: train, use and look after models that sort mail and documents."""

from __future__ import annotations

import sys
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from mailfilter.cli.category_evaluation import evaluate, search
from mailfilter.cli.category_parts import (
    STRONGEST_TERMS,
    describe_model,
    documents_in,
    example_options,
    examples_in,
    locate_model,
)
from mailfilter.cli.column_options import column_options
from mailfilter.cli.invocation import Invocation
from mailfilter.cli.output import (
    json_option,
    print_json,
    print_table,
    printable,
    with_progress,
)
from mailfilter.cli.recipe_options import recipe_options
from mailfilter.cli.sources import named_user, user_option
from mailfilter.errors import InputError

if TYPE_CHECKING:
    from mailfilter.mail.inputs.columns import Columns
    from mailfilter.models.category.model import Prediction

_BATCH = 2000
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".jsonl")


@click.group("category", commands=[evaluate, search])
def category_command() -> None:
    """Sort mail and documents into categories, learned from examples.

    DATA is JSON Lines, CSV, .xlsx, svmlight, a folder for each label, or a Maildir++ account.
    """


@category_command.command()
@click.argument("name")
@click.argument("data")
@example_options
@recipe_options
@user_option
@json_option
@click.pass_obj
def train(
    invocation: Invocation,
    /,
    name: str,
    data: str,
    columns: Columns,
    user: str | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Build the model NAME from DATA. An earlier model's corrections are kept."""
    from mailfilter.models.category.recipe import make_recipe
    from mailfilter.service import categories

    name = categories.stored_name(name, named_user(user, invocation.settings()))
    recipe, documents = make_recipe(**choices), examples_in(invocation, data, columns)
    store = invocation.store()
    categories.fit(store, name, documents, recipe)
    summary = categories.repository(store).summary(name)
    if as_json:
        print_json(summary)
    else:
        click.echo(f"Trained {describe_model(summary)}.")


@category_command.command()
@click.argument("name")
@click.argument("sources", metavar="DATA...", nargs=-1, required=True)
@column_options()
@user_option
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print a table to correct and feed back.")
@click.pass_obj
def predict(
    invocation: Invocation,
    name: str,
    sources: tuple[str, ...],
    columns: Columns,
    user: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Label each document of DATA, which may also be any SOURCE of mail."""
    import csv

    from mailfilter.mail.inputs.prediction_table import HEADER, prediction_row
    from mailfilter.service.categories import repository

    if as_json and as_csv:
        raise click.UsageError("give either --json or --csv")
    store, name = locate_model(invocation, name, user)
    model, table = repository(store).load(name), csv.writer(sys.stdout)
    documents = with_progress(documents_in(sources, columns), "Predicting")
    if as_csv:
        table.writerow(HEADER)
    while batch := list(islice(documents, _BATCH)):
        for document, prediction in zip(batch, model.predict(batch), strict=True):
            if as_json:
                print_json({"id": document.id} | prediction._asdict())
            elif as_csv:
                table.writerow(prediction_row(document, *prediction))
            else:
                click.echo(f"{printable(str(document.id))}\t{_labels(prediction)}")


@category_command.command()
@click.argument("name")
@click.argument("label", metavar="LABEL|TABLE")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@example_options
@click.option("--id", "ids", metavar="ID", multiple=True, help="A message's X-Mailfilter-Id.")
@user_option
@json_option
@click.pass_obj
def feedback(
    invocation: Invocation,
    name: str,
    label: str,
    sources: tuple[str, ...],
    columns: Columns,
    ids: tuple[str, ...],
    user: str | None,
    as_json: bool,
) -> None:
    """Teach NAME at once that SOURCE has LABEL, which may be a new category.

    LABEL "(none)" means no category. For a multi-label model, list all that apply, joined by
    commas. Or give a TABLE alone, such as a corrected `predict --csv`: each row is learned.
    """
    from mailfilter.mail.inputs.document_sources import message_document
    from mailfilter.service.categories import category_names, learn, learn_each

    (store, name), owner = (
        locate_model(invocation, name, user),
        named_user(user, invocation.settings()),
    )
    if label.lower().endswith(_TABLE_SUFFIXES) and not (sources or ids):
        lessons = examples_in(invocation, label, columns, category_names(store, name))
        changes = learn_each(store, name, lessons, owner)
    else:
        documents = list(documents_in(sources if sources or ids else ("-",), columns))
        documents += [message_document(invocation.spam_filter().recall(key)) for key in ids]
        if not documents:
            raise InputError("the sources hold no documents")
        changes = learn(store, name, label, documents, owner)
    for key, before, after in changes:
        if as_json:
            print_json({"id": key, "before": before._asdict(), "after": after._asdict()})
        else:
            click.echo(f"{printable(str(key))}: {_labels(before)} -> {_labels(after)}")


@category_command.command("list")
@json_option
@click.pass_obj
def list_models(invocation: Invocation, as_json: bool) -> None:
    """List the stored models."""
    from mailfilter.service.categories import repository

    for summary in repository(invocation.store()).summaries():
        if as_json:
            print_json(summary)
        else:
            click.echo(describe_model(summary))


@category_command.command()
@click.argument("name")
@click.option(
    "--top", type=click.IntRange(1), default=STRONGEST_TERMS, help="Terms for each category."
)
@user_option
@json_option
@click.pass_obj
def show(invocation: Invocation, name: str, top: int, user: str | None, as_json: bool) -> None:
    """Show a model's recipe, its categories and their strongest terms."""
    from mailfilter.evaluation.category.report import signed_terms
    from mailfilter.service import categories

    store, name = locate_model(invocation, name, user)
    strongest = categories.repository(store).load(name).strongest_terms(top)
    summary = categories.repository(store).summary(name)
    if as_json:
        print_json(summary | {"strongest_terms": strongest})
        return
    click.echo(describe_model(summary))
    print_table(["Choice", "Value"], summary["recipe"].items())
    rows = [(c, count, signed_terms(strongest[c])) for c, count in summary["categories"].items()]
    print_table(["Category", "Examples>", "Strongest terms"], rows)


@category_command.command()
@click.argument("name")
@user_option
@click.pass_obj
def delete(invocation: Invocation, name: str, user: str | None) -> None:
    """Delete a model with its examples and corrections."""
    from mailfilter.service import categories

    name = categories.stored_name(name, named_user(user, invocation.settings()))
    categories.delete(invocation.store(), name)
    click.echo(f"Deleted {printable(name)}.")


def _labels(prediction: Prediction) -> str:
    pairs = zip(*prediction, strict=True)
    return printable(", ".join(f"{label} ({chance:.2f})" for label, chance in pairs)) or "-"
