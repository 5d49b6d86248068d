"""Play bytes to a milter or spamd connection with no socket, and return what it writes."""

import asyncio
import inspect
import logging
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

from mailfilter.servers.conversation import Conversation
from mailfilter.servers.listening import Gate
from mailfilter.service.scanning.scanner import Scanner
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings.loading import load_settings
from mailfilter.store.store import Store


class _Transport(asyncio.Transport):
    def __init__(self) -> None:
        super().__init__()
        self.written = b""
        self.closed = False

    def write(self, data: bytes) -> None:
        self.written += data

    def is_closing(self) -> bool:
        return self.closed

    def close(self) -> None:
        self.closed = True

    def get_write_buffer_size(self) -> int:
        return 0

    def resume_reading(self) -> None:
        pass

    write_eof = resume_reading


async def play(kind: type[Conversation], scanner: Scanner, pieces: Sequence[bytes]) -> bytes:
    """Whatever the connection raises, in a task too, is raised here."""
    connection, transport = kind(Gate(lambda: scanner.settings), scanner), _Transport()
    connection.connection_made(transport)
    for piece in [*filter(None, pieces), None]:
        if transport.closed:
            break
        if piece:
            connection.data_received(piece)
        elif not connection.eof_received():
            transport.close()
        while connection.task and not connection.task.done():
            await connection.task
    assert transport.closed, "the connection outlived its client"
    connection.connection_lost(None)
    return transport.written


def _instrument(instrument: Callable[[object], object], module: ModuleType) -> None:
    """The protocol's own code alone: Numba cannot compile what atheris has rewritten."""
    for thing in vars(module).values():
        if getattr(thing, "__module__", None) == module.__name__:
            for member in vars(thing).values() if inspect.isclass(thing) else [thing]:
                if inspect.isfunction(member):
                    instrument(member)


def fuzz(check: Callable[[Scanner, bytes, int], object]) -> None:
    """Run `check(scanner, stream, cut)` under atheris, on a site in a temporary folder."""
    import atheris

    for name, module in list(sys.modules.items()):
        if name.startswith(("mailfilter.servers.milter", "mailfilter.servers.spamd")):
            _instrument(atheris.instrument_func, module)
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, asyncio.Runner() as runner:
        settings = load_settings(
            db=Path(folder) / "site.db",
            spam_addresses="spam@example.test",
            spamd_max_megabytes=1,
            decision_days=0,
            verify_senders=False,
        )
        scanner = Scanner(SpamFilter(Store(settings.db), settings))
        scanner.spam_filter.warm_up()
        atheris.Setup(sys.argv, lambda data: runner.run(check(scanner, data[1:], sum(data[:1]))))
        atheris.Fuzz()
