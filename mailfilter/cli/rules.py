"""`mailfilter rules`: allow and deny lists, and the thresholds of users and domains."""

from collections.abc import Callable, Collection
from typing import Any

import click

from mailfilter.cli.invocation import Invocation
from mailfilter.cli.output import json_option, print_json, print_table, printable
from mailfilter.cli.sources import named_user
from mailfilter.errors import InputError

_patterns = click.argument("patterns", metavar="PATTERN...", nargs=-1, required=True)
_via = click.option("--via", metavar="NETWORK", help="Only for mail from a client in this network.")
_user = click.option("--user", metavar="ADDRESS", help="For mail to this user alone.")
_domain = click.option("--domain", metavar="DOMAIN", help="For mail to this domain's users.")


def _probability(flag: str, name: str, about: str) -> Callable[..., Any]:
    return click.option(flag, name, metavar="P", type=click.FloatRange(0, 1), help=about)


@click.group("rules", invoke_without_command=True)
@json_option
@click.pass_context
def rules_command(context: click.Context, as_json: bool) -> None:
    """Show or change allow and deny lists, and users' thresholds.

    A PATTERN is an address, a domain (with its subdomains), or the IP address or network of a
    client. A user's rules outrank their domain's, and those the site's. A running daemon follows
    each change at once.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_command, as_json=as_json)


@rules_command.command("list")
@_user
@_domain
@json_option
@click.pass_obj
def list_command(invocation: Invocation, /, as_json: bool, **whose: str | None) -> None:
    """Show the rules and thresholds, and name any that cannot take effect."""
    from mailfilter.service.rules.owners import owners_for
    from mailfilter.service.rules.review import list_rules

    rules = list(list_rules(invocation.store(), invocation.settings()))
    if owner := _owner(invocation, **whose):
        rules = [rule for rule in rules if rule.owner in owners_for(owner)]
    if as_json:
        for owner, action, pattern, obstacle in rules:
            scope = {"domain": owner[1:]} if owner[:1] == "@" else {"user": owner} if owner else {}
            facts = {"action": action, "pattern": pattern} | scope
            print_json(facts | {"no_effect": obstacle} if obstacle else facts)
    elif rules:
        rows = [(rule.owner or "everybody", *rule[1:]) for rule in rules]
        columns = ["For", "Action", "Pattern", *["No effect"] * any(row[-1] for row in rows)]
        print_table(columns, [row[: len(columns)] for row in rows])
    else:
        click.echo("No rules.", err=True)


@rules_command.command()
@_patterns
@_via
@_user
@_domain
@click.pass_obj
def allow(invocation: Invocation, /, **arguments: Any) -> None:
    """Call matching mail ham.

    Senders can be forged, so an address or a domain needs proof: SPF or DKIM must pass for its
    From address, or its client must be in the network that --via names.
    """
    _put(invocation, "allow", **arguments)


@rules_command.command()
@_patterns
@_via
@_user
@_domain
@click.pass_obj
def deny(invocation: Invocation, /, **arguments: Any) -> None:
    """Call matching mail spam."""
    _put(invocation, "deny", **arguments)


@rules_command.command()
@_patterns
@_via
@_user
@_domain
@click.pass_obj
def remove(
    invocation: Invocation, /, patterns: tuple[str, ...], via: str | None, **whose: str | None
) -> None:
    """Delete rules."""
    from mailfilter.service.rules.matching import pattern_of

    spelled = [pattern_of(pattern, via) for pattern in patterns]
    rules, owner = invocation.store().rules, _owner(invocation, **whose)
    actions = rules.actions()
    # The settings may since have made the name that a rule was stored under an alias.
    owner = typed if (typed := (whose["user"] or "").lower()) and typed in actions else owner
    if unknown := sorted(set(spelled) - actions.get(owner, {}).keys()):
        raise InputError(f"there is no rule for {', '.join(unknown)} among {owner or 'the site'}'s")
    rules.remove(spelled, owner)
    for pattern in spelled:
        click.echo(f"removed {pattern}")


@rules_command.command()
@_probability("--spam", "spam_threshold", "The probability from which mail is spam.")
@_probability("--ham", "ham_threshold", "The probability below which it is ham.")
@_probability("--hold", "hold_above", "Hold spam above this; 1 means never.")
@_probability("--reject", "reject_above", "Reject spam above this; 1 means never.")
@click.option("--reset", is_flag=True, help="Remove their thresholds first.")
@_user
@_domain
@click.pass_obj
def thresholds(
    invocation: Invocation, /, reset: bool, user: str | None, domain: str | None, **given: Any
) -> None:
    """Give a user or a domain their own thresholds, and show those in force."""
    from mailfilter.service.rules.owners import THRESHOLDS, own_settings

    if not (owner := _owner(invocation, user, domain)):
        raise click.UsageError("name a --user or a --domain; the site's thresholds are settings")
    values = {name: value for name, value in given.items() if value is not None}
    if not all(0 <= value <= 1 for value in values.values()):  # click lets "nan" through
        raise click.UsageError("a threshold is a probability, from 0 to 1")
    store = invocation.store()
    with store.transaction():
        if reset:
            store.rules.remove_thresholds(owner)
        store.rules.put_thresholds(values, owner)
    in_force = own_settings(invocation.settings(), store.rules.thresholds(), [owner])
    for name in THRESHOLDS:
        click.echo(f"{name} {getattr(in_force, name)}")
    _warn_of_obstacles(invocation, owner, values)


def _owner(invocation: Invocation, user: str | None, domain: str | None) -> str:
    from mailfilter.service.rules.owners import domain_owner

    if user is not None and domain is not None:
        raise click.UsageError("give --user or --domain, not both")
    if user and user.startswith(("@", "*@")):
        return domain_owner(user)
    return named_user(user, invocation.settings()) if domain is None else domain_owner(domain)


def _put(
    invocation: Invocation,
    action: str,
    patterns: tuple[str, ...],
    via: str | None,
    **whose: str | None,
) -> None:
    from mailfilter.service.rules.matching import pattern_of

    spelled = [pattern_of(pattern, via) for pattern in patterns]
    owner = _owner(invocation, **whose)
    invocation.store().rules.put(spelled, action, owner)
    for pattern in spelled:
        click.echo(f"{action} {pattern}" + (f" for {printable(owner)}" if owner else ""))
    _warn_of_obstacles(invocation, owner, set(spelled))


def _warn_of_obstacles(invocation: Invocation, owner: str, changed: Collection[str]) -> None:
    from mailfilter.service.rules.review import list_rules

    for rule in list_rules(invocation.store(), invocation.settings(), owner):
        if rule.obstacle and (rule.pattern in changed or rule.action in changed):
            click.echo(printable(f"Warning: {rule} has no effect: {rule.obstacle}."), err=True)
