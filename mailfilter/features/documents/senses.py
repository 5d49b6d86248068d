"""Choose a WordNet sense for each noun of a group, by Resnik's method (1995).

Each pair of nouns supports those of its senses that lie below the pair's most informative
common ancestor. Information comes from the sense counts that WordNet carries. A noun without
support, or with a tie, takes the earliest sense, which is the commonest.
"""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import combinations
from typing import Any

from mailfilter.errors import InputError

Sense = Any  # an NLTK Synset

# The parts of speech by the digit that stands for them in a sense key.
_PARTS = {"1": "n", "2": "v", "3": "a", "4": "r", "5": "a"}


def require_nltk() -> None:
    if not find_spec("nltk"):
        raise InputError("this model needs NLTK: install mailfilter with its [linguistics] extra")


@cache
def wordnet() -> Any:
    require_nltk()
    from nltk.corpus import wordnet as reader

    try:
        with warnings.catch_warnings(action="ignore"):  # of the other languages being absent
            reader.ensure_loaded()
    except LookupError:
        raise InputError(
            "WordNet is missing: run `python -m nltk.downloader wordnet`, or set NLTK_DATA"
        ) from None
    return reader


@cache
def usage() -> dict[tuple[str, str], dict[int, int]]:
    """(lemma, part of speech) -> how often each of its senses, counted from 0, was tagged."""
    counts: dict[tuple[str, str], dict[int, int]] = {}
    with wordnet().open("cntlist.rev") as file:
        for key, number, count in map(str.split, file.read().splitlines()):
            lemma, _, place = key.partition("%")
            counts.setdefault((lemma, _PARTS[place[0]]), {})[int(number) - 1] = int(count)
    return counts


@lru_cache(100_000)
def senses_of(noun: str) -> list[Sense]:
    return [lemma.synset() for lemma in wordnet().lemmas(noun, "n")]


def choose_senses(nouns: Sequence[str]) -> dict[str, Sense]:
    """A sense for each of these lemmas that WordNet knows."""
    support = {noun: [0.0] * len(senses_of(noun)) for noun in nouns if senses_of(noun)}
    information = _information()
    for pair in combinations(support, 2):
        shared = _senses_below(pair[0]).keys() & _senses_below(pair[1]).keys()
        amount, ancestor = max((information(name), name) for name in shared)
        for noun in pair:
            for place in _senses_below(noun)[ancestor]:
                support[noun][place] += amount
    return {noun: senses_of(noun)[votes.index(max(votes))] for noun, votes in support.items()}


@lru_cache(100_000)
def _senses_below(noun: str) -> dict[str, list[int]]:
    """The name of each ancestor of a sense of the noun -> which of its senses lie below it."""
    below: dict[str, list[int]] = {}
    for place, sense in enumerate(senses_of(noun)):
        for ancestor in _lineage(sense):
            below.setdefault(ancestor, []).append(place)
    return below


@cache
def _lineage(sense: Sense) -> frozenset[str]:
    parents = sense.hypernyms() + sense.instance_hypernyms()
    return frozenset([sense.name()]).union(*map(_lineage, parents))


@cache
def _information() -> Any:
    """A function from the name of a concept to -log P(a noun is of that kind)."""
    counts: Counter[str] = Counter()
    for (lemma, part), tagged in usage().items():
        for place, sense in enumerate(senses_of(lemma) if part == "n" else ()):
            for ancestor in _lineage(sense) if place in tagged else ():
                counts[ancestor] += tagged[place]
    total = max(counts.values()) + 1
    return cache(lambda name: math.log(total / (counts[name] + 1)))
