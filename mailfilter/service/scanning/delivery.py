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
from mailfilter.service.scanning.decision import Decision, Envelope, Override
from mailfilter.service.scanning.scanner import Scanner
from mailfilter.store.decisions import AT_DELIVERY, DecisionRow

# Another worker's or host's decision is stored with its next batch.
_PAUSES_FOR_A_RECORD = (0, 0.03, 0.05, 0.1, 0.3, 0.6)
# The proxy can only ask for a hold. Mail that nobody held is delivered sooner than this.
_SECONDS_UNHELD = 3.0
# One message may come in a transaction for each recipient, all within this time.
_SECONDS_APART = 60.0
# What outranks the model, as in a scan, from the strongest down. A rule goes by its owner.
_RANKS = ("GTUBE", "user", "domain", "site", "trap address", "tie", "listed client", "nothing")
_HAM_POINTS = -100.0


class Stamp(NamedTuple):
    """What our headers on the message say."""

    id: str
    verdict: str
    action: str


class Verdict(NamedTuple):
    name: str
    points: float


class _Scan(NamedTuple):
    row: DecisionRow
    sample: Sample
    told: DecisionRow | None  # the last decision for this user


async def verdict_at_delivery(scanner: Scanner, stamp: Stamp, user: str) -> Verdict | None:
    """None means that the stamp stands."""
    if scanner.settings.shadow:
        return None
    if not (scan := await _find_scan(scanner, stamp, user)):
        # A hold can outlast the record. Behind Postfix's queue, LMTP has nowhere to hold mail.
        was_held = stamp.action == "hold" and not scanner.settings.lmtp
        return Verdict("ham", _HAM_POINTS) if was_held else None
    row, sample, told = scan
    if told and told.position != AT_DELIVERY and row.at - told.at < _SECONDS_APART:
        row = told
    envelope = Envelope(AT_DELIVERY, row.sender, (user,), row.client, queue_id=row.queue_id)
    decision = await asyncio.to_thread(_decide, scanner, stamp, row, sample, envelope)
    decision.action = "deliver"  # it is too late to hold
    if stamp.action == "hold" and _was_held(row):
        decision = replace(decision, verdict="ham", points=_HAM_POINTS, reason="released from hold")
    elif decision.reason.startswith("fault"):
        return None
    if not told or told.verdict != decision.verdict or told.at < row.at:
        scanner.conclude(decision, envelope)
    return Verdict(decision.verdict, decision.points) if decision.verdict != stamp.verdict else None


def _decide(
    scanner: Scanner, stamp: Stamp, scan: DecisionRow, sample: Sample, envelope: Envelope
) -> Decision:
    """What was ruled for an alias holds for the users behind it, unless theirs ranks as high."""
    (user,) = envelope.recipients
    alias = "" if scan.owner == user else scan.owner
    own = scanner.pipeline.decide(Message(stamp.id, *sample), envelope, user, alias)
    if "override" not in scan.findings or scan.owner == user or scan.verdict != stamp.verdict:
        return own
    ruled = Override(**scan.findings["override"])
    if _RANKS.index(_rank(own.override)) <= _RANKS.index(_rank(ruled)):
        return own
    last = _rank(ruled) == "tie" and scanner.spam_filter.last_correction(sample, user)
    if last and last.y > 0:  # the user has junked this sender
        return own
    ruled = ruled._replace(detail=ruled.detail.replace(" of the user", " of the alias"))
    return replace(own, verdict=ruled.verdict, reason=str(ruled), override=ruled)


def _rank(override: Override | None) -> str:
    if not override:
        return "nothing"
    if override.kind.endswith(" rule"):
        return override.detail.partition(" of the ")[2] or "site"
    return override.kind if override.kind in _RANKS else "tie"


def _was_held(scan: DecisionRow) -> bool:
    if scan.position == "proxy":
        return time.time() - scan.at > _SECONDS_UNHELD
    return scan.position == "milter"


async def _find_scan(scanner: Scanner, stamp: Stamp, user: str) -> _Scan | None:
    if not scanner.settings.decision_days:
        return None
    for pause in _PAUSES_FOR_A_RECORD:
        await asyncio.sleep(pause)
        scan = await asyncio.to_thread(_look_up, scanner, stamp.id, user)
        # With another verdict, it is the scan of another recipient's copy.
        if scan and stamp.verdict in (scan.row.verdict, scan.told and scan.told.verdict):
            break
    return scan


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
