"""`doctor`."""

import itertools
import sys
from typing import Any

import click

from mailfilter.cli.invocation import Invocation
from mailfilter.cli.listener_options import listener_options
from mailfilter.cli.output import json_option, print_json, printable


@click.command("doctor")
@click.option(
    "--send-test",
    metavar="ADDRESS",
    help="Send this local user a test message, follow it into Junk and out, and delete it.",
)
@listener_options
@json_option
@click.pass_obj
def doctor_command(
    invocation: Invocation, /, send_test: str | None, as_json: bool, **flags: Any
) -> None:
    """Check a live set-up and say how to fix it.

    Give it the same settings or flags as serve. It contacts those listeners, next hops and
    resolvers only, and sends no mail unless asked to. The exit status is 1 if it finds a problem;
    warnings alone give 0.
    """
    from mailfilter.servers.probing import probe
    from mailfilter.service.checkup import check_site
    from mailfilter.service.senders.checkup import check_senders
    from mailfilter.settings.loading import SYSTEM_FILE, named_file
    from mailfilter.setup.machine import Machine
    from mailfilter.setup.trial import send_test_message
    from mailfilter.setup.wiring import check_wiring

    settings = invocation.settings(**flags)
    machine = Machine.around(named_file(invocation.config) or SYSTEM_FILE) or Machine()
    # Without the flags: they describe a trial, of which the machine's Postfix knows nothing.
    checks = [check_site(settings), probe(settings), check_wiring(machine, invocation.settings())]
    checks.append(iter(check_senders(settings)))
    if send_test:
        checks.append(send_test_message(machine, settings, send_test))
    healthy = True
    for finding in itertools.chain(*checks):
        healthy &= finding.status != "problem"
        if as_json:
            print_json(finding._asdict())
            continue
        click.echo(f"{finding.status:8}{finding.check:13}{printable(finding.detail)}")
        if finding.fix:
            click.echo(f"{'':21}fix: {printable(finding.fix)}")
    if not healthy:
        sys.exit(1)
