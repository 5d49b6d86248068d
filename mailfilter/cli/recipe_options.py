"""The options that choose a category model's recipe. One left out takes the preset's value."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])


def _number(
    kind: click.IntRange | click.FloatRange, name: str, about: str
) -> Callable[[_Command], _Command]:
    return click.option(name, type=kind, metavar="N", help=about)


_POSITIVE = click.FloatRange(1e-6, 1e6)
_OPTIONS = (
    click.option(
        "--embedding/--no-embedding", default=None, help="Blend in a sentence embedding (an extra)."
    ),
    click.option("--embedding-model", metavar="M", help="Its name on Hugging Face, or a folder."),
    click.option("--names/--no-names", default=None, help="Learn from the categories' names too."),
    click.option("--preset", metavar="P", help="default, bemore or plain."),
    click.option("--features", metavar="F", help="Kinds of term, such as words+title+chars."),
    click.option("--weighting", metavar="W", help="tfidf, log-noise, counts or binary."),
    click.option("--stemming", metavar="S", help="A language such as german; lemmas; or none."),
    click.option("--tagger", metavar="T", help="wordnet, nltk, an extraction model, or none."),
    click.option("--senses/--no-senses", default=None, help="Replace nouns by WordNet senses."),
    _number(click.IntRange(0, 50), "--expansion", "Related terms to add to each noun."),
    _number(click.IntRange(0), "--terms", "Keep only the N best terms; 0 keeps all."),
    click.option("--selection", metavar="S", help="Count --terms as global, or by category."),
    _number(click.FloatRange(0, 1), "--merge", "Merge words at least this alike, such as 0.85."),
    click.option(
        "--learner", metavar="L", help="svm-dual, multiclass, taxonomy or any binary learner."
    ),
    click.option("--kernel", metavar="K", help="For hyperplane: linear, polynomial, rbf or tanh."),
    _number(_POSITIVE, "--gamma", "The kernel's scale."),
    _number(click.IntRange(1, 10), "--degree", "The polynomial kernel's degree."),
    _number(_POSITIVE, "--c", "The cost of a margin violation."),
    _number(click.IntRange(1, 1000), "--passes", "The hyperplane's passes over the examples."),
    _number(click.IntRange(1), "--budget", "The most support vectors that a kernel keeps."),
    click.option("--log-odds/--no-log-odds", default=None, help="Scale terms by their log-odds."),
    _number(click.FloatRange(0, 1), "--balance", "How far to favour rare categories, 0 to 1."),
    click.option("--calibrate/--no-calibrate", default=None, help="Fit confidence and threshold."),
)


def recipe_options(command: _Command) -> _Command:
    """The command takes them as **choices, each None unless it was given."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
