"""Explain the verdict that a message was given or, if it was given none, the one it would get."""

from typing import Any, NamedTuple

from mailfilter.mail.gtube import is_gtube
from mailfilter.mail.reader import Message
from mailfilter.mail.sample import Sample
from mailfilter.models.spam.assessment import Assessment, unpacked
from mailfilter.models.spam.clues import Clue
from mailfilter.models.spam.model import Judgement
from mailfilter.service.review.fates import fate_of
from mailfilter.service.review.reasons import Reason, reasons_for, ruling
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.service.users import user_of
from mailfilter.store.decisions import DecisionRow
from mailfilter.store.records import decompressed

_UNTRACED = "This part of the score can no longer be traced, as the filter has changed since."


class Explanation(NamedTuple):
    id: str
    sample: Sample  # copies that share an id may have come from different servers
    user: str  # whose verdict it is; '' for the site's
    decision: DecisionRow | None
    given: Assessment  # that of the decision, or else today's
    now: Judgement  # of the model alone, without rules
    reasons: list[Reason]
    clues: list[Clue]  # strongest first

    @property
    def rest(self) -> float:
        """The share of the score that no reason has."""
        return self.given.judgement.score - sum(reason.share or 0 for reason in self.reasons)

    def as_json(self, most_clues: int) -> dict[str, Any]:
        return {
            "id": self.id,
            "user": self.user,
            **self.given.judgement._asdict(),
            "decision": self.decision and self.decision.as_json(),
            "fate": self.decision and fate_of(self.decision),
            "reasons": [reason._asdict() for reason in self.reasons],
            "rest": self.rest,
            "now": self.now._asdict(),
            "clues": [clue._asdict() for clue in self.clues[:most_clues]],
        }


def decisions_for(spam_filter: SpamFilter, message_id: str, user: str) -> dict[int, DecisionRow]:
    """By number, newest first: the one that this user got, or ('') the last one for each owner."""
    rows = spam_filter.store.decisions.on_message(message_id)
    if not user:
        newest = {row.owner: number for number, row in reversed(rows.items())}
        return {number: row for number, row in rows.items() if newest[row.owner] == number}
    own = [number for number, row in rows.items() if row.owner == user] or [
        number
        for number, row in rows.items()
        if user in (user_of(recipient, spam_filter.settings) for recipient in row.recipients)
    ]
    return {number: rows[number] for number in own[:1]}


def explain_stored(spam_filter: SpamFilter, message: Message, user: str = "") -> list[Explanation]:
    """One for each of `decisions_for`, or else one of the verdict that it would get now."""
    rows = decisions_for(spam_filter, message.id, user)
    given = [explain_decision(spam_filter, message, *numbered) for numbered in rows.items()]
    return given or [explain_now(spam_filter, message, user)]


def explain_now(spam_filter: SpamFilter, message: Message, user: str = "") -> Explanation:
    now = spam_filter.assess(message.sample, user)
    clues = now.clues(message.view, spam_filter.recipe, user)
    first = [ruling("GTUBE")] if is_gtube(message.view) else _of_immaturity(now)
    reasons = reasons_for(message.sample, now, clues, first)
    return Explanation(message.id, message.sample, user, None, now, now.judgement, reasons, clues)


def explain_decision(
    spam_filter: SpamFilter, message: Message, number: int, row: DecisionRow
) -> Explanation:
    sample = spam_filter.store.decisions.samples([number]).get(number, message.sample)
    now = spam_filter.assess(sample, row.owner)
    given = _assessment_in(row, sample, now, spam_filter)
    first = [ruling(*row.override)] if row.override else _of_immaturity(given)
    if given.effects is None and "fault: " not in row.reason:
        given = given._replace(effects=now.effects)
        then_content = row.score - given.evidence - given.filler - given.personal
        now_content = now.judgement.score - now.evidence - now.filler - now.personal
        first.append(Reason("untraced", _UNTRACED, then_content - now_content))
    clues = given.clues(sample.view, spam_filter.recipe, row.owner)
    reasons = reasons_for(sample, given, clues, first)
    return Explanation(message.id, sample, row.owner, row, given, now.judgement, reasons, clues)


def _assessment_in(
    row: DecisionRow, sample: Sample, now: Assessment, spam_filter: SpamFilter
) -> Assessment:
    """Without effects after a fault, a change of the features, or for a row of the first format."""
    judgement = Judgement(row.verdict, row.score, row.probability)
    if row.assessment:
        return unpacked(decompressed(row.assessment), judgement, sample.view, spam_filter.recipe)
    return Assessment(judgement, 0, 0, 0, 0, False, True, now.ham_threshold, now.spam_threshold)


def _of_immaturity(assessment: Assessment) -> list[Reason]:
    return [] if assessment.gives_verdicts or assessment.own_label else [ruling("too few labels")]
