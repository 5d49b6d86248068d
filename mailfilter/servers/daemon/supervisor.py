"""Own the listening sockets and keep the workers alive. It loads no model and reads no mail.

A worker answers its start, and each new Settings sent down its pipe, with '' or with the
problem. When the pipe closes, for whatever reason, the worker stops gracefully.
"""

import logging
import multiprocessing
import os
import resource
import select
import signal
import socket
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import NamedTuple

from mailfilter.errors import MailfilterError, SettingsError
from mailfilter.servers.addresses import Address, bound, closed_folder
from mailfilter.servers.daemon import START_AGAIN
from mailfilter.service.scanning.metrics import Metrics
from mailfilter.service.scanning.replies import ShuttingDown, reply_for
from mailfilter.settings import Settings
from mailfilter.settings.loading import beside_database

_LISTENERS = ("listen", "lmtp", "milter", "spamd", "sieve", "web", "metrics")
_FIXED_AT_START = (*_LISTENERS, "db", "workers", "socket_group")
_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
_POLL_SECONDS = 0.1
_RETRY_SECONDS = 1.0
_SECONDS_TO_FLUSH = 10

log = logging.getLogger("mailfilter")


class _Worker(NamedTuple):
    process: BaseProcess
    pipe: Connection


class Supervisor:
    def __init__(self, read_settings: Callable[[], Settings]) -> None:
        self._read_settings = read_settings
        self._settings = read_settings()
        self._metrics = Metrics(self._settings.workers)
        self._sockets: dict[str, socket.socket] = {}
        self._workers: dict[int, _Worker] = {}
        self._signals: set[int] = set()
        self._is_first = True
        self._remark = ""  # logged only once we are up, so that a failure stays one line

    def run(self) -> None:
        """Serve until SIGTERM or SIGINT. Raises MailfilterError if serving cannot begin."""
        for number in _SIGNALS:
            signal.signal(number, lambda number, _: self._signals.add(number))
        _allow_many_files()
        with ExitStack() as stack:
            self._bind(stack)
            stack.callback(self._stop_workers)
            if problem := self._start_first() or self._start(range(1, self._settings.workers)):
                raise MailfilterError(problem)
            if not self._stopping:
                self._announce()
            while not self._stopping:
                self._watch()

    @property
    def _stopping(self) -> bool:
        return bool(self._signals - {signal.SIGHUP})

    def _bind(self, stack: ExitStack) -> None:
        settings, group = self._settings, self._settings.socket_group
        for name in _LISTENERS:
            if text := getattr(settings, name):
                listener = bound(Address.parse(text), group, open_to_all=name == "sieve")
                self._sockets[name] = stack.enter_context(listener)
        if not self._sockets:
            raise SettingsError("name a listener: --listen, --lmtp, --milter, --spamd or --web")
        private = beside_database(settings, ".sock")
        try:
            private.parent.mkdir(parents=True, exist_ok=True)
            self._sockets["private"] = stack.enter_context(bound(Address(path=str(private)), group))
        except (OSError, SettingsError) as error:
            self._remark = f"`mailfilter filter` will not be served by this daemon: {error}"

    def _announce(self) -> None:
        group = self._settings.socket_group
        for name, sock in self._sockets.items():
            address = Address.of(sock)
            if name != "private":
                log.info("listening for %s on %s", "smtp" if name == "listen" else name, address)
            if group and address.path and (folder := closed_folder(address.path, group)):
                log.warning("socket_group %s cannot reach %s through %s", group, address, folder)
        if self._remark:
            log.info(self._remark)
        count = self._settings.workers
        log.info("ready with %d worker%s", count, "s" * (count > 1))
        _notify_systemd("READY=1")

    def _watch(self) -> None:
        wait([worker.process.sentinel for worker in self._workers.values()], _POLL_SECONDS)
        for number, (process, pipe) in list(self._workers.items()):
            if process.exitcode is not None and not self._stopping:
                log.warning("worker %d ended with status %d", process.pid, process.exitcode)
                pipe.close()
                del self._workers[number]
        missing = [n for n in range(self._settings.workers) if n not in self._workers]
        if missing and (problem := self._start(missing)):
            log.error("cannot replace a worker: %s", problem)
            if len(missing) == self._settings.workers:
                self._turn_clients_away()
            else:
                time.sleep(_RETRY_SECONDS)
        if signal.SIGHUP in self._signals:
            self._signals.discard(signal.SIGHUP)
            if problem := self._reload():
                log.error("keeping the old settings: %s", problem)
            else:
                log.info("settings reloaded")

    def _turn_clients_away(self) -> None:
        """For a while. With no worker, they would wait for a greeting until their time-outs."""
        until = time.monotonic() + _RETRY_SECONDS
        names = {sock: name for name, sock in self._sockets.items()}
        while (seconds := until - time.monotonic()) > 0:
            for sock in select.select(names, [], [], seconds)[0]:
                with suppress(OSError), sock.accept()[0] as client:
                    if names[sock] in ("listen", "lmtp"):
                        client.send(f"{reply_for(ShuttingDown())}\r\n".encode())

    def _start_first(self) -> str:
        """One goes ahead, so that the database is migrated and the loops are compiled once."""
        problem, self._is_first = self._start([0]), False
        return self._start([0]) if problem == START_AGAIN else problem

    def _start(self, numbers: Iterable[int]) -> str:
        """One that fails is dropped at once, or it would refuse the settings that mend it."""
        started, problem = {}, ""
        try:
            for number in numbers:
                if not self._stopping:
                    started[number] = self._fork(number)
        except OSError as error:
            problem = f"cannot start a worker: {error.strerror}"
        for number, worker in started.items():
            if answer := self._answer(worker):
                del self._workers[number]
                worker.pipe.close()
                worker.process.kill()
                worker.process.join()
            problem = problem or answer
        return problem

    def _fork(self, number: int) -> _Worker:
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(
            target=self._become_worker, args=(number, ours, theirs)
        )
        with theirs:
            process.start()
        self._workers[number] = _Worker(process, ours)
        return self._workers[number]

    def _become_worker(self, number: int, ours: Connection, theirs: Connection) -> None:
        # A terminal signals the whole group, and it is for the supervisor to say what follows.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # Left open here, these ends would hide the supervisor's death from the workers.
        for pipe in (ours, *(worker.pipe for worker in self._workers.values())):
            pipe.close()
        from mailfilter.servers.daemon.worker import Worker

        Worker(self._sockets, theirs, self._is_first).run(
            self._settings, self._metrics.of_worker(number)
        )

    def _reload(self) -> str:
        try:
            settings = self._read_settings()
        except MailfilterError as error:
            return str(error)
        fixed = {name: getattr(self._settings, name) for name in _FIXED_AT_START}
        if changed := [name for name in fixed if getattr(settings, name) != fixed[name]]:
            log.warning("a restart is needed to change %s", ", ".join(changed))
        settings = replace(settings, **fixed)
        if problem := self._hand_out(settings):
            self._hand_out(self._settings)  # in case some of the workers took them
        else:
            self._settings = settings
        return problem

    def _hand_out(self, settings: Settings) -> str:
        for worker in self._workers.values():
            with suppress(OSError):
                worker.pipe.send(settings)
        answers = [self._answer(worker) for worker in self._workers.values()]
        return next(filter(None, answers), "")

    def _answer(self, worker: _Worker) -> str:
        while not worker.pipe.poll(_POLL_SECONDS):
            if self._stopping:
                return ""
        try:
            return str(worker.pipe.recv())
        except (EOFError, OSError):
            return "" if self._stopping else f"worker {worker.process.pid} ended abruptly"

    def _stop_workers(self) -> None:
        _notify_systemd("STOPPING=1")
        for sock in self._sockets.values():
            sock.close()
        for worker in self._workers.values():
            worker.process.terminate()
        deadline = time.monotonic() + self._settings.stop_timeout + _SECONDS_TO_FLUSH
        for worker in self._workers.values():
            worker.process.join(max(deadline - time.monotonic(), 0))
            worker.process.kill()


def _allow_many_files() -> None:
    """A client can need three: its own socket, the next hop's and a spool file."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _notify_systemd(state: str) -> None:
    if name := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
            sock.sendto(state.encode(), "\0" + name[1:] if name.startswith("@") else name)
