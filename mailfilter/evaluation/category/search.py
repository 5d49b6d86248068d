"""Best-model retrieval: rank kernels and settings by leave-one-out, then confirm the leaders.

A fifth of the documents is reserved. On the rest, a small set gets exact leave-one-out, and a
larger one an estimate from a single training run: each score without the document's own part.
That is the xi-alpha estimate with each document's own k(x, x) for the radius. It errs low.
"""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from mailfilter.errors import InputError
from mailfilter.evaluation.folds import held_out
from mailfilter.evaluation.metrics import Contingency
from mailfilter.models.category.dataset import Dataset
from mailfilter.models.category.model import CategoryModel
from mailfilter.models.category.recipe import Recipe
from mailfilter.models.category.scorers import Scores

_MOST_FOR_EXACT = 60
_FINALISTS = 3

_KERNELS = (
    {"kernel": "linear"},
    {"kernel": "polynomial", "degree": 2},
    {"kernel": "polynomial", "degree": 3},
    {"kernel": "rbf", "gamma": 0.5},
    {"kernel": "rbf", "gamma": 2.0},
    {"kernel": "tanh", "gamma": 0.5},
)
_SLACKS = (0.5, 4.0)


class Trial(NamedTuple):
    recipe: Recipe
    leave_one_out: float | None  # micro-F1; None for the recipe that the search set out from
    reserved: float


class Search(NamedTuple):
    trials: list[Trial]  # the starting recipe, then the candidates from the best down
    is_exact: bool

    @property
    def chosen(self) -> Trial:
        """Of the leading candidates and the start, the best on the reserved documents.

        The estimate favours a small C, so its first choice is not always the best. A tie
        keeps the start: on a few documents, ties are the rule and say nothing for a change.
        """
        start, *candidates = self.trials
        return max([start, *candidates[:_FINALISTS]], key=lambda trial: trial.reserved)

    def as_json(self) -> dict[str, Any]:
        trials = [
            trial._asdict() | {"recipe": asdict(trial.recipe), "chosen": trial is self.chosen}
            for trial in self.trials
        ]
        return {"exact": self.is_exact, "trials": trials}


def search(
    data: Dataset, start: Recipe, progress: Callable[[list[Recipe]], Iterable[Recipe]] = iter
) -> Search:
    is_reserved = held_out(data.strata(), 0.2, data.groups.tolist())
    if not is_reserved.any():
        raise InputError("a search needs two examples or more of some category")
    working, reserved = data.rows(~is_reserved), data.rows(is_reserved)
    is_exact = len(working.truth) <= _MOST_FOR_EXACT
    trials = []
    for recipe in progress(_candidates(start)):
        model, scores = estimated_leave_one_out(working, recipe)
        if is_exact:
            scores = exact_leave_one_out(working, recipe)
        confirmed = _f1(model, model.scores(reserved.terms), reserved)
        trials.append(Trial(recipe, _f1(model, scores, working), confirmed))
    trials.sort(key=lambda trial: -(trial.leave_one_out or 0))
    model, _ = CategoryModel.fit_scores(working, start)
    baseline = Trial(start, None, _f1(model, model.scores(reserved.terms), reserved))
    return Search([baseline, *trials], is_exact)


def estimated_leave_one_out(data: Dataset, recipe: Recipe) -> tuple[CategoryModel, Scores]:
    model, own_parts = CategoryModel.fit_scores(data, recipe)
    scores = model.scores(data.terms)
    return model, scores._replace(values=scores.values - own_parts)


def exact_leave_one_out(data: Dataset, recipe: Recipe) -> Scores:
    """Each document's scores from a model that was trained on all the others."""
    scores = []
    for is_left_out in np.eye(len(data.truth), dtype=bool):
        model, _ = CategoryModel.fit_scores(data.rows(~is_left_out), recipe)
        scores.append(model.scores(data.terms.rows(is_left_out)))
    return Scores.joined(scores)


def _candidates(start: Recipe) -> list[Recipe]:
    # Log-odds scaling has read every label, and would flatter the estimate.
    return [start.changed(**kernel, c=c, log_odds=False) for kernel in _KERNELS for c in _SLACKS]


def _f1(model: CategoryModel, scores: Scores, data: Dataset) -> float:
    return Contingency.of(data.truth, model.calibration.decide(scores)[0]).f1
