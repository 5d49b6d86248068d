"""A worker's background thread: it watches the database, learns, and expires records."""

import logging
import threading
from collections.abc import Callable
from time import monotonic, time

from mailfilter.errors import MailfilterError
from mailfilter.servers.daemon.database_watch import DatabaseWatch
from mailfilter.service.feedback_spool import FeedbackSpool
from mailfilter.service.spam.settling import SETTLE_SECONDS
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings import Settings

_PAUSE_SECONDS = 0.5
_EXPIRY_SECONDS = 3600
_SETTLING_SECONDS = 300
_SETTLING_PAUSE_SECONDS = 0.1  # in which other writers get their turn
_STOP_SECONDS = 3

log = logging.getLogger("mailfilter")


class Chores:
    """A failure is logged when it first appears, and the chore is tried again."""

    def __init__(
        self, spam_filter: SpamFilter, database: DatabaseWatch, retire: Callable[[], object]
    ) -> None:
        self._spam_filter = spam_filter
        self._database = database
        self._retire = retire
        self._prepared: tuple[Settings, FeedbackSpool] | None = None
        self._expiry_due = self._settling_due = monotonic()
        self._troubles: dict[str, str] = {}
        self._stopping = threading.Event()
        self._attempt(self._prepared_spool)  # before we are called ready, for the hook's sake
        self._thread = threading.Thread(target=self._run, name="chores", daemon=True)
        self._thread.start()

    def settle_soon(self) -> None:
        """After new settings, which may have switched settling on."""
        self._settling_due = 0.0

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        pause = _PAUSE_SECONDS
        while not self._stopping.wait(pause):
            # Lessons stay in the spool rather than go into a file that has been deleted.
            is_current = self._attempt(self._check_database)
            pause = 0 if is_current and self._attempt(self._drain) else _PAUSE_SECONDS
            if is_current and monotonic() > self._settling_due and self._attempt(self._settle):
                pause = min(pause, _SETTLING_PAUSE_SECONDS)
            if is_current and monotonic() > self._expiry_due:
                self._attempt(self._expire)

    def _attempt(self, chore: Callable[[], object]) -> object:
        try:
            result = chore()
        except Exception as error:
            if self._troubles.get(chore.__name__) != str(error):
                foreseen = isinstance(error, MailfilterError | OSError)
                log.warning("a chore must wait: %s", error, exc_info=not foreseen)
            self._troubles[chore.__name__] = str(error)
            return None
        self._troubles.pop(chore.__name__, None)
        return result

    def _check_database(self) -> bool:
        if self._database.has_successor():
            log.warning("the database file has been replaced; making way for a new worker")
            self._stopping.set()
            self._retire()
        return not self._stopping.is_set()

    def _prepared_spool(self) -> FeedbackSpool:
        settings = self._spam_filter.settings
        if not self._prepared or self._prepared[0] is not settings:
            spool = FeedbackSpool(settings)
            spool.prepare()
            self._prepared = settings, spool
        return self._prepared[1]

    def _drain(self) -> int:
        return self._prepared_spool().drain(self._spam_filter)

    def _settle(self) -> bool:
        """Whether there is more to do at once."""
        self._settling_due = monotonic() + _SETTLING_SECONDS
        if self._spam_filter.settle_some(time() - SETTLE_SECONDS) is None:
            return False
        self.settle_soon()
        return True

    def _expire(self) -> None:
        self._spam_filter.expire()
        self._expiry_due = monotonic() + _EXPIRY_SECONDS
