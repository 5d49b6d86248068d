"""The steps of a scan: read, gather, judge, policy, annotate. The daemon and the API share them.

Nothing here waits for the network. A fault in scoring never raises: the message passes as
unsure, with the reason.
"""

import logging
from collections.abc import Sequence

from mailfilter.errors import MailfilterError
from mailfilter.mail.reader import Message, read
from mailfilter.mail.stamp import Raw
from mailfilter.mail.view import View
from mailfilter.models.spam.model import Judgement
from mailfilter.service.feedback_mail import label_for, learn_forwarded
from mailfilter.service.scanning.annotators import annotators_for, find
from mailfilter.service.scanning.authors import Authorship
from mailfilter.service.scanning.decision import Action, Decision, Envelope
from mailfilter.service.scanning.metrics import Metrics
from mailfilter.service.scanning.policy import check_policy, decide, leave_unfiltered, may_refuse
from mailfilter.service.scanning.replies import NothingToLearn
from mailfilter.service.scanning.reporting import decision_entry
from mailfilter.service.scanning.rules import LiveRules
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.service.users import user_of
from mailfilter.settings import Settings

_UNREAD = Message("", View())
_NO_JUDGEMENT = Judgement("unsure", 0.0, 0.5)

_log = logging.getLogger(__name__)


class Pipeline:
    """Safe to share between threads."""

    def __init__(self, spam_filter: SpamFilter, metrics: Metrics) -> None:
        self.spam_filter = spam_filter
        self._metrics = metrics
        self.reload(spam_filter.settings)
        self._rules = LiveRules(spam_filter.store.rules)
        self._rules.current()

    def reload(self, settings: Settings) -> None:
        check_policy(settings)
        self.annotators = annotators_for(self.spam_filter.store, settings)
        self.settings = self.spam_filter.settings = settings

    def scan_and_record(self, raw: Raw, envelope: Envelope, at: float) -> Decision:
        """Every step in turn, for a caller that has no other mail waiting."""
        if envelope.login:
            return self.take_outgoing(raw, envelope)
        (decision,) = self.decide_all(raw, envelope, [self.lone_user(envelope)])
        if self.annotators and decision.verdict != "spam":
            try:
                decision.annotate(find(self.annotators, decision.sample.view, decision.user))
            except Exception as error:
                _log.warning("categories or fields are missing: %s", self.note_fault(error))
        if self.settings.decision_days:
            self.spam_filter.store.decisions.add([decision_entry(decision, envelope, at)])
        return decision

    def lone_user(self, envelope: Envelope) -> str:
        """A lone recipient gets their own verdict, and several get the site's."""
        users = {user_of(recipient, self.settings) for recipient in envelope.recipients}
        return users.pop() if len(users) == 1 else ""

    def decide_all(self, raw: Raw, envelope: Envelope, users: Sequence[str]) -> list[Decision]:
        message = self.gather(raw, read(raw))
        return [self.decide(message, envelope, user) for user in users]

    def gather(self, raw: Raw, message: Message) -> Message:
        """Add all that later steps need from the raw bytes, so that a stored sample will do."""
        checker = self.settings.trusted_authserv_id
        if not checker and not self._rules.current().names_senders:
            return message
        authorship = Authorship(raw)
        proven = authorship.authors[0] if checker and authorship.is_proven(checker) else ""
        delivery = message.delivery._replace(authors=tuple(authorship.authors), proven=proven)
        return message._replace(delivery=delivery)

    def decide(self, message: Message, envelope: Envelope, user: str) -> Decision:
        """Judge and apply policy for one user, or ('') for the site."""
        try:
            judgement, fault = self.spam_filter.judge(message.sample, user), ""
        except Exception as error:
            judgement, fault = _NO_JUDGEMENT, self.note_fault(error)
        override = self._rules.current().match(message.delivery, envelope)
        return decide(
            message, judgement, envelope, self.settings, user=user, override=override, fault=fault
        )

    def give_up(self, error: Exception, envelope: Envelope, users: Sequence[str]) -> list[Decision]:
        """For a message that could not be read, or not in time."""
        fault = self.note_fault(error)
        return [
            decide(_UNREAD, _NO_JUDGEMENT, envelope, self.settings, user=user, fault=fault)
            for user in users
        ]

    def take_outgoing(self, raw: Raw, envelope: Envelope) -> Decision:
        """A user's own message. It may wait for the database, so keep it off an event loop.

        Raises only when mail to a feedback address was not learned from.
        """
        labels = [label_for(recipient, self.settings) for recipient in envelope.recipients]
        if any(labels):
            return self._take_feedback(raw, envelope, labels)
        return leave_unfiltered(self.settings, "deliver", "authenticated sender")

    def note_fault(self, error: Exception) -> str:
        self._metrics.add("faults")
        if isinstance(error, TimeoutError):
            return f"fault: no answer within {self.settings.scan_timeout:g} s"
        if isinstance(error, MailfilterError):
            return f"fault: {error}"
        _log.error("unforeseen fault in a scan", exc_info=error)
        return f"fault: {type(error).__name__}"

    def _take_feedback(self, raw: Raw, envelope: Envelope, labels: list[str | None]) -> Decision:
        asked = set(filter(None, labels))
        label, learned = asked.pop(), 0
        if not asked:
            user = user_of(envelope.login, self.settings)
            learned = learn_forwarded(self.spam_filter, raw, label, user)
        if not learned and may_refuse(envelope.position, self.settings):
            raise NothingToLearn(f"feedback from {envelope.login} had nothing to learn from")
        action: Action = "absorb" if all(labels) else "deliver"
        return leave_unfiltered(self.settings, action, f"feedback, {learned} learned as {label}")
