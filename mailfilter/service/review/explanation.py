"""Explain the verdict that a message was given or, if it was given none, the one it would get."""

from typing import Any, NamedTuple

from mailfilter.mail.reader import Message
from mailfilter.models.spam.clues import Clue
from mailfilter.models.spam.model import Judgement
from mailfilter.service.review.fates import fate_of
from mailfilter.service.review.reasons import MOST_REASONS, Reason, ruling, weighed
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.service.users import user_of
from mailfilter.store.decisions import DecisionRow

_UNJUDGED = "The filter could not judge it ({}), so it passed as unsure."
_IMMATURE = "The filter had learned too little to judge, so it called all mail unsure."
_LEARNED_SINCE = "The filter has learned since, and the other reasons are as it sees them now."


class Explanation(NamedTuple):
    id: str
    user: str  # whose verdict it is; '' for the site's
    decision: DecisionRow | None
    given: Judgement  # that of the decision, or else the same as `now`
    now: Judgement  # of the model alone, without rules
    reasons: list[Reason]
    clues: list[Clue]  # strongest first

    @property
    def rest(self) -> float:
        """The share of the score that no reason has."""
        return self.given.score - sum(reason.share or 0 for reason in self.reasons)

    def as_json(self, most_clues: int) -> dict[str, Any]:
        verdict, score, probability = self.given[:3]
        row = self.decision
        return {
            "id": self.id,
            "user": self.user,
            "verdict": verdict,
            "score": score,
            "probability": probability,
            "decision": row and row._asdict(),
            "fate": row and fate_of(row),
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
    now, clues = spam_filter.judge(message.sample, user), spam_filter.explain(message.sample, user)
    first = [] if spam_filter.is_mature else [Reason("too few labels", _IMMATURE, None)]
    reasons = first + weighed(message.sample, clues, MOST_REASONS - len(first))
    return Explanation(message.id, user, None, now, now, reasons, clues)


def explain_decision(
    spam_filter: SpamFilter, message: Message, number: int, row: DecisionRow
) -> Explanation:
    sample = spam_filter.store.decisions.samples([number]).get(number, message.sample)
    now, clues = spam_filter.judge(sample, row.owner), spam_filter.explain(sample, row.owner)
    first = []
    if override := row.override:
        first.append(ruling(override["kind"], override["detail"]))
    elif fault := row.reason.partition("fault: ")[2]:
        first.append(Reason("fault", _UNJUDGED.format(fault), None))
    if abs(drift := row.score - now.score) > 0.005:
        first.append(Reason("learned since", _LEARNED_SINCE, drift))
    reasons = first + weighed(sample, clues, MOST_REASONS - len(first))
    given = Judgement(row.verdict, row.score, row.probability)
    return Explanation(message.id, row.owner, row, given, now, reasons, clues)
