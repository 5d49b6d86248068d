"""A trained extraction model: it finds spans, and packs itself for the store.

It never changes, so threads may share it. The spans of a passage are in order, do not overlap,
and do not depend on the other passages of the call. A span's confidence is the chance that its
text is of the examples' kind, times the chance that it is right if so.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, tee
from typing import TypeVar

import numpy as np

from mailfilter.arrays import Array, pack, unpack
from mailfilter.errors import InputError, OutdatedModel, StoreError
from mailfilter.features.sequences.observations import Vocabulary
from mailfilter.features.sequences.tokens import Passage, Tokens, tokenize
from mailfilter.features.sequences.traits import describe
from mailfilter.models.extraction.calibration import calibrated, chance
from mailfilter.models.extraction.candidates import Finders
from mailfilter.models.extraction.code_finder import CodeFinder
from mailfilter.models.extraction.examples import Example, Span
from mailfilter.models.extraction.relevance import Relevance
from mailfilter.models.extraction.scheme import Scheme
from mailfilter.models.extraction.shapes import Shapes
from mailfilter.models.extraction.tagger import Tagger
from mailfilter.models.extraction.user_patterns import UserPattern
from mailfilter.settings.extraction import ExtractionSettings

FORMAT = 2
LIKELY = ExtractionSettings.extraction_confidence

_BATCH_CHARACTERS = 200_000  # enough to spread NumPy's cost for each call
_WORD_CHARACTERS = 5

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class ExtractionModel:
    as_words: bool  # whether it learned from ready-made words, and so knows no layout or topic
    finders: Finders
    evidence_weights: Array
    relevance: Relevance
    leniency: float = 0.0  # added to the log-odds of relevance
    patterns: Sequence[UserPattern] = ()

    @property
    def scheme(self) -> Scheme:
        return self.finders.tagger.scheme

    @property
    def fields(self) -> list[str]:
        return sorted({*self.scheme.labels, *(pattern.label for pattern in self.patterns)})

    def predict(self, examples: Iterable[Example], minimum: float = LIKELY) -> Iterator[Example]:
        """The examples with the spans that the model finds in place of their own."""
        examples, ahead = tee(examples)
        found = self.spans((example.passage for example in ahead), minimum)
        for example, spans in zip(examples, found, strict=True):
            yield Example(example.id, example.passage, spans, self.scheme.plain)

    def spans(self, passages: Iterable[Passage], minimum: float = LIKELY) -> Iterator[list[Span]]:
        """Those of each passage that reach the `minimum` confidence.

        It does not apply where a tag is wanted for every word: to plain tags, and to the
        ready-made words that a model learned from.
        """
        for batch in _batches(passages):
            wants_tags = [self.as_words and not isinstance(passage, str) for passage in batch]
            minima = np.where(self.scheme.plain | np.array(wants_tags), 0, minimum)
            found = self._learned_spans(tokenize(batch, self.as_words), minima)
            if not self.patterns and not len(self.finders.code_finder.labels):
                yield from found
                continue
            for passage, spans in zip(batch, found, strict=True):
                trusted = (p for p in self.patterns if p.confidence >= minimum)
                matches = [s for p in trusted if isinstance(passage, str) for s in p.spans(passage)]
                yield _without_overlaps(matches, spans)

    def tag(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        """The tagger's tag for each word: a plain one if the model learned those, else IOB2."""
        tagged: list[list[str]] = []
        for batch in _batches(sentences):
            tokens = tokenize(batch, self.as_words)
            tags = (
                self.finders.tagger.tags(tokens, describe(tokens)).tolist()
                if len(tokens.starts)
                else []
            )
            tagged += _split(tags, tokens.bounds)
        return tagged

    def with_own_labels(self, examples: Sequence[Example]) -> list[Example]:
        """Marked examples, with labels that differ from the model's in letter case respelled."""
        if any(example.plain != self.scheme.plain for example in examples):
            kinds = ("marks spans", "gives each word a plain tag")
            ours, theirs = kinds[::-1] if self.scheme.plain else kinds
            raise InputError(f"the model {ours}, but this data {theirs}")
        own = {label.casefold(): label for label in self.fields}
        own |= {label: label for label in self.fields}

        def respelled(span: Span) -> Span:
            label = own.get(span.label) or own.get(span.label.casefold(), span.label)
            return span._replace(label=label)

        return [example._replace(spans=[*map(respelled, example.spans)]) for example in examples]

    def _learned_spans(self, tokens: Tokens, minima: Array) -> list[list[Span]]:
        if not len(tokens.starts):
            return [[] for _ in minima]
        traits = describe(tokens)
        found = self.finders.candidates(tokens, traits)
        texts = tokens.owners[found.ranges.first]
        confidences = calibrated(found.evidence, found.labels, self.evidence_weights)
        if not self.as_words and len(texts):
            codes = self.finders.code_finder.labels
            log_odds = self.relevance.log_odds(tokens, traits, found, confidences, codes)
            confidences *= chance(log_odds + self.leniency)[texts]
        confidences = confidences.round(3)
        kept = np.flatnonzero(confidences >= minima[texts])
        kept = kept[np.argsort(found.ranges.first[kept], kind="stable")]
        (first, last), origins = found.ranges.take(kept), tokens.origins[texts[kept]]
        labels = np.array(self.scheme.labels, object)[found.labels[kept]]
        columns = (
            tokens.starts[first] - origins,
            tokens.ends[last] - origins,
            labels,
            confidences[kept],
        )
        spans = list(map(Span, *(column.tolist() for column in columns)))
        return _split(spans, first.searchsorted(tokens.bounds))

    def to_bytes(self) -> bytes:
        tagger, code_finder, shapes = self.finders
        facts, arrays = tagger.state()
        facts |= {"format": FORMAT, "as_words": self.as_words, "patterns": self.patterns}
        facts["leniency"] = self.leniency
        arrays |= {
            "code_labels": code_finder.labels,
            "code_keys": code_finder.vocabulary.keys,
            "code_weights": code_finder.weights,
            "evidence_weights": self.evidence_weights,
        }
        return pack(facts, arrays | shapes._asdict() | self.relevance._asdict())

    @classmethod
    def from_bytes(cls, data: bytes) -> "ExtractionModel":
        facts, arrays = unpack(data)
        if facts["format"] != FORMAT:
            error = OutdatedModel if facts["format"] < FORMAT else StoreError
            raise error("another release built this model; run `mailfilter retrain`")
        code_keys = Vocabulary(arrays["code_keys"])
        finders = Finders(
            Tagger.restore(facts, arrays),
            CodeFinder(arrays["code_labels"], code_keys, arrays["code_weights"]),
            Shapes(*(arrays[name] for name in Shapes._fields)),
        )
        relevance = Relevance(*(arrays[name] for name in Relevance._fields))
        patterns = [UserPattern(*pattern) for pattern in facts["patterns"]]
        weights = arrays["evidence_weights"]
        return cls(facts["as_words"], finders, weights, relevance, facts["leniency"], patterns)


def _batches(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    batch: list[Passage] = []
    size = 0
    for passage in passages:
        batch.append(passage)
        size += 1 + len(passage) * (1 if isinstance(passage, str) else _WORD_CHARACTERS)
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _split(items: list[_Item], bounds: Array) -> list[list[_Item]]:
    return [items[low:high] for low, high in pairwise(bounds.tolist())]


def _without_overlaps(matches: list[Span], learned: list[Span]) -> list[Span]:
    """What a user's pattern matches goes first, and then the surest."""
    kept: list[Span] = []
    for span in matches + sorted(learned, key=lambda span: -span.confidence):
        at = bisect(kept, span)
        if all(o.end <= span.start or span.end <= o.start for o in kept[max(at - 1, 0) : at + 1]):
            kept.insert(at, span)
    return kept
