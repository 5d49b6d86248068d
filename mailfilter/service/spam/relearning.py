"""Learn the spam model afresh from the journal."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from mailfilter.mail.stamp import Raw
from mailfilter.models.spam.feature_tables import FeatureTable
from mailfilter.models.spam.labels import BULK, CORRECTION, GIVEN, Effect, Label, Place
from mailfilter.models.spam.model import Lesson
from mailfilter.models.spam.recipe import Recipe
from mailfilter.models.spam.replay import replay_order
from mailfilter.models.spam.site import SiteModel
from mailfilter.service.spam.bulk import LEARNING, work_through
from mailfilter.service.spam.draft import to_label
from mailfilter.settings import Settings
from mailfilter.store.journal import Entry, Journal
from mailfilter.store.records import loaded_sample

Progress = Callable[[Iterator[Entry]], Iterable[Entry]]

_MOST_REPAIRS = 3  # corrections that contradict each other might take turns for ever


def is_out_of_order(journal: Journal) -> bool:
    """Whether people's labels came in an order that a rebuild would improve on."""
    places = [place for place in journal.places() if place.origin in GIVEN]
    return replay_order(places) != places


def relearn(
    model: SiteModel, journal: Journal, settings: Settings, progress: Progress, processes: int
) -> None:
    """Teach an empty model, and store each label's new effect. Call it in a transaction."""
    places = journal.places()
    rest = order = replay_order(places, journal.mixed_until())
    effects: list[tuple[Effect, str, str]] = []
    if model.shared.is_batch:
        solved = [place for place in order if _is_sites(place, BULK)]
        rest = [place for place in order if not _is_sites(place, BULK)]
        labelled = with_labels(progress(journal.entries(solved)), model.recipe, processes)
        effects += _fit(model, (label for _, label in labelled))
        progress = iter
    for entry, label in with_labels(progress(journal.entries(rest)), model.recipe, processes):
        if (effect := model.apply(label, settings)) != entry.effect:
            effects.append((effect, entry.id, entry.owner))
    journal.set_effects(effects)
    if order != places:
        _repair(model, journal, [p for p in places if _is_sites(p, CORRECTION)], settings)
    model.scoring_since = max(model.scoring_since, time.time())
    model.unordered = 0


def with_labels(
    entries: Iterable[Entry], recipe: Recipe, processes: int = 1
) -> Iterator[tuple[Entry, Label]]:
    def extract(stored: list[Raw]) -> FeatureTable:
        return recipe.extract_all([loaded_sample(bytes(data)).view for data in stored])

    stored = ((entry, entry.stored_sample) for entry in entries)
    for chunk, table in work_through(extract, stored, processes, LEARNING):
        for entry, features in zip(chunk, table.rows(), strict=True):
            yield entry, to_label(entry, recipe, features)


def _is_sites(place: Place, origin: str) -> bool:
    return not place.owner and place.origin == origin


def _fit(model: SiteModel, labels: Iterable[Label]) -> list[tuple[Effect, str, str]]:
    effects = []

    def lessons() -> Iterator[Lesson]:
        for label in labels:
            yield Lesson(label.key, label.features, label.y)
            effects.append((model.note_fitted(label), label.key, label.owner))

    model.shared.fit(lessons())
    return effects


def _repair(
    model: SiteModel, journal: Journal, places: Sequence[Place], settings: Settings
) -> None:
    """Mixing moves the site's corrections in front of labels that may undo them."""
    shared = model.shared
    for _ in range(_MOST_REPAIRS):
        repaired = False
        for entry, label in with_labels(journal.entries(places), model.recipe):
            if shared.judge(label.features, settings).verdict == entry.label:
                continue
            if (goal := shared.goal(label.features, label.y, settings)) is not None:
                shared.reach(label.features, label.y, goal)
                repaired = True
        if not repaired:
            break
