"""`mailfilter filter`: one message in, the same message out with our headers. Never loses it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from mailfilter.cli.invocation import Invocation
from mailfilter.cli.output import printable

if TYPE_CHECKING:
    from mailfilter.mail.stamp import Header, Raw
    from mailfilter.settings import Settings

_CHUNK = 1 << 16
_DAEMON_GRACE_SECONDS = 10


@click.command("filter")
@click.option("--user", default="", metavar="U", help="Give this user's verdict.")
@click.pass_obj
def filter_command(invocation: Invocation, user: str) -> None:
    """Add the verdict to a message on standard input.

    For procmail, maildrop and Sieve. If the model, the settings or the database fail, the message
    passes whole, as unsure. If it cannot be read or written, the exit status is 75.
    """
    from mailfilter.mail.stamp import stamp

    try:
        raw = _read_input()
        headers = _headers_for(raw, invocation, user)
        _write_output([raw] if headers is None else stamp(raw, headers))
    except (OSError, MemoryError) as error:
        _complain(f"the message was not passed on: {error}")
        sys.exit(os.EX_TEMPFAIL)


def _read_input() -> Raw:
    from mailfilter.servers.spooling import Spool

    if sys.stdin is None or sys.stdout is None:
        raise OSError("standard input or output is closed")
    with Spool() as spool:
        while chunk := sys.stdin.buffer.read(_CHUNK):
            spool.write(chunk)
        return spool.content()


def _write_output(chunks: Iterable[Raw]) -> None:
    try:
        for chunk in chunks:
            # Unbuffered output (python -u) may take only a part.
            rest = memoryview(chunk)
            while rest:
                rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except OSError:
        # Or Python would try again as it exits, and change the exit status.
        with suppress(OSError):
            sys.stdout.close()
        raise


def _headers_for(raw: Raw, invocation: Invocation, user: str) -> list[Header] | None:
    """None means that the message must pass untouched."""
    from mailfilter.servers.spamd.client import ask_daemon
    from mailfilter.service.scanning.headers import verdict_headers
    from mailfilter.settings.loading import beside_database

    settings = None
    try:
        settings = invocation.settings()
        patience = settings.scan_timeout + _DAEMON_GRACE_SECONDS
        with suppress(OSError):
            return ask_daemon(beside_database(settings, ".sock"), raw, user, patience)
        return _scan_here(raw, settings, user)
    except Exception as error:
        _complain(f"passing the message as unsure: {error}")
        return None if settings and settings.shadow else verdict_headers("", "unsure", 0.0, 0.0)


def _scan_here(raw: Raw, settings: Settings, user: str) -> list[Header] | None:
    import asyncio

    from mailfilter.service.scanning.decision import Envelope
    from mailfilter.service.scanning.scanner import Scanner
    from mailfilter.service.spam.spamfilter import SpamFilter
    from mailfilter.store.store import Store

    # Left open: closing it would wait for a recorder that waits for another writer.
    spam_filter = SpamFilter(Store(settings.db), settings)
    # A first run compiles the model's loops, which must not count against the time-out.
    spam_filter.warm_up()
    scanner = Scanner(spam_filter)
    click.get_current_context().call_on_close(scanner.close)
    envelope = Envelope("filter", recipients=(user,) if user else ())
    decision = asyncio.run(scanner.scan(raw, envelope))
    scanner.conclude(decision, envelope)
    if decision.reason.startswith("fault"):
        _complain(f"passing the message as unsure: {decision.reason}")
    return decision.headers


def _complain(text: str) -> None:
    with suppress(OSError):
        click.echo(f"mailfilter: {printable(text)}", err=True)
