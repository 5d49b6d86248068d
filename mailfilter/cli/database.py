"""`status`, `log` and `backup`: commands that look at the database."""

from pathlib import Path
from typing import Any

import click

from mailfilter.cli.invocation import Invocation
from mailfilter.cli.moments import Moment, local_time
from mailfilter.cli.output import json_option, print_json, print_table, printable

_OUTCOMES = ("delivered", "accepted", "held", "deferred", "refused")


@click.command("status")
@json_option
@click.pass_obj
def status_command(invocation: Invocation, as_json: bool) -> None:
    """Show the state of the models and the effective settings."""
    import json

    from mailfilter.service.review.teachers import contradicted_users
    from mailfilter.settings.loading import displayed

    spam_filter = invocation.spam_filter()
    store, settings = spam_filter.store, displayed(spam_filter.settings)
    status = spam_filter.status() | {
        "contradicted_users": contradicted_users(spam_filter),
        "decisions": store.decisions.count(),
        "category_models": [entry.name for entry in store.catalog.entries("category")],
        "extraction_models": [entry.name for entry in store.catalog.entries("extraction")],
    }
    if as_json:
        print_json(status | {"settings": settings})
        return
    for name, value in {"Database": settings["db"], **_summary(status)}.items():
        click.echo(f"{name + ':':<19}{printable(str(value))}")
    click.echo("\nSettings:")
    for name, value in sorted(settings.items()):
        click.echo(f"  {name} = {json.dumps(value)}")


def _summary(status: dict[str, Any]) -> dict[str, Any]:
    model = "{learner} over {features}".format(**status["recipe"])
    if status["needs_retrain"]:
        model += "; the settings name another, which `mailfilter retrain` builds"
    latest = status["last_correction_at"]
    return {
        "Spam model": model,
        "Verdicts": "on" if status["mature"] else f"unsure; waiting for {status['waiting_for']}",
        "Labels": "{spam} spam, {ham} ham".format(**status["labels"]),
        "Corrections": f"{status['corrections']}, last at {local_time(latest)}" if latest else 0,
        "Inferred labels": "; ".join(
            "{spam} spam, {ham} ham {}".format(origin, **counts)
            for origin, counts in status["inferred"].items()
            if any(counts.values())
        )
        or "none",
        "Expired labels": "{spam} spam, {ham} ham".format(**status["expired"]),
        "Users with labels": status["users"],
        "Most contradicted": ", ".join(user["user"] for user in status["contradicted_users"][:3])
        or "nobody",
        "Decisions": status["decisions"],
        "Category models": ", ".join(status["category_models"]) or "none",
        "Extraction models": ", ".join(status["extraction_models"]) or "none",
    }


@click.command("log")
@click.argument("words", metavar="[WORD]...", nargs=-1)
@click.option("--limit", "-n", type=click.IntRange(1, 1_000_000), default=20, show_default=True)
@click.option("--subject", metavar="TEXT", help="Any part of the subject.")
@click.option("--sender", metavar="TEXT", help="Any part of the sender or the From header.")
@click.option("--recipient", metavar="TEXT", help="Any part of a recipient.")
@click.option("--queue-id", metavar="ID", help="The MTA's queue id.")
@click.option("--verdict", type=click.Choice(["spam", "ham", "unsure"], case_sensitive=False))
@click.option("--outcome", type=click.Choice(_OUTCOMES, case_sensitive=False))
@click.option("--since", type=Moment(), help="A time like 2027-01-31T09:00, or an age like 2h.")
@click.option("--until", type=Moment(ends_range=True), help="Likewise; a date includes that day.")
@json_option
@click.pass_obj
def log_command(
    invocation: Invocation, /, words: tuple[str, ...], limit: int, as_json: bool, **criteria: Any
) -> None:
    """Find what happened to recent mail, newest first.

    Each WORD must be a part of the subject, the sender or a recipient, or be one of its ids.
    """
    decisions = invocation.store().decisions
    rows = decisions.search(search=" ".join(words), limit=limit + 1, **criteria)
    if as_json:
        for row in rows[:limit]:
            print_json(row.as_json())
    elif not rows:
        click.echo("No decisions found.", err=True)
    else:
        print_table(
            ["time", "id", "verdict", "score>", "action", "outcome", "from", "to", "subject"],
            (
                (
                    local_time(row.at),
                    row.id,
                    row.verdict,
                    f"{row.score:.3f}",
                    row.action,
                    row.outcome + (f" ({row.attempts} attempts)" if row.attempts > 1 else ""),
                    row.sender or row.author,
                    ", ".join(row.recipients),
                    row.subject[:80],
                )
                for row in rows[:limit]
            ),
        )
        if len(rows) > limit:
            click.echo("There are more; --limit shows them.", err=True)


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@json_option
@click.pass_obj
def backup_command(invocation: Invocation, file: Path, as_json: bool) -> None:
    """Copy the database to FILE while it is in use."""
    from mailfilter.errors import InputError
    from mailfilter.settings.loading import is_url

    # Opening would create an empty database, whose copy would then replace a good backup.
    db = invocation.settings().db
    if not is_url(db) and not Path(db).exists():
        raise InputError(f"there is no database at {db}")
    if not file.parent.is_dir():
        raise InputError(f"{file.parent}: no such folder")
    invocation.store().database.backup(file)
    if as_json:
        print_json({"file": str(file), "bytes": file.stat().st_size})
    else:
        click.echo(f"Wrote {printable(str(file))} ({file.stat().st_size / 1e6:.1f} MB).")
