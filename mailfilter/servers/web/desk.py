"""What the pages and the API both do with the service, away from the loop that carries mail."""

import asyncio
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from aiohttp import web

from mailfilter.errors import InputError
from mailfilter.mail.reader import Message
from mailfilter.service.scanning.scanner import Scanner
from mailfilter.service.spam.spamfilter import Correction
from mailfilter.service.users import user_of
from mailfilter.store.decisions import Criteria, DecisionRow
from mailfilter.store.records import storable

_Result = TypeVar("_Result")

_VERDICTS = ("spam", "ham", "unsure")


class Desk:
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

    def search(self, criteria: Criteria, limit: int) -> dict[int, DecisionRow]:
        decisions = self.store.decisions
        return decisions.numbered(decisions.matching(limit=limit, **criteria))

    def recall(self, message_id: str) -> Message:
        try:
            return self.spam_filter.recall(message_id)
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
    verdict, before = query.get("verdict", "").lower(), query.get("before", "")
    if verdict and verdict not in _VERDICTS:
        raise InputError(f"verdict must be one of {', '.join(_VERDICTS)}")
    if not re.fullmatch(r"[0-9]{0,18}", before):
        raise InputError("before must be the number of a decision")
    return Criteria(
        sender=query.get("sender"),
        recipient=query.get("recipient"),
        queue_id=query.get("queue_id"),
        verdict=verdict,
        before=int(before or 0),
    )
