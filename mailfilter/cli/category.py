"""`mailfilter category`: train, use and look after models that sort mail and documents."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mailfilter.cli.column_options import column_options
from mailfilter.cli.invocation import Invocation
from mailfilter.cli.output import (
    counted,
    json_option,
    print_json,
    print_table,
    printable,
    with_progress,
)
from mailfilter.cli.recipe_options import recipe_options
from mailfilter.cli.report_option import report_option
from mailfilter.cli.sources import named_user, user_option
from mailfilter.errors import InputError

if TYPE_CHECKING:
    from mailfilter.mail.documents import Document
    from mailfilter.mail.inputs.columns import Columns
    from mailfilter.models.category.model import Prediction
    from mailfilter.store.store import Store

_BATCH = 2000
_STRONGEST = 10
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".jsonl")
_example_options = column_options("The column with the category.")


@click.group("category")
def category_command() -> None:
    """Sort mail and documents into categories, learned from examples.

    DATA is JSON Lines, CSV, .xlsx, svmlight, a folder for each label, or a Maildir++ account.
    """


@category_command.command()
@click.argument("name")
@click.argument("data")
@_example_options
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
    recipe, documents = make_recipe(**choices), _examples(invocation, data, columns)
    store = invocation.store()
    categories.fit(store, name, documents, recipe)
    summary = categories.repository(store).summary(name)
    if as_json:
        print_json(summary)
    else:
        click.echo(f"Trained {_describe(summary)}.")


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
    store, name = _locate(invocation, name, user)
    model, table = repository(store).load(name), csv.writer(sys.stdout)
    documents = with_progress(_documents(sources, columns), "Predicting")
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
@click.argument("data")
@_example_options
@click.option(
    "--folds", type=click.IntRange(2), metavar="N", help="Cross-validate on DATA; stores nothing."
)
@report_option
@recipe_options
@user_option
@json_option
@click.pass_obj
def evaluate(
    invocation: Invocation,
    /,
    name: str,
    data: str,
    columns: Columns,
    folds: int | None,
    report: Path | None,
    user: str | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Measure the model NAME on the labelled DATA.

    With --folds, measure instead what NAME's recipe, or the default one if there is no such
    model, would learn from DATA. The recipe options then change that recipe.
    """
    from mailfilter.evaluation.category import measures as evaluation
    from mailfilter.evaluation.category import report as category_report
    from mailfilter.models.category.model import CategoryModel
    from mailfilter.service import categories

    store, name = _locate(invocation, name, user)
    if folds:
        recipe = categories.recipe_for(store, name, **choices)
        documents = _examples(invocation, data, columns)
        dataset = categories.dataset_of(store, documents, recipe)
        outcome = evaluation.cross_validate(dataset, recipe, folds)
        model, _ = CategoryModel.fit_scores(dataset, recipe)
    elif any(choice is not None for choice in choices.values()):
        raise click.UsageError("recipe options go with --folds; a stored model has its own")
    else:
        model = categories.repository(store).load(name)
        documents = _examples(invocation, data, columns, model.categories)
        outcome = evaluation.measure(model, documents)
    figures = outcome.figures() | {
        "strongest_terms": model.strongest_terms(_STRONGEST),
        "misrouted": outcome.misrouted(documents),
    }
    if report:
        category_report.write_report(report, name, outcome, figures)
    if as_json:
        print_json(figures)
        return
    for table in category_report.terminal_tables(figures):
        print_table(*table)


@category_command.command()
@click.argument("name")
@click.argument("data")
@_example_options
@click.option("--dry-run", is_flag=True, help="Show the table, and store no model.")
@recipe_options
@user_option
@json_option
@click.pass_obj
def search(
    invocation: Invocation,
    /,
    name: str,
    data: str,
    columns: Columns,
    dry_run: bool,
    user: str | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Try kernels and settings on DATA, then train the best as NAME."""
    from mailfilter.evaluation.category import report as category_report
    from mailfilter.evaluation.category import search as category_search
    from mailfilter.models.category.recipe import make_recipe
    from mailfilter.service import categories

    name = categories.stored_name(name, named_user(user, invocation.settings()))
    recipe, documents = make_recipe(**choices), _examples(invocation, data, columns)
    store = invocation.store()
    dataset = categories.dataset_of(store, documents, recipe)
    found = category_search.search(dataset, recipe, partial(with_progress, doing="Searching"))
    if not dry_run:
        categories.fit(store, name, documents, found.chosen.recipe)
    if as_json:
        print_json(found.as_json())
        return
    print_table(*category_report.search_table(found))
    if not dry_run:
        click.echo(f"Trained {_describe(categories.repository(store).summary(name))}.")


@category_command.command()
@click.argument("name")
@click.argument("label", metavar="LABEL|TABLE")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@_example_options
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

    (store, name), owner = _locate(invocation, name, user), named_user(user, invocation.settings())
    if label.lower().endswith(_TABLE_SUFFIXES) and not (sources or ids):
        lessons = _examples(invocation, label, columns, category_names(store, name))
        changes = learn_each(store, name, lessons, owner)
    else:
        documents = list(_documents(sources if sources or ids else ("-",), columns))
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
            click.echo(_describe(summary))


@category_command.command()
@click.argument("name")
@click.option("--top", type=click.IntRange(1), default=_STRONGEST, help="Terms for each category.")
@user_option
@json_option
@click.pass_obj
def show(invocation: Invocation, name: str, top: int, user: str | None, as_json: bool) -> None:
    """Show a model's recipe, its categories and their strongest terms."""
    from mailfilter.evaluation.category.report import signed_terms
    from mailfilter.service import categories

    store, name = _locate(invocation, name, user)
    strongest = categories.repository(store).load(name).strongest_terms(top)
    summary = categories.repository(store).summary(name)
    if as_json:
        print_json(summary | {"strongest_terms": strongest})
        return
    click.echo(_describe(summary))
    print_table(["Choice", "Value"], summary["recipe"].items())
    rows = [(c, count, signed_terms(strongest[c])) for c, count in summary["categories"].items()]
    print_table(["Category", "Examples>", "Strongest terms"], rows)


@category_command.command()
@click.argument("name")
@user_option
@click.pass_obj
def delete(invocation: Invocation, name: str, user: str | None) -> None:
    """Delete a model with its examples and corrections."""
    from mailfilter.service.categories import repository, stored_name

    name = stored_name(name, named_user(user, invocation.settings()))
    repository(invocation.store()).delete(name)
    click.echo(f"Deleted {printable(name)}.")


def _locate(invocation: Invocation, name: str, user: str | None) -> tuple[Store, str]:
    from mailfilter.service.categories import name_in_use

    store = invocation.store()
    return store, name_in_use(store, name, named_user(user, invocation.settings()))


def _documents(sources: tuple[str, ...], columns: Columns) -> Iterator[Document]:
    from mailfilter.mail.inputs.document_sources import read_documents

    return chain(*(read_documents(source, columns) for source in sources))


def _examples(
    invocation: Invocation, data: str, columns: Columns, known: list[str] | None = None
) -> list[Document]:
    from mailfilter.mail.inputs.document_sources import read_examples

    def announce(note: str) -> None:
        click.echo(f"Warning: {printable(note)}", err=True)

    return read_examples(data, announce, invocation.settings(), known or (), columns)


def _describe(summary: dict[str, Any]) -> str:
    kind = "multi-label" if summary["multi_label"] else "single-label"
    notes = f" (reduction factor {summary['reduction']:.3f})" if summary["reduction"] else ""
    if summary.get("embedding"):
        notes += f", with the embedding {summary['recipe']['embedding_model']}"
    return printable(
        f"{summary['name']}: {len(summary['categories'])} categories, {kind},"
        f" {counted(summary['examples'], 'example')},"
        f" {counted(summary['corrections'], 'correction')}, {summary['terms']:,} terms{notes}"
    )


def _labels(prediction: Prediction) -> str:
    pairs = zip(*prediction, strict=True)
    return printable(", ".join(f"{label} ({chance:.2f})" for label, chance in pairs)) or "-"
