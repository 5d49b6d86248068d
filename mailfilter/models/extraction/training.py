"""Fit an extraction model to examples, or have one learn corrections.

Equal input gives an equal model.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mailfilter.arrays import Array
from mailfilter.errors import InputError
from mailfilter.models.extraction.calibration import EVIDENCE, fit_weights
from mailfilter.models.extraction.candidates import Finders
from mailfilter.models.extraction.code_finder import CodeFinder
from mailfilter.models.extraction.examples import Example
from mailfilter.models.extraction.marked import Marked
from mailfilter.models.extraction.model import ExtractionModel
from mailfilter.models.extraction.relevance import Relevance
from mailfilter.models.extraction.scheme import Scheme
from mailfilter.models.extraction.shapes import Shapes
from mailfilter.models.extraction.tagger import Tagger
from mailfilter.models.extraction.tagger_training import correct_tagger, fit_tagger
from mailfilter.models.extraction.user_patterns import UserPattern

MAX_FIELDS, MAX_TAGS = 100, 400

_QUARTERS = 4
_ENOUGH_TESTED = 200  # marked values
_REMINDERS = 50  # examples that the tagger passes over again, so as not to forget them
_MOST_TO_REFIT = 1000  # examples, so that a correction stays quick
_LEAST_EMPHASIS, _SHARE_OF_CORRECTIONS = 3, 0.1
_ROUNDS_OF_EMPHASIS, _MORE_EMPHASIS = 4, 5  # for as long as the code finder gets a correction wrong


def fit(
    examples: Sequence[Example], learner: str = "svm", patterns: Sequence[UserPattern] = ()
) -> ExtractionModel:
    if learner not in ("svm", "perceptron"):
        raise InputError(f"unknown learner {learner!r}; choose from svm, perceptron")
    patterns = [pattern.tested(examples) for pattern in patterns]
    scheme = _scheme_for(examples)
    as_words = not any(isinstance(example.passage, str) for example in examples)
    trials = list(_trials(examples, scheme, as_words, learner))
    bonus = 0.0 if scheme.plain else _span_bonus(trials)
    weights = _evidence_weights(trials, bonus, len(scheme.labels))
    del trials
    data = Marked.of(examples, scheme, as_words)
    finders = _finders(data, replace(fit_tagger(scheme, data, learner), span_bonus=bonus))
    relevance = Relevance.fit(data, len(scheme.labels))
    return ExtractionModel(as_words, finders, weights, relevance, patterns)


def learn(
    model: ExtractionModel,
    corrections: Sequence[Example],
    examples: Sequence[Example],
    earlier: Sequence[Example] = (),
) -> ExtractionModel:
    """The model, changed to get the corrections right. Their labels must be in its scheme.

    `examples` and `earlier` corrections are what else it has learned, oldest first.
    """
    if not any(correction.text.strip() for correction in corrections):
        return model
    others = [*examples, *earlier]
    insisted = [*corrections, *earlier[-_REMINDERS:]]
    tagger = correct_tagger(
        model.finders.tagger, insisted, _sample(others, _REMINDERS), model.as_words
    )
    usual, stressed = _sample(examples, _MOST_TO_REFIT), [*earlier[-_MOST_TO_REFIT:], *corrections]
    data = Marked.of([*usual, *stressed], model.scheme, model.as_words)
    data.emphasis[len(usual) :] = max(
        _LEAST_EMPHASIS, _SHARE_OF_CORRECTIONS * len(usual) / len(stressed)
    )
    if not len(data.labels):  # every mark has been taken back
        return replace(model, finders=model.finders._replace(tagger=tagger))
    relevance = Relevance.fit(data, len(model.scheme.labels))
    patterns = [pattern.tested([*usual, *stressed]) for pattern in model.patterns]
    for _ in range(_ROUNDS_OF_EMPHASIS):
        model = replace(
            model, finders=_finders(data, tagger), relevance=relevance, patterns=patterns
        )
        if not len(model.finders.code_finder.labels) or not count_wrong(model, insisted):
            break
        data.emphasis[len(usual) :] *= _MORE_EMPHASIS
    return model


def count_wrong(model: ExtractionModel, examples: Sequence[Example]) -> int:
    pairs = zip(examples, model.predict(examples), strict=True)
    return sum(truth.marks != found.marks for truth, found in pairs)


def _scheme_for(examples: Sequence[Example]) -> Scheme:
    labels = sorted({span.label for example in examples for span in example.spans})
    if not labels:
        raise InputError("no example has a marked field, so there is nothing to learn")
    plain = examples[0].plain
    kind, most = ("tags", MAX_TAGS) if plain else ("fields", MAX_FIELDS)
    if len(labels) > most:
        raise InputError(f"the examples have {len(labels)} different {kind}; the limit is {most}")
    return Scheme(labels, plain)


def _finders(data: Marked, tagger: Tagger) -> Finders:
    return Finders(tagger, CodeFinder.fit(data), Shapes.fit(data, len(tagger.scheme.labels)))


def _trials(
    examples: Sequence[Example], scheme: Scheme, as_words: bool, learner: str
) -> Iterator[tuple[Finders, Marked]]:
    """Each learned three quarters of the examples, and comes with the rest; the last goes first."""
    edges, tested = [len(examples) * n // _QUARTERS for n in range(_QUARTERS, -1, -1)], 0
    for end, start in pairwise(edges):
        kept, held = [*examples[:start], *examples[end:]], examples[start:end]
        if tested >= _ENOUGH_TESTED:
            break
        if any(example.spans for example in kept) and any(example.text.strip() for example in held):
            data = Marked.of(kept, scheme, as_words)
            tagger = fit_tagger(scheme, data, learner, is_trial=True)
            yield _finders(data, tagger), Marked.of(held, scheme, as_words)
            tested += sum(len(example.spans) for example in held)


def _span_bonus(trials: Sequence[tuple[Finders, Marked]]) -> float:
    """A span raises F1 when its chance exceeds half of F1, so the harder the task, the larger."""
    right = total = 0
    for finders, held in trials:
        found = finders.tagger.spans(held.tokens, held.traits)
        right += int(held.has(found.ranges, found.labels).sum())
        total += len(found.labels) + len(held.labels)
    return float(np.clip(0.85 - 2 * right / total, 0, 0.5)) if total else 0.0


def _evidence_weights(trials: Sequence[tuple[Finders, Marked]], bonus: float, fields: int) -> Array:
    tested = [(np.zeros((0, len(EVIDENCE))), np.zeros(0, int), np.zeros(0, bool))]
    for finders, held in trials:
        tagger = replace(finders.tagger, span_bonus=bonus)
        found = finders._replace(tagger=tagger).candidates(held.tokens, held.traits)
        tested.append((found.evidence, found.labels, held.has(found.ranges, found.labels)))
    evidence, labels, is_right = map(np.concatenate, zip(*tested, strict=True))
    return fit_weights(evidence, labels, is_right, fields)


def _sample(examples: Sequence[Example], count: int) -> list[Example]:
    return random.Random(len(examples)).sample(examples, min(len(examples), count))
