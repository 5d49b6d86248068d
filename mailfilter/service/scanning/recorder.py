"""Write decisions to the store in batches, from a thread, so that mail never waits for it.

While the store is locked, full or down, decisions wait in bounded memory. Past that bound new
ones are counted and dropped: they still have their line in the log.
"""

import logging
import threading
import time

from mailfilter.errors import StoreError
from mailfilter.mail.sample import Sample
from mailfilter.service.scanning.decision import Decision, Envelope
from mailfilter.service.scanning.metrics import Metrics
from mailfilter.service.scanning.reporting import decision_entry
from mailfilter.store.decisions import DecisionRow, Decisions

_GATHER_SECONDS = 0.07
_RETRY_SECONDS = 1.0
_FLUSH_SECONDS = 3.0
_MAX_WAITING_CHARACTERS = 16 << 20
_ROW_CHARACTERS = 1000

_Waiting = tuple[Decision, Envelope, float]

_log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, decisions: Decisions, metrics: Metrics) -> None:
        self.trouble = ""  # why the last write failed, if it did
        self._decisions = decisions
        self._metrics = metrics
        self._waiting: list[_Waiting] = []
        self._characters = 0
        self._lock = threading.Lock()
        self._has_work = threading.Event()
        self._closing = threading.Event()
        self._report()  # over what a worker that died has left
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def put(self, decision: Decision, envelope: Envelope) -> None:
        with self._lock:
            if self._characters >= _MAX_WAITING_CHARACTERS:
                self._metrics.add("unrecorded")
                return
            if not self._waiting:
                self._has_work.set()
            self._waiting.append((decision, envelope, time.time()))
            texts = decision.sample.view + envelope.recipients
            self._characters += _ROW_CHARACTERS + sum(map(len, texts)) + len(decision.assessment)
            self._report()

    def waiting(self, message_id: str) -> list[tuple[DecisionRow, Sample]]:
        """The decisions on a message that are not yet known to be stored, oldest first."""
        with self._lock:
            found = [item for item in self._waiting if item[0].id == message_id]
        return [decision_entry(*item) for item in found]

    def close(self) -> None:
        """Write what waits, unless the store keeps us for more than a few seconds."""
        with self._lock:
            self._closing.set()
            self._has_work.set()
        self._thread.join(_FLUSH_SECONDS)
        if self._waiting:
            _log.warning("%d decisions were not recorded", len(self._waiting))

    def _run(self) -> None:
        closing = False
        while not closing:
            self._has_work.wait()
            closing = self._closing.wait(_RETRY_SECONDS if self.trouble else _GATHER_SECONDS)
            with self._lock:
                batch, characters = self._waiting.copy(), self._characters
            is_done = batch and self._write(batch)
            with self._lock:
                if is_done:
                    del self._waiting[: len(batch)]
                    self._characters -= characters
                    if not self._waiting and not self._closing.is_set():
                        self._has_work.clear()
                self._report()

    def _report(self) -> None:
        since = self._waiting[0][-1] if self._waiting else 0.0
        self._metrics.set_backlog(len(self._waiting), since, bool(self.trouble))

    def _write(self, batch: list[_Waiting]) -> bool:
        """False when the batch is worth another try."""
        try:
            self._decisions.add([decision_entry(*item) for item in batch])
        except StoreError as error:
            if not self.trouble:
                _log.warning("decisions must wait to be recorded: %s", error)
            self.trouble = str(error)
            return False
        except Exception:
            _log.exception("%d decisions could not be recorded", len(batch))
            with self._lock:
                self._metrics.add("unrecorded", len(batch))
        self.trouble = ""
        return True
