"""`extract`: train, use, measure and correct extraction models."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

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
from mailfilter.cli.report_option import report_option

if TYPE_CHECKING:
    from mailfilter.evaluation.extraction import Evaluation
    from mailfilter.mail.inputs.columns import Columns
    from mailfilter.models.extraction.examples import Example, Marks
    from mailfilter.models.extraction.model import ExtractionModel
    from mailfilter.store.store import Store

_learner_option = click.option(
    "--learner",
    type=click.Choice(["svm", "perceptron"]),
    default="svm",
    show_default=True,
    help="What trains a new model: the Hidden Markov SVM, or the averaged structured perceptron.",
)
_minimum_option = click.option(
    "--min-confidence",
    "minimum",
    type=click.FloatRange(0, 1),
    metavar="N",
    help="Leave out values that are less sure. Default: the setting extraction_confidence.",
)
_marks_options = column_options("A column that is a field. Without any, those found in the texts.")


@click.group("extract")
def extract_command() -> None:
    """Learn to pull fields out of mail.

    Marked DATA is JSON Lines with spans (doccano's export too), CoNLL columns, or a table (CSV or
    .xlsx) with a column for each field, and a `text` or a `file` column that names a message.
    """


@extract_command.command("train")
@click.argument("name")
@click.argument("data")
@_marks_options
@_learner_option
@click.option(
    "--pattern",
    "patterns",
    metavar="FIELD=REGEX",
    multiple=True,
    help="Also take what matches as a value of FIELD. It stays until FIELD= removes it.",
)
@json_option
@click.pass_obj
def train(
    invocation: Invocation,
    name: str,
    data: str,
    columns: Columns,
    learner: str,
    patterns: Sequence[str],
    as_json: bool,
) -> None:
    """Build the model NAME from marked DATA, replacing any earlier one."""
    from collections import Counter

    from mailfilter.service import extraction

    if not all("=" in pattern[1:] for pattern in patterns):
        raise click.UsageError("give a pattern with its field, as in --pattern 'order=PO-[0-9]+'")
    given = {field.strip(): regex for field, _, regex in (p.partition("=") for p in patterns)}
    examples = _marks(data, columns).examples
    model = extraction.fit(invocation.store(), name, examples, learner, given)
    for label, _, right, wrong, _ in model.patterns:
        if label not in model.scheme.labels:
            _warn(f"no example marks {label!r}, so its pattern alone finds it")
        elif wrong or not right:
            matches = f"{counted(right, 'marked value')} and {counted(wrong, 'other')}"
            _warn(f"the pattern for {label!r} matches {matches}, which decides its confidence")
    counts = Counter(span.label for example in examples for span in example.spans)
    if as_json:
        print_json({"name": name, "examples": len(examples), "spans": counts})
    else:
        listed = ", ".join(f"{label} ({count})" for label, count in counts.items())
        click.echo(printable(f"Trained {name} on {len(examples)} examples: {listed}."))


@extract_command.command("predict")
@click.argument("name")
@click.argument("data", nargs=-1, required=True)
@column_options()
@_minimum_option
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV with a row for each message.")
@click.pass_obj
def predict(
    invocation: Invocation,
    name: str,
    data: Sequence[str],
    columns: Columns,
    minimum: float | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Find the fields in DATA, which needs no marks and may be any mail SOURCE."""
    from mailfilter.cli import extract_output
    from mailfilter.models.extraction.reading import read_passages
    from mailfilter.service.extraction import repository

    if as_json and as_csv:
        raise click.UsageError("give either --json or --csv")
    model = repository(invocation.store()).load(name)
    least = _minimum(invocation, minimum)
    sources = [read_passages(source, model.as_words, columns) for source in data]
    results = [
        source._replace(examples=with_progress(model.predict(source.examples, least), "Reading"))
        for source in sources
    ]
    if as_json:
        extract_output.print_records(results)
    elif as_csv:
        extract_output.print_csv(results, model.fields)
    else:
        extract_output.print_values(results)


@extract_command.command("evaluate")
@click.argument("name")
@click.argument("data")
@_marks_options
@click.option("--holdout", is_flag=True, help="Train afresh on 80% of DATA and test on the rest.")
@click.option("--folds", type=click.IntRange(2), metavar="N", help="Cross-validate on DATA.")
@_learner_option
@_minimum_option
@report_option
@json_option
@click.pass_obj
def evaluate(
    invocation: Invocation,
    name: str,
    data: str,
    columns: Columns,
    holdout: bool,
    folds: int | None,
    learner: str,
    minimum: float | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Test the model NAME on marked DATA. No stored model changes.

    Where no model has that name, DATA is split as with --holdout.
    """
    from mailfilter.evaluation import extraction as measuring
    from mailfilter.models.extraction.user_patterns import UserPattern
    from mailfilter.service.extraction import repository

    if holdout and folds:
        raise click.UsageError("give either --holdout or --folds")
    summary = repository(invocation.store()).summary(name)
    examples = _marks(data, columns, summary.get("labels", ())).examples
    patterns = [UserPattern(*item) for item in summary.get("patterns", {}).items()]
    method = measuring.Method(learner, patterns, _minimum(invocation, minimum))
    if folds:
        folds = min(folds, len({example.key for example in examples}))
        outcomes = measuring.cross_validation(examples, folds, method)
        evaluation = measuring.Evaluation(f"{folds}-fold cross-validation", outcomes)
    elif not holdout and (
        stored := _test_stored(invocation.store(), name, examples, method.minimum)
    ):
        evaluation = stored
    else:
        evaluation = measuring.Evaluation("80/20 holdout", measuring.holdout(examples, method))
    if report:
        evaluation.write_report(report, name)
    if as_json:
        print_json(evaluation.figures())
    else:
        click.echo(f"{evaluation.protocol}; {len(evaluation.outcomes)} examples tested.")
        print_table(measuring.COLUMNS, evaluation.rows())


@extract_command.command("feedback")
@click.argument("name")
@click.argument("data")
@_marks_options
@json_option
@click.pass_obj
def feedback(invocation: Invocation, name: str, data: str, columns: Columns, as_json: bool) -> None:
    """Correct the model NAME at once.

    DATA must mark every field of its messages, but a table may leave out a field's whole column.
    """
    from mailfilter.service.extraction import learn, repository

    store = invocation.store()
    model = repository(store).load(name)
    examples, covered = _marks(data, columns, model.fields)
    if new := _unknown_labels(model, examples):
        _warn(f"{name} had no field {new}, and is rebuilt to learn it")
    result = learn(store, name, examples, covered)
    if as_json:
        print_json(result._asdict())
    else:
        click.echo(
            f"Examples learned: {result.examples}."
            f" With mistakes: {result.wrong_before} before, {result.wrong_after} now."
        )


@extract_command.command("list")
@json_option
@click.pass_obj
def list_models(invocation: Invocation, as_json: bool) -> None:
    """Show the stored extraction models."""
    from mailfilter.service.extraction import repository

    models = repository(invocation.store()).summaries()
    if as_json:
        for model in models:
            print_json(model)
    else:
        rows = (
            [m["name"], m["learner"], m["examples"], m["corrections"], ", ".join(m["labels"])]
            for m in models
        )
        print_table(["Name", "Learner", "Examples>", "Corrections>", "Fields"], rows)


@extract_command.command("delete")
@click.argument("name")
@click.pass_obj
def delete(invocation: Invocation, name: str) -> None:
    """Remove the model NAME with its examples."""
    from mailfilter.service.extraction import repository

    repository(invocation.store()).delete(name)
    click.echo(f"Deleted {name}.")


def _warn(message: str) -> None:
    click.echo(f"Warning: {printable(message)}", err=True)


def _minimum(invocation: Invocation, given: float | None) -> float:
    return invocation.settings(extraction_confidence=given).extraction_confidence


def _marks(data: str, columns: Columns, fields: Sequence[str] = ()) -> Marks:
    from mailfilter.models.extraction.reading import read_marks

    return read_marks(data, _warn, columns, fields)


def _unknown_labels(model: ExtractionModel, examples: Sequence[Example]) -> str:
    labels = {span.label for example in model.with_own_labels(examples) for span in example.spans}
    return " or ".join(map(repr, sorted(labels.difference(model.fields))))


def _test_stored(
    store: Store, name: str, examples: Sequence[Example], minimum: float
) -> Evaluation | None:
    from mailfilter.evaluation.extraction import Evaluation, outcomes_of
    from mailfilter.service.extraction import repository, stored_lessons

    if not repository(store).exists(name):
        _warn(f"no extraction model is named {name!r}, so one is trained on 80% of the data")
        return None
    learned = stored_lessons(store, name)
    if seen := sum(example.key in learned for example in examples):
        _warn(f"{name} has learned {seen} of these {len(examples)} examples, which flatters it")
    model = repository(store).load(name)
    if unknown := _unknown_labels(model, examples):
        _warn(f"{name} has no field {unknown}, so those marks count as missed")
    return Evaluation("Stored model", outcomes_of(model, examples, minimum))
