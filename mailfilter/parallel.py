"""Spread work over the cores, in forked processes that inherit the job and what it refers to.

The standard library's pools pass everything through threads and small pipes in the parent, which
slows a scan, and leave their workers waiting for ever after `kill -9`.
"""

import multiprocessing
import os
import pickle
import signal
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import cycle
from multiprocessing.connection import Connection
from operator import attrgetter
from typing import IO, Any, NamedTuple, TypeVar

from mailfilter.errors import MailfilterError

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_MOST_TRAYS = 256  # each is an open file
_KILLED = "a worker was killed, perhaps for memory; try --jobs 1"


def cores() -> int:
    """That this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def in_parallel(
    job: Callable[[_Task], _Result], tasks: Iterable[_Task], processes: int, ahead: int = 2
) -> Iterator[Iterator[_Result]]:
    """The job's result for each task, in order. Each worker is given up to `ahead` tasks.

    This process is one of the `processes`: it takes a task whenever it would have to wait. It
    forks on entry, and the job must leave inherited database connections alone.
    """
    if processes <= 1:
        yield map(job, tasks)
        return
    ahead = min(ahead, max(_MOST_TRAYS // processes, 2))
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(_Worker(job, ahead))) for _ in range(processes - 1)]
        yield _results(job, workers, tasks, ahead)


class _Worker:
    """Each task lies in a memory file, where its result replaces it. A pipe says only when to look.

    So neither side waits for the other to read, as it would with a full pipe.
    """

    def __init__(self, job: Callable[[Any], Any], ahead: int) -> None:
        self.owed = 0
        self._files = [_memory_file() for _ in range(ahead)]
        self._to_fill, self._to_empty = cycle(self._files), cycle(self._files)
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(
            target=self._work, args=(job, theirs)
        )
        with theirs:
            self._process.start()

    @property
    def is_ready(self) -> bool:
        return self._pipe.poll()

    def give(self, task: Any) -> None:
        self.owed += 1
        _put(task, next(self._to_fill))
        try:
            self._pipe.send_bytes(b"")
        except ConnectionError:
            raise MailfilterError(_KILLED) from None

    def result(self) -> Any:
        self.owed -= 1
        try:
            self._pipe.recv_bytes()
        except (EOFError, ConnectionError):
            raise MailfilterError(_KILLED) from None
        result, error = _take(next(self._to_empty))
        if error:
            raise error
        return result

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()
        for file in self._files:
            file.close()

    def _work(self, job: Callable[[Any], Any], pipe: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it, once
        self._pipe.close()
        with suppress(EOFError, ConnectionError):  # the parent is gone
            for file in cycle(self._files):
                pipe.recv_bytes()
                try:
                    _put((job(_take(file)), None), file)
                except Exception as error:
                    _put((None, error), file)
                pipe.send_bytes(b"")
        os._exit(1)


class _Done(NamedTuple):
    """A task that the parent did itself."""

    value: Any
    is_ready: bool = True

    def result(self) -> Any:
        return self.value


def _results(
    job: Callable[[Any], Any], workers: list[_Worker], tasks: Iterable[Any], ahead: int
) -> Iterator[Any]:
    owing: deque[_Worker | _Done] = deque()
    most_owing = ahead * (len(workers) + 1)
    fault = None
    remaining = iter(tasks)
    while True:
        try:
            task = next(remaining)
            worker = min(workers, key=attrgetter("owed"))
            owing.append(worker if worker.owed < ahead else _Done(job(task)))
        except StopIteration:
            break
        except (MailfilterError, OSError) as error:  # what came before a bad input still counts
            fault = error
            break
        if owing[-1] is worker:
            worker.give(task)
        while len(owing) >= most_owing or (
            all(worker.owed >= ahead for worker in workers) and owing[0].is_ready
        ):
            yield owing.popleft().result()
    while owing:
        yield owing.popleft().result()
    if fault:
        raise fault


def _memory_file() -> IO[bytes]:
    """A file with no name; on Linux, in memory."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("task"), "r+b", buffering=0)
    return tempfile.TemporaryFile(buffering=0)


def _put(value: Any, file: IO[bytes]) -> None:
    data, written = memoryview(pickle.dumps(value, pickle.HIGHEST_PROTOCOL)), 0
    file.seek(0)
    while written < len(data):
        written += file.write(data[written:])


def _take(file: IO[bytes]) -> Any:
    file.seek(0)
    return pickle.load(file)
