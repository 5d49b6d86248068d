"""`setup`."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

import click

from mailfilter.cli.invocation import Invocation
from mailfilter.cli.output import printable, with_progress

if TYPE_CHECKING:
    from pathlib import Path

    from mailfilter.setup.files import Files
    from mailfilter.setup.installer import Installer


@click.command("setup")
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before changing it.")
@click.option(
    "--shadow/--no-shadow",
    default=None,
    help="Judge and log, but touch no mail; or start filtering.  [default: as it is]",
)
@click.option("--no-train", is_flag=True, help="Do not learn from the mailboxes that are found.")
@click.option("--refresh", is_flag=True, help="Only update the hooks, and restart the daemon.")
@click.option("--undo", is_flag=True, help="Put the configuration back. The database stays.")
@click.option("--remove", is_flag=True, help="The same, and take a milter added by hand out too.")
@click.pass_obj
def setup_command(
    invocation: Invocation,
    dry_run: bool,
    yes: bool,
    shadow: bool | None,
    no_train: bool,
    refresh: bool,
    undo: bool,
    remove: bool,
) -> None:
    """Wire the filter into this machine's Postfix and Dovecot. Safe to repeat.

    It shows the changes, asks if it has a terminal, starts the daemon, trains a new model from
    the mailboxes that it finds, and checks the result as doctor does.
    """
    if sum((shadow is not None, refresh, undo, remove)) > 1:
        raise click.UsageError("--shadow, --refresh, --undo and --remove exclude one another")
    installer = _installer(invocation)

    def agreed(*steps: Files) -> bool:
        _show(*steps)
        return not dry_run and (
            yes or not sys.stdin.isatty() or click.confirm("Go on?", abort=True)
        )

    if undo and not installer.record.path.exists():
        click.echo("There is nothing to undo: setup has changed nothing here.")
    elif undo or remove:
        if agreed(originals := installer.originals(without_earlier_install=remove)):
            installer.restore(originals, without_earlier_install=remove)
            click.echo("Done. The database, with all that was learned, stays.")
    elif refresh:
        if agreed(hooks := installer.refreshed_hooks()):
            installer.refresh(hooks)
    else:
        own, wiring = installer.plan(shadow)
        mailboxes = [] if no_train else _mailboxes(installer)
        if mailboxes:
            others = f" and {len(mailboxes) - 1} more" * (len(mailboxes) > 1)
            click.echo(
                f"Unless the model is trained, learn from {printable(str(mailboxes[0]))}{others}"
            )
        if agreed(own, wiring):
            installer.start_daemon(own)
            _train(invocation, mailboxes)
            installer.wire(wiring)
            _check()


def _installer(invocation: Invocation) -> Installer:
    from mailfilter.settings.loading import SYSTEM_FILE, named_file
    from mailfilter.setup.installer import Installer
    from mailfilter.setup.machine import Machine

    if invocation.db or "MAILFILTER_DB" in os.environ:
        raise click.UsageError("the daemon would not see --db or MAILFILTER_DB: set db in its file")
    machine = Machine.around(named_file(invocation.config) or SYSTEM_FILE)
    if not machine:
        raise click.UsageError("for setup, --config must end in etc/mailfilter/mailfilter.toml")
    if os.geteuid():
        raise click.ClickException("setup must run as root")
    return Installer(machine, click.echo)


def _mailboxes(installer: Installer) -> list[Path]:
    from mailfilter.setup.mailboxes import find_mailboxes

    return find_mailboxes(installer.dovecot) if installer.dovecot else []


def _show(*steps: Files) -> None:
    from mailfilter.setup.files import changed, described

    lines = [line for step in steps for line in described(changed(step))]
    click.echo("\n".join(map(printable, lines)) or "No file needs to change.")


def _train(invocation: Invocation, mailboxes: list[Path]) -> None:
    from mailfilter.cli.train import report_training
    from mailfilter.parallel import cores
    from mailfilter.setup.mailboxes import sorted_mail

    if not mailboxes or (spam_filter := invocation.spam_filter()).gives_verdicts():
        return
    mail = sorted_mail(mailboxes, spam_filter.settings, lambda line: click.echo(printable(line)))
    training = spam_filter.train(with_progress(mail, "Learning"), processes=min(cores(), 4))
    report_training(training, spam_filter.status())


def _check() -> None:
    from mailfilter.cli.doctor import doctor_command

    click.get_current_context().invoke(doctor_command)
    click.echo("Done. To prove it with a test message: mailfilter doctor --send-test ADDRESS")
