"""What the milter and spamd share: admitting trusted clients, and one answer at a time."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, cast

from mailfilter.servers.listening import Gate, hang_up
from mailfilter.service.networks import lies_in
from mailfilter.service.scanning.scanner import Scanner

_log = logging.getLogger(__name__)


class Conversation(asyncio.Protocol):
    """One connection. A protocol rather than a stream, which would cost a quarter of a scan."""

    position: str

    def __init__(self, gate: Gate, scanner: Scanner) -> None:
        self.scanner = scanner
        self._gate = gate
        self._admitted = False
        self.task: asyncio.Task[None] | None = None
        self._drained: asyncio.Event | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        if not (client := self._gate.admit(self.transport)):
            return
        self.client, self._admitted = client, True
        if client.peer and not lies_in(client.peer, self.scanner.settings.trusted_networks):
            self.drop("it is not in trusted_networks")

    def connection_lost(self, exc: Exception | None) -> None:
        if self._admitted:
            self.client.leave()
        self.resume_writing()

    def pause_writing(self) -> None:
        self._drained = asyncio.Event()

    def resume_writing(self) -> None:
        if self._drained:
            self._drained.set()
        self._drained = None

    def begin(self, answer: Coroutine[Any, Any, None]) -> None:
        """Work on an answer, with the client's clock stopped."""
        self.client.work()
        self.task = asyncio.get_running_loop().create_task(answer)

    def answer_at_once(self, answer: Coroutine[Any, Any, None]) -> None:
        """`begin` for an answer that seldom waits, which spares a task and a turn.

        One that must wait after all says so first with `asyncio.sleep(0)`.
        """
        with suppress(StopIteration):
            if answer.send(None) is not None:
                answer.close()
                raise RuntimeError("an answer waited outside a task")
            self.begin(answer)

    def write(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(data)

    async def drain(self) -> None:
        """Wait until the client has read most of what was written, or is gone."""
        await asyncio.sleep(0)  # see `answer_at_once`
        if self._drained:
            self.client.wait(in_message=True)
            await self._drained.wait()

    def drop(self, why: object) -> None:
        _log.warning("dropped %s client %s: %s", self.position, self.client.peer or "(local)", why)
        hang_up(self.transport)
