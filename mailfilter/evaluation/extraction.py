"""Measure extraction models. A span is right when its start, end and label all are."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mailfilter.errors import InputError
from mailfilter.evaluation.folds import held_out, stratified_folds
from mailfilter.evaluation.metrics import Contingency, macro, micro
from mailfilter.evaluation.page import write_page
from mailfilter.models.extraction.examples import Example, Span
from mailfilter.models.extraction.model import LIKELY, ExtractionModel
from mailfilter.models.extraction.training import fit
from mailfilter.models.extraction.user_patterns import UserPattern

COLUMNS = ("Field", "Precision>", "Recall>", "F1>", "Right>", "Wrong>", "Missed>")

_SHOWN = 200
_SHOWN_CHARACTERS = 20_000


class Method(NamedTuple):
    """How the models of a holdout or cross-validation are fitted and used."""

    learner: str = "svm"
    patterns: Sequence[UserPattern] = ()
    minimum: float = LIKELY


class Comparison(NamedTuple):
    truth: Example
    found: Example

    def verdicts(self) -> Iterator[tuple[str, Span]]:
        """Each span as "right", "wrong" or "missed"."""
        true, given = self.truth.marks, self.found.marks
        yield from (("right" if s[:3] in true else "wrong", s) for s in self.found.spans)
        yield from (("missed", span) for span in self.truth.spans if span[:3] not in given)


def outcomes_of(
    model: ExtractionModel, examples: Sequence[Example], minimum: float = LIKELY
) -> list[Comparison]:
    return list(map(Comparison, model.with_own_labels(examples), model.predict(examples, minimum)))


def holdout(examples: Sequence[Example], method: Method) -> list[Comparison]:
    """Train on 80% and test on the rest. Copies of a passage stay together."""
    tested = held_out([0] * len(examples), groups=[example.key for example in examples])
    return _trial(examples, tested, method)


def cross_validation(examples: Sequence[Example], folds: int, method: Method) -> list[Comparison]:
    keys = [example.key for example in examples]
    fold_of = stratified_folds([0] * len(examples), folds, keys)
    return [o for fold in np.unique(fold_of) for o in _trial(examples, fold_of == fold, method)]


def _trial(examples: Sequence[Example], tested: Iterable[bool], method: Method) -> list[Comparison]:
    parts: tuple[list[Example], list[Example]] = [], []
    for example, is_tested in zip(examples, tested, strict=True):
        parts[bool(is_tested)].append(example)
    if not all(parts):
        raise InputError(
            "it takes two different examples or more to train on some and test on others"
        )
    return outcomes_of(fit(parts[0], method.learner, method.patterns), parts[1], method.minimum)


class Evaluation:
    def __init__(self, protocol: str, outcomes: Sequence[Comparison]) -> None:
        self.protocol = protocol
        self.outcomes = outcomes
        self.plain = outcomes[0].truth.plain
        counts = Counter((s.label, verdict) for o in outcomes for verdict, s in o.verdicts())
        self.fields = {
            label: Contingency(*(counts[label, v] for v in ("right", "wrong", "missed")))
            for label in sorted({label for label, _ in counts})
        }
        self.total = micro(self.fields.values())

    def figures(self) -> dict[str, Any]:
        """Fractions from 0 to 1. With plain tags every word is a span, so recall is accuracy."""
        return {
            "protocol": self.protocol,
            "examples": len(self.outcomes),
            **({"accuracy": self.total.recall} if self.plain else {}),
            **_measures(self.total),
            "macro_f1": macro(self.fields.values(), "f1"),
            "fields": {label: _measures(table) for label, table in self.fields.items()},
        }

    def rows(self) -> list[list[object]]:
        """Under COLUMNS, in per cent."""
        return [
            [label, *(f"{100 * x:.1f}" for x in (t.precision, t.recall, t.f1)), *t[:3]]
            for label, t in [*self.fields.items(), ("All", self.total)]
        ]

    def write_report(self, path: Path, name: str) -> None:
        """It shows the examples with mistakes first."""
        shown = sorted(self.outcomes, key=lambda o: o.truth.marks == o.found.marks)[:_SHOWN]
        write_page(
            path,
            "extraction.html",
            title=f"Extraction model {name}",
            summary=f"{self.protocol}; {len(self.outcomes):,} examples tested.",
            evaluation=self,
            columns=COLUMNS,
            flawless=sum(o.truth.marks == o.found.marks for o in self.outcomes),
            examples=[(outcome.truth.id, _stretches(outcome)) for outcome in shown],
        )


def _measures(table: Contingency) -> dict[str, float]:
    counts = dict(zip(("right", "wrong", "missed"), table, strict=False))
    return {"precision": table.precision, "recall": table.recall, "f1": table.f1} | counts


class _Stretch(NamedTuple):
    text: str
    verdicts: list[str]  # a wrong span and a missed one may overlap
    ending: list[tuple[str, Span]]


def _stretches(outcome: Comparison) -> list[_Stretch]:
    """The text, cut wherever a span starts or ends."""
    text = outcome.truth.text[:_SHOWN_CHARACTERS]
    marks = [(verdict, span) for verdict, span in outcome.verdicts() if span.end <= len(text)]
    cuts = sorted({0, len(text), *(edge for _, span in marks for edge in span[:2])})
    return [
        _Stretch(
            text[start:end],
            [verdict for verdict, span in marks if span.start <= start < span.end],
            [(verdict, span) for verdict, span in marks if span.end == end],
        )
        for start, end in pairwise(cuts)
    ]
