"""What the `category` commands share."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from mailfilter.cli.column_options import column_options
from mailfilter.cli.invocation import Invocation
from mailfilter.cli.output import counted, printable
from mailfilter.cli.sources import named_user

if TYPE_CHECKING:
    from mailfilter.mail.documents import Document
    from mailfilter.mail.inputs.columns import Columns
    from mailfilter.store.store import Store

STRONGEST_TERMS = 10
example_options = column_options("The column with the category.")


def locate_model(invocation: Invocation, name: str, user: str | None) -> tuple[Store, str]:
    from mailfilter.service.categories import name_in_use

    store = invocation.store()
    return store, name_in_use(store, name, named_user(user, invocation.settings()))


def documents_in(sources: tuple[str, ...], columns: Columns) -> Iterator[Document]:
    from mailfilter.mail.inputs.document_sources import read_documents

    return chain(*(read_documents(source, columns) for source in sources))


def examples_in(
    invocation: Invocation, data: str, columns: Columns, known: list[str] | None = None
) -> list[Document]:
    from mailfilter.mail.inputs.document_sources import read_examples

    def announce(note: str) -> None:
        click.echo(f"Warning: {printable(note)}", err=True)

    return read_examples(data, announce, invocation.settings(), known or (), columns)


def describe_model(summary: dict[str, Any]) -> str:
    kind = "multi-label" if summary["multi_label"] else "single-label"
    notes = f" (reduction factor {summary['reduction']:.3f})" if summary["reduction"] else ""
    if summary.get("embedding_sha256"):
        notes += f", with the embedding {summary['recipe']['embedding_model']}"
    return printable(
        f"{summary['name']}: {len(summary['categories'])} categories, {kind},"
        f" {counted(summary['examples'], 'example')},"
        f" {counted(summary['corrections'], 'correction')}, {summary['terms']:,} terms{notes}"
    )
