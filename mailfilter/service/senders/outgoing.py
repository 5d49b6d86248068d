"""Learn from the mail that users send, unless a program wrote it or their login sends spam."""

import logging
import re
import threading
import time
from collections import OrderedDict, deque

from mailfilter.mail.raw_header import RawHeader, message_ids
from mailfilter.mail.reader import Message, read
from mailfilter.mail.stamp import Raw
from mailfilter.models.spam.labels import ANSWERED
from mailfilter.service.scanning.decision import Envelope
from mailfilter.service.scanning.metrics import Metrics
from mailfilter.service.senders.correspondents import SPAM_RUN, SPAM_RUN_DAYS, note_list, note_sent
from mailfilter.service.senders.names import domain_of, organisation
from mailfilter.service.spam.answers import answered
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.service.users import user_of

# A run is so many spam verdicts among a login's latest messages, within so many seconds.
_RUN_LENGTH, _RUN_AMONG, _RUN_SECONDS = 5, 10, 3600
_MOST_LOGINS = 10_000

# Added by responders, by list managers, and to mail that was delivered and is being passed on.
_AUTOMATIC_HEADERS = """x-autoreply x-autorespond x-autoresponder x-autoreply-from x-loop list-id
    x-sieve x-sieve-redirected-from x-forwarded-to x-forwarded-for delivered-to resent-from
    resent-to x-ms-exchange-inbox-rules-loop""".split()
_AUTOMATIC_PRECEDENCE = ("bulk", "junk", "list", "auto_reply")
_AUTOMATIC_SUBJECT = re.compile(r"(auto(matic|mated)?[ -]?(reply|response)|auto|out of office)\s*:")
_FORWARD_SUBJECT = re.compile(r"\[?(fwd?|wg|tr|rv|enc|doorst)\s*:")

_log = logging.getLogger(__name__)


class Outgoing:
    """Safe to share between threads. Its methods wait for the database."""

    def __init__(self, spam_filter: SpamFilter, metrics: Metrics) -> None:
        self._spam_filter = spam_filter
        self._facts = spam_filter.store.correspondents
        self._metrics = metrics
        self._lock = threading.Lock()
        # For each of a login's latest messages, when it was sent if it was spam, else 0.
        self._latest: OrderedDict[str, deque[float]] = OrderedDict()

    def learn(self, raw: Raw, envelope: Envelope) -> None:
        settings = self._spam_filter.settings
        names = self._names(envelope)
        if not names:
            return
        user, message, header = names[0], read(raw), RawHeader(raw)
        is_spam = self._spam_filter.judge(message.sample).verdict == "spam"
        if self._watch_for_run(user, is_spam) or _is_automatic(header, message, envelope, names):
            return
        names += [user_of(header.sole_author, settings)] if header.sole_author else []
        is_forward = bool(_FORWARD_SUBJECT.match(message.view.subject.lower()))
        original = None
        if quoted := message_ids(header.first("in-reply-to")):
            store = self._spam_filter.store
            original = answered(store, settings, quoted[0], names, envelope.recipients)
        if settings.correspondent_days:
            if original:
                note_list(self._facts, user, original.view)
            message_id = next(iter(message_ids(header.first("message-id"))), "")
            note_sent(self._facts, settings, names, envelope.recipients, message_id, is_forward)
        if original and settings.learn_answered and envelope.login and not (is_spam or is_forward):
            self._spam_filter.infer(original, "ham", ANSWERED, user)

    def is_distrusted(self, envelope: Envelope) -> bool:
        """Whether its login has lately sent a run of spam."""
        return any(map(self._has_sent_a_run, self._names(envelope)[:1]))

    def _names(self, envelope: Envelope) -> list[str]:
        """Who sent it. The first is the login, unless that lacks the domain that its mail has."""
        login, sender = (
            user_of(name, self._spam_filter.settings) for name in (envelope.login, envelope.sender)
        )
        is_short_for_sender = sender.rpartition("@")[0] == login
        return list(filter(None, [sender, login] if is_short_for_sender else [login, sender]))

    def _has_sent_a_run(self, user: str) -> bool:
        return bool(self._facts.find([(SPAM_RUN, user)], time.time() - SPAM_RUN_DAYS * 86_400))

    def _watch_for_run(self, user: str, is_spam: bool) -> bool:
        """Whether the login is distrusted. What it taught since its run began is taken back."""
        now = time.time()
        with self._lock:
            latest = self._latest.pop(user, None) or deque(maxlen=_RUN_AMONG)
            latest.append(now * is_spam)
            self._latest[user] = latest
            if len(self._latest) > _MOST_LOGINS:
                self._latest.popitem(last=False)
            spam_times = [at for at in latest if at > now - _RUN_SECONDS]
        if self._has_sent_a_run(user):
            return True
        if len(spam_times) < _RUN_LENGTH:
            return False
        self._metrics.add("spam_runs")
        _log.warning(
            "%a has sent a run of spam: check that account. Its mail teaches nothing for a day",
            user,
        )
        self._facts.erase(user, since=spam_times[0])
        self._facts.add(user, [(SPAM_RUN, user)])
        self._spam_filter.forget_some(user, [ANSWERED], lambda label: label.at >= spam_times[0])
        return True


def _is_automatic(
    header: RawHeader, message: Message, envelope: Envelope, names: list[str]
) -> bool:
    """An automatic reply or forward goes to whoever wrote, spammers included."""
    own_domains = {organisation(domain_of(name)) for name in names} - {""}
    return (
        (not envelope.sender and envelope.position != "api")
        or (header.first("auto-submitted") or "no").lower()[:2] != "no"
        or header.first("precedence").lower() in _AUTOMATIC_PRECEDENCE
        or header.first("content-type").lower().startswith("multipart/report")
        or any(map(header.values, _AUTOMATIC_HEADERS))
        or bool(_AUTOMATIC_SUBJECT.match(message.view.subject.lower()))
        # A redirect keeps the first author.
        or bool(own_domains and organisation(domain_of(header.sole_author)) not in own_domains)
    )
