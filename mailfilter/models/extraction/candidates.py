"""Gather what the tagger and the code finder propose, with the evidence for each proposal."""

from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array
from mailfilter.features.documents.words import number_keys
from mailfilter.features.sequences.tokens import Tokens
from mailfilter.features.sequences.traits import Traits
from mailfilter.features.sequences.values import Ranges, mixed, shapes_of
from mailfilter.models.extraction.calibration import EVIDENCE
from mailfilter.models.extraction.code_finder import CodeFinder
from mailfilter.models.extraction.marked import Marked
from mailfilter.models.extraction.shapes import Shapes
from mailfilter.models.extraction.tagger import Tagger

_LEADS = -3, 6  # beyond these, a lead says no more
_FAR_BEHIND = 4
_SHORT, _LONG = 8, 14  # characters; a short code has a known format by chance
_VARIED = 3  # characters that letters among digits are worth, and signs beside those


class Candidates(NamedTuple):
    """They may overlap."""

    ranges: Ranges
    labels: Array
    evidence: Array  # candidate x EVIDENCE
    strangeness: Array
    known_format: Array  # 0 to 1: whether it is a long code, formed just as a marked one


class Finders(NamedTuple):
    tagger: Tagger
    code_finder: CodeFinder
    shapes: Shapes

    @classmethod
    def fit(cls, data: Marked, tagger: Tagger) -> "Finders":
        return cls(tagger, CodeFinder.fit(data), Shapes.fit(data, len(tagger.scheme.labels)))

    def candidates(self, tokens: Tokens, traits: Traits) -> Candidates:
        """The codes come first, and then the spans that the tagger alone proposes."""
        tagged, coded = self.tagger.spans(tokens, traits), self.code_finder.scores(tokens, traits)
        tagged_keys, coded_keys = (mixed(*found.ranges, found.labels) for found in (tagged, coded))
        _, in_tagged, in_coded = np.intersect1d(tagged_keys, coded_keys, True, return_indices=True)
        alone = np.delete(np.arange(len(tagged.labels)), in_tagged)
        ranges = Ranges(*map(np.append, coded.ranges, tagged.ranges.take(alone)))
        labels = np.append(coded.labels, tagged.labels[alone])
        if not len(labels):
            return Candidates(
                ranges, labels, np.zeros((0, len(EVIDENCE))), np.zeros(0), np.zeros(0)
            )

        is_code = np.arange(len(labels)) < len(coded.labels)
        in_code_field = np.isin(labels, self.code_finder.labels)
        agrees = np.isin(np.arange(len(labels)), in_coded)
        lead = np.append(np.zeros(len(coded.labels)), tagged.leads[alone])
        lead[in_coded] = tagged.leads[in_tagged]
        lead = lead.clip(*_LEADS)
        shapes = shapes_of(tokens, traits, ranges)
        strangeness = self.shapes.strangeness(shapes, labels)
        is_known = self.shapes.has_known_format(shapes, labels)
        # Rivals matter as far as the field has just one value in a text.
        slots = mixed(tokens.owners[ranges.first], labels, is_code)
        score = np.append(coded.scores, lead[~is_code])
        behind = _best(score, slots) - _best(score, mixed(slots, shapes["spelling"]))
        is_lone = self.shapes.lone_shares[labels]
        evidence = {
            "tagged": ~is_code,
            "tagger's lead": lead * ~is_code,
            "strangeness if tagged": strangeness * ~is_code,
            "another value leads": (behind > 0) * is_lone * ~is_code,
            "no code, in a field of codes": in_code_field & ~is_code & ~is_known,
            "code": is_code,
            "code finder's score": score * is_code,
            "strangeness of a code": strangeness * is_code,
            "tagger agrees": agrees,
            "agreeing tagger's lead": lead * agrees,
            "behind the text's best code": behind.clip(max=_FAR_BEHIND) * is_lone * is_code,
        }
        table = np.column_stack([evidence[name] for name in EVIDENCE])
        variety = (shapes["letters"] > 0) * (shapes["digits"] > 0) * (1 + (shapes["signs"] > 0))
        distinctness = np.interp(shapes["length"] + _VARIED * variety, (_SHORT, _LONG), (0, 1))
        known_format = distinctness * (is_known & in_code_field) * np.exp(-strangeness)
        return Candidates(ranges, labels, table, strangeness, known_format)


def _best(scores: Array, keys: Array) -> Array:
    """For each item, the highest score among those with its key."""
    groups, firsts = number_keys(keys)
    best = scores[firsts]
    np.maximum.at(best, groups, scores)
    return np.asarray(best[groups])
