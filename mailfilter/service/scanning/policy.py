"""Turn the model's judgement and what outranks it into a verdict and an action."""

from mailfilter.errors import SettingsError
from mailfilter.mail.reader import Message
from mailfilter.mail.sample import Sample
from mailfilter.mail.view import View
from mailfilter.models.spam.model import Judgement
from mailfilter.service.scanning.decision import (
    UNFILTERED,
    Action,
    Decision,
    Envelope,
    Findings,
    Override,
)
from mailfilter.service.scanning.headers import points_for, verdict_headers
from mailfilter.service.senders.setup import check_setup
from mailfilter.service.users import alias_table
from mailfilter.settings import Settings

# The probability and the points that go with an overriding verdict.
_RULINGS = {"ham": (0.0, -100.0), "spam": (1.0, 100.0)}
_HOLD_HEADER = ("X-Mailfilter-Action", "hold")


def check_policy(settings: Settings) -> None:
    alias_table(settings.user_aliases)
    check_setup(settings)
    if settings.reject_above < 1 and not settings.before_queue:
        raise SettingsError(
            "reject_above needs before_queue = true: behind a queue, a rejection becomes a bounce"
            " to a forged sender"
        )


def may_refuse(position: str, settings: Settings) -> bool:
    """Whether a 5xx reaches the sender, rather than a queue that would bounce the message."""
    return position == "milter" or (position == "proxy" and settings.before_queue)


def decide(
    message: Message,
    judgement: Judgement,
    envelope: Envelope,
    settings: Settings,
    *,
    user: str,
    override: Override | None = None,
    fault: str = "",
    is_wanted: bool = False,
) -> Decision:
    """The score and probability stay the model's, even where its verdict is overridden.

    Spam that `is_wanted` by one of several recipients is tagged, but never held or rejected.
    """
    verdict, score, probability = judgement
    reason = fault
    if override:
        verdict, reason = override.verdict, str(override)
        certainty, points = _RULINGS[verdict]
        if not override.action:
            probability = certainty
        elif judgement.verdict != "spam":
            probability = 0.0  # so that the model adds no action to the override's own
    else:
        points = 0.0 if fault else points_for(verdict, probability, settings.spam_threshold)
    action: Action = "deliver"
    if verdict == "spam" and not is_wanted:
        action = _action(probability, override, envelope.position, settings)
    headers = verdict_headers(message.id, verdict, score, points)
    if action == "hold":
        headers.append(_HOLD_HEADER)
    if settings.shadow:
        reason = _joined(f"shadow mode, would {action}", reason)
    return Decision(
        id=message.id,
        sample=message.sample,
        user=user,
        verdict=verdict,
        score=score,
        probability=judgement.probability,
        action="deliver" if settings.shadow else action,
        reason=reason,
        headers=None if settings.shadow else headers,
        findings=Findings(),
        points=points,
        override=override,
        is_wanted=is_wanted,
    )


def withhold(decision: Decision) -> None:
    """For mail whose forged verdicts cannot be removed.

    They must reach no mailbox, and nobody has asked us to refuse the message.
    """
    if decision.action == "deliver" and decision.headers is not None:
        decision.action = "hold"
        decision.reason = _joined("too many forged headers", decision.reason)
        decision.headers.append(_HOLD_HEADER)


def leave_unfiltered(settings: Settings, action: Action, reason: str) -> Decision:
    """Mail from our own users gets no verdict and is not stored. It may not forge one either."""
    return Decision(
        id="",
        sample=Sample(View()),
        user="",
        verdict=UNFILTERED,
        score=0.0,
        probability=0.0,
        action=action,
        reason=reason,
        headers=None if settings.shadow else [],
        findings=Findings(),
    )


def _joined(*reasons: str) -> str:
    return "; ".join(filter(None, reasons))


def _action(
    probability: float, override: Override | None, position: str, settings: Settings
) -> Action:
    asked = override.action if override else None
    if (probability > settings.reject_above or asked == "reject") and may_refuse(
        position, settings
    ):
        return "reject"
    return "hold" if probability > settings.hold_above or asked == "hold" else "deliver"
