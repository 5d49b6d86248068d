"""A spam model's recipe: its learner and its columns, each a representation with a weighting."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mailfilter.errors import InputError
from mailfilter.features.grams import REPRESENTATIONS, Representation
from mailfilter.features.weighting.base import Weighting
from mailfilter.features.weighting.registry import WEIGHTINGS
from mailfilter.learners.registry import LEARNERS
from mailfilter.mail.view import View
from mailfilter.models.spam.feature_tables import (
    FeatureExtractor,
    Features,
    FeatureTable,
    table_bits,
)
from mailfilter.settings.learning import LearningSettings

# Raise it with any change to the features that a view gives, or to what the tables mean.
# A stored model of an older version is rebuilt from the journal.
VERSION = 2


class ColumnRecipe(NamedTuple):
    representation: Representation
    weighting: type[Weighting]

    @property
    def size(self) -> int:
        return 1 << table_bits(self.representation)


@dataclass(frozen=True)
class Recipe:
    """Raises InputError for a name that it does not know."""

    learner: str = LearningSettings.learner
    features: str = LearningSettings.features

    def __post_init__(self) -> None:
        _known("learner", self.learner, LEARNERS)
        _ = self.columns

    @cached_property
    def columns(self) -> tuple[ColumnRecipe, ...]:
        named = (column.strip().partition(":") for column in self.features.split("+"))
        return tuple(
            ColumnRecipe(
                REPRESENTATIONS[_known("representation", representation, REPRESENTATIONS)],
                WEIGHTINGS[_known("weighting", weighting or "log-odds", WEIGHTINGS)],
            )
            for representation, _, weighting in named
        )

    def extract(self, view: View) -> Features:
        return self.extract_all([view]).rows()[0]

    def extract_all(self, views: Iterable[View]) -> FeatureTable:
        return self._extractor.table(views)

    @cached_property
    def _extractor(self) -> FeatureExtractor:
        return FeatureExtractor([(kind, weighting.uses_counts) for kind, weighting in self.columns])


def _known(kind: str, name: str, known: Collection[str]) -> str:
    if name not in known:
        choices = ", ".join(choice for choice in known if not choice[-1].isdigit())
        raise InputError(f"unknown {kind} {name!r}; choose from {choices}")
    return name
