"""The linguistic stages of Be MoRe: tags, lemmas, noun senses and expansion.

A text comes out as its content words: nouns, verbs, adjectives and adverbs. A sense is spelled
as WordNet names it ("mouse.n.04"), which no plain word can be.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from mailfilter.errors import InputError
from mailfilter.features.documents.senses import (
    Sense,
    choose_senses,
    require_nltk,
    senses_of,
    usage,
    wordnet,
)
from mailfilter.features.folding import fold_text

# Sentences -> the Penn Treebank tag of each of their tokens.
Tagger = Callable[[list[list[str]]], list[list[str]]]

_TOKEN = re.compile(r"\w+|[^\w\s]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n\s*\n")
_LONGEST_SENTENCE = 60  # the work on a group of nouns grows with its square
_TAGS = {"n": "NN", "v": "VB", "a": "JJ", "r": "RB"}
_PARTS = {tag: part for part, tag in _TAGS.items()}
# WordNet has no function words, but knows many as something else: "in" is an inch.
_FUNCTION_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being between both
    but by can could did do does during each for from had has have he her him his how i if in into
    is it its may me might must my no nor not of off on or our out over s shall she should so some
    such t than that the their them then there these they this those through to under until up us
    was we were what when where which while who whom whose why will with would you your""".split()
)


class Linguist(NamedTuple):
    tagger: Tagger
    lemmas: bool = False
    senses: bool = False
    expansion: int = 0  # related terms that follow each noun

    def terms(self, text: str) -> Iterator[str]:
        sentences = [
            tokens[start : start + _LONGEST_SENTENCE]
            for tokens in map(_TOKEN.findall, _SENTENCE_END.split(text))
            for start in range(0, len(tokens), _LONGEST_SENTENCE)
        ]
        for tokens, tags in zip(sentences, self.tagger(sentences), strict=True):
            tagged = zip(tokens, tags, strict=True)
            yield from self._sentence_terms(
                [(_folded(token), _PARTS[tag[:2]]) for token, tag in tagged if tag[:2] in _PARTS]
            )

    def _sentence_terms(self, words: list[tuple[str, str]]) -> Iterator[str]:
        meanings: dict[str, Sense] = {}
        if self.senses or self.expansion:
            nouns = [_lemma(word, part) for word, part in words if part == "n"]
            meanings = choose_senses(nouns) if self.senses else _first_senses(nouns)
        for word, part in words:
            sense = meanings.get(_lemma(word, part)) if meanings and part == "n" else None
            if sense and self.senses:
                yield sense.name()
            else:
                yield _lemma(word, part) if self.lemmas else word
            if sense:
                yield from _related(sense, _lemma(word, part), self.senses)[: self.expansion]


def wordnet_tags(sentences: list[list[str]]) -> list[list[str]]:
    """Each word's commonest part of speech, whatever its context. An unknown word is a noun."""
    return [list(map(_commonest_tag, sentence)) for sentence in sentences]


def nltk_tags(sentences: list[list[str]]) -> list[list[str]]:
    return [[tag for _, tag in _nltk_tagger()(sentence)] for sentence in sentences]


TAGGERS: dict[str, Tagger] = {"wordnet": wordnet_tags, "nltk": nltk_tags}


@cache
def _nltk_tagger() -> Callable[[list[str]], list[tuple[str, str]]]:
    require_nltk()
    from nltk.tag import PerceptronTagger

    try:
        return PerceptronTagger().tag  # type: ignore[no-any-return]
    except LookupError:
        raise InputError(
            "NLTK's tagger is missing: run"
            " `python -m nltk.downloader averaged_perceptron_tagger_eng`"
        ) from None


@lru_cache(200_000)
def _commonest_tag(token: str) -> str:
    word = _folded(token)
    if word in _FUNCTION_WORDS or not word[:1].isalpha():
        return "X"
    uses = {part: sum(usage().get((_lemma(word, part), part), {}).values()) for part in _TAGS}
    return _TAGS[max(uses, key=uses.__getitem__)]


_folded = lru_cache(200_000)(fold_text)


@lru_cache(200_000)
def _lemma(word: str, part: str) -> str:
    return wordnet().morphy(word, part) or word


def _first_senses(nouns: list[str]) -> dict[str, Sense]:
    return {noun: senses_of(noun)[0] for noun in nouns if senses_of(noun)}


@lru_cache(100_000)
def _related(sense: Sense, noun: str, as_senses: bool) -> list[str]:
    """The noun's synonyms, then its ancestors, nearest first. A sense holds its synonyms."""
    ancestors = min(sense.hypernym_paths(), key=lambda path: [s.name() for s in path])[-2::-1]
    if as_senses:
        return [ancestor.name() for ancestor in ancestors]
    names = sense.lemma_names() + [ancestor.lemma_names()[0] for ancestor in ancestors]
    return [name.lower() for name in names if name.lower() != noun]
