"""`mailfilter category evaluate` and `search`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mailfilter.cli.category_parts import (
    STRONGEST_TERMS,
    describe_model,
    example_options,
    examples_in,
    locate_model,
)
from mailfilter.cli.invocation import Invocation
from mailfilter.cli.output import (
    json_option,
    print_json,
    print_table,
    with_progress,
)
from mailfilter.cli.recipe_options import recipe_options
from mailfilter.cli.report_option import report_option
from mailfilter.cli.sources import named_user, user_option

if TYPE_CHECKING:
    from mailfilter.mail.inputs.columns import Columns


@click.command()
@click.argument("name")
@click.argument("data")
@example_options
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

    store, name = locate_model(invocation, name, user)
    if folds:
        recipe = categories.recipe_for(store, name, **choices)
        documents = examples_in(invocation, data, columns)
        dataset = categories.dataset_of(store, documents, recipe)
        outcome = evaluation.cross_validate(dataset, recipe, folds)
        model, _ = CategoryModel.fit_scores(dataset, recipe)
    elif any(choice is not None for choice in choices.values()):
        raise click.UsageError("recipe options go with --folds; a stored model has its own")
    else:
        model = categories.repository(store).load(name)
        documents = examples_in(invocation, data, columns, model.categories)
        outcome = evaluation.measure(model, documents)
    figures = outcome.figures() | {
        "strongest_terms": model.strongest_terms(STRONGEST_TERMS),
        "misrouted": outcome.misrouted(documents),
    }
    if report:
        category_report.write_report(report, name, outcome, figures)
    if as_json:
        print_json(figures)
        return
    for table in category_report.terminal_tables(figures):
        print_table(*table)


@click.command()
@click.argument("name")
@click.argument("data")
@example_options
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
    recipe, documents = make_recipe(**choices), examples_in(invocation, data, columns)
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
        click.echo(f"Trained {describe_model(categories.repository(store).summary(name))}.")
