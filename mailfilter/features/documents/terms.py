"""Count the terms of documents, for category models.

A term's key holds its kind above a 32-bit hash, so the same word in the title and in the text
are two terms. Stored models depend on the keys: a change needs a new version of their recipe.
"""

import re
import unicodedata
import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import Stemmer
from scipy import sparse

from mailfilter.arrays import Array
from mailfilter.features import grams
from mailfilter.features.documents.linguistics import Linguist
from mailfilter.features.documents.words import Words, number_keys, split_words
from mailfilter.features.folding import fold
from mailfilter.mail.view import View


class Kind(NamedTuple):
    weight: float  # the length that the terms of this kind have together, relative to the words
    least_documents: int = 1  # that must hold a term for it to be kept


# The place of a kind is part of its keys, so new kinds go last.
KINDS = {
    "values": Kind(1.0),  # of documents that are vectors already
    "words": Kind(1.0),
    "title": Kind(0.35),
    "opening": Kind(0.4),
    "pairs": Kind(0.5, 2),
    "numbers": Kind(0.15),
    "people": Kind(0.5),
    "links": Kind(0.5),
    **dict.fromkeys(("ngrams", "chars", "osb", "sbph"), Kind(1.0, 2)),
    "title-chars": Kind(0.25, 2),
    "opening-chars": Kind(0.4, 2),
    "sender": Kind(0.25),
}
KIND_NAMES = list(KINDS)

_WINDOWS = {"pairs": grams.osb(2), **grams.REPRESENTATIONS}
_OPENING_WORDS = 30
_OPENING_CHARACTERS = 150
_TITLE_REPEATS = 2
_MOST_CHARACTERS = 4000  # of a text, for character n-grams
_ADDRESS = re.compile(r"[^\s<>,;:\"'()]+")
# What lies between spaces and punctuation. `\w` would break a word at an Indic vowel sign.
_WRITTEN_WORD = re.compile(r"[^\s!-@\[-`{-¬®-¿،؛؟।\u2010-\u205e\ud800-\udfff]+")


class Terms(NamedTuple):
    counts: Any  # CSR: a row for each document, a column for each key
    keys: Array
    spellings: list[str]  # of the words and the people, each hashed by `hash_of`
    embeddings: Array | None = None  # a row for each document

    def rows(self, chosen: Array | slice) -> "Terms":
        embeddings = None if self.embeddings is None else self.embeddings[chosen]
        return self._replace(counts=self.counts[chosen], embeddings=embeddings)


def hash_of(spellings: Iterable[str]) -> Array:
    return np.array([zlib.crc32(s.encode(errors="replace")) for s in spellings], np.uint64)


def only_words(name: str) -> str:
    """The words of an address or of a folder's name, without digits, initials and punctuation."""
    return " ".join(w for w in _WRITTEN_WORD.findall(name) if len(w) > 1 or not w.isascii())


def kind_of(keys: Array) -> Array:
    return (keys >> np.uint64(32)).astype(np.uint8)


def spell(keys: Array, spellings: Sequence[str]) -> list[str]:
    """Each key as text if it is a word, a person or a vector's index, and else ''."""
    by_hash = dict(zip(hash_of(spellings).tolist(), spellings, strict=True))
    readers: dict[str, Callable[[int], str]] = {
        "words": by_hash.__getitem__,
        "people": by_hash.__getitem__,
        "values": str,
    }
    kinds = (KIND_NAMES[kind] for kind in kind_of(keys).tolist())
    return [
        readers[kind](key & 0xFFFFFFFF) if kind in readers else ""
        for kind, key in zip(kinds, keys.tolist(), strict=True)
    ]


def vector_terms(vectors: Sequence[Sequence[Sequence[float]]]) -> Terms:
    """From documents that are lists of (index, value)."""
    entries = np.array([entry for vector in vectors for entry in vector]).reshape(-1, 2)
    starts = np.cumsum([0, *map(len, vectors)])
    counts, keys = _tally(entries[:, 0].astype(np.uint64), starts, entries[:, 1])
    return Terms(counts.tocsr(), keys, [])


def count_terms(
    views: Sequence[View], kinds: Collection[str], language: str, linguist: Linguist | None = None
) -> Terms:
    """`language` names a Snowball stemmer, or is '' to leave words as they are."""
    reading = _Reading(views, language, linguist, _TITLE_REPEATS if "title" in kinds else 1)
    blocks, keys = [], []
    for number, kind in enumerate(KINDS):
        if kind in kinds:
            counts, hashes = reading.count(kind)
            blocks.append(counts)
            keys.append(hashes | np.uint64(number << 32))
    spellings = reading.stems + (reading.people.spellings if "people" in kinds else [])
    return Terms(sparse.hstack(blocks, "csc").tocsr(), np.concatenate(keys), spellings)


class _Reading:
    """The words of some documents: for each its title, then its text."""

    def __init__(
        self, views: Sequence[View], language: str, linguist: Linguist | None, title_repeats: int
    ) -> None:
        self._views = views
        self._title_repeats = title_repeats
        texts = [text for view in views for text in (view.subject, view.text)]
        # Stemming each distinct folded word is faster, but only English rules can do without
        # the accents and the Greek and Cyrillic letters that folding takes away.
        is_stemmed = language not in ("", "english") and not linguist
        if is_stemmed:
            texts = _stemmed_texts(texts, language)
        self._words = Words.of(map(linguist.terms, texts)) if linguist else split_words(texts)
        self.stems = _stems(self._words.spellings, language, is_stemmed)
        self._units = hash_of(self.stems)[self._words.ids]
        self._starts = self._words.starts[::2]

    @cached_property
    def people(self) -> Words:
        return Words.of(map(_people, self._views))

    def count(self, kind: str) -> tuple[Any, Array]:
        """A CSC matrix of counts, and the hash that each of its columns stands for."""
        titles = np.diff(self._words.starts)[::2]
        match kind:
            case "words":
                repeats = np.tile(np.array([self._title_repeats, 1], np.float32), len(titles))
                return _tally(
                    self._units, self._starts, repeats.repeat(np.diff(self._words.starts))
                )
            case "title":
                return self._first_words(titles)
            case "opening":
                return self._first_words(np.minimum(titles + _OPENING_WORDS, np.diff(self._starts)))
            case "numbers":
                spellings, ids = self._words.spellings, self._words.ids
                places = np.flatnonzero(np.array([word.isdigit() for word in spellings], bool)[ids])
                return _tally(hash_of(spellings)[ids[places]], places.searchsorted(self._starts))
            case "people":
                return _tally_words(self.people)
            case "sender":
                senders = [only_words(view.header("from")) for view in self._views]
                return _tally_words(split_words(senders))
            case "links":
                return _tally_words(split_words([_addresses(view) for view in self._views]))
            case "title-chars":
                return _tally_beginnings(self._views, 0)
            case "opening-chars":
                return _tally_beginnings(self._views, _OPENING_CHARACTERS)
            case "chars":
                codes = [fold(f"{v.subject} {v.text[:_MOST_CHARACTERS]}") for v in self._views]
                return _tally_windows(np.concatenate(codes), np.cumsum([0, *map(len, codes)]), kind)
        return _tally_windows(self._units, self._starts, kind)

    def _first_words(self, lengths: Array) -> tuple[Any, Array]:
        starts = np.append(0, lengths.cumsum())
        places = np.arange(starts[-1]) + np.repeat((self._starts - starts)[:-1], lengths)
        return _tally(self._units[places], starts)


def _stemmed_texts(texts: list[str], language: str) -> list[str]:
    stem = Stemmer.Stemmer(language).stemWord
    written = (unicodedata.normalize("NFKC", text).lower() for text in texts)
    return [_WRITTEN_WORD.sub(lambda word: stem(word[0]), text) for text in written]


def _stems(words: list[str], language: str, is_stemmed: bool) -> list[str]:
    """A number is cut down to its length. A WordNet sense, which has dots, stays as it is."""
    if not language:
        return words
    stems = words if is_stemmed else Stemmer.Stemmer(language, 0).stemWords(words)
    return [
        "0" * len(word) if word.isdigit() else word if "." in word else stem
        for word, stem in zip(words, stems, strict=True)
    ]


def _people(view: View) -> list[str]:
    senders, recipients, copies = (_mailboxes(view.header(name)) for name in ("from", "to", "cc"))
    people = [f"from:{address}" for address in senders]
    people += [f"from:{address[address.rindex('@') :]}" for address in senders]
    people += [f"to:{address}" for address in recipients + copies]
    if recipients:
        people.append(f"only-to:{','.join(sorted(recipients))}")
    if mailing_list := view.header("list-id"):
        people.append(f"list:{mailing_list.rpartition('<')[2].rstrip('>').lower()}")
    return people


def _mailboxes(header: str) -> list[str]:
    return [word for word in _ADDRESS.findall(header.lower()) if "@" in word]


def _addresses(view: View) -> str:
    return " ".join(line.partition("\t")[0] for line in view.links.splitlines())


def _tally_words(words: Words) -> tuple[Any, Array]:
    return _tally(hash_of(words.spellings)[words.ids], words.starts)


def _tally_beginnings(views: Sequence[View], length: int) -> tuple[Any, Array]:
    """Character n-grams. Digits are all alike, so ticket and course numbers match by form."""
    texts = [fold(f"^{view.subject} {view.text[:length]}") for view in views]
    codes = np.concatenate(texts)
    codes[(codes >= ord("0")) & (codes <= ord("9"))] = ord("0")
    return _tally_windows(codes, np.cumsum([0, *map(len, texts)]), "chars")


def _tally_windows(units: Array, starts: Array, kind: str) -> tuple[Any, Array]:
    patterns = _WINDOWS[kind].patterns
    zones = np.column_stack([starts[:-1], starts[1:], np.zeros(len(starts) - 1)]).astype(np.int32)
    hashes = grams.hash_windows(units, zones, patterns, 31).astype(np.uint64)
    reaches = [pattern.bit_length() - 1 for pattern in patterns.tolist()]
    lengths = np.maximum(np.diff(starts)[:, None] - reaches, 0).sum(axis=1)
    return _tally(hashes, np.append(0, lengths.cumsum()))


def _tally(hashes: Array, starts: Array, amounts: Array | None = None) -> tuple[Any, Array]:
    columns, firsts = number_keys(hashes)
    amounts = np.ones(len(hashes), np.float32) if amounts is None else amounts
    entries = amounts.astype(np.float32, copy=False), columns, starts.astype(np.int32)
    # By column the repeats lie side by side, and are added up without a sort.
    counts = sparse.csr_array(entries, shape=(len(starts) - 1, len(firsts))).tocsc()
    counts.sum_duplicates()
    return counts, hashes[firsts]
