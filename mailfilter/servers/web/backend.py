"""What the pages and the API both do with the service, away from the loop that carries mail."""

import asyncio
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, get_args

from aiohttp import web

from mailfilter.errors import InputError
from mailfilter.mail.reader import Message
from mailfilter.service.moments import parse_moment
from mailfilter.service.scanning.scanner import Scanner
from mailfilter.service.spam.spamfilter import Correction
from mailfilter.service.users import user_of
from mailfilter.store.decision_row import Outcome
from mailfilter.store.decisions import Criteria
from mailfilter.store.records import storable

if TYPE_CHECKING:
    from mailfilter.servers.web.category_cards import CategoryCards

_Result = TypeVar("_Result")

_VERDICTS = ("spam", "ham", "unsure")


class Backend:
    """Its plain methods block: call them inside `read` or `write`."""

    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self.spam_filter = scanner.spam_filter
        self.store = scanner.spam_filter.store
        # Few, so that a crowd of requests cannot starve the mail; and apart, so that pages
        # still come while corrections wait for the database's lock.
        self._readers = ThreadPoolExecutor(2, "web reader")
        self._writer = ThreadPoolExecutor(1, "web writer")

    async def read(self, work: Callable[[], _Result]) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._readers, work)

    async def write(self, work: Callable[[], _Result]) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._writer, work)

    @cached_property
    def categories(self) -> "CategoryCards":
        # Imported here, as it brings SciPy, which a site without categories need not load.
        from mailfilter.servers.web.category_cards import CategoryCards

        return CategoryCards(self.store)

    def site_labels(self, message_ids: list[str]) -> dict[str, str]:
        labels = self.store.journal.labels_of(message_ids, "")
        return {key: label for key, (label, _) in labels.items()}

    def labels_of(self, message: Message, model: str) -> list[str]:
        """What a person has said for the site: in a category model, or ('') of spam and ham."""
        if model:
            return self.categories.chosen(model, message)
        return list(self.site_labels([message.id]).values())

    def recall(self, message_id: str, user: str = "") -> Message:
        try:
            return self.spam_filter.recall(message_id, self.user(user))
        except InputError as error:
            raise web.HTTPNotFound(text=str(error)) from None

    def user(self, given: str) -> str:
        return user_of(given, self.scanner.settings)

    def correct(self, message: Message, label: str, user: str = "") -> Correction:
        if label == "forget":
            return self.spam_filter.forget(message, self.user(user))
        if label not in ("spam", "ham"):
            raise InputError("label must be spam, ham or forget")
        return self.spam_filter.correct(message, label, self.user(user))

    def categorise(self, message: Message, model: str, label: str, user: str = "") -> None:
        # Imported here, as it brings SciPy, which a site without categories need not load.
        from mailfilter.service.categories import give_feedback

        model, label = storable(model), storable(label)
        give_feedback(self.store, self.scanner.settings, model, label, message, self.user(user))


def criteria_from(query: Mapping[str, str]) -> Criteria:
    since, until = (query.get(end, "").strip() for end in ("since", "until"))
    return Criteria(
        search=query.get("search"),
        subject=query.get("subject"),
        sender=query.get("sender"),
        recipient=query.get("recipient"),
        queue_id=query.get("queue_id"),
        verdict=_one_of(query, "verdict", _VERDICTS),
        outcome=_one_of(query, "outcome", get_args(Outcome)),
        since=parse_moment(since) if since else None,
        until=parse_moment(until, ends_range=True) if until else None,
        before=number_in(query, "before"),
    )


def number_in(query: Mapping[str, str], name: str) -> int:
    """0 if there is none."""
    if not re.fullmatch(r"[0-9]{0,18}", given := query.get(name, "")):
        raise InputError(f"{name} must be a whole number")
    return int(given or 0)


def _one_of(query: Mapping[str, str], name: str, choices: tuple[str, ...]) -> str:
    if (given := query.get(name, "").lower()) not in ("", *choices):
        raise InputError(f"{name} must be one of {', '.join(choices)}")
    return given
