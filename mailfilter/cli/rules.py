"""`mailfilter rules`: the allow and deny lists."""

import click

from mailfilter.cli.invocation import Invocation
from mailfilter.cli.output import json_option, print_json, print_table
from mailfilter.errors import InputError

_patterns = click.argument("patterns", metavar="PATTERN...", nargs=-1, required=True)
_via = click.option("--via", metavar="NETWORK", help="Only for mail from a client in this network.")


@click.group("rules", invoke_without_command=True)
@json_option
@click.pass_context
def rules_command(context: click.Context, as_json: bool) -> None:
    """Show or change the allow and deny lists.

    A PATTERN is an address, a domain (with its subdomains), or the IP address or network of a
    client. A running daemon follows each change at once.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_rules, as_json=as_json)


@rules_command.command("list")
@json_option
@click.pass_obj
def list_rules(invocation: Invocation, as_json: bool) -> None:
    """Show every rule."""
    actions = invocation.store().rules.actions()
    if as_json:
        for pattern, action in actions.items():
            print_json({"action": action, "pattern": pattern})
    elif actions:
        print_table(["Action", "Pattern"], [(action, p) for p, action in actions.items()])
    else:
        click.echo("No rules.", err=True)


@rules_command.command()
@_patterns
@_via
@click.pass_obj
def allow(invocation: Invocation, patterns: tuple[str, ...], via: str | None) -> None:
    """Call matching mail ham.

    Senders can be forged, so an address or a domain needs proof: SPF or DKIM must pass for its
    From address, or its client must be in the network that --via names.
    """
    _put(invocation, "allow", patterns, via)


@rules_command.command()
@_patterns
@_via
@click.pass_obj
def deny(invocation: Invocation, patterns: tuple[str, ...], via: str | None) -> None:
    """Call matching mail spam."""
    _put(invocation, "deny", patterns, via)


@rules_command.command()
@_patterns
@_via
@click.pass_obj
def remove(invocation: Invocation, patterns: tuple[str, ...], via: str | None) -> None:
    """Delete rules."""
    from mailfilter.service.scanning.rules import pattern_of

    spelled = [pattern_of(pattern, via) for pattern in patterns]
    rules = invocation.store().rules
    if unknown := sorted(set(spelled) - rules.actions().keys()):
        raise InputError(f"there is no rule for {', '.join(unknown)}")
    rules.remove(spelled)
    for pattern in spelled:
        click.echo(f"removed {pattern}")


def _put(invocation: Invocation, action: str, patterns: tuple[str, ...], via: str | None) -> None:
    from mailfilter.service.scanning.rules import Rule, needs_dmarc, pattern_of

    spelled = [pattern_of(pattern, via) for pattern in patterns]
    invocation.store().rules.put(spelled, action)
    settings = invocation.settings()
    can_prove = settings.verify_senders or settings.trusted_authserv_id
    for pattern in spelled:
        click.echo(f"{action} {pattern}")
        if needs_dmarc(Rule(pattern, action)) and not can_prove:
            click.echo(
                f"Anyone can claim to be {pattern}, so this rule waits for proof: add it with"
                " --via NETWORK, or turn verify_senders on (see docs/senders.md).",
                err=True,
            )
