"""A decision as a line of the log and as a row of the store. Text from mail is cut and quoted."""

from json.encoder import encode_basestring_ascii as quoted
from typing import Any

from mailfilter.compressing import compressed
from mailfilter.mail.sample import Sample
from mailfilter.service.scanning.decision import Decision, Envelope
from mailfilter.store.decisions import DecisionRow

_MAX_TEXT = 320
_LOGGED_RECIPIENTS = 10


def log_line(decision: Decision, envelope: Envelope) -> str:
    recipients = ",".join(envelope.recipients[:_LOGGED_RECIPIENTS])
    if len(envelope.recipients) > _LOGGED_RECIPIENTS:
        recipients = f"({len(envelope.recipients)} in all) {recipients}"
    texts = {
        "queue_id": envelope.queue_id,
        "client": envelope.client,
        "login": envelope.login,
        "from": envelope.sender,
        "to": recipients,
        "reason": decision.reason,
        "outcome": decision.fate.outcome,
        "answer": decision.fate.answer,
    }
    return (
        f"id={decision.id or '-'} position={envelope.position} verdict={decision.verdict}"
        f" score={decision.score:.4f} probability={decision.probability:.4f}"
        f" action={decision.action} "
    ) + " ".join([f"{name}={quoted(text[:_MAX_TEXT])}" for name, text in texts.items() if text])


def decision_entry(decision: Decision, envelope: Envelope, at: float) -> tuple[DecisionRow, Sample]:
    found: dict[str, Any] = {
        "categories": decision.findings.categories,
        "fields": decision.findings.fields,
    }
    if decision.override:
        found["override"] = decision.override._asdict()
    row = DecisionRow(
        at=at,
        id=decision.id,
        owner=decision.user[:_MAX_TEXT],
        position=envelope.position,
        client=envelope.client[:_MAX_TEXT],
        queue_id=envelope.queue_id[:_MAX_TEXT],
        sender=envelope.sender[:_MAX_TEXT],
        recipients=envelope.recipients,
        author=decision.sample.view.header("from")[:_MAX_TEXT],
        subject=decision.sample.view.subject[:_MAX_TEXT],
        verdict=decision.verdict,
        score=decision.score,
        probability=decision.probability,
        action=decision.action,
        reason=decision.reason,
        findings=found if any(found.values()) else {},
        outcome=decision.fate.outcome,
        answer=decision.fate.answer[:_MAX_TEXT],
        assessment=decision.assessment and compressed(decision.assessment),
    )
    return row, decision.sample
