"""What every transport asks of the service: a decision on a message, and a record of its fate.

It runs the pipeline's steps without holding up an event loop. A fault or a time-out in scoring
never raises: the message passes as unsure, with the reason.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from mailfilter.mail.reader import Message, Reading
from mailfilter.mail.stamp import Header, Raw
from mailfilter.service.feedback_mail import label_for
from mailfilter.service.scanning.annotators import extended
from mailfilter.service.scanning.decision import ACCEPTED, Decision, Envelope, Fate, Findings
from mailfilter.service.scanning.metrics import Metrics
from mailfilter.service.scanning.pipeline import Pipeline
from mailfilter.service.scanning.policy import may_refuse
from mailfilter.service.scanning.recorder import Recorder
from mailfilter.service.scanning.replies import LOGIN_REQUIRED, Reply
from mailfilter.service.scanning.reporting import log_line
from mailfilter.service.senders.setup import is_outgoing, is_to_be_verified
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.service.users import user_of
from mailfilter.settings import Settings

if TYPE_CHECKING:
    from mailfilter.service.senders.verifier import Verifier

_Result = TypeVar("_Result")

# Below this size a scan costs less than the trip to a thread, and holds nobody up for long.
_INLINE_BYTES = 128 << 10
_THREADS = 4
# In a flood of slow attachments, a message waits this long for its turn to have its own opened.
_FILE_QUEUE_SECONDS = 1.0
# An outgoing message waits this long to be learned from, as its answer may come at once.
_OUTGOING_SECONDS = 0.5
_MOST_TO_LEARN = 100

_log = logging.getLogger(__name__)


class Scanner:
    """One in each worker, used from its event loop."""

    def __init__(
        self,
        spam_filter: SpamFilter,
        metrics: Metrics | None = None,
        log_decision: Callable[[str], None] = _log.info,
    ) -> None:
        self._log_decision = log_decision
        self.spam_filter = spam_filter
        self.metrics = metrics or Metrics()
        self.pipeline = Pipeline(spam_filter, self.metrics)
        self.settings = spam_filter.settings
        self.recorder = Recorder(spam_filter.store.decisions, self.metrics)
        self._relaying_since: list[float] = []
        self.metrics.set("relaying since", 0)  # over what a worker that died has left
        # Not the loop's own pool, which corrections can fill while they wait for the database.
        self._threads = ThreadPoolExecutor(_THREADS, "scan")
        self._file_threads = ThreadPoolExecutor(_THREADS, "files")
        self._learning_thread = ThreadPoolExecutor(1, "learning")
        self._learning: set[asyncio.Future[None]] = set()
        self._verifier: Verifier | None = None

    @property
    def takes_feedback(self) -> bool:
        return bool(self.settings.spam_addresses or self.settings.ham_addresses)

    def reload(self, settings: Settings) -> None:
        self.pipeline.reload(settings)
        self.settings, self._verifier = settings, None

    def close(self) -> None:
        for threads in (self._threads, self._file_threads, self._learning_thread):
            threads.shutdown(wait=False, cancel_futures=True)
        self.recorder.close()

    def refusal(self, envelope: Envelope, recipient: str) -> Reply | None:
        """At RCPT: only a sender who has logged in may write to a feedback address."""
        if envelope.login or self.settings.shadow or not label_for(recipient, self.settings):
            return None
        return LOGIN_REQUIRED if may_refuse(envelope.position, self.settings) else None

    def absorbs(self, envelope: Envelope, recipient: str) -> bool:
        """Whether we take the message for this recipient, so that it must not be passed on."""
        return bool(envelope.login and label_for(recipient, self.settings))

    async def scan(self, raw: Raw, envelope: Envelope) -> Decision:
        """A lone recipient gets their own verdict, and several get the site's.

        Raises only when mail to a feedback address was not learned from.
        """
        if is_outgoing(envelope, self.settings):
            return await self._take_outgoing(raw, envelope)
        return (await self._decide(raw, envelope, [self.pipeline.lone_user(envelope)]))[0]

    async def scan_each(self, raw: Raw, envelope: Envelope) -> list[Decision]:
        """A decision for each recipient, in order."""
        if is_outgoing(envelope, self.settings):
            return [await self._take_outgoing(raw, envelope)] * len(envelope.recipients)
        users = [user_of(recipient, self.settings) for recipient in envelope.recipients]
        return await self._decide(raw, envelope, users)

    @contextmanager
    def relaying(self) -> Iterator[None]:
        """While a decided message waits for the next hop, so that the review page can say so."""
        self._relaying_since.append(started := time.time())
        self.metrics.set("relaying since", self._relaying_since[0])
        try:
            yield
        finally:
            self._relaying_since.remove(started)
            self.metrics.set("relaying since", next(iter(self._relaying_since), 0))

    def conclude(self, decision: Decision, envelope: Envelope, fate: Fate = ACCEPTED) -> None:
        """Call once for each decision, when its fate is known."""
        decision.fate = fate
        self._log_decision(log_line(decision, envelope))
        self.metrics.add((envelope.position, decision.verdict, decision.action))
        if decision.id and self.settings.decision_days:
            self.recorder.put(decision, envelope)

    async def _decide(self, raw: Raw, envelope: Envelope, users: Sequence[str]) -> list[Decision]:
        started, results = time.perf_counter(), list[Header]()
        try:
            message = await self._read(raw)
            if is_to_be_verified(envelope, self.settings):
                message, results = await self._verify(raw, message, envelope)
            deciding = partial(self.pipeline.decide_all, raw, message, envelope, users)
            decisions = await self._run(deciding, len(raw) * len(users))
        except Exception as error:
            decisions = self.pipeline.give_up(error, envelope, users)
        for decision in decisions if results else ():
            decision.add_headers(results)
        if self.pipeline.is_trapped(envelope):
            self._learn(partial(self.pipeline.learn_from_trap, decisions))
        if self.pipeline.annotators:
            await self._annotate([d for d in decisions if d.id and d.verdict != "spam"])
        self.metrics.time_scan(time.perf_counter() - started)
        return decisions

    async def _read(self, raw: Raw) -> Message:
        reading = await self._run(partial(Reading, raw), len(raw))
        if reading.has_files_to_open:
            await _become_task()
            job = self._file_threads.submit(reading.open_files)
            opening = asyncio.wrap_future(job)
            await asyncio.wait([opening], timeout=_FILE_QUEUE_SECONDS)
            if job.cancel():  # which fails once it has started
                _log.warning("a message is judged without its attachments: too many are waiting")
            else:
                await opening
        return await self._run(reading.message, len(raw))

    async def _verify(
        self, raw: Raw, message: Message, envelope: Envelope
    ) -> tuple[Message, list[Header]]:
        await _become_task()
        try:
            if not self._verifier:
                # Imported only now, as the DNS libraries would slow every run of `filter`.
                from mailfilter.service.senders.verifier import Verifier

                self._verifier = Verifier(self.settings, self.metrics)
            delivery, results = await self._verifier.verify(raw, message.view, envelope)
        except Exception as error:
            _log.warning("the sender was not verified: %s", self.pipeline.note_fault(error))
            return message, []
        return message._replace(delivery=delivery), results

    async def _take_outgoing(self, raw: Raw, envelope: Envelope) -> Decision:
        await _become_task()
        if self.pipeline.is_feedback(envelope):
            return await asyncio.to_thread(self.pipeline.take_feedback, raw, envelope)
        if learning := self._learn(partial(self.pipeline.learn_from_outgoing, raw, envelope)):
            await asyncio.wait([learning], timeout=_OUTGOING_SECONDS)
        return self.pipeline.let_out(envelope)

    def _learn(self, work: Callable[[], None]) -> asyncio.Future[None] | None:
        """In the background, unless too much is waiting there."""
        if len(self._learning) >= _MOST_TO_LEARN:
            self.metrics.add("unrecorded")
            return None
        learning = asyncio.get_running_loop().run_in_executor(self._learning_thread, work)
        self._learning.add(learning)
        learning.add_done_callback(self._learning.discard)
        return learning

    async def _annotate(self, decisions: list[Decision]) -> None:
        if not decisions:
            return
        await _become_task()
        view = decisions[0].sample.view
        found = {decision.user: Findings(decision.user) for decision in decisions}
        try:
            # One at a time, so that mail keeps its categories when its fields are late.
            async with asyncio.timeout(self.settings.scan_timeout):
                for annotate in self.pipeline.annotators:
                    found = await self._in_thread(partial(extended, found, annotate, view))
        except Exception as error:
            _log.warning("categories or fields are missing: %s", self.pipeline.note_fault(error))
        for decision in decisions:
            decision.annotate(found[decision.user])

    async def _run(self, work: Callable[[], _Result], size: int) -> _Result:
        return work() if size <= _INLINE_BYTES else await self._in_thread(work)

    async def _in_thread(self, work: Callable[[], _Result]) -> _Result:
        await _become_task()
        async with asyncio.timeout(self.settings.scan_timeout):
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)


async def _become_task() -> None:
    """Before any wait. A caller may start a scan outside a task, and makes one at this cue."""
    await asyncio.sleep(0)
