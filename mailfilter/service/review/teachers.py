"""What the spam model has learned from whom, and whose labels the others contradict."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from mailfilter.models.spam.labels import GIVEN, sign_of
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.store.journal import Entry


class Source(NamedTuple):
    origin: str
    is_of_users: bool  # or else of the site; False for what the filter inferred
    spam: int
    ham: int


class Teacher(NamedTuple):
    user: str
    spam: int
    ham: int
    against_model: int  # labels that went against what all others had made the model sure of
    against_people: int  # labels on a message that most others who labelled it saw differently

    @property
    def contradicted(self) -> int:
        """At least: one label can be of both kinds."""
        return max(self.against_model, self.against_people)


class Teachers(NamedTuple):
    sources: list[Source]  # every label is in one
    users: list[Teacher]  # the most contradicted first


def contradicted_users(spam_filter: SpamFilter) -> list[dict[str, Any]]:
    return [user._asdict() for user in teachers(spam_filter).users if user.contradicted]


def forget_contradicted(spam_filter: SpamFilter, user: str) -> None:
    """The user's other labels stay."""
    outvoted = spam_filter.store.review.outvoted()[user]

    def is_contradicted(entry: Entry) -> bool:
        with spam_filter.repository.reading() as model:
            return entry.id in outvoted or model.is_contradicted(sign_of(entry.label), entry.effect)

    spam_filter.forget_some(user, GIVEN, is_contradicted)


def teachers(spam_filter: SpamFilter) -> Teachers:
    sources: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
    given: dict[str, Counter[str]] = defaultdict(Counter)
    for (owner, origin, label), count in spam_filter.store.journal.counts().items():
        is_of_user = bool(owner) and origin in GIVEN
        sources[origin, is_of_user][label] += count
        if is_of_user:
            given[owner][label] += count
    with spam_filter.repository.reading() as model:
        against_model = Counter({u: s.contradicted for u, s in model.standings.users.items()})
    outvoted = spam_filter.store.review.outvoted()
    users = [
        # The model remembers labels that have expired from the journal.
        Teacher(user, n["spam"], n["ham"], min(against_model[user], n.total()), len(outvoted[user]))
        for user, n in given.items()
    ]
    return Teachers(
        [Source(*source, n["spam"], n["ham"]) for source, n in sources.items()],
        sorted(users, key=lambda user: (-user.contradicted, -user.spam - user.ham, user.user)),
    )
