"""The root of the command line: global options, the list of commands, one-line errors."""

import gc
import importlib
import io
import os
import sys
from typing import Any

import click

from mailfilter.cli.invocation import Invocation
from mailfilter.cli.output import printable
from mailfilter.cli.sources import PATH
from mailfilter.errors import MailfilterError

# Command name -> its module here, which defines `<name>_command`.
_MODULES = {
    "backup": "database",
    "category": "category",
    "classify": "classify",
    "copy": "copy",
    "demo": "demo",
    "doctor": "doctor",
    "evaluate": "evaluate",
    "explain": "classify",
    "extract": "extract",
    "feedback": "feedback",
    "filter": "filter",
    "log": "database",
    "retrain": "train",
    "rules": "rules",
    "serve": "serve",
    "setup": "setup",
    "status": "database",
    "train": "train",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"mailfilter.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(printable(cause)) from error
        except MailfilterError as error:
            raise click.ClickException(printable(str(error))) from error
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            # Without a context, click leaves out the three lines of usage.
            raise click.UsageError(" ".join(error.format_message().split())) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--db", metavar="PATH_OR_URL", type=PATH, help="SQLite file or postgresql:// URL.")
@click.option("--config", metavar="FILE", type=PATH, help="TOML settings file.")
@click.version_option(package_name="mailfilter", prog_name="mailfilter")
@click.pass_context
def mailfilter(context: click.Context, db: str | None, config: str | None) -> None:
    """A spam filter that learns as it goes."""
    # The libraries alone are so many objects that the collector would slow every command.
    gc.set_threshold(20_000)
    context.obj = Invocation(db, config)


def main() -> None:
    # Work is spread over processes; a pool of BLAS threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # mail has letters that a locale may lack
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        mailfilter(prog_name="mailfilter")
    finally:
        gc.freeze()  # or the interpreter would search all objects for garbage as it exits
