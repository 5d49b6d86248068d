"""The process that parses files for `opener`, one at a time, until its input ends.

Each message, either way, is a line of JSON whose last item counts the bytes that follow it.
The answer to a file is READY, its findings, and DONE with any fault. Nothing is pickled, so a
parser that a file has taken over cannot take over the parent too.
"""

import gc
import importlib
import json
import resource
import signal
import sys
from contextlib import suppress

READY, DONE = "ready", "done"
MAX_CPU_SECONDS = 0.5  # for one file
MAX_MEMORY = 512 << 20


def framed(word: str, detail: str = "", content: bytes = b"") -> bytes:
    return json.dumps([word, detail, len(content)]).encode() + b"\n" + content


def main() -> None:
    gc.set_threshold(50_000)  # or collecting would take a tenth of the time of the imports
    for limit, most in (
        (resource.RLIMIT_AS, MAX_MEMORY),
        (resource.RLIMIT_FSIZE, 0),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError):  # it is lower already
            resource.setrlimit(limit, (most, most))
    while line := sys.stdin.buffer.readline():
        kind, _, size = json.loads(line)
        content = sys.stdin.buffer.read(size)
        findings = importlib.import_module(f"{__package__}.{kind}").findings
        _say(READY)
        # This signal ends the process, in whatever library it is, and even if the parent is gone.
        signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
        fault = ""
        try:
            for finding in findings(content):
                _say(*finding)
        except Exception as error:
            fault = str(error)[:200] or type(error).__name__
        signal.setitimer(signal.ITIMER_PROF, 0)
        _say(DONE, fault)


def _say(word: str, detail: str = "", content: bytes = b"") -> None:
    sys.stdout.buffer.write(framed(word, detail[-200:], content))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
