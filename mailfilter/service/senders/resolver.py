"""Ask DNS without holding up the event loop, through a cache, by a deadline."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Sequence

from mailfilter.service.senders.stub import DnsFault, Records, Server, Stub

Question = tuple[str, str]  # a name and a type

_LONGEST_KEPT, _LONGEST_ABSENCE_KEPT = 3600, 300  # seconds
_CACHE_BYTES = 4 << 20
_ENTRY_BYTES, _RECORD_BYTES = 500, 60  # what Python adds, roughly
_MOST_UNDER_WAY = 4000  # each holds a socket


class Resolver:
    """Use it from one event loop. Faults are not cached."""

    def __init__(self, servers: Sequence[Server], patience: float) -> None:
        self._stub = Stub(servers)
        self._patience = patience
        self._cache: OrderedDict[Question, tuple[float, Records]] = OrderedDict()
        self._cached_bytes = 0
        self._under_way: dict[Question, asyncio.Task[Records | DnsFault]] = {}

    async def ask(self, name: str, kind: str, deadline: float) -> Records:
        """Nothing, if there is no such name. `deadline` is by the loop's clock."""
        question = name.lower().removesuffix("."), kind
        expires, records = self._cache.get(question, (0.0, ()))
        if expires > time.monotonic():
            return records
        if question not in self._under_way:
            if len(self._under_way) >= _MOST_UNDER_WAY:
                raise DnsFault("too many look-ups at once")
            self._under_way[question] = asyncio.create_task(self._fetch(question))
        try:
            async with asyncio.timeout_at(deadline):
                answer = await asyncio.shield(self._under_way[question])
        except TimeoutError:
            raise DnsFault("no answer in time") from None
        if isinstance(answer, DnsFault):
            raise DnsFault(*answer.args)
        return answer

    async def _fetch(self, question: Question) -> Records | DnsFault:
        """A fault is returned, since nobody may be waiting any more to catch it."""
        try:
            async with asyncio.timeout(self._patience):
                records, seconds = await self._stub.ask(*question)
        except TimeoutError:
            return DnsFault("no answer in time")
        except DnsFault as fault:
            return fault
        finally:
            del self._under_way[question]
        longest = _LONGEST_KEPT if records else _LONGEST_ABSENCE_KEPT
        self._keep(question, records, min(seconds, longest))
        return records

    def _keep(self, question: Question, records: Records, seconds: float) -> None:
        if earlier := self._cache.pop(question, None):
            self._cached_bytes -= _size(earlier[1])
        self._cache[question] = time.monotonic() + seconds, records
        self._cached_bytes += _size(records)
        while self._cached_bytes > _CACHE_BYTES:
            _, (_, oldest) = self._cache.popitem(last=False)
            self._cached_bytes -= _size(oldest)


class Lookups:
    """The resolver as one message uses it: all its questions share one deadline."""

    def __init__(self, resolver: Resolver, seconds: float) -> None:
        self._resolver = resolver
        self.deadline = asyncio.get_running_loop().time() + seconds  # by the loop's clock
        self.had_fault = False

    async def ask(self, name: str, kind: str) -> Records:
        try:
            return await self._resolver.ask(name, kind, self.deadline)
        except DnsFault:
            self.had_fault = True
            raise


def _size(records: Records) -> int:
    return _ENTRY_BYTES + sum(len(record) + _RECORD_BYTES for record in records)
