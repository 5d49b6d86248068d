"""Judge a message again without its good text, so that filler gains a spammer little.

A score is a mean over the whole message, which enough good words can drown, wherever they stand
and however they are hidden. So the runs of words that speak for ham are set aside. If the rest is
plainly spam, so is the message. `python -m benchmarks.filler` measures the gain and the price.
"""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array, Floats
from mailfilter.features.folding import fold_with_origins
from mailfilter.features.grams import REPRESENTATIONS, hash_windows
from mailfilter.features.tokens import tokenize
from mailfilter.features.weighting.log_odds import LogOdds
from mailfilter.jit import jit
from mailfilter.mail.view import View
from mailfilter.models.spam.bagging import table_bits
from mailfilter.models.spam.model import SpamModel
from mailfilter.models.spam.zones import TEXT_ZONE, ZONES

# In log-odds: the most that one word says, what it must say to be kept, and the price of a cut.
_LOUDEST, _LEAST, _CUT = 3.0, 0.15, 6.0
# Good mail too looks worse without its best words. So the rest must pass the threshold by some
# doubt, which fades as the words set aside grow to a number that little good mail has.
_DOUBT, _MANY_WORDS = 0.6, 1800
_DOUBT_OF_ONE_WORD = 3.0  # a short rest, such as a bare subject, can score anything
_DOUBT_IF_ON_SUBJECT, _ON_SUBJECT = 0.6, 0.75  # filler seldom has this share of the subject's words
# With fewer characters of headers than real mail has, so many words must be set aside. Each unit
# of log-odds in those that are kept counts for a few of them.
_FULL_HEADERS, _WORDS_WITHOUT_HEADERS, _WORDS_A_UNIT = 400, 800, 5
# How far filler can pull a score down against full headers: the least, and more as it fills the
# text's budget. Mail that scores lower, as nearly all good mail does, is not looked at again.
_LEAST_PULL, _MORE_PULL = 1.0, 1.1
_SHORTEST, _SHORTEST_WITHOUT_HEADERS = 200, 1500  # characters
_SHARE_COUNTED = 0.25  # of how far the rest passes the threshold: enough to tag, seldom to reject

_TEXT_BUDGET = ZONES[TEXT_ZONE].budget
_WORDS = REPRESENTATIONS["words"]
_SUBJECT_WORD = re.compile(r"\w{4,}")


class SortedWords(NamedTuple):
    kept: str
    set_aside: str
    words_set_aside: int
    evidence: float  # the log-odds of what was kept


def gain_without_filler(model: SpamModel, view: View, score: float, line: float) -> float:
    """What to add to a message's score; nearly always 0. `line` is the threshold for spam."""
    length = len(view.text) + len(view.hidden) + len(view.alternative)
    has_headers = len(view.headers) > _FULL_HEADERS
    if has_headers:
        pull = _LEAST_PULL + _MORE_PULL * min(length / _TEXT_BUDGET, 1)
        may_be_padded = length > _SHORTEST and score > line - pull
    else:
        may_be_padded = length > _SHORTEST_WITHOUT_HEADERS
    if not (may_be_padded and score < line and model.is_mature):
        return 0.0
    # Hidden text is a candidate too, in case a lure was taken for it.
    text = sort_words(model, f"{view.text}\n{view.hidden}\n{view.alternative}")
    weight = text.words_set_aside + _WORDS_A_UNIT * text.evidence
    if not text.words_set_aside or (not has_headers and weight < _WORDS_WITHOUT_HEADERS):
        return 0.0
    rests = [View(view.headers)]
    if text.kept:
        rests.append(view._replace(text=text.kept, hidden="", alternative=""))
    table = model.recipe.extract_all(rests)
    first, _, end = table.bounds[-1, 0].tolist()
    doubt = _DOUBT * max(1 - text.words_set_aside / _MANY_WORDS, 0)
    excess = max(model.score_all(table)) - line - doubt - _DOUBT_OF_ONE_WORD / max(end - first, 1)
    if excess > 0 and _is_on_subject(text.set_aside, view.subject):
        excess -= _DOUBT_IF_ON_SUBJECT
    return line + _SHARE_COUNTED * excess - score if excess > 0 else 0.0


def _is_on_subject(text: str, subject: str) -> bool:
    words = set(_SUBJECT_WORD.findall(subject.lower()))
    shared = words.intersection(_SUBJECT_WORD.findall(text.lower()))
    return len(shared) >= max(_ON_SUBJECT * len(words), 2)


def sort_words(model: SpamModel, text: str) -> SortedWords:
    codes, origins = fold_with_origins(text)
    tokens = tokenize(codes, punctuation_from=0)
    odds = _word_odds(model, tokens.hashes)
    cuts, evidence = _best_runs(odds)
    places = [0, *origins[np.append(tokens.starts, len(codes))[cuts]].tolist(), len(text)]
    pieces = [text[start:end] for start, end in pairwise(places)]
    kept_words = int(np.sum(cuts[1::2] - cuts[::2]))
    return SortedWords(
        "\n".join(pieces[1::2]), "\n".join(pieces[::2]), len(odds) - kept_words, evidence
    )


def _word_odds(model: SpamModel, hashes: Array) -> Floats:
    """None, if the model keeps no odds of single words."""
    for recipe, column in zip(model.recipe.columns, model.columns, strict=True):
        if recipe.representation is _WORDS and isinstance(column.weighting, LogOdds):
            zone = np.array([[0, len(hashes), TEXT_ZONE]], np.int32)
            slots = hash_windows(hashes, zone, _WORDS.patterns, table_bits(_WORDS))
            return column.weighting.odds(slots)
    return np.empty(0, np.float32)


@jit
def _best_runs(odds: Floats) -> tuple[Array, float]:
    """By Viterbi: the starts and ends, in turn, of the runs that say most for spam; how much."""
    begins, ends = np.empty(len(odds), np.bool_), np.empty(len(odds), np.bool_)
    keeping = skipping = 0.0
    for at in range(len(odds)):
        begins[at], ends[at] = skipping - _CUT > keeping, keeping - _CUT > skipping
        said = min(max(odds[at], -_LOUDEST), _LOUDEST) - _LEAST
        keeping, skipping = max(keeping, skipping - _CUT) + said, max(skipping, keeping - _CUT)
    cuts, first = np.empty(len(odds) + 2, np.int64), len(odds) + 2
    is_kept = False
    for at in range(len(odds), -1, -1):
        if at == len(odds):
            changes = keeping > skipping
        else:
            changes = (begins[at] or at == 0) if is_kept else ends[at]
        if changes:
            first, is_kept = first - 1, not is_kept
            cuts[first] = at
    return cuts[first:], max(keeping, skipping)
