"""Work that spans every kind of model: rebuilding them all, and erasing a user."""

from collections.abc import Iterator
from typing import NamedTuple

from mailfilter.service.feedback_spool import FeedbackSpool
from mailfilter.service.spam.relearning import Progress
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.service.users import user_of
from mailfilter.store.catalog import Kind
from mailfilter.store.store import Store


class Erasure(NamedTuple):
    labels: int
    decisions: int
    rules: int  # with thresholds


def retrain_named_models(store: Store) -> Iterator[tuple[Kind, str]]:
    """Yields each model when it is done. Extraction comes first: categories may use its tags."""
    for kind in ("extraction", "category"):
        for entry in store.catalog.entries(kind):
            _retrain(store, kind, entry.name)
            yield kind, entry.name


def erase_user(spam_filter: SpamFilter, user: str, progress: Progress = iter) -> Erasure:
    """Remove a user's labels, decisions, rules, correspondents and spool, and what they taught."""
    store = spam_filter.store
    FeedbackSpool(spam_filter.settings).erase_user(user)
    decisions = store.decisions.erase_user(user, lambda name: user_of(name, spam_filter.settings))
    labels = spam_filter.forget_all(user, progress=progress)
    store.correspondents.erase(user)
    rules = store.rules.erase(user)
    with store.transaction():
        for kind, name in store.catalog.erase_owner(user):
            _retrain(store, kind, name)
    store.database.scrub()
    return Erasure(labels, decisions, rules)


def _retrain(store: Store, kind: Kind, name: str) -> None:
    # Imported on demand: each brings libraries that a site with no such model never needs.
    if kind == "category":
        from mailfilter.service import categories

        categories.retrain(store, name)
    else:
        from mailfilter.service import extraction

        extraction.retrain(store, name)
