"""`mailfilter evaluate`: test spam models on labelled mail, without opening the database."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mailfilter.cli.output import json_option, print_json, print_table, printable, with_progress
from mailfilter.cli.report_option import in_a_folder, report_option
from mailfilter.cli.sources import jobs_option, labelled_mail, labelled_options

if TYPE_CHECKING:
    from mailfilter.evaluation.spam.corpus import Mail
    from mailfilter.evaluation.spam.protocol import Protocol
    from mailfilter.evaluation.spam.study import Study


def _share(written: str) -> float:
    share = float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    if not 0 <= share <= 1:
        raise ValueError(
            f"{written} is neither a fraction such as 0.2 nor a percentage such as 20%"
        )
    return share


_SHARE: dict[str, Any] = {"type": _share, "metavar": "SHARE"}
_OUTPUT: dict[str, Any] = {
    "type": click.Path(dir_okay=False, writable=True, path_type=Path),
    "callback": in_a_folder,
}
_order_option = click.option(
    "--order",
    type=click.Choice(["input", "arrival", "shuffled"]),
    help="By default an index goes in input order, and other mail by arrival.",
)
_seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="For the random choices."
)
_SHARED_OPTIONS: list[Callable[[Any], Any]] = [
    labelled_options,
    click.option("--learner", multiple=True, metavar="L", help="Repeat it to compare learners."),
    click.option("--features", multiple=True, metavar="F", help="Such as words:tfidf; repeatable."),
    click.option(
        "--rival",
        multiple=True,
        metavar="SCORES",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Another filter's score file, to compare with; repeatable.",
    ),
    click.option(
        "--cost-ratio",
        type=float,
        metavar="N",
        help="Recommend thresholds for a lost ham costing as much as N missed spam.",
    ),
    click.option(
        "--fp-budget",
        **_SHARE,
        help="Recommend thresholds that call at most this share of ham spam.  [default: 0.1%]",
    ),
    click.option("--scores", metavar="OUT", help="Write each message's score.", **_OUTPUT),
    report_option,
    click.option(
        "--plots",
        metavar="FOLDER",
        type=click.Path(file_okay=False, writable=True, path_type=Path),
        help="Save each plot as SVG and as PNG.",
    ),
    _seed_option,
    json_option,
]


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SHARED_OPTIONS):
        command = option(command)
    return command


@click.group("evaluate")
def evaluate_command() -> None:
    """Measure accuracy on your own mail.

    The live database is never touched. If the mail carries an old filter's verdict headers,
    that filter is measured too.
    """


@evaluate_command.command()
@labelled_options
@click.option(
    "--start",
    type=click.IntRange(0),
    metavar="N",
    help="Train on the first N messages.  [default: 200, but at most half]",
)
@click.option("--users", type=click.IntRange(1), default=20, show_default=True, metavar="N")
@click.option(
    "--movers", type=click.IntRange(0), metavar="N", help="Users who move mail.  [default: 30%]"
)
@click.option("--diligence", **_SHARE, default="70%", help="The share of mistakes that they move.")
@_order_option
@report_option
@_seed_option
@json_option
def site(
    start: int | None,
    users: int,
    movers: int | None,
    diligence: float,
    order: str | None,
    report: Path | None,
    seed: int,
    as_json: bool,
    **inputs: Any,
) -> None:
    """Replay the mail through a simulated site, where few users move mail."""
    from mailfilter.evaluation.site.simulation import Habits
    from mailfilter.evaluation.site.study import SiteStudy
    from mailfilter.evaluation.spam.online import Online

    movers = math.ceil(users * 3 / 10) if movers is None else movers
    if movers > users:
        raise click.UsageError("--movers cannot be more than --users")
    settings, order = click.get_current_context().obj.settings(), _order(order, inputs)
    every_label = Online(settings=settings, seed=seed, order=order, progress=with_progress)
    study = SiteStudy(every_label, _read(inputs), start, Habits(users, movers, diligence))
    if report:
        study.write_report(report)
    if as_json:
        print_json(study.as_json())
        return
    click.echo(study.summary)
    print_table(*study.table)
    click.echo("\n\n".join(study.notes))


@evaluate_command.command()
@_shared_options
@_order_option
@click.option(
    "--delay", type=click.IntRange(0), default=0, metavar="N", help="Labels come N messages late."
)
@click.option("--feedback-share", **_SHARE, default="100%", help="Only this share of labels come.")
@click.option("--errors-only", is_flag=True, help="Label only wrong and unsure verdicts.")
def online(
    order: str | None, delay: int, feedback_share: float, errors_only: bool, **options: Any
) -> None:
    """Score each message, then learn its label."""
    from mailfilter.evaluation.spam.online import Online

    feedback = {"delay": delay, "feedback_share": feedback_share, "errors_only": errors_only}
    _evaluate(Online, {"order": _order(order, options), **feedback}, **options)


@evaluate_command.command()
@_shared_options
@click.option("--folds", type=click.IntRange(2), metavar="N", help="[default: 10]")
@click.option("--leave-one-out", is_flag=True, help="A fold for each message.")
@jobs_option
def cv(folds: int | None, leave_one_out: bool, jobs: int, **options: Any) -> None:
    """Stratified cross-validation, or leave-one-out."""
    from mailfilter.evaluation.spam.batch import CrossValidation, LeaveOneOut

    if leave_one_out and folds:
        raise click.UsageError("give --folds or --leave-one-out, not both")
    if leave_one_out:
        _evaluate(LeaveOneOut, {"jobs": jobs}, **options)
    else:
        _evaluate(CrossValidation, {"jobs": jobs, "folds": folds or 10}, **options)


@evaluate_command.command()
@_shared_options
@click.option("--test-share", **_SHARE, default="20%", show_default=True)
@jobs_option
def holdout(test_share: float, jobs: int, **options: Any) -> None:
    """Train on 80% of the mail and test on the rest."""
    from mailfilter.evaluation.spam.batch import Holdout

    if test_share in (0, 1):
        raise click.UsageError("--test-share must leave mail both to train and to test on")
    _evaluate(Holdout, {"jobs": jobs, "test_share": test_share}, **options)


def _evaluate(
    kind: type[Protocol],
    particulars: dict[str, Any],
    *,
    learner: tuple[str, ...],
    features: tuple[str, ...],
    rival: tuple[Path, ...],
    cost_ratio: float | None,
    fp_budget: float | None,
    scores: Path | None,
    report: Path | None,
    plots: Path | None,
    seed: int,
    as_json: bool,
    **inputs: Any,
) -> None:
    from mailfilter.evaluation.spam.rivals import rival_from_file
    from mailfilter.evaluation.spam.score_files import write_scores
    from mailfilter.evaluation.spam.study import Study
    from mailfilter.models.spam.recipe import Recipe

    if cost_ratio is not None and not 0 < cost_ratio < float("inf"):
        raise click.UsageError("--cost-ratio must be a number above 0")
    if cost_ratio is not None and fp_budget is not None:
        raise click.UsageError("give --cost-ratio or --fp-budget, not both")
    settings = click.get_current_context().obj.settings()
    recipes = [
        Recipe(learner=one, features=representations)
        for representations in dict.fromkeys(features or [settings.features])
        for one in dict.fromkeys(learner or [settings.learner])
    ]
    mails = _read(inputs)
    rivals = [rival_from_file(path, mails) for path in rival]
    protocol = kind(
        settings=settings, seed=seed, explains=bool(report), progress=with_progress, **particulars
    )
    study = Study(protocol, mails, recipes, rivals, cost_ratio, fp_budget)
    if scores:
        write_scores(scores, mails, study.lead)
    if report or plots:
        _draw(study, report, plots)
    if as_json:
        print_json(study.as_json())
    else:
        _print(study)


def _order(chosen: str | None, inputs: dict[str, Any]) -> str:
    return chosen or ("input" if inputs["index"] else "arrival")


def _read(inputs: dict[str, Any]) -> list[Mail]:
    from mailfilter.evaluation.spam.corpus import load

    reading = with_progress(labelled_mail(**inputs), "Reading")
    # A file name may hold tabs, line ends and any bytes, and must still fit one cell of a table.
    return load(item._replace(source=printable(item.source)) for item in reading)


def _draw(study: Study, report: Path | None, plots: Path | None) -> None:
    from mailfilter.evaluation.spam.plots import save_plots
    from mailfilter.evaluation.spam.report import write_report

    if report:
        write_report(study, report)
    if plots:
        save_plots(study, plots)


def _print(study: Study) -> None:
    from mailfilter.evaluation.spam import tables

    click.echo(tables.summary(study))
    print_table(*tables.measure_table(study.measures[0]))
    print_table(*tables.verdict_table(study.measures[0]))
    if len(study.runs) > 1:
        print_table(*tables.comparison_table(study))
    for note in study.notes:
        click.echo(f"{printable(note)}\n")
    click.echo(tables.settings_to_paste(study))
