"""Fit a tagger to examples, or correct one. Equal input gives an equal tagger."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from mailfilter.arrays import Array, Indices
from mailfilter.features.sequences.observations import Features, Vocabulary
from mailfilter.features.sequences.tokens import Tokens, tokenize
from mailfilter.features.sequences.traits import describe
from mailfilter.learners.structured import Problem, empty_chain, solve
from mailfilter.learners.structured_perceptron import averaged_passes
from mailfilter.learners.viterbi import Chain, decode, emissions
from mailfilter.models.extraction.examples import Example
from mailfilter.models.extraction.lexicon import Lexicon
from mailfilter.models.extraction.marked import Marked
from mailfilter.models.extraction.scheme import Scheme
from mailfilter.models.extraction.tagger import Tagger, sequences

_C = 0.015
_TOLERANCE = 0.75
_RATE = 0.004  # of the perceptron; a step then moves a token's score by about half a margin
_PASSES = 10
_MOST_PASSES_TO_CORRECT = 50
# More than the bonuses for spans and for repeats can take away.
_CORRECTED_MARGIN = 0.9
_FOLDS = 10
_FEW_EXAMPLES = 50
_SEGMENT, _LONG_SEGMENT = 20, 100  # tokens
_NEGLIGIBLE = 0.002


def fit_tagger(scheme: Scheme, data: Marked, learner: str, is_trial: bool = False) -> Tagger:
    """A trial stops sooner, at a looser tolerance."""
    tokens, traits, states, count = data.tokens, data.traits, data.states, len(data.emphasis)
    folds = tokens.owners * _FOLDS // count
    lexicon, known = Lexicon.learn(traits, scheme.label_of[states], folds)
    features = Features.of(traits | known, tokens.owners)
    # Without the features that one fold alone has, rare words are learned from their context.
    vocabulary = Vocabulary(_keys_in(features, folds, 1 if count < _FEW_EXAMPLES else 2))
    problem = _problem(scheme, vocabulary, features, tokens, states)
    del features
    chain = empty_chain(len(vocabulary.keys), scheme.allowed())
    if learner == "svm":
        solve(problem, chain, _C, _TOLERANCE * (1 + is_trial))
    else:
        chain = next(islice(averaged_passes(problem, chain, _RATE), _PASSES - 1, None))
    return _compacted(Tagger(scheme, lexicon, vocabulary, chain))


def correct_tagger(
    tagger: Tagger, corrections: Sequence[Example], reminders: Sequence[Example], as_words: bool
) -> Tagger:
    """Run the averaged perceptron from its weights until the corrections are clearly right.

    It also passes over the `reminders`, so as not to forget them. All labels must be the tagger's.
    """
    examples = [*corrections, *reminders]
    tokens = tokenize([example.passage for example in examples], as_words)
    corrected = tokens.bounds[len(corrections)]
    if not corrected:
        return tagger
    states = tagger.scheme.encode(tokens, examples)
    features = tagger.features(tokens, describe(tokens))
    fresh = np.setdiff1d(features.distinct_keys(0, corrected), tagger.vocabulary.keys, True)
    vocabulary = Vocabulary(np.append(tagger.vocabulary.keys, fresh))
    chain = tagger.chain._replace(weights=np.pad(tagger.chain.weights, ((0, len(fresh)), (0, 0))))
    problem = _problem(tagger.scheme, vocabulary, features, tokens, states)
    bounds = np.unique(tokens.bounds[: len(corrections) + 1])
    wrong_tags_head_start = _CORRECTED_MARGIN * problem.costs[states[:corrected]]
    passes = averaged_passes(problem, chain, _RATE)
    for _ in range(_MOST_PASSES_TO_CORRECT):
        scores = emissions(problem.data, chain.weights, 0, corrected) + wrong_tags_head_start
        if (decode(scores, chain.transitions, bounds) == states[:corrected]).all():
            break
        chain = next(passes)
    return _compacted(replace(tagger, vocabulary=vocabulary, chain=chain))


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
    """Texts are cut into segments, whose features still know the whole.

    A long text has many unrelated mistakes, and each mix of them would need its own constraint.
    """
    offset = np.arange(len(states)) - tokens.bounds[tokens.owners]
    outside = scheme.label_of[states] < 0
    far_from_spans = np.all([np.roll(outside, shift) for shift in (-1, 0, 1, 2)], axis=0)
    cuts = far_from_spans & (offset % _SEGMENT == 0)
    cuts |= scheme.opens[states] & (offset % _LONG_SEGMENT == 0)
    data = sequences(vocabulary, features, np.append(tokens.bounds, np.flatnonzero(cuts)))
    return Problem(data, states, scheme.costs(), scheme.kinship(), link=1.0)


def _compacted(tagger: Tagger) -> Tagger:
    """Without negligible weights, and rounded as the store will round it."""
    weighty = np.abs(tagger.chain.weights) >= _NEGLIGIBLE
    kept = weighty.any(axis=1)
    weights = (tagger.chain.weights[kept] * weighty[kept]).astype(np.float16).astype(np.float32)
    vocabulary = Vocabulary(tagger.vocabulary.keys[kept])
    return replace(tagger, vocabulary=vocabulary, chain=Chain(weights, tagger.chain.transitions))
