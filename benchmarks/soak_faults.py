"""What strikes a daemon during the soak."""

import asyncio
import os
import resource
import signal
import sqlite3
import time
from contextlib import closing, suppress

from mailfilter.service.spam.settling import SETTLE_SECONDS
from tests.support.command import run_process
from tests.support.daemon import Daemon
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
        with self.database() as rival:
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
        """For the decisions so far. A reload has the workers settle them now, not in minutes."""
        ageing = f"UPDATE decisions SET at = at - {SETTLE_SECONDS} WHERE at > ?"
        with self.database() as database:
            await asyncio.to_thread(database.execute, ageing, [time.time() - SETTLE_SECONDS])
        self.daemon.process.send_signal(signal.SIGHUP)

    async def retrain(self) -> None:
        await asyncio.to_thread(run_process, "--db", self.daemon.db, "retrain")

    def database(self) -> closing[sqlite3.Connection]:
        options = {"isolation_level": None, "check_same_thread": False}
        return closing(sqlite3.connect(self.daemon.db, 60, **options))
