"""Train the learner that a recipe names on vectors, whatever the number of categories."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mailfilter.arrays import Array, Floats
from mailfilter.errors import InputError
from mailfilter.learners.dual import Plane, fit_dual
from mailfilter.learners.kernel import Kernel, fit_kernel
from mailfilter.learners.registry import LEARNERS
from mailfilter.learners.structured import fit_classes
from mailfilter.models.category.recipe import STRUCTURED_LEARNERS, Recipe
from mailfilter.models.category.scorers import KernelScorer, LinearScorer, Scorer

_MOST_SVM_PASSES = 200
_SMOOTHING = 0.25  # documents added to each count of the log-odds
_LEAST_LOG_ODDS = 0.5
_NEGLIGIBLE = 1e-3  # of a category's largest weight


class Fit(NamedTuple):
    scorer: Scorer
    own_parts: Array  # document x category, as in `Plane`; zero but for the dual learners


def fit_scorer(
    vectors: Any,
    truth: Array,
    categories: Sequence[str],
    emphasis: Array,
    recipe: Recipe,
    priors: Any = None,
) -> Fit:
    """`truth` is document x category.

    For the dual learners, `emphasis` scales each document's cost, and the linear ones start from
    `priors`: sparse weights, a row for each category.
    """
    if recipe.kernel != "linear":
        kernel = kernel_of(recipe)
        costs = np.column_stack([_costs(members, emphasis, recipe) for members in truth.T])
        found = fit_kernel(vectors, _signs(truth), costs, kernel, recipe.budget, recipe.passes)
        bias = np.zeros(len(categories), np.float32)
        support = vectors[found.members]
        return Fit(
            KernelScorer(support, bias, found.coefficients, kernel, recipe.budget), found.own_parts
        )
    if recipe.learner in STRUCTURED_LEARNERS:
        return _collect(_structured(vectors, truth, categories, recipe), truth.shape)
    return _collect(_one_against_all(vectors, truth, emphasis, recipe, priors), truth.shape)


def kernel_of(recipe: Recipe) -> Kernel:
    return Kernel(recipe.kernel, recipe.gamma, recipe.degree)


def _one_against_all(
    vectors: Any, truth: Array, emphasis: Array, recipe: Recipe, priors: Any
) -> Iterator[Plane]:
    scaling = _LogOddsScaling(vectors) if recipe.log_odds else None
    for category, members in enumerate(truth.T):
        prior = 0.0 if priors is None else priors[[category]].toarray()[0]
        if not members.any():
            yield Plane(np.zeros(vectors.shape[1], np.float32), -9.0)
        elif scaling:
            scales = scaling.scales(members)
            parts = vectors.data * scales.take(vectors.indices), vectors.indices, vectors.indptr
            scaled = sparse.csr_array(parts, vectors.shape)
            plane = _binary(scaled, members, emphasis, recipe, prior / scales)
            yield plane._replace(weights=plane.weights * scales)
        else:
            yield _binary(vectors, members, emphasis, recipe, prior)


class _LogOddsScaling:
    """Stretch the terms that tell a category from the rest, so that they cost the learner less.

    After Wang and Manning's NB-SVM (2012), but by the root of the log-odds, which does as well
    as their blend with a plain model. Vectors keep their mean squared length.
    """

    def __init__(self, vectors: Any) -> None:
        self._vectors = vectors
        self._holding = self._documents_with_term(vectors)
        squares = np.bincount(vectors.indices, vectors.data**2, vectors.shape[1])
        self._energy = (squares / (squares.sum() or 1)).astype(np.float32)

    def scales(self, members: Array) -> Floats:
        inside = self._documents_with_term(self._vectors[members])
        inside, outside = inside + _SMOOTHING, self._holding - inside + _SMOOTHING
        strength = np.abs(np.log(inside / outside * (outside.sum() / inside.sum())))
        strength += _LEAST_LOG_ODDS
        return np.asarray(np.sqrt(strength / (strength @ self._energy or 1)))

    @staticmethod
    def _documents_with_term(vectors: Any) -> Floats:
        return np.bincount(vectors.indices, minlength=vectors.shape[1]).astype(np.float32)


def _binary(
    vectors: Any, members: Array, emphasis: Array, recipe: Recipe, prior: Array | float
) -> Plane:
    signs = _signs(members)
    if recipe.learner in ("svm-dual", "hyperplane"):
        is_svm = recipe.learner == "svm-dual"
        passes = _MOST_SVM_PASSES if is_svm else recipe.passes
        return fit_dual(vectors, signs, _costs(members, emphasis, recipe), is_svm, passes, prior)
    learner = LEARNERS[recipe.learner](vectors.shape[1])
    if recipe.c and hasattr(learner, "c"):
        learner.c = recipe.c
    # Data often comes sorted by category, and an online learner would remember only the last.
    order = np.random.default_rng(0).permutation(len(signs))
    learner.fit(vectors[order], signs[order].astype(int))
    weights, bias = learner.weights_at(slice(None)), learner.scalars["bias"]
    # Categories compete, so their scores need one scale: the class means are put 2 apart.
    scores = vectors @ weights
    gap = 0 if members.all() else scores[members].mean() - scores[~members].mean()
    factor = 2 / float(gap) if gap > 0 else 1.0
    return Plane(weights * factor, bias * factor)


def _structured(
    vectors: Any, truth: Array, categories: Sequence[str], recipe: Recipe
) -> Iterator[Plane]:
    if (truth.sum(axis=1) != 1).any():
        raise InputError(f"the {recipe.learner} learner needs exactly one label a document")
    paths = [_ancestors(name) if recipe.learner == "taxonomy" else [name] for name in categories]
    weights, bias = fit_classes(vectors, truth.argmax(axis=1), paths, recipe.c or 1.0)
    # Their margin is 1 between two scores; one against all has 1 on each side of zero.
    return (
        Plane(2 * column, 2 * offset - 1) for column, offset in zip(weights.T, bias, strict=True)
    )


def _ancestors(path: str) -> list[str]:
    steps = path.split("/")
    return ["/".join(steps[:depth]) for depth in range(1, len(steps) + 1)]


def _signs(truth: Array) -> Floats:
    return np.where(truth, np.float32(1), np.float32(-1))


def _costs(members: Array, emphasis: Array, recipe: Recipe) -> Array:
    """Missing a member of a rare category costs more; a balance of 1 evens the two sides out."""
    rarity = max((~members).sum(), 1) / max(members.sum(), 1)
    return np.asarray((recipe.c or 1.0) * emphasis * np.where(members, rarity**recipe.balance, 1))


def _collect(planes: Iterable[Plane], shape: tuple[int, ...]) -> Fit:
    columns, bias, own_parts = [], [], np.zeros(shape, np.float32)
    for category, plane in enumerate(planes):
        sizes = np.abs(plane.weights)
        kept = np.flatnonzero(sizes > _NEGLIGIBLE * sizes.max(initial=0)).astype(np.int32)
        parts = plane.weights[kept], kept, np.array([0, len(kept)], np.int32)
        columns.append(sparse.csc_array(parts, shape=(len(sizes), 1), dtype=np.float32))
        bias.append(plane.bias)
        own_parts[:, category] = plane.own_parts
    weights = sparse.hstack(columns, "csc").tocsr()
    return Fit(LinearScorer(weights, np.array(bias, np.float32)), own_parts)
