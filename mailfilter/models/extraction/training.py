"""Build an extraction model from examples, or correct one. Equal input gives an equal model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from mailfilter.arrays import Array, Indices
from mailfilter.errors import InputError
from mailfilter.features.sequences.observations import Features, Vocabulary
from mailfilter.features.sequences.tokens import Tokens, tokenize
from mailfilter.features.sequences.traits import describe
from mailfilter.learners.structured import Problem, empty_chain, solve
from mailfilter.learners.structured_perceptron import averaged_passes
from mailfilter.learners.viterbi import Chain, decode, emissions
from mailfilter.models.extraction.examples import Example
from mailfilter.models.extraction.lexicon import Lexicon
from mailfilter.models.extraction.model import ExtractionModel, sequences
from mailfilter.models.extraction.scheme import Scheme

MAX_FIELDS, MAX_TAGS = 100, 400

_C = 0.015
_TOLERANCE = 0.75
_RATE = 0.004  # of the perceptron; a step then moves a token's score by about half a margin
_PASSES = 10
_MOST_PASSES_TO_CORRECT = 50
# More than boldness and the bonus for repeats can take away.
_CORRECTED_MARGIN = 0.9
_FOLDS = 10
_FEW_EXAMPLES = 50
_PIECE, _LONG_PIECE = 20, 100  # tokens
_NEGLIGIBLE = 0.002


def train(examples: Sequence[Example], learner: str = "svm") -> ExtractionModel:
    if learner not in ("svm", "perceptron"):
        raise InputError(f"unknown learner {learner!r}; choose from svm, perceptron")
    scheme = _scheme_for(examples)
    as_words = not any(isinstance(example.passage, str) for example in examples)
    tokens = tokenize([example.passage for example in examples], as_words)
    states = scheme.encode(tokens, examples)
    folds = tokens.owners * _FOLDS // len(examples)
    traits = describe(tokens)
    lexicon, known = Lexicon.learn(traits, scheme.label_of[states], folds)
    features = Features.of(traits | known, tokens.owners)
    # Without the features that one fold alone has, rare words are learned from their context.
    vocabulary = Vocabulary(_keys_in(features, folds, 1 if len(examples) < _FEW_EXAMPLES else 2))
    problem = _problem(scheme, vocabulary, features, tokens, states)
    del features, traits
    boldness = 0.0 if scheme.plain else _boldness(scheme, problem, tokens, len(vocabulary.keys))
    chain = empty_chain(len(vocabulary.keys), scheme.allowed())
    if learner == "svm":
        solve(problem, chain, _C, _TOLERANCE)
    else:
        chain = next(islice(averaged_passes(problem, chain, _RATE), _PASSES - 1, None))
    return _compacted(ExtractionModel(scheme, as_words, lexicon, vocabulary, chain, boldness))


def correct(
    model: ExtractionModel, corrections: Sequence[Example], reminders: Sequence[Example]
) -> ExtractionModel:
    """Run the averaged perceptron from the model's weights until the corrections are clearly right.

    It also passes over the `reminders`, so as not to forget them. All labels must be the model's.
    """
    examples = [*corrections, *reminders]
    tokens = tokenize([example.passage for example in examples], model.as_words)
    corrected = tokens.bounds[len(corrections)]
    if not corrected:
        return model
    states = model.scheme.encode(tokens, examples)
    features = model.features(tokens, describe(tokens))
    fresh = np.setdiff1d(features.distinct_keys(0, corrected), model.vocabulary.keys, True)
    vocabulary = Vocabulary(np.append(model.vocabulary.keys, fresh))
    chain = model.chain._replace(weights=np.pad(model.chain.weights, ((0, len(fresh)), (0, 0))))
    problem = _problem(model.scheme, vocabulary, features, tokens, states)
    bounds = np.unique(tokens.bounds[: len(corrections) + 1])
    handicaps = _CORRECTED_MARGIN * problem.costs[states[:corrected]]
    passes = averaged_passes(problem, chain, _RATE)
    for _ in range(_MOST_PASSES_TO_CORRECT):
        scores = emissions(problem.data, chain.weights, 0, corrected) + handicaps
        if (decode(scores, chain.transitions, bounds) == states[:corrected]).all():
            break
        chain = next(passes)
    return _compacted(replace(model, vocabulary=vocabulary, chain=chain))


def _scheme_for(examples: Sequence[Example]) -> Scheme:
    labels = sorted({span.label for example in examples for span in example.spans})
    if not labels:
        raise InputError("no example has a marked field, so there is nothing to learn")
    plain = examples[0].plain
    kind, most = ("tags", MAX_TAGS) if plain else ("fields", MAX_FIELDS)
    if len(labels) > most:
        raise InputError(f"the examples have {len(labels)} different {kind}; the limit is {most}")
    return Scheme(labels, plain)


def _keys_in(features: Features, folds: Array, least: int) -> Array:
    """The keys that occur in at least so many folds; the common ones first, to share the cache."""
    edges = np.flatnonzero(np.diff(folds, prepend=-1, append=-1)).tolist()
    distinct = [features.distinct_keys(start, end) for start, end in pairwise(edges)]
    found, counts = np.unique(np.concatenate(distinct), return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return np.asarray(found[order[counts[order] >= least]])


def _problem(
    scheme: Scheme, vocabulary: Vocabulary, features: Features, tokens: Tokens, states: Indices
) -> Problem:
    """Texts are cut into pieces, whose features still know the whole.

    A long text has many unrelated mistakes, and each mix of them would need its own constraint.
    """
    offset = np.arange(len(states)) - tokens.bounds[tokens.owners]
    outside = scheme.label_of[states] < 0
    far_from_spans = np.all([np.roll(outside, shift) for shift in (-1, 0, 1, 2)], axis=0)
    cuts = far_from_spans & (offset % _PIECE == 0)
    cuts |= scheme.opens[states] & (offset % _LONG_PIECE == 0)
    data = sequences(vocabulary, features, np.append(tokens.bounds, np.flatnonzero(cuts)))
    return Problem(data, states, scheme.costs(), scheme.kinship(), link=1.0)


def _boldness(scheme: Scheme, problem: Problem, tokens: Tokens, slots: int) -> float:
    """How far to favour spans, from a trial on the last quarter of the examples.

    A span raises F1 when its chance exceeds half of F1, so the harder the task, the bolder.
    """
    split = tokens.bounds[len(tokens.origins) * 3 // 4]
    truth = set(scheme.spans(problem.truth[split:]))
    if not split or not truth:
        return 0.0
    bounds, chain = problem.data.bounds, empty_chain(slots, scheme.allowed())
    earlier = problem.data._replace(bounds=bounds[bounds <= split])
    solve(problem._replace(data=earlier), chain, _C, 2 * _TOLERANCE)
    scores = emissions(problem.data, chain.weights, split, len(problem.truth))
    found = set(scheme.spans(decode(scores, chain.transitions, bounds[bounds >= split] - split)))
    f1 = 2 * len(found & truth) / (len(found) + len(truth))
    return float(np.clip(0.85 - f1, 0, 0.5))


def _compacted(model: ExtractionModel) -> ExtractionModel:
    """Without negligible weights, and rounded as the store will round it."""
    weighty = np.abs(model.chain.weights) >= _NEGLIGIBLE
    kept = weighty.any(axis=1)
    weights = (model.chain.weights[kept] * weighty[kept]).astype(np.float16).astype(np.float32)
    vocabulary = Vocabulary(model.vocabulary.keys[kept])
    return replace(model, vocabulary=vocabulary, chain=Chain(weights, model.chain.transitions))
