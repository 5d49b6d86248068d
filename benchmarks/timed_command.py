"""Time one `mailfilter` command in a fresh process, start-up apart.

Start-up is what a first command on a few other messages takes: imports and loading compiled
code. The timed command still opens its database and loads its model.
"""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    cpu: float  # seconds, of all its processes
    wall: float
    peak_mib: float = 0.0  # of its main process, start-up included


def timed(command: Sequence[object], *, after: Sequence[object] = ()) -> Cost:
    """Without `after`, the command that takes the start-up, start-up is timed too."""
    commands = json.dumps([list(map(str, after)), list(map(str, command))])
    done = subprocess.run(
        [sys.executable, "-m", __name__, commands],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={"OPENBLAS_NUM_THREADS": "1"} | os.environ,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Cost(*json.loads(done.stderr.splitlines()[-1]))


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _run(first: list[str], command: list[str]) -> Cost:
    from mailfilter.cli.main import mailfilter

    if first:
        mailfilter(first, standalone_mode=False)
    cpu, wall = _cpu_seconds() if first else 0.0, time.perf_counter()
    mailfilter(command, standalone_mode=False)
    sys.stdout.flush()
    # Not ru_maxrss, which starts at the size of the process that started this one.
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return Cost(_cpu_seconds() - cpu, time.perf_counter() - wall, peak)


if __name__ == "__main__":
    print(json.dumps(_run(*json.loads(sys.argv[1]))), file=sys.stderr)
