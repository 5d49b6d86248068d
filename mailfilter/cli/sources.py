"""The options with which commands name mail and users."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from mailfilter.cli.invocation import Invocation
from mailfilter.cli.output import printable

if TYPE_CHECKING:
    from mailfilter.mail.inputs.folders import LabelledMail
    from mailfilter.mail.inputs.listing import LeftOut
    from mailfilter.mail.inputs.sources import Item, Labelled
    from mailfilter.settings import Settings

_Command = TypeVar("_Command", bound=Callable[..., Any])

# Only so that the shell completes file names; each reader reports its own faults.
PATH = click.Path(readable=False, allow_dash=True)

index_option = click.option(
    "--index",
    metavar="FILE",
    type=PATH,
    multiple=True,
    help="A TREC index: 'spam PATH' or 'ham PATH' a line.",
)
user_option = click.option("--user", metavar="ADDRESS", help="Act for this user, not for the site.")
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1),
    callback=lambda context, option, given: given or _default_jobs(),
    help="Processes for large inputs.  [default: one a core, up to 4]",
)

_LABELLED_OPTIONS = (
    click.option(
        "--spam", metavar="SOURCE", type=PATH, multiple=True, help="Spam; may be repeated."
    ),
    click.option(
        "--ham", metavar="SOURCE", type=PATH, multiple=True, help="Good mail; may be repeated."
    ),
    index_option,
    click.option(
        "--mailbox",
        metavar="PATH",
        type=PATH,
        multiple=True,
        help="A mailbox, or every mailbox below a folder: junk is spam, the rest ham.",
    ),
    click.option(
        "--imap", metavar="URL", multiple=True, help="The same, from imaps://USER@HOST[:PORT]."
    ),
)


def _default_jobs() -> int:
    from mailfilter.parallel import cores

    return min(cores(), 4)


def labelled_options(command: _Command) -> _Command:
    for option in reversed(_LABELLED_OPTIONS):
        command = option(command)
    return command


def named_user(user: str | None, settings: Settings) -> str:
    from mailfilter.service.users import user_of

    if user is None:
        return ""
    # An empty variable in a script must not turn one user's label into the whole site's.
    if not (address := user_of(user, settings)):
        raise click.UsageError("--user needs an address")
    return address


def left_out() -> LeftOut:
    """What this command's sources held besides mail to use. It is told when the command ends."""
    from mailfilter.mail.inputs.listing import LeftOut

    def tell() -> None:
        for reason, count in tally.items():
            _announce(f"Left out {count:,}: {reason}.")

    context = click.get_current_context()
    tally: LeftOut = context.meta.setdefault("left out", fresh := LeftOut())
    if tally is fresh:
        context.call_on_close(tell)
    return tally


def all_mail(sources: Sequence[str]) -> Iterator[Item]:
    """Every source is checked before the first is read."""
    from mailfilter.mail.inputs.sources import read_source

    return itertools.chain(*(read_source(source, left_out()) for source in sources))


def mail_of_class(sources: Sequence[str], label: str) -> LabelledMail:
    """The same, without what a mail program's folders or labels show to be of another class."""
    from mailfilter.mail.inputs.folders import LabelledMail
    from mailfilter.mail.inputs.one_class import read_class

    settings = _settings()
    piles = [read_class(source, label, settings, left_out()) for source in sources]
    return LabelledMail(itertools.chain(*piles), sum(pile.size for pile in piles))


def labelled_mail(
    spam: Sequence[str],
    ham: Sequence[str],
    index: Sequence[str],
    mailbox: Sequence[str],
    imap: Sequence[str],
) -> Iterator[Labelled]:
    """Indexes in file order, then the other inputs with their classes interleaved."""
    from mailfilter.mail.inputs.interleaving import interleaved
    from mailfilter.mail.inputs.mailbox import read_mailbox
    from mailfilter.mail.inputs.sources import read_index

    if not (spam or ham or index or mailbox or imap):
        raise click.UsageError("name some mail with --spam, --ham, --index, --mailbox or --imap")
    if [*spam, *ham].count("-") > 1:
        raise click.UsageError("standard input can be only one of the sources")
    indexes = list(map(read_index, index))
    sorted_mail = [{"spam": mail_of_class(spam, "spam"), "ham": mail_of_class(ham, "ham")}]
    sorted_mail += [read_mailbox(path, _announce, _settings(), left_out()) for path in mailbox]
    for url in imap:
        from mailfilter.mail.inputs.imap import read_imap

        sorted_mail.append(read_imap(url, _announce, _settings()))
    return itertools.chain(*indexes, *map(interleaved, sorted_mail))


def _settings() -> Settings:
    invocation: Invocation = click.get_current_context().obj
    return invocation.settings()


def _announce(line: str) -> None:
    click.echo(printable(line), err=True)
