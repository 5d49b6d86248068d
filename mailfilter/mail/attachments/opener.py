"""Have files parsed by child processes, within a time for each message. Nothing here raises.

A child is started when none is idle and is kept for later files, so each thread that is opening
a file has its own. A forked worker starts its own too.
"""

import atexit
import json
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from mailfilter.mail.attachments import child
from mailfilter.mail.attachments.findings import Finding

MAX_SECONDS = 0.8  # for all the files of a message, besides the start of a child
_MAX_KILLS = 2  # each costs such a start
_START_SECONDS = 10.0  # on a machine that is swamped
_MAX_LINE = 4096
_MAX_ANSWER_BYTES = 32 << 20

_log = logging.getLogger(__name__)


class Opener:
    """For the files of one message."""

    def __init__(self) -> None:
        self._seconds_left, self._kills_left = MAX_SECONDS, _MAX_KILLS

    @property
    def is_spent(self) -> bool:
        return self._seconds_left <= 0 or not self._kills_left

    def findings(self, kind: str, content: bytes) -> list[Finding]:
        """What was found before any fault."""
        found: list[Finding] = []
        parser = None
        try:
            parser = _idle_parser() or _Parser()
            parser.give(kind, content)
            deadline = time.monotonic() + self._seconds_left
            try:
                for finding in parser.answer(deadline):
                    found.append(finding)
            finally:
                self._seconds_left = deadline - time.monotonic()
        except (OSError, ValueError, TypeError) as error:
            self._kills_left -= 1
            reason = parser.stop() if parser else error
            _log.warning("an attachment (%s) was not read to its end: %s", kind, reason)
        else:
            _idle.append(parser)
        return found


class _Parser:
    """One child process. Its methods raise OSError when it is late, and ValueError when gone."""

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        # Our settings may hold passwords.
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith(("MAILFILTER", "PG"))
        }
        places = [*filter(None, sys.path), str(Path(__file__).parents[3])]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-S", "-B", "-m", child.__name__],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                env=environment | {"PYTHONPATH": os.pathsep.join(places)},
                start_new_session=True,  # Ctrl-C is for the parent
            )
        self._answers = self._socket.makefile("rb")

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def give(self, kind: str, content: bytes) -> None:
        self._socket.settimeout(_START_SECONDS)
        self._socket.sendall(child.framed(kind, "", content))
        self._answers.readline(_MAX_LINE)

    def answer(self, deadline: float) -> Iterator[Finding]:
        room = _MAX_ANSWER_BYTES
        while True:
            self._socket.settimeout(max(deadline - time.monotonic(), 1e-3))
            word, detail, size = json.loads(self._answers.readline(_MAX_LINE))
            if word == child.DONE:
                if detail:
                    _log.info("an attachment could not be read: %a", detail)
                return
            if not 0 <= size <= room or time.monotonic() > deadline:
                raise TimeoutError
            room -= size
            yield Finding(str(word), str(detail), self._answers.read(size))

    def stop(self) -> str:
        """Returns why it gave no answer."""
        self._process.kill()
        status = self._process.wait()
        self._answers.close()
        self._socket.close()
        if status in (-signal.SIGKILL, -signal.SIGPROF):
            return "it took too long"
        return f"its parser ended with status {status}"


_idle: deque[_Parser] = deque()


def _idle_parser() -> _Parser | None:
    while True:
        try:
            parser = _idle.pop()
        except IndexError:
            return None
        if parser.is_running:
            return parser
        parser.stop()


def _stop_idle() -> None:
    while parser := _idle_parser():
        parser.stop()


atexit.register(_stop_idle)
# To a forked process its parent's children look ended, so it only closes its ends of their sockets.
os.register_at_fork(after_in_child=_stop_idle)
