"""The verdict for the user into whose mailbox a scanned message is about to go.

A scan sees recipients before aliases are expanded, and stamps one verdict for all of them. At
delivery the stored sample goes through the same judging and policy again, for the real user.
"""

import asyncio
import time
from dataclasses import replace
from typing import NamedTuple

from mailfilter.mail.reader import Message
from mailfilter.mail.sample import Sample
from mailfilter.service.scanning.decision import Decision, Envelope
from mailfilter.service.scanning.scanner import Scanner
from mailfilter.store.decisions import AT_DELIVERY, DecisionRow

# Another worker's or host's decision is stored with its next batch.
_PAUSES_FOR_A_RECORD = (0, 0.03, 0.05, 0.1, 0.3, 0.6)
# The proxy can only ask for a hold. Mail that nobody held is delivered sooner than this.
_SECONDS_UNHELD = 3.0
_HAM_POINTS = -100.0


class Verdict(NamedTuple):
    name: str
    points: float


class _Scan(NamedTuple):
    row: DecisionRow
    sample: Sample
    told: DecisionRow | None  # the last decision for this user


async def verdict_at_delivery(
    scanner: Scanner, message_id: str, user: str, is_marked_held: bool
) -> Verdict | None:
    """None means that the message keeps the verdict that it was stamped with."""
    if scanner.settings.shadow:
        return None
    scan = await _find_scan(scanner, message_id, user)
    if not scan:
        # A hold can outlast the record. Behind Postfix's queue, LMTP has nowhere to hold mail.
        return Verdict("ham", _HAM_POINTS) if is_marked_held and not scanner.settings.lmtp else None
    row = scan.row
    envelope = Envelope(AT_DELIVERY, row.sender, (user,), row.client, queue_id=row.queue_id)
    message = Message(message_id, *scan.sample)
    decision = await asyncio.to_thread(scanner.pipeline.decide, message, envelope, user)
    decision = _in_view_of_the_scan(decision, row, is_marked_held)
    told = scan.told
    if not told or told.verdict != decision.verdict or told.at < row.at:
        scanner.conclude(decision, envelope)
    return Verdict(decision.verdict, decision.points)


def _in_view_of_the_scan(decision: Decision, scan: DecisionRow, is_marked_held: bool) -> Decision:
    decision = replace(decision, action="deliver")  # it is too late to hold
    if is_marked_held and _was_held(scan):
        return replace(decision, verdict="ham", points=_HAM_POINTS, reason="released from hold")
    # A rule for the alias, or for its domain, holds unless the user has one of their own.
    ruled_for_alias = "override" in scan.findings and scan.owner != decision.user
    if decision.reason.startswith("fault") or (ruled_for_alias and not decision.override):
        points = -_HAM_POINTS if scan.verdict == "spam" else _HAM_POINTS
        return replace(decision, verdict=scan.verdict, points=points, reason=scan.reason)
    return decision


def _was_held(scan: DecisionRow) -> bool:
    if scan.position == "proxy":
        return time.time() - scan.at > _SECONDS_UNHELD
    return scan.position == "milter"


async def _find_scan(scanner: Scanner, message_id: str, user: str) -> _Scan | None:
    if not scanner.settings.decision_days:
        return None
    for pause in _PAUSES_FOR_A_RECORD:
        await asyncio.sleep(pause)
        if scan := await asyncio.to_thread(_look_up, scanner, message_id, user):
            return scan
    return None


def _look_up(scanner: Scanner, message_id: str, user: str) -> _Scan | None:
    # The waiting ones first, since they leave the recorder only once they are stored.
    waiting = scanner.recorder.waiting(message_id)[::-1]
    decisions = scanner.spam_filter.store.decisions
    told = next((row for row, _ in waiting if row.owner == user), None)
    told = told or decisions.latest(message_id, user)
    for row, sample in waiting:
        if row.position != AT_DELIVERY:
            return _Scan(row, sample, told)
    stored_row, stored_sample = decisions.latest_scan(message_id), decisions.sample(message_id)
    return _Scan(stored_row, stored_sample, told) if stored_row and stored_sample else None
