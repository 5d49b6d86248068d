"""Learn the spam models afresh from the journal."""

from collections.abc import Callable, Iterable, Iterator

from mailfilter.mail.stamp import Raw
from mailfilter.models.spam.bagging import Features, FeatureTable
from mailfilter.models.spam.model import SpamModel
from mailfilter.models.spam.recipe import Recipe
from mailfilter.service.spam.bulk import LEARNING, work_through
from mailfilter.service.spam.models import SpamModels, lesson_of
from mailfilter.settings import Settings
from mailfilter.store.journal import BULK, Entry
from mailfilter.store.records import loaded_sample
from mailfilter.store.store import Store

Progress = Callable[[Iterator[Entry]], Iterable[Entry]]


def relearn(
    store: Store, recipe: Recipe, settings: Settings, progress: Progress, processes: int
) -> SpamModels:
    """Call it in a transaction. It stores the personal models; the caller stores the shared one."""

    def extract(stored: list[Raw]) -> FeatureTable:
        return recipe.extract_all([loaded_sample(bytes(data)).view for data in stored])

    def with_features(entries: Iterable[Entry]) -> Iterator[tuple[Entry, Features]]:
        stored = ((entry, entry.stored_sample) for entry in entries)
        for chunk, table in work_through(extract, stored, processes, LEARNING):
            yield from zip(chunk, table.rows(), strict=True)

    store.weights.clear_personal()
    models = SpamModels(store, SpamModel(recipe))
    entries = progress(store.journal.entries())
    if models.shared.is_batch:
        solved = with_features(filter(_is_site_bulk, entries))
        models.shared.fit(lesson_of(entry, features) for entry, features in solved)
        entries = (entry for entry in store.journal.entries() if not _is_site_bulk(entry))
    effects = []
    for entry, features in with_features(entries):
        effect = models.teach(entry, features, settings)
        if effect != entry.effect:
            effects.append((effect, entry.id, entry.owner))
    store.journal.set_effects(effects)
    models.save_personal()
    return models


def _is_site_bulk(entry: Entry) -> bool:
    return entry.origin == BULK and not entry.owner
