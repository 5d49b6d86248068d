"""A trained site in this process: real database, scanner and sockets, with no daemon to start."""

import asyncio
import dataclasses
import sqlite3
import threading
from contextlib import ExitStack, closing, contextmanager

import uvloop

from mailfilter.servers.addresses import Address, bound
from mailfilter.servers.milter.server import start_milter
from mailfilter.servers.spamd.server import start_spamd
from mailfilter.service.scanning.decision import Envelope
from mailfilter.service.scanning.scanner import Scanner
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings.loading import load_settings
from mailfilter.store.store import Store
from tests.support.command import run
from tests.support.mails import message, write_folders

SPAM, HAM = message("spam", 100), message("ham", 100)


def trained_database(folder):
    run("--db", folder / "site.db", "train", *write_folders(folder / "mail", 60))
    return folder / "site.db"


@contextmanager
def locked(db):
    with closing(sqlite3.connect(db, timeout=60)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        yield


class Site(ExitStack):
    """`milter` and `spamd` are TCP addresses; `private` is the Unix socket beside the database."""

    def __init__(self, db):
        super().__init__()
        self.db = db
        self.defaults = load_settings(db=db, stop_timeout=0)
        self.store = self.enter_context(Store(str(db)))
        self.scanner = Scanner(SpamFilter(self.store, self.defaults))
        self.scanner.spam_filter.warm_up()
        self.callback(self.scanner.close)
        self._loop = uvloop.new_event_loop()
        thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        thread.start()
        self.callback(self._loop.close)
        self.callback(thread.join)
        self.callback(self._loop.call_soon_threadsafe, self._loop.stop)
        self.milter = self.listen(start_milter)
        self.spamd = self.listen(start_spamd)
        self.private = self.listen(start_spamd, f"unix:{db}.sock")

    def listen(self, start, address="127.0.0.1:0"):
        sock = self.enter_context(bound(Address.parse(address)))
        name = str(Address.of(sock))
        listener = self.wait(start(sock.dup(), self.scanner))
        self.callback(lambda: self.wait(listener.stop()))
        return name

    def wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(120)

    def scan(self, raw, position="milter", **envelope):
        return self.wait(self.scanner.scan(raw, Envelope(position, **envelope)))

    def set(self, **settings):
        """The defaults, but for these."""
        self.scanner.reload(dataclasses.replace(self.defaults, **settings))

    @contextmanager
    def rules(self, *commands):
        for command in commands:
            run("--db", self.db, "rules", *command.split())
        self._let_rules_arrive()
        try:
            yield
        finally:
            for owner in {*self.store.rules.actions(), *self.store.rules.thresholds()}:
                self.store.rules.erase(owner)
            self._let_rules_arrive()

    def _let_rules_arrive(self):
        self.wait(asyncio.sleep(0.02))
