"""One worker process: the model, a listener on each inherited socket, and the chores."""

import asyncio
import gc
import logging
import os
import pkgutil
import signal
import socket
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection

import uvloop
from numba.core.event import Event, RecordingListener, install_listener

from mailfilter.errors import MailfilterError
from mailfilter.jit import keeps_code
from mailfilter.models.spam.recipe import Recipe
from mailfilter.servers.addresses import admit_clients
from mailfilter.servers.daemon import START_AGAIN
from mailfilter.servers.daemon.chores import Chores
from mailfilter.servers.daemon.database_watch import DatabaseWatch
from mailfilter.servers.daemon.log import write_line
from mailfilter.servers.daemon.memory import keep_heap_small, keep_pandas_out
from mailfilter.servers.listening import Listener
from mailfilter.servers.smtp.listener import SmtpListener
from mailfilter.servers.smtp.route import Route
from mailfilter.service.scanning.metrics import Metrics
from mailfilter.service.scanning.scanner import Scanner
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings import Settings
from mailfilter.store.store import Store

# Imported only when named: the HTTP library alone takes 20 MB.
_STARTERS = {
    "milter": "mailfilter.servers.milter.server:start_milter",
    "spamd": "mailfilter.servers.spamd.server:start_spamd",
    "private": "mailfilter.servers.spamd.server:start_spamd",
    "sieve": "mailfilter.servers.sieve:start_sieve",
    "web": "mailfilter.servers.web:start_web",
    "metrics": "mailfilter.servers.monitoring:start_monitoring",
}

log = logging.getLogger("mailfilter")


class _Compilations(RecordingListener):  # type: ignore[misc]
    def on_start(self, event: Event) -> None:
        if not self.buffer:
            log.info("compiling the inner loops; this takes up to a minute, once")
        super().on_start(event)


class Worker:
    """See the supervisor for what the pipe carries."""

    def __init__(
        self, sockets: Mapping[str, socket.socket], pipe: Connection, is_first: bool
    ) -> None:
        self._is_first = is_first
        self._sockets = sockets
        self._pipe = pipe
        self._proxies: dict[str, SmtpListener] = {}
        self._listeners: list[Listener] = []
        # New settings, or None for "stop".
        self._orders: asyncio.Queue[Settings | None] = asyncio.Queue()

    def run(self, settings: Settings, metrics: Metrics) -> None:
        """Serve until SIGTERM, or until the supervisor is gone."""
        keep_heap_small()
        keep_pandas_out()
        uvloop.run(self._serve(settings, metrics))

    async def _serve(self, settings: Settings, metrics: Metrics) -> None:
        try:
            await self._start(settings, metrics)
        except (MailfilterError, OSError) as error:
            self._answer(str(error))
            return
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, self._orders.put_nowait, None)
        loop.add_reader(self._pipe.fileno(), self._read_order)
        # Spares the collector the libraries' objects, which would stall mail at each full round.
        gc.freeze()
        gc.set_threshold(2000)  # a closed connection's buffers should not wait long for it
        self._answer("")
        while order := await self._orders.get():
            self._answer(await self._reload(order))
        await asyncio.gather(*(listener.stop() for listener in self._listeners))
        self._chores.stop()
        self._scanner.close()

    async def _start(self, settings: Settings, metrics: Metrics) -> None:
        routes = await self._routes(settings)
        spam_filter = SpamFilter(Store(settings.db), settings)
        database = DatabaseWatch(settings.db)
        with install_listener("numba:compile", _Compilations()) as compilations:
            self._scanner = Scanner(spam_filter, metrics, write_line)
            spam_filter.warm_up()
            named = self._sockets.keys() - routes.keys()
            starters = {name: pkgutil.resolve_name(_STARTERS[name]) for name in named}
        if compilations.buffer and self._is_first and keeps_code():
            raise MailfilterError(START_AGAIN)
        self._chores = Chores(spam_filter, database, lambda: os.kill(os.getpid(), signal.SIGTERM))
        for name, sock in self._sockets.items():
            admit_clients(sock)
            if name in routes:
                self._proxies[name] = SmtpListener(self._scanner, routes[name])
                await self._proxies[name].open(sock)
                self._listeners.append(self._proxies[name])
            else:
                self._listeners.append(await starters[name](sock, self._scanner))

    async def _reload(self, settings: Settings) -> str:
        try:
            Recipe(settings.learner, settings.features)  # as this worker's successor will need it
            routes = await self._routes(settings)
            self._scanner.reload(settings)
        except (MailfilterError, OSError) as error:
            return str(error)
        for name, route in routes.items():
            self._proxies[name].route = route
        self._chores.settle_soon()
        return ""

    async def _routes(self, settings: Settings) -> dict[str, Route]:
        names = self._sockets.keys() - _STARTERS.keys()
        routes = {name: Route(settings, lmtp=name == "lmtp") for name in names}
        for route in routes.values():
            await route.check_use()
        return routes

    def _read_order(self) -> None:
        try:
            self._orders.put_nowait(self._pipe.recv())
        except (EOFError, OSError):
            log.warning("the supervisor is gone")
            asyncio.get_running_loop().remove_reader(self._pipe.fileno())
            self._orders.put_nowait(None)

    def _answer(self, problem: str) -> None:
        with suppress(OSError):
            self._pipe.send(problem)
