"""A whole site model as bytes, in parts that need little memory beside the model itself."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mailfilter.arrays import pack, unpack
from mailfilter.errors import StoreError
from mailfilter.models.spam.deltas import joined, split
from mailfilter.models.spam.hard_cases import HardCases, Lesson
from mailfilter.models.spam.recipe import VERSION, Recipe
from mailfilter.models.spam.site import SiteModel
from mailfilter.models.spam.tuning import Tuning

_SLOTS_A_PART = 1 << 18
_HARD_CASES_A_PART = 100


def snapshot(model: SiteModel) -> Iterator[bytes]:
    shared, counts = model.shared, model.evidence.counts
    used = np.flatnonzero(counts.view(np.int64))
    yield pack(_facts(model), {"evidence_slots": used, "evidence": counts[used]})
    hard = list(shared.hard_cases)
    for start in range(0, len(hard), _HARD_CASES_A_PART):
        lessons = hard[start : start + _HARD_CASES_A_PART]
        described = [[key, y, margin] for key, _, y, margin in lessons]
        yield pack({"hard": described}, {"features": joined([each.features for each in lessons])})
    for number, column in enumerate(shared.columns):
        for start in range(0, column.learner.size, _SLOTS_A_PART):
            mask, values = column.block(start, start + _SLOTS_A_PART)
            yield pack({"block": [number, start]}, {"mask": mask, "values": values})


def outdated_recipe(first_part: bytes) -> Recipe | None:
    """The recipe of a model that was made with other features than this program computes."""
    facts, _ = unpack(first_part)
    return Recipe(facts["learner"], facts["features"]) if facts["version"] < VERSION else None


def is_successor(first_part: bytes | None, model: SiteModel) -> bool:
    """Whether it starts a model that was built afresh, and that this program can use."""
    facts = unpack(first_part)[0] if first_part else {}
    return facts.get("version") == VERSION and facts["lineage"] != model.lineage


def restore(model: SiteModel | None, part: bytes, tuning: Tuning) -> SiteModel:
    """Change a model by one part. The first part of another model gives a new object.

    So a failure half-way leaves the old model whole, or at worst partly up to date, while the
    usual snapshot, which only sums up deltas, needs no second copy in memory.
    """
    facts, arrays = unpack(part)
    if facts.get("version", VERSION) != VERSION:
        age = "a newer" if facts["version"] > VERSION else "an older"
        raise StoreError(f"the stored model is from {age} mailfilter; upgrade or restart this one")
    if model is None or facts.get("lineage", model.lineage) != model.lineage:
        model = SiteModel(Recipe(facts["learner"], facts["features"]), tuning)
        model.lineage = facts["lineage"]
    shared = model.shared
    if "block" in facts:
        number, start = facts["block"]
        shared.columns[number].put_block(start, arrays["mask"], arrays["values"])
    elif "hard" in facts:
        for (key, y, margin), features in zip(
            facts["hard"], split(arrays["features"]), strict=True
        ):
            shared.hard_cases.add(Lesson(key, features, y, margin))
    else:
        for column, scalars in zip(shared.columns, facts["scalars"], strict=True):
            column.weighting.scalars, column.learner.scalars = scalars
        shared.spam, shared.ham = facts["labels"]
        shared.calibration.restore(facts["calibration"])
        shared.hard_cases = HardCases(tuning.hard_cases)
        model.evidence.counts = np.zeros(model.evidence.counts.shape, np.float32)
        model.evidence.counts[arrays["evidence_slots"]] = arrays["evidence"]
        model.restore(facts)
    return model


def _facts(model: SiteModel) -> dict[str, Any]:
    shared = model.shared
    return model.as_json() | {
        "version": VERSION,
        "lineage": model.lineage,
        "learner": model.recipe.learner,
        "features": model.recipe.features,
        "labels": [shared.spam, shared.ham],
        "scalars": [[c.weighting.scalars, c.learner.scalars] for c in shared.columns],
        "calibration": shared.calibration.as_json(),
    }
