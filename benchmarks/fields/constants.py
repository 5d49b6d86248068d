"""Fit the weights in extraction's calibration.EVIDENCE and relevance.SIGNS on development mail.

    python -m benchmarks.fields.constants

The signs depend on the evidence's weights: after changing those, run it again.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.fields import development
from benchmarks.frame import parser_for, print_markdown
from mailfilter.arrays import Array
from mailfilter.features.sequences.tokens import tokenize
from mailfilter.features.sequences.traits import describe
from mailfilter.models.extraction.calibration import EVIDENCE, calibrated
from mailfilter.models.extraction.examples import Example
from mailfilter.models.extraction.marked import Marked
from mailfilter.models.extraction.model import LIKELY, ExtractionModel
from mailfilter.models.extraction.relevance import SIGNS
from mailfilter.models.extraction.training import fit

_STEEPER = 3  # than the fit, so that a text which passes keeps its values' confidence
_COST_OF_SKIPPING = 1.5  # a relevant text, against reading another


class Cases(NamedTuple):
    rows: Array
    truth: Array
    weights: Array


def candidates(model: ExtractionModel, tested: Sequence[Example]) -> Cases:
    """Each task counts alike, however many values its mail has."""
    marked = Marked.of(tested, model.scheme, as_words=False)
    found = model.finders.candidates(marked.tokens, marked.traits)
    weights = np.full(len(found.labels), len(tested) / len(marked.labels))
    return Cases(found.evidence, marked.has(found.ranges, found.labels), weights)


def with_a_field(model: ExtractionModel, texts: Sequence[str], are_relevant: bool) -> Cases:
    """The signs of those texts that would get a field if they passed for relevant."""
    tokens = tokenize(texts)
    found = model.finders.candidates(tokens, traits := describe(tokens))
    right = calibrated(found.evidence, found.labels, model.evidence_weights)
    signs = model.relevance.signs(tokens, traits, found, right, model.finders.code_finder.labels)
    rows = signs[np.unique(tokens.owners[found.ranges.first[right >= LIKELY]])]
    cost = _COST_OF_SKIPPING if are_relevant else 1
    return Cases(rows, np.full(len(rows), are_relevant), np.full(len(rows), cost))


def fitted(cases: Iterable[Cases]) -> Array:
    learner = LogisticRegression(C=10, fit_intercept=False, solver="newton-cholesky")
    return np.asarray(learner.fit(*map(np.concatenate, zip(*cases, strict=True))).coef_[0])


def print_weights(title: str, in_use: dict[str, float], weights: Array) -> None:
    pairs = zip(in_use.items(), weights, strict=True)
    rows = [[name, f"{used:.2f}", f"{weight:.2f}"] for (name, used), weight in pairs]
    print_markdown(title, ["Log-odds of", "In use", "Fitted"], rows)


def main() -> None:
    corpora = parser_for(__doc__).parse_args().corpora
    unrelated, values, texts = development.unrelated_texts(corpora), [], []
    for kind, examples, tested in development.tasks(corpora):
        model = fit(examples)
        values.append(candidates(model, tested))
        texts.append(with_a_field(model, [e.text for e in tested if e.spans], True))
        texts.append(with_a_field(model, unrelated + development.similar_texts(kind), False))
    usual = {name: weight for name, (weight, _) in EVIDENCE.items()}
    print_weights("That a value is right", usual, fitted(values))
    print_weights("That a text is relevant", SIGNS, _STEEPER * fitted(texts))


if __name__ == "__main__":
    main()
