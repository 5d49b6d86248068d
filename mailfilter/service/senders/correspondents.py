"""Remember whom each user writes to, and know their mail, and that of rescued senders.

A sender counts only when proven. A reply or a bounce needs less, since it shows a Message-ID that
only the recipients of that message know, unless that message went to a mailing list.
"""

import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator

from mailfilter.mail.sample import Delivery
from mailfilter.mail.view import View
from mailfilter.models.spam.labels import Remembered
from mailfilter.service.scanning.decision import Envelope, Override
from mailfilter.service.senders.names import domain_name, domain_of, organisation
from mailfilter.service.users import user_of
from mailfilter.settings import Settings
from mailfilter.store.correspondents import CorrespondentFacts, Fact

# The kinds of fact, each with its subjects.
_WROTE = "wrote"  # user, address
_FROM, _TO = "from", "to"  # Message-ID, address
_TO_DOMAIN = "to domain"  # Message-ID, organisation
_PUBLIC = "public"  # Message-ID
_LIST = "list"  # the address for posting to it
SPAM_RUN = "spam run"  # user
_OF_MESSAGES = (_FROM, _TO, _TO_DOMAIN, _PUBLIC)

_DAY = 86_400
_MESSAGE_DAYS = 90
SPAM_RUN_DAYS = 1
_MOST_RECIPIENTS = 200
_MOST_USERS = 50
_MAILTO = re.compile(r"mailto:([^?>\s]+)", re.IGNORECASE)
_LIST_ADDRESS = re.compile(
    r"(?<![a-z])(?:lists?|listserv|mailman|(?:google)?groups?|discuss|forum|announce|users|devel)"
    r"(?![a-z])|-(?:dev|talk|l)@|@vger\."
)


def note_sent(
    facts: CorrespondentFacts,
    settings: Settings,
    names: list[str],
    recipients: Iterable[str],
    message_id: str,
    is_forward: bool,
) -> None:
    """`names` are the addresses under which the user sent it, their own first.

    Someone who is only forwarded a message may answer it, but is no correspondent.
    """
    given = list(recipients)[:_MOST_RECIPIENTS]
    addresses = set(map(_plain, given))
    news: set[Fact] = set()
    if not is_forward:
        news |= {(_WROTE, name, address) for name in names for address in addresses}
    if message_id:
        lists = {address for _, address in facts.find([(_LIST, to) for to in addresses], 0)}
        lists.update(filter(_LIST_ADDRESS.search, addresses))
        news |= {(_FROM, message_id, name) for name in names}
        news |= {(_TO, message_id, to) for to in addresses | {user_of(r, settings) for r in given}}
        # A colleague may answer in a recipient's place. But where the id is public, that would
        # let in every customer of a recipient's provider.
        news |= {(_TO_DOMAIN, message_id, _organisation_of(to)) for to in lists or addresses}
        news |= {(_PUBLIC, message_id)} if lists else set()
    facts.add(names[0], news)


def note_list(facts: CorrespondentFacts, user: str, answered: View) -> None:
    """Not every list can be told by its address."""
    if posting := _MAILTO.search(answered.header("list-post")):
        facts.add(user, [(_LIST, _plain(posting[1]))])


def expire(facts: CorrespondentFacts, settings: Settings) -> None:
    lasting = dict.fromkeys((_WROTE, _LIST), settings.correspondent_days)
    lasting |= dict.fromkeys(_OF_MESSAGES, min(settings.correspondent_days, _MESSAGE_DAYS))
    for kind, days in (lasting | {SPAM_RUN: SPAM_RUN_DAYS}).items():
        facts.expire(kind, time.time() - days * _DAY)


class Ties:
    """What ties one message to the users for whom it has come. Raises StoreError."""

    def __init__(
        self,
        facts: CorrespondentFacts,
        last_correction: Callable[[str], Remembered | None],
        delivery: Delivery,
        envelope: Envelope,
        users: Collection[str],
        days: float,
    ) -> None:
        self._last_correction = last_correction
        self._since = time.time() - days * _DAY
        self._delivery = delivery
        self._author = _plain(delivery.authors[-1]) if delivery.authors else ""
        self._vouching = _vouching_organisations(delivery, envelope)
        self._claimed = _claimed_recipients(delivery, envelope)
        asked = set(self._relevant(list(users)[:_MOST_USERS]))
        self._known = facts.find(asked, self._since)
        self._site_junked_at, _ = self._junked_and_rescued_at("")

    def of(self, user: str) -> Override | None:
        """The last word is the user's: mail that they junked outweighs all that came before."""
        junked_at, rescued_at = self._junked_and_rescued_at(user)
        junked_at = max(junked_at, self._site_junked_at)
        answer = "bounce" if self._delivery.failed_recipients else "reply"
        ties = [(answer, self._answered_at(quoted, user)) for quoted in self._delivery.quoted_ids]
        if self._delivery.proven:
            ties.append(("correspondent", self._at(_WROTE, user, self._author)))
            ties.append(("rescued sender", rescued_at))
        kind = next((kind for kind, at in ties if at > junked_at), None)
        return Override(kind, "ham", self._author) if kind else None

    def _relevant(self, users: list[str]) -> Iterator[Fact]:
        yield from ((_WROTE, user, self._author) for user in users)
        for quoted in self._delivery.quoted_ids:
            yield _PUBLIC, quoted
            yield from ((_FROM, quoted, user) for user in users)
            yield from ((_TO, quoted, to) for to in (*users, self._author, *self._claimed))
            yield from ((_TO_DOMAIN, quoted, domain) for domain in self._vouching)

    def _answered_at(self, quoted: str, user: str) -> float:
        """When the quoted message was sent, if this is a true answer to it for this user; or 0."""
        sent_at = self._at(_FROM, quoted, user)
        if not sent_at and user != self._author and not self._delivery.failed_recipients:
            sent_at = self._at(_TO, quoted, user)  # a colleague's message, answered to all
        grounds = [(_TO_DOMAIN, quoted, domain) for domain in self._vouching]
        if self._delivery.proven:
            grounds.append((_TO, quoted, self._author))
        if (_PUBLIC, quoted) not in self._known:
            grounds += [(_TO, quoted, address) for address in self._claimed]
        return sent_at if any(fact in self._known for fact in grounds) else 0.0

    def _junked_and_rescued_at(self, user: str) -> tuple[float, float]:
        """Only the last correction on mail from this author counts; the other time is 0."""
        last = self._last_correction(user)
        if not last or last.corrected_at < self._since:
            return 0.0, 0.0
        return (last.corrected_at, 0.0) if last.y > 0 else (0.0, last.corrected_at)

    def _at(self, *fact: str) -> float:
        return self._known.get(fact, 0.0)


def _vouching_organisations(delivery: Delivery, envelope: Envelope) -> set[str]:
    """Those that have been shown to have sent or passed on the message."""
    domains = [*delivery.signers, domain_of(delivery.proven)]
    if delivery.spf == "pass":
        domains.append(
            domain_of(envelope.sender) if envelope.sender else domain_name(delivery.hello)
        )
    return set(map(organisation, filter(None, domains)))


def _claimed_recipients(delivery: Delivery, envelope: Envelope) -> list[str]:
    """Those for whom it claims to answer, unless a check says that it lies."""
    if delivery.failed_recipients:
        return list(map(_plain, delivery.failed_recipients))
    if len(delivery.authors) != 1 or delivery.looks_forged:
        return []
    # With a sender of his own in the envelope, a forger would keep clear of the author's SPF.
    (author,) = delivery.authors
    if envelope.sender and _organisation_of(envelope.sender) != _organisation_of(author):
        return []
    return [_plain(author)]


def _organisation_of(address: str) -> str:
    return organisation(domain_of(address))


def _plain(address: str) -> str:
    """One spelling, without a +extension."""
    local, _, domain = address.lower().rpartition("@")
    return f"{local.partition('+')[0] or local}@{domain_name(domain) or domain}"
