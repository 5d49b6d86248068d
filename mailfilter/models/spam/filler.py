"""Judge a message again without its good text, so that filler gains a spammer little.

A score is a mean over the whole message, which enough good words can drown, wherever they stand
and however they are hidden. So the runs of words that speak for ham are set aside. If the rest is
plainly spam, so is the message. `python -m benchmarks.filler` measures the gain and the price.
"""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Bytes, Floats, Indices
from mailfilter.features.folding import KINDS, Codes, fold_with_origins
from mailfilter.features.grams import REPRESENTATIONS, hash_windows
from mailfilter.features.tokens import token_arrays
from mailfilter.features.weighting.log_odds import LogOdds
from mailfilter.jit import jit
from mailfilter.mail.view import View
from mailfilter.models.spam.feature_tables import table_bits
from mailfilter.models.spam.model import SpamModel
from mailfilter.models.spam.zones import TEXT_ZONE

# In log-odds: the most that one word says, what it must say to be kept, and the price of a cut.
_LOUDEST, _LEAST, _CUT = 3.0, 0.15, 6.0
_WORDS_A_UNIT = 5
# Good mail too looks worse without its best words. So the rest must pass the threshold by some
# doubt, which fades as the weight of what is set aside grows to one that little good mail has.
_DOUBT, _DOUBT_WITHOUT_HEADERS, _FULL_WEIGHT = 0.6, 1.5, 1800
_DOUBT_OF_ONE_WORD = 3.0  # a short rest, such as a bare subject, can score anything
# To a model that knows little good mail, any stranger looks bad, and most of all in the headers.
_DOUBT_OF_ONE_HAM, _DOUBT_OF_ONE_HAM_WITHOUT_HEADERS = 20.0, 5.0
_DOUBT_IF_ON_SUBJECT, _ON_SUBJECT = 0.6, 0.75  # filler seldom has this share of the subject's words
_FULL_HEADERS, _WEIGHT_WITHOUT_HEADERS = 400, 800  # real mail has more characters of headers
# Filler can stand in headers too. Good mail seldom has more characters of optional ones, or of all.
_USUAL_OPTIONAL_HEADERS, _USUAL_HEADERS = 2000, 3500
# How far filler can pull a score down against full headers: the least, and more up to so many
# characters. Mail that scores lower, as nearly all good mail does, is not looked at again.
_LEAST_PULL, _MORE_PULL, _FULL_PULL_FROM = 0.6, 1.6, 8000
_PULL_ON_SPAMMY_HEADERS = 1.3  # lower than this, the headers alone cannot be spam
_MOST_UNSEEN = 800  # characters of hidden text and plain parts that a score reads
_SHORTEST, _SHORTEST_WITHOUT_HEADERS = 200, 1500  # characters
_SHARE_COUNTED = 0.25  # of how far the rest passes the threshold: enough to tag, seldom to reject

_WORDS = REPRESENTATIONS["words"]
_BITS = table_bits(_WORDS)
# Such as a mailing list's, which anybody can copy from good mail.
_OPTIONAL_HEADER = re.compile(
    r"^(?!(?:subject|from|reply-to|to|cc|sender|date|message-id|received): ).*\n", re.MULTILINE
)
_SUBJECT_WORD = re.compile(r"\w{4,}")


class SortedWords(NamedTuple):
    text: str
    cuts: list[int]  # the starts and ends, in turn, of the runs that are kept
    weight: float  # the words set aside, and a few for each unit of log-odds in the others

    def joined(self, kept: bool) -> str:
        spans = list(pairwise([0, *self.cuts, len(self.text)]))[kept::2]
        return "\n".join([self.text[start:end] for start, end in spans])


def gain_without_filler(model: SpamModel, view: View, score: float, line: float) -> float:
    """What to add to a message's score; nearly always 0. `line` is the threshold for spam."""
    if score >= line:
        return 0.0
    length = len(view.text) + min(len(view.hidden) + len(view.alternative), _MOST_UNSEEN)
    has_headers = len(view.headers) > _FULL_HEADERS
    if has_headers:
        length += len(view.headers) if len(view.headers) > _USUAL_HEADERS else 0
        pull = _LEAST_PULL + _MORE_PULL * min(length / _FULL_PULL_FROM, 1) ** 2
        may_be_padded = score > line - pull and length > _SHORTEST
    else:
        may_be_padded = length > _SHORTEST_WITHOUT_HEADERS or bool(view.hidden or view.alternative)
    if not (may_be_padded and model.is_mature):
        return 0.0
    # Hidden text is a candidate too, in case a lure was taken for it.
    words = sort_words(model, f"{view.text}\n{view.hidden}\n{view.alternative}")
    bare = _OPTIONAL_HEADER.sub("", view.headers)
    header_filler = max(len(view.headers) - len(bare) - _USUAL_OPTIONAL_HEADERS, 0)
    words = words._replace(weight=words.weight + header_filler)
    if words.weight < (1 if has_headers else _WEIGHT_WITHOUT_HEADERS):
        return 0.0
    headers_look_good = has_headers and score <= line - _PULL_ON_SPAMMY_HEADERS
    headers = bare if headers_look_good or header_filler else view.headers
    rests = [] if headers_look_good else [View(headers)]
    if words.cuts:
        kept = words.joined(kept=True)
        rests.append(view._replace(headers=headers, text=kept, hidden="", alternative=""))
    excess = _excess(model, rests, words, line, has_headers) if rests else 0.0
    return line + _SHARE_COUNTED * excess - score if excess > 0 else 0.0


def _excess(
    model: SpamModel, rests: list[View], words: SortedWords, line: float, has_headers: bool
) -> float:
    """How far the most spamlike of the rests lies past the line, beyond doubt."""
    table = model.recipe.extract_all(rests)
    first, _, end = table.bounds[-1, 0].tolist()
    doubt = _DOUBT if has_headers else _DOUBT_WITHOUT_HEADERS
    doubt *= max(1 - words.weight / _FULL_WEIGHT, 0)
    doubt += (_DOUBT_OF_ONE_HAM if has_headers else _DOUBT_OF_ONE_HAM_WITHOUT_HEADERS) / model.ham
    doubt += _DOUBT_OF_ONE_WORD / max(end - first, 1)
    excess = max(model.score_all(table)) - line - doubt
    if excess > 0 and _is_on_subject(words.joined(kept=False), rests[0].subject):
        excess -= _DOUBT_IF_ON_SUBJECT
    return excess


def _is_on_subject(text: str, subject: str) -> bool:
    words = set(_SUBJECT_WORD.findall(subject.lower()))
    shared = words.intersection(_SUBJECT_WORD.findall(text.lower()))
    return len(shared) >= max(_ON_SUBJECT * len(words), 2)


def sort_words(model: SpamModel, text: str) -> SortedWords:
    """Of no weight, if the model keeps no odds of single words."""
    for recipe, column in zip(model.recipe.columns, model.columns, strict=True):
        if recipe.representation is _WORDS and isinstance(column.weighting, LogOdds):
            codes, origins = fold_with_origins(text)
            slots, places = _words(codes, origins, KINDS, _WORDS.patterns)
            cuts, weight = _best_runs(column.weighting.odds(slots), places)
            return SortedWords(text, cuts.tolist(), weight)
    return SortedWords(text, [], 0.0)


@jit
def _words(
    codes: Codes, origins: Indices, kinds: Bytes, patterns: Indices
) -> tuple[Indices, Indices]:
    """Each word's slot, and where in the text it starts; then where the text ends."""
    hashes, starts, _ = token_arrays(codes, kinds, 0, 0)
    zone, places = np.empty((1, 3), np.int32), np.empty(len(starts) + 1, np.int32)
    zone[0, 0], zone[0, 1], zone[0, 2] = 0, len(hashes), TEXT_ZONE
    for number in range(len(starts)):
        places[number] = origins[starts[number]]
    places[-1] = origins[-1]
    return hash_windows(hashes, zone, patterns, _BITS), places


@jit
def _best_runs(odds: Floats, places: Indices) -> tuple[Indices, float]:
    """The cuts and weight of `SortedWords`, for the runs that say most for spam. By Viterbi."""
    begins, ends = np.empty(len(odds), np.bool_), np.empty(len(odds), np.bool_)
    keeping = skipping = 0.0
    for at in range(len(odds)):
        begins[at], ends[at] = skipping - _CUT > keeping, keeping - _CUT > skipping
        said = min(max(odds[at], -_LOUDEST), _LOUDEST) - _LEAST
        keeping, skipping = max(keeping, skipping - _CUT) + said, max(skipping, keeping - _CUT)
    cuts, first = np.empty(len(odds) + 1, np.int32), len(odds) + 1
    is_kept, set_aside = False, 0
    for at in range(len(odds), -1, -1):
        if at == len(odds):
            changes = keeping > skipping
        else:
            changes = (begins[at] or at == 0) if is_kept else ends[at]
            set_aside += not is_kept
        if changes:
            first, is_kept = first - 1, not is_kept
            cuts[first] = places[at]
    return cuts[first:], set_aside + _WORDS_A_UNIT * max(keeping, skipping) if set_aside else 0.0
