"""How strange a value looks for its field: FONT-SIZE, say, where every order number has a digit.

Each aspect of shape that no marked value had costs the logarithm of how unlikely a new one is.
That is estimated as Good and Turing do, from the number of shapes that were seen only once.
"""

from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array
from mailfilter.features.sequences.traits import Traits
from mailfilter.features.sequences.values import mixed, shapes_of
from mailfilter.models.extraction.marked import Marked


class Shapes(NamedTuple):
    shape_keys: Array  # sorted keys of a field, an aspect and its value
    formats: Array  # sorted keys of a field and a value's mask
    novelty_costs: Array  # aspect x field
    lone_shares: Array  # for each field: of the texts that have it, the share with just one value

    @classmethod
    def fit(cls, data: Marked, fields: int) -> "Shapes":
        shapes = shapes_of(data.tokens, data.traits, data.values)
        _, distinct = np.unique(mixed(data.labels, shapes["spelling"]), return_index=True)
        keys, labels = _keys(shapes, data.labels), data.labels[distinct]
        costs = []
        for row in keys[:, distinct]:
            _, where, counts = np.unique(row, return_index=True, return_counts=True)
            once = np.bincount(labels[where], counts == 1, fields)
            costs.append(np.log((np.bincount(labels, minlength=fields) + 1) / (once + 1)))
        formats = np.unique(mixed(data.labels, shapes["mask"]))
        return cls(np.unique(keys), formats, np.array(costs), _lone_shares(data, shapes, fields))

    def strangeness(self, shapes: Traits, labels: Array) -> Array:
        is_new = ~_among(_keys(shapes, labels), self.shape_keys)
        return np.asarray((self.novelty_costs[:, labels] * is_new).sum(axis=0))

    def has_known_format(self, shapes: Traits, labels: Array) -> Array:
        """Whether each value is formed sign for sign as a marked one."""
        return _among(mixed(labels, shapes["mask"]), self.formats)


def _lone_shares(data: Marked, shapes: Traits, fields: int) -> Array:
    slots = data.tokens.owners[data.values.first] * fields + data.labels
    _, distinct = np.unique(mixed(slots, shapes["spelling"]), return_index=True)
    filled, counts = np.unique(slots[distinct], return_counts=True)
    texts = np.bincount(filled % fields, minlength=fields)
    return np.asarray(np.bincount(filled % fields, counts == 1, fields) / texts.clip(1))


def _among(keys: Array, ordered: Array) -> Array:
    return np.asarray(ordered.take(ordered.searchsorted(keys), mode="clip") == keys)


def _keys(shapes: Traits, labels: Array) -> Array:
    """Aspect x value."""
    spelled = (
        shapes["digits"] > 0,
        np.log2(shapes["length"]).astype(int),
        np.minimum(shapes["words"], 5),
        # INV-220913 is another kind of code than AST-418031.
        shapes["leading letters"] * (shapes["digits"] > 0) * (shapes["words"] == 1),
        *(shapes[name] for name in ("letters", "signs", "opening")),
    )
    # "120.50 EUR" is an amount as much as "€1,240.00" is.
    aspects = [(aspect + 1) * ~shapes["quantity"] for aspect in spelled]
    aspects += [shapes[name] for name in ("lines", "pattern", "cut")]
    return np.array([mixed(number, labels, aspect) for number, aspect in enumerate(aspects)])
