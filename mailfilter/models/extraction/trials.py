"""Tune a model to its task by trials, each of which holds out a quarter of the examples."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array
from mailfilter.models.extraction.calibration import EVIDENCE, calibrated, fit_weights
from mailfilter.models.extraction.candidates import Finders
from mailfilter.models.extraction.examples import Example
from mailfilter.models.extraction.marked import Marked
from mailfilter.models.extraction.relevance import Relevance, leniency_for
from mailfilter.models.extraction.scheme import Scheme
from mailfilter.models.extraction.tagger_training import fit_tagger

_QUARTERS = 4
_ENOUGH_TESTED = 200  # marked values


class Tuning(NamedTuple):
    span_bonus: float
    evidence_weights: Array
    leniency: float


class _Trial(NamedTuple):
    finders: Finders
    relevance: Relevance
    held: Marked


def tuned_by_trials(
    examples: Sequence[Example], scheme: Scheme, as_words: bool, learner: str
) -> Tuning:
    trials = list(_trials(examples, scheme, as_words, learner))
    bonus = 0.0 if scheme.plain else _span_bonus(trials)
    proposals, tested = [], [(np.zeros((0, len(EVIDENCE))), np.zeros(0, int), np.zeros(0, bool))]
    for finders, _, held in trials:
        finders = finders._replace(tagger=replace(finders.tagger, span_bonus=bonus))
        proposals.append(found := finders.candidates(held.tokens, held.traits))
        tested.append((found.evidence, found.labels, held.has(found.ranges, found.labels)))
    evidence, labels, is_right = map(np.concatenate, zip(*tested, strict=True))
    weights = fit_weights(evidence, labels, is_right, len(scheme.labels))
    if as_words:
        return Tuning(bonus, weights, 0.0)

    held_out: list[float] = []
    for (finders, relevance, held), found in zip(trials, proposals, strict=True):
        chances = calibrated(found.evidence, found.labels, weights)
        codes = finders.code_finder.labels
        log_odds = relevance.log_odds(held.tokens, held.traits, found, chances, codes)
        would_give = held.has(found.ranges, found.labels) & (chances >= 0.5)
        held_out += log_odds[np.unique(held.tokens.owners[found.ranges.first[would_give]])].tolist()
    return Tuning(bonus, weights, leniency_for(held_out))


def _trials(
    examples: Sequence[Example], scheme: Scheme, as_words: bool, learner: str
) -> Iterator[_Trial]:
    """The last quarter is held out first, and then as many more as it takes."""
    edges, tested = [len(examples) * n // _QUARTERS for n in range(_QUARTERS, -1, -1)], 0
    for end, start in pairwise(edges):
        kept, held = [*examples[:start], *examples[end:]], examples[start:end]
        if tested >= _ENOUGH_TESTED:
            break
        if any(example.spans for example in kept) and any(example.text.strip() for example in held):
            data = Marked.of(kept, scheme, as_words)
            finders = Finders.fit(data, fit_tagger(scheme, data, learner, is_trial=True))
            relevance = Relevance.fit(data, len(scheme.labels))
            yield _Trial(finders, relevance, Marked.of(held, scheme, as_words))
            tested += sum(len(example.spans) for example in held)


def _span_bonus(trials: Sequence[_Trial]) -> float:
    """A span raises F1 when its chance exceeds half of F1, so the harder the task, the larger."""
    right = total = 0
    for finders, _, held in trials:
        found = finders.tagger.spans(held.tokens, held.traits)
        right += int(held.has(found.ranges, found.labels).sum())
        total += len(found.labels) + len(held.labels)
    return float(np.clip(0.85 - 2 * right / total, 0, 0.5)) if total else 0.0
