"""Run `mailfilter serve` on free loopback ports.

with Daemon(db, "listen", "spamd", upstream=sink.address, workers=2) as daemon:
    daemon.send(raw); daemon.port("spamd"); daemon.wait_for("verdict=spam")
"""

import os
import re
import signal
import smtplib
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.command import COMMAND

# A test that turns the checks on names a server of its own. One that forgets stays on loopback.
NO_DNS = {"MAILFILTER_VERIFY_SENDERS": "false", "MAILFILTER_DNS_SERVERS": "127.0.0.1:9"}


def wait_until(condition, seconds=120):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def resident_mib(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


class Daemon:
    """Each name in `listeners` gets a free port; `settings` go in as MAILFILTER_* variables."""

    def __init__(self, db, *listeners, config=None, arguments=(), env=None, **settings):
        self.db = db
        self.command = [*COMMAND, *(["--db", db] if db else [])]
        self.command += [*(["--config", config] if config else []), "serve", *arguments]
        self.command += [word for name in listeners for word in (f"--{name}", "127.0.0.1:0")]
        self.env = NO_DNS | (env or {})
        self.env |= {
            f"MAILFILTER_{name.upper()}": " ".join(v) if isinstance(v, list | tuple) else str(v)
            for name, v in settings.items()
        }

    def start(self):
        self._log = tempfile.NamedTemporaryFile("ab", prefix="mailfilter-log-")  # noqa: SIM115
        self.process = subprocess.Popen(
            list(map(str, self.command)), env=os.environ | self.env, stderr=self._log
        )
        try:
            self.wait_for(r"ready with \d+ worker", seconds=280)
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        """Stop gracefully; returns the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(90)
        finally:
            self.process.kill()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    def wait_for(self, pattern, count=1, seconds=120):
        """Wait until the log matches `count` times; returns the matches."""

        def matches():
            running = self.process.poll() is None
            found = re.findall(pattern, self.log)
            assert running or len(found) >= count, f"the daemon ended:\n{self.log}"
            return found if len(found) >= count else None

        return wait_until(matches, seconds)

    def address(self, listener="listen"):
        """HOST:PORT or unix:PATH."""
        name = "smtp" if listener == "listen" else listener
        return self.wait_for(rf"listening for {name} on (\S+)")[0]

    def port(self, listener="listen"):
        return int(self.address(listener).rpartition(":")[2])

    def workers(self):
        """The process ids of the living workers."""
        pid = self.process.pid
        return [int(n) for n in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def reload(self):
        """Send SIGHUP and wait until it has been dealt with, for better or worse."""
        outcome = "settings reloaded|keeping the old settings"
        before = len(re.findall(outcome, self.log))
        self.process.send_signal(signal.SIGHUP)
        self.wait_for(outcome, before + 1)

    def connect(self, listener="listen", source="127.0.0.1"):
        """An smtplib client that has said hello. An outsider's `source` is 127.0.0.2."""
        client = (smtplib.LMTP if listener == "lmtp" else smtplib.SMTP)(
            "127.0.0.1", self.port(listener), "client.example", source_address=(source, 0),
            timeout=120,
        )  # fmt: skip
        client.ehlo()
        return client

    def send(self, raw, sender="bob@office.example", to=("alice@example.test",), **connection):
        """Send one message; returns the (code, text) that ended the attempt."""
        with self.connect(**connection) as client:
            return transact(client, raw, sender, to)


def transact(client, raw, sender="bob@office.example", to=("alice@example.test",)):
    """One transaction on an smtplib client; returns the first refusal, or the last reply."""
    for command in [f"MAIL FROM:<{sender}>", *(f"RCPT TO:<{address}>" for address in to)]:
        reply = client.docmd(command)
        if reply[0] != 250:
            if reply[0] != 421:
                client.rset()
            return reply
    return client.data(raw)
