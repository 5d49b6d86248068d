"""What strikes a daemon during the soak."""

import asyncio
import os
import resource
import signal
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from mailfilter.service.spam.settling import SETTLE_SECONDS
from tests.support.command import run_process
from tests.support.daemon import Daemon, wait_until
from tests.support.dns import Relay
from tests.support.sink import Sink


class Faults:
    """Each lasts so many seconds. The last worker is never killed, so that it can be watched."""

    def __init__(self, daemon: Daemon, sink: Sink, dns: Relay, seconds: float) -> None:
        self.daemon, self.sink, self.dns, self.seconds = daemon, sink, dns, seconds
        self.survivor = daemon.workers()[-1]
        self.all = [
            self.kill_a_worker,
            self.kill_the_next_hop,
            self.lock_the_database,
            self.fill_the_disk,
            self.silence_the_name_server,
            self.let_a_day_pass,
            self.retrain,
        ]

    async def kill_a_worker(self) -> None:
        for worker in set(self.daemon.workers()) - {self.survivor}:
            os.kill(worker, signal.SIGKILL)

    async def kill_the_next_hop(self) -> None:
        await asyncio.to_thread(self.sink.stop)
        await asyncio.sleep(self.seconds)
        self.sink.start()

    async def lock_the_database(self) -> None:
        with _opened(self.daemon.db) as rival:
            await asyncio.to_thread(rival.execute, "BEGIN IMMEDIATE")
            await asyncio.sleep(self.seconds)

    async def fill_the_disk(self) -> None:
        workers = self.daemon.workers()
        usual, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        for limit, seconds in ((0, self.seconds), (usual, 0)):
            for worker in workers:
                with suppress(ProcessLookupError):
                    resource.prlimit(worker, resource.RLIMIT_FSIZE, (limit, most))
            await asyncio.sleep(seconds)

    async def silence_the_name_server(self) -> None:
        usual, self.dns.delay = self.dns.delay, None
        await asyncio.sleep(self.seconds)
        self.dns.delay = usual

    async def let_a_day_pass(self) -> None:
        await asyncio.to_thread(start_settling, self.daemon)

    async def retrain(self) -> None:
        await asyncio.to_thread(run_process, "--db", self.daemon.db, "retrain")


def start_settling(daemon: Daemon) -> None:
    """Make today's decisions a day older. A reload has the workers look now, not in minutes."""
    age_decisions(daemon.db)
    daemon.process.send_signal(signal.SIGHUP)


def age_decisions(db: Path) -> None:
    ageing = f"UPDATE decisions SET at = at - {SETTLE_SECONDS} WHERE at > ?"
    with _opened(db) as database:
        database.execute(ageing, [time.time() - SETTLE_SECONDS / 2])


def wait_until_settled(db: Path) -> None:
    unsettled = (
        "SELECT 1 FROM decisions WHERE at < ? AND at >"
        " coalesce((SELECT value FROM counters WHERE name = 'settled until'), 0) / 1e6"
    )
    day_ago = time.time() - SETTLE_SECONDS
    with _opened(db) as database:
        wait_until(lambda: not database.execute(unsettled, [day_ago]).fetchone(), 600)


def _opened(db: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(db, 60, isolation_level=None, check_same_thread=False))
