"""The steps of a scan: read, gather, judge, policy, annotate. The daemon and the API share them.

Nothing here waits for the network. A fault in scoring never raises: the message passes as
unsure, with the reason.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from mailfilter.errors import MailfilterError, StoreError
from mailfilter.mail.gtube import is_gtube
from mailfilter.mail.raw_header import RawHeader
from mailfilter.mail.reader import Message, read
from mailfilter.mail.stamp import Raw
from mailfilter.mail.view import View
from mailfilter.models.spam.labels import TRAPPED
from mailfilter.models.spam.model import Judgement
from mailfilter.service.feedback_mail import label_for, learn_forwarded
from mailfilter.service.rules.owners import own_settings
from mailfilter.service.scanning.annotators import annotators_for, find
from mailfilter.service.scanning.decision import Action, Decision, Envelope, Override
from mailfilter.service.scanning.metrics import Metrics
from mailfilter.service.scanning.policy import check_policy, decide, leave_unfiltered, may_refuse
from mailfilter.service.scanning.replies import NothingToLearn
from mailfilter.service.scanning.reporting import decision_entry
from mailfilter.service.senders.claims import may_answer, with_claims
from mailfilter.service.senders.correspondents import Ties
from mailfilter.service.senders.outgoing import Outgoing
from mailfilter.service.senders.setup import listed_client
from mailfilter.service.senders.trusted_checker import with_trusted_results
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.service.users import user_of
from mailfilter.settings import Settings

_UNREAD = Message("", View())
_NO_JUDGEMENT = Judgement("unsure", 0.0, 0.5)
_GTUBE = Override("GTUBE", "spam")
_TRAP = Override("trap address", "spam")

_log = logging.getLogger(__name__)


class Pipeline:
    """Safe to share between threads."""

    def __init__(self, spam_filter: SpamFilter, metrics: Metrics) -> None:
        self.spam_filter = spam_filter
        self._metrics = metrics
        self.reload(spam_filter.settings)
        self._rules = spam_filter.rules
        self._rules.current()
        self._outgoing = Outgoing(spam_filter, metrics)

    def reload(self, settings: Settings) -> None:
        check_policy(settings)
        self.annotators = annotators_for(self.spam_filter.store, settings)
        self._traps = {user_of(address, settings) for address in settings.trap_addresses}
        self.settings = self.spam_filter.settings = settings

    def scan_and_record(self, raw: Raw, envelope: Envelope, at: float) -> Decision:
        """Every step in turn, for a caller that has no other mail waiting."""
        if self.is_feedback(envelope):
            return self.take_feedback(raw, envelope)
        if envelope.login:
            self.learn_from_outgoing(raw, envelope)
            return self.let_out(envelope)
        (decision,) = self.decide_all(raw, read(raw), envelope, [self.lone_user(envelope)])
        if self.annotators and decision.verdict != "spam":
            try:
                decision.annotate(find(self.annotators, decision.sample.view, decision.user))
            except Exception as error:
                _log.warning("categories or fields are missing: %s", self.note_fault(error))
        if self.is_trapped(envelope):
            self.learn_from_trap([decision])
        self.record(decision, envelope, at)
        return decision

    def record(self, decision: Decision, envelope: Envelope, at: float) -> None:
        if self.settings.decision_days:
            self.spam_filter.store.decisions.add([decision_entry(decision, envelope, at)])

    def lone_user(self, envelope: Envelope) -> str:
        """A lone recipient gets their own verdict, and several get the site's."""
        users = {user_of(recipient, self.settings) for recipient in envelope.recipients}
        return users.pop() if len(users) == 1 else ""

    def decide_all(
        self, raw: Raw, message: Message, envelope: Envelope, users: Sequence[str]
    ) -> list[Decision]:
        """`message` is as it was read, with whatever DNS has told about its delivery."""
        message = self.gather(raw, message, envelope)
        return [self.decide(message, envelope, user) for user in users]

    def gather(self, raw: Raw, message: Message, envelope: Envelope) -> Message:
        """Add all that later steps need from the raw bytes, so that a stored sample will do."""
        view, delivery, checker = message.view, message.delivery, self.settings.trusted_authserv_id
        if not (
            checker
            or delivery.client
            or self._rules.current().has_rules
            or (may_answer(view, envelope.sender) and self._has_correspondents())
        ):
            return message
        header = RawHeader(raw)
        delivery = with_claims(delivery, raw, header, view, envelope.sender)
        if checker:
            delivery = with_trusted_results(delivery, header, checker)
        return message._replace(delivery=delivery)

    def decide(self, message: Message, envelope: Envelope, user: str, alias: str = "") -> Decision:
        """Judge and apply policy for one user, or ('') for the site.

        The thresholds of the `alias` by which it came hold where the user has none.
        In order of rank: GTUBE, a rule, a trap, a tie to the sender, a listing, the model.
        """
        users = [user] if user else [user_of(to, self.settings) for to in envelope.recipients]
        rules = self._rules.current()
        usual = own_settings(self.settings, rules.thresholds, [alias]) if alias else self.settings
        settings = own_settings(usual, rules.thresholds, users)
        try:
            assessment = self.spam_filter.assess(message.sample, user, settings)
            judgement, kept, fault = assessment.judgement, assessment.packed(), ""
        except Exception as error:
            judgement, kept, fault = _NO_JUDGEMENT, b"", self.note_fault(error)
        ties: list[Override | None] = []
        override, is_allowed = rules.rule_on(message.delivery, envelope, users)
        if judgement.verdict == "spam" and is_gtube(message.view):
            override = _GTUBE
        if not override and self._traps and users and self._traps.issuperset(users):
            override = _TRAP
        if not override:
            override = listed_client(message.delivery, settings)
            if override or judgement.verdict != "ham" or self.is_trapped(envelope):
                ties = self._ties(message, envelope, users)
        decision = decide(
            message,
            judgement,
            envelope,
            settings,
            user=user,
            override=ties[0] if ties and all(ties) else override,
            fault=fault,
            is_wanted=is_allowed or any(ties),
        )
        decision.assessment = kept
        return decision

    def give_up(self, error: Exception, envelope: Envelope, users: Sequence[str]) -> list[Decision]:
        """For a message that could not be read, or not in time."""
        fault = self.note_fault(error)
        return [
            decide(_UNREAD, _NO_JUDGEMENT, envelope, self.settings, user=user, fault=fault)
            for user in users
        ]

    def is_feedback(self, envelope: Envelope) -> bool:
        """Whether a user sends it to a feedback address."""
        labels = (label_for(recipient, self.settings) for recipient in envelope.recipients)
        return bool(envelope.login) and any(labels)

    def take_feedback(self, raw: Raw, envelope: Envelope) -> Decision:
        """It waits for the database, and raises if the message was not learned from."""
        labels = [label_for(recipient, self.settings) for recipient in envelope.recipients]
        action: Action = "absorb" if all(labels) else "deliver"
        if self._outgoing.is_distrusted(envelope):
            return leave_unfiltered(self.settings, action, "feedback ignored after a run of spam")
        asked = set(filter(None, labels))
        label, learned = asked.pop(), 0
        if not asked:
            user = user_of(envelope.login, self.settings)
            learned = learn_forwarded(self.spam_filter, raw, label, user)
        if not learned and may_refuse(envelope.position, self.settings):
            raise NothingToLearn(f"feedback from {envelope.login} had nothing to learn from")
        return leave_unfiltered(self.settings, action, f"feedback, {learned} learned as {label}")

    def let_out(self, envelope: Envelope) -> Decision:
        reason = "authenticated sender" if envelope.login else "outgoing network"
        return leave_unfiltered(self.settings, "deliver", reason)

    def learn_from_outgoing(self, raw: Raw, envelope: Envelope) -> None:
        """It waits for the database, but never raises: the message leaves in any case."""
        try:
            self._outgoing.learn(raw, envelope)
        except Exception as error:
            _log.warning("an outgoing message taught nothing: %s", self.note_fault(error))

    def is_trapped(self, envelope: Envelope) -> bool:
        return bool(self._traps) and any(
            user_of(recipient, self.settings) in self._traps for recipient in envelope.recipients
        )

    def learn_from_trap(self, decisions: Sequence[Decision]) -> None:
        """As `learn_from_outgoing`. Mail that any of its recipients wants is no spam."""
        if any(decision.is_wanted for decision in decisions):
            return
        message = Message(decisions[0].id, *decisions[0].sample)
        try:
            self.spam_filter.infer(message, "spam", TRAPPED)
        except Exception as error:
            _log.warning("mail to a trap taught nothing: %s", self.note_fault(error))

    def note_fault(self, error: Exception) -> str:
        self._metrics.add("faults")
        if isinstance(error, TimeoutError):
            return f"fault: no answer within {self.settings.scan_timeout:g} s"
        if isinstance(error, MailfilterError):
            return f"fault: {error}"
        _log.error("unforeseen fault in a scan", exc_info=error)
        return f"fault: {type(error).__name__}"

    def _has_correspondents(self) -> bool:
        with suppress(StoreError):
            return self.spam_filter.store.correspondents.is_in_use
        return False

    def _ties(
        self, message: Message, envelope: Envelope, users: list[str]
    ) -> list[Override | None]:
        """Each user's tie to the sender."""
        delivery, days = message.delivery, self.settings.correspondent_days
        if not days or not (delivery.proven or delivery.quoted_ids):
            return []
        facts = self.spam_filter.store.correspondents
        corrected = partial(self.spam_filter.last_correction, message.sample)
        try:
            return list(map(Ties(facts, corrected, delivery, envelope, users, days).of, users))
        except StoreError as error:
            _log.warning("correspondents are out of reach: %s", self.note_fault(error))
            return []
