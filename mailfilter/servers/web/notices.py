"""What every page must admit: that it may be incomplete, or that the daemon is in trouble."""

import asyncio
import time

from mailfilter.service.scanning.metrics import Metrics

_PATIENCE_SECONDS = 0.3  # several times what storing a decision takes
_SLOW_NEXT_HOP_SECONDS = 1


async def notices(metrics: Metrics) -> list[str]:
    """Waits a moment for mail that came before the request, so that a busy site gets no notice."""
    asked = time.time()
    while metrics.backlog().since < asked and time.time() < asked + _PATIENCE_SECONDS:
        await asyncio.sleep(0.02)
    backlog, found = metrics.backlog(), []
    if backlog.is_stuck:
        found.append("The database is not taking decisions. Mail is still being filtered.")
    if backlog.since < asked:
        found.append(
            f"Not stored yet, so missing here: {backlog.messages:,} of the latest decisions."
            " The daemon's log has them."
        )
    if metrics.earliest("relaying since") < asked - _SLOW_NEXT_HOP_SECONDS:
        found.append("Some mail is waiting for the next mail server's answer, so is missing here.")
    if lost := int(metrics.total("unrecorded")):
        found.append(f"Decisions that could not be stored, and are only in the log: {lost:,}.")
    return found
