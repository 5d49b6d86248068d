"""Measure a category model on labelled documents, or a recipe by cross-validation."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mailfilter.arrays import Array
from mailfilter.errors import InputError
from mailfilter.evaluation.folds import stratified_folds
from mailfilter.evaluation.metrics import Contingency, Curve, macro, micro, ratio, standard_error
from mailfilter.mail.documents import NO_LABEL, Document
from mailfilter.models.category.dataset import Dataset, truth_of
from mailfilter.models.category.model import CategoryModel
from mailfilter.models.category.recipe import Recipe

_BATCH = 5000
_EXCERPT = 80
_CONFIDENCES = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95)


class Predictions(NamedTuple):
    """The arrays are document x category."""

    categories: list[str]
    is_multi_label: bool
    truth: Array
    given: Array
    probabilities: Array
    known: int  # how many of the categories, at the front, the model has

    @property
    def tables(self) -> list[Contingency]:
        return list(map(Contingency.of, self.truth.T, self.given.T))

    @property
    def micro_f1(self) -> float:
        return micro(self.tables).f1

    def confusion(self) -> Counter[tuple[str, str]]:
        """How often each (true, given) pair arose.

        Of several labels, each missed one is paired with each wrongly given one, or with none.
        """
        pairs: Counter[tuple[str, str]] = Counter()
        names = np.array(self.categories, object)
        for truth, given in zip(self.truth, self.given, strict=True):
            pairs.update((name, name) for name in names[truth & given])
            missed, wrong = list(names[truth & ~given]), list(names[given & ~truth])
            if missed or wrong:
                pairs.update((a, b) for a in missed or [NO_LABEL] for b in wrong or [NO_LABEL])
        return pairs

    def figures(self) -> dict[str, Any]:
        """The macro average leaves out categories that no document has or was given."""
        tables = self.tables
        total = micro(tables)
        accuracy = float((self.truth == self.given).all(axis=1).mean())
        confusion: dict[str, dict[str, int]] = {}
        for (true, given), count in sorted(self.confusion().items()):
            confusion.setdefault(true, {})[given] = count
        return {
            "documents": len(self.truth),
            "others": int((~self.truth[:, : self.known].any(axis=1)).sum()),
            "multi_label": self.is_multi_label,
            "micro_f1": total.f1,
            "macro_f1": macro([t for t in tables if t.positives or t.false_positives], "f1"),
            "precision": total.precision,
            "recall": total.recall,
            "break_even": Curve.of(self.truth, self.probabilities).break_even,
            "precision_recall_mean": total.precision_recall_mean,
            "accuracy": accuracy,
            "standard_error": standard_error(accuracy, len(self.truth)),
            "categories": {
                name: self._category_figures(column, tables[column])
                for column, name in enumerate(self.categories)
            },
            "confusion": confusion,
            "routing": [self.routing(confidence) for confidence in _CONFIDENCES],
        }

    def misrouted(self, documents: Sequence[Document]) -> list[dict[str, Any]]:
        """Those of the measured documents that were given a wrong label, the surest first."""
        wrong, names = self.given & ~self.truth, np.array(self.categories, object)
        rows = [
            {
                "id": documents[row].id,
                "subject": documents[row].view.subject or documents[row].view.text[:_EXCERPT],
                "labels": list(names[self.truth[row]]),
                "given": list(names[self.given[row]]),
                "confidence": float(self.probabilities[row, wrong[row]].max()),
            }
            for row in np.flatnonzero(wrong.any(axis=1)).tolist()
        ]
        return sorted(rows, key=lambda row: -row["confidence"])

    def _category_figures(self, column: int, table: Contingency) -> dict[str, float]:
        return {
            "documents": table.positives,
            "given": table.true_positives + table.false_positives,
            "precision": table.precision,
            "recall": table.recall,
            "f1": table.f1,
            "break_even": Curve.of(self.truth[:, column], self.probabilities[:, column]).break_even,
        }

    def routing(self, confidence: float) -> dict[str, float]:
        """What the daemon would do with this `category_confidence`.

        A document is the model's own if it has one of the model's categories, and else an other.
        """
        sure = self.given & (self.probabilities >= confidence)
        is_own = self.truth[:, : self.known].any(axis=1)
        return {
            "confidence": confidence,
            "routed": float(sure.any(axis=1).mean()),
            "right": ratio(int((sure & self.truth).sum()), int(sure.sum())),
            "own_routed_rightly": ratio(
                int((sure & self.truth).any(axis=1).sum()), int(is_own.sum())
            ),
            "others_routed": ratio(int(sure[~is_own].any(axis=1).sum()), int((~is_own).sum())),
        }


def measure(model: CategoryModel, documents: Sequence[Document]) -> Predictions:
    """A label that the model has never seen counts as missed."""
    unseen = {label for document in documents for label in document.labels} - {*model.categories}
    categories = model.categories + sorted(unseen)
    batches = (documents[start : start + _BATCH] for start in range(0, len(documents), _BATCH))
    decided = zip(*(model.decide(model.terms_of(batch)) for batch in batches), strict=True)
    given, chances = (np.pad(np.vstack(parts), ((0, 0), (0, len(unseen)))) for parts in decided)
    return Predictions(
        categories,
        model.is_multi_label,
        truth_of(documents, categories),
        given,
        chances,
        len(model.categories),
    )


def cross_validate(data: Dataset, recipe: Recipe, count: int) -> Predictions:
    """Each fold's model learns terms and thresholds from the other folds. Copies share a fold."""
    folds = stratified_folds(data.strata(), count, data.groups.tolist())
    if len(set(folds.tolist())) < count:
        raise InputError(f"{count} folds need at least {count} different documents")
    given, chances = np.zeros_like(data.truth), np.zeros(data.truth.shape)
    for fold in range(count):
        held = folds == fold
        model = CategoryModel.fit_dataset(data.rows(~held), recipe)
        given[held], chances[held] = model.decide(data.terms.rows(held))
    return Predictions(
        data.categories, data.is_multi_label, data.truth, given, chances, len(data.categories)
    )
