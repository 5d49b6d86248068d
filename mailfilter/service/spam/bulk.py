"""Work through many messages in chunks, on several cores once there prove to be enough."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from mailfilter.errors import MailfilterError
from mailfilter.mail.stamp import Raw
from mailfilter.parallel import in_parallel

_Tag = TypeVar("_Tag")
_Result = TypeVar("_Result")

# A chunk goes through each stage as a whole, which keeps that stage's code and tables in cache.
_CHUNK_MESSAGES = 128
_CHUNK_BYTES = 1280 << 10


class WorkerPlan(NamedTuple):
    start_after: int  # chunks, since starting workers costs a few hundred messages' worth of CPU
    ahead: int  # chunks that each worker is given

    def given(self, size: int) -> "WorkerPlan":
        """Input that is known to hold enough bytes need not prove it."""
        return self._replace(start_after=1) if size > self.start_after * _CHUNK_BYTES else self


# So many take about as long as Python took to start, and workers would gain little.
SCORING = WorkerPlan(start_after=30, ahead=4)
# Workers need enough to go on with while the parent commits.
LEARNING = SCORING._replace(ahead=24)


def work_through(
    job: Callable[[list[Raw]], _Result],
    mail: Iterable[tuple[_Tag, Raw]],
    processes: int,
    plan: WorkerPlan,
) -> Iterator[tuple[list[_Tag], _Result]]:
    """The tags of each chunk's messages with the job's result for that chunk, in order."""
    tags: deque[list[_Tag]] = deque()

    def untagged() -> Iterator[list[Raw]]:
        for chunk in _chunks(mail):
            tags.append([tag for tag, _ in chunk])
            yield [raw for _, raw in chunk]

    for result in _results(job, untagged(), processes, plan):
        yield tags.popleft(), result


def _results(
    job: Callable[[list[Raw]], _Result],
    chunks: Iterator[list[Raw]],
    processes: int,
    plan: WorkerPlan,
) -> Iterator[_Result]:
    yield from map(job, islice(chunks, plan.start_after))
    if following := next(chunks, None):
        # A message that stays on disk cannot be sent to a worker, so its chunk is done here.
        tasks = (
            (chunk, None) if all(isinstance(raw, bytes) for raw in chunk) else ([], job(chunk))
            for chunk in chain([following], chunks)
        )
        with in_parallel(
            lambda task: task[1] or job(task[0]), tasks, processes, plan.ahead
        ) as results:
            yield from results


def _chunks(mail: Iterable[tuple[_Tag, Raw]]) -> Iterator[list[tuple[_Tag, Raw]]]:
    chunk, size = [], 0
    try:
        for item in mail:
            chunk.append(item)
            size += len(item[1])
            if len(chunk) >= _CHUNK_MESSAGES or size >= _CHUNK_BYTES:
                yield chunk
                chunk, size = [], 0
    except (MailfilterError, OSError):  # what came before a bad input still counts
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk
