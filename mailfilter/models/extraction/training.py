"""Fit an extraction model to examples, or have one learn corrections.

Equal input gives an equal model.
"""

import random
from collections.abc import Sequence
from dataclasses import replace

from mailfilter.errors import InputError
from mailfilter.models.extraction.candidates import Finders
from mailfilter.models.extraction.examples import Example
from mailfilter.models.extraction.marked import Marked
from mailfilter.models.extraction.model import ExtractionModel
from mailfilter.models.extraction.relevance import Relevance
from mailfilter.models.extraction.scheme import Scheme
from mailfilter.models.extraction.tagger_training import correct_tagger, fit_tagger
from mailfilter.models.extraction.trials import tuned_by_trials
from mailfilter.models.extraction.user_patterns import UserPattern

MAX_FIELDS, MAX_TAGS = 100, 400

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
    bonus, weights, leniency = tuned_by_trials(examples, scheme, as_words, learner)
    data = Marked.of(examples, scheme, as_words)
    finders = Finders.fit(data, replace(fit_tagger(scheme, data, learner), span_bonus=bonus))
    relevance = Relevance.fit(data, len(scheme.labels))
    return ExtractionModel(as_words, finders, weights, relevance, leniency, patterns)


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
            model, finders=Finders.fit(data, tagger), relevance=relevance, patterns=patterns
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


def _sample(examples: Sequence[Example], count: int) -> list[Example]:
    return random.Random(len(examples)).sample(examples, min(len(examples), count))
