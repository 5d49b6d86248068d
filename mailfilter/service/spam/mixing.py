"""Mix the journal's labels when they came a class at a time, as from a command for each folder.

An online learner that meets all of one class and then all of the other calls nearly everything
the last. The journal itself is reordered, so that `retrain` stays a plain replay of it.
"""

from collections.abc import Sequence

import numpy as np

from mailfilter.mail.inputs.sources import LABELS
from mailfilter.service.spam.live_models import LiveModels
from mailfilter.service.spam.relearning import Progress
from mailfilter.store.journal import BULK, CORRECTION, Journal, Place
from mailfilter.store.store import Store

# How far one class may run ahead of the other, as a share of its labels. Mail in order of arrival
# reaches 0.5 and is learned well.
_MAX_LEAD = 0.6
# A command with fewer messages is no folder, and no reason to mix corrections.
FOLDER_MESSAGES = 20
_MOST_REPAIRS = 3  # corrections that contradict each other might take turns for ever


def is_one_sided(labels: Sequence[str]) -> bool:
    """Whether there are both classes, and most of one comes before most of the other."""
    is_spam = np.array([label == "spam" for label in labels], bool)
    if is_spam.all() or not is_spam.any():
        return False
    lead = is_spam.cumsum() / is_spam.sum() - (~is_spam).cumsum() / (~is_spam).sum()
    # A class of very few labels takes large steps, however well it is spread.
    return bool(abs(lead).max() > _MAX_LEAD + 0.5 / min(is_spam.sum(), (~is_spam).sum()))


def mix_classes(
    store: Store, live: LiveModels, user: str, offered: int, progress: Progress, processes: int
) -> bool:
    """After a command that offered so many messages. Whether it mixed, and rebuilt the models.

    A correction that the verdict follows no longer is then moved to the end, where it takes again.
    """
    journal = store.journal
    if not _one_sided_places(journal, user, offered):
        return False
    with live.editing() as models:
        followed = _followed_corrections(journal, live, user)
        _rearrange(journal, _mixed(_one_sided_places(journal, user, offered)))
        live.rebuild(models.shared.recipe, progress, processes)
        for _ in range(_MOST_REPAIRS):
            if not (lost := followed - _followed_corrections(journal, live, user)):
                break
            _rearrange(journal, sorted(journal.order(user), key=lambda place: place.id in lost))
            live.rebuild(models.shared.recipe, progress, processes)
    return True


def _one_sided_places(journal: Journal, owner: str, offered: int) -> list[Place]:
    """The owner's bulk labels if they are one-sided, else all labels if those are, else none."""
    everything = journal.order(owner)
    bulk = [place for place in everything if place.origin == BULK]
    with_corrections = offered >= FOLDER_MESSAGES and len(bulk) < len(everything)
    for places in (bulk, everything) if with_corrections else [bulk]:
        if is_one_sided([place.label for place in places]):
            # A user who mostly relies on others' labels gains too little for a rebuild of all.
            return places if not owner or 2 * len(places) > sum(journal.counts().values()) else []
    return []


def _mixed(places: Sequence[Place]) -> list[Place]:
    """Each class keeps its order."""
    progress: dict[Place, float] = {}
    for wanted in LABELS:
        alike = [place for place in places if place.label == wanted]
        progress |= {place: (rank + 0.5) / len(alike) for rank, place in enumerate(alike)}
    return sorted(progress, key=progress.__getitem__)


def _rearrange(journal: Journal, places: Sequence[Place]) -> None:
    """Put these labels in this order. All others keep their places."""
    numbers = [place.number for place in places]
    journal.reorder(dict(zip(sorted(numbers), numbers, strict=True)))


def _followed_corrections(journal: Journal, live: LiveModels, owner: str) -> set[str]:
    own = [place for place in journal.order(owner) if place.origin == CORRECTION]
    entries = (journal.get(place.id, owner) for place in own)
    return {
        entry.id
        for entry in entries
        if entry and live.judge(entry.sample, owner).verdict == entry.label
    }
