"""Gather what the tagger and the code finder propose, with the evidence for each proposal."""

from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array
from mailfilter.features.sequences.tokens import Tokens
from mailfilter.features.sequences.traits import Traits
from mailfilter.features.sequences.values import Ranges, mixed, shapes_of
from mailfilter.models.extraction.calibration import EVIDENCE
from mailfilter.models.extraction.code_finder import CodeFinder
from mailfilter.models.extraction.shapes import Shapes
from mailfilter.models.extraction.tagger import Tagger

_LEADS = -3, 6  # beyond these, a lead says no more
_FAR_BEHIND = 4
_SHORT, _LONG = 6, 14  # characters; a short code has a known format by chance


class Candidates(NamedTuple):
    """They may overlap."""

    ranges: Ranges
    labels: Array
    evidence: Array  # candidate x EVIDENCE
    known_format: Array  # 0 to 1: whether it is a long code, formed just as a marked one


class Finders(NamedTuple):
    tagger: Tagger
    code_finder: CodeFinder
    shapes: Shapes

    def candidates(self, tokens: Tokens, traits: Traits) -> Candidates:
        """The codes come first, and then the spans that the tagger alone proposes."""
        tagged, coded = self.tagger.spans(tokens, traits), self.code_finder.scores(tokens, traits)
        tagged_keys, coded_keys = (mixed(*found.ranges, found.labels) for found in (tagged, coded))
        _, in_tagged, in_coded = np.intersect1d(tagged_keys, coded_keys, True, return_indices=True)
        alone = np.delete(np.arange(len(tagged.labels)), in_tagged)
        ranges = Ranges(*map(np.append, coded.ranges, tagged.ranges.take(alone)))
        labels = np.append(coded.labels, tagged.labels[alone])
        if not len(labels):
            return Candidates(ranges, labels, np.zeros((0, len(EVIDENCE))), np.zeros(0))

        is_code, in_code_field = (
            np.arange(len(labels)) < len(coded.labels),
            np.isin(labels, self.code_finder.labels),
        )
        agrees = np.isin(np.arange(len(labels)), in_coded)
        lead = np.append(np.zeros(len(coded.labels)), tagged.leads[alone])
        lead[in_coded] = tagged.leads[in_tagged]
        lead = lead.clip(*_LEADS)
        shapes = shapes_of(tokens, traits, ranges)
        strangeness = self.shapes.strangeness(shapes, labels)
        is_known = self.shapes.has_known_format(shapes, labels)
        evidence = {
            "tagged": ~is_code,
            "tagger's lead": lead * ~is_code,
            "tagger's lead up to 1": lead.clip(max=1) * ~is_code,
            "strangeness if tagged": strangeness * ~is_code,
            "no code, in a field of codes": in_code_field & ~is_code & ~is_known,
            "code": is_code,
            "code finder's score": np.pad(coded.scores, (0, len(alone))),
            "strangeness of a code": strangeness * is_code,
            "tagger agrees": agrees,
            "agreeing tagger's lead": lead * agrees,
            "behind the text's best code": np.pad(
                coded.behind.clip(max=_FAR_BEHIND), (0, len(alone))
            ),
        }
        table = np.column_stack([evidence[name] for name in EVIDENCE])
        distinctness = np.interp(shapes["length"], (_SHORT, _LONG), (0, 1))
        return Candidates(ranges, labels, table, distinctness * (is_known & in_code_field))
