"""Changes to a site model as bytes, for other processes to make too.

A delta holds the labels' hashed features, not the weights that changed: it is a tenth of the
size, and holds no text.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mailfilter.arrays import Indices
from mailfilter.compressing import compressed, zstd
from mailfilter.errors import StoreError
from mailfilter.features.weighting.base import Bag
from mailfilter.models.spam.calibration import Sign
from mailfilter.models.spam.feature_tables import Features
from mailfilter.models.spam.labels import Effect, Label, Mark
from mailfilter.models.spam.site import SiteModel


class Change(NamedTuple):
    label: Label
    effect: Effect
    is_undone: bool = False


class Delta(NamedTuple):
    changes: list[Change]
    observations: list[tuple[float, Sign]]  # for the calibration, after the changes

    def redo(self, model: SiteModel) -> None:
        for label, effect, is_undone in self.changes:
            (model.undo if is_undone else model.redo)(label, effect)
        for score, sign in self.observations:
            model.shared.calibration.observe(score, sign)


def encode(delta: Delta) -> bytes:
    described = [
        [*label[:5], label.evidence.tolist(), label.mark and label.mark.as_json(), *rest]
        for label, effect, is_undone in delta.changes
        for rest in [(effect.as_json(), is_undone)]
    ]
    needed = [label.features if e.step != "none" else () for label, e, _ in delta.changes]
    data = json.dumps([described, delta.observations]).encode() + b"\0" + joined(needed).tobytes()
    return compressed(data)


def decode(data: bytes) -> Delta:
    try:
        facts, _, numbers = zstd.decompress(data).partition(b"\0")
    except zstd.ZstdError as error:
        raise StoreError(f"a stored model is damaged ({error}); run `mailfilter retrain`") from None
    described, observations = json.loads(facts)
    all_features = split(np.frombuffer(numbers, np.int32).copy())
    changes = list(map(_change, described, all_features))
    return Delta(changes, [(score, Sign(sign)) for score, sign in observations])


def joined(messages: Sequence[Features]) -> Indices:
    """The features of some messages as one array, each piece preceded by its size."""
    pieces: list[Any] = [np.empty(0, np.int32)]
    for features in messages:
        pieces.append([len(features)])
        for slots, counts, header in features:
            pieces += [[len(slots), len(counts), header], slots, counts.view(np.int32)]
    return np.concatenate(pieces, dtype=np.int32)


def split(numbers: Indices) -> list[Features]:
    messages, at = [], 0
    while at < len(numbers):
        bags, columns, at = [], int(numbers[at]), at + 1
        for _ in range(columns):
            slots, counts, header = numbers[at : at + 3].tolist()
            start, at = at + 3, at + 3 + slots + counts
            counted = numbers[start + slots : at].view(np.float32)
            bags.append(Bag(numbers[start : start + slots], counted, header))
        messages.append(tuple(bags))
    return messages


def _change(described: list[Any], features: Features) -> Change:
    key, owner, y, origin, at, evidence, mark, effect, is_undone = described
    slots, mark = np.array(evidence, np.int32), mark and Mark.from_json(mark)
    label = Label(key, owner, y, origin, at, features, slots, mark)
    return Change(label, Effect.from_json(effect), is_undone)
