"""One message from MAIL to the final reply: checked, passed on, scanned and delivered.

A positive reply is the next hop's own, except for an address that the service absorbs.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mailfilter.errors import MailfilterError
from mailfilter.mail.stamp import Raw, chunks_of, stamp
from mailfilter.servers.smtp.access import Origin
from mailfilter.servers.smtp.route import Route
from mailfilter.servers.smtp.syntax import is_positive, known, mailbox, readable
from mailfilter.servers.spooling import Spool
from mailfilter.service.scanning import replies
from mailfilter.service.scanning.decision import Decision, Envelope, Fate
from mailfilter.service.scanning.scanner import Scanner
from mailfilter.service.senders.setup import own_results_name

_MOST_RECIPIENTS = 1000
_ABSORBED = "250 2.0.0 Ok"

log = logging.getLogger("mailfilter")


class Recipient(NamedTuple):
    address: str
    command: str  # as passed on; '' if the service absorbs this address


class Transaction:
    def __init__(self, scanner: Scanner, route: Route, origin: Origin, sender: str) -> None:
        self.recipients: list[Recipient] = []
        self._scanner = scanner
        self._route = route
        self._origin = origin
        self._delivery = route.next_hop.delivery(origin)
        self._envelope = Envelope(
            position="lmtp" if route.lmtp else "proxy",
            sender=mailbox(readable(sender)),
            client=known(origin.xforward, "ADDR") if origin.xforward else origin.address,
            login=known(origin.xclient, "LOGIN"),
            queue_id=known(origin.xforward, "IDENT"),
            hello=_hello(origin, route),
        )

    async def begin(self, argument: str) -> str:
        return await self._delivery.mail(f"MAIL {argument}")

    async def add_recipient(self, address: str, argument: str) -> str:
        address = mailbox(readable(address))
        if refusal := self._refusal(address, argument):
            log.info("refused recipient %r from %s: %s", address, self._origin.address, refusal)
            return str(refusal)
        command = "" if self._scanner.absorbs(self._envelope, address) else f"RCPT {argument}"
        reply = await self._delivery.rcpt(command) if command else _ABSORBED
        if is_positive(reply):
            self.recipients.append(Recipient(address, command))
        return reply

    async def finish(self, spool: Spool) -> list[str]:
        """One reply in SMTP, and one for each recipient in LMTP. Never raises."""
        envelope = self._envelope._replace(recipients=tuple(r.address for r in self.recipients))
        try:
            if self._route.lmtp:
                return await self._finish_each(spool.content(), envelope)
            return [await self._finish_all(spool.content(), envelope)]
        except Exception as error:
            return self.reply_to_all(failure_reply(error))

    def reply_to_all(self, reply: str) -> list[str]:
        return [reply] * (len(self.recipients) if self._route.lmtp else 1)

    def close(self) -> None:
        self._delivery.close()

    def _refusal(self, address: str, argument: str) -> replies.Reply | None:
        if refusal := self._scanner.refusal(self._envelope, address):
            return refusal
        may_relay = self._origin.trusted or self._delivery.knows_client
        if not may_relay and (refusal := self._route.access.refusal(argument)):
            # An LMTP client is always a queue, which would turn a 5xx into a bounce.
            return refusal._replace(code=450, status="4.7.1") if self._route.lmtp else refusal
        separate = self._route.separate
        if len(self.recipients) >= _MOST_RECIPIENTS or (
            self.recipients and (address in separate or self.recipients[0].address in separate)
        ):
            return replies.TOO_MANY_RECIPIENTS
        return None

    async def _finish_all(self, raw: Raw, envelope: Envelope) -> str:
        decision = await self._scanner.scan(raw, envelope)
        answers = await self._carry_out(decision, raw, self.recipients)
        self._route.separate.note(envelope.recipients, answers)
        # 250 would lose the mail of some, and 5xx would bounce mail that others received.
        is_mixed = len({answer[0] for answer in answers}) > 1
        reply = str(replies.PARTLY_DELIVERED) if is_mixed else answers[0]
        self._scanner.conclude(decision, envelope, self._fate(decision, reply))
        return reply

    async def _finish_each(self, raw: Raw, envelope: Envelope) -> list[str]:
        decisions = await self._scanner.scan_each(raw, envelope)
        alike = defaultdict(list)
        for number, decision in enumerate(decisions):
            alike[decision.action, *(decision.headers or ())].append(number)
        answers = {}
        for group in alike.values():
            recipients = [self.recipients[number] for number in group]
            given = await self._carry_out(decisions[group[0]], raw, recipients)
            for number, recipient, answer in zip(group, recipients, given, strict=True):
                answers[number] = answer
                own = envelope._replace(recipients=(recipient.address,))
                decision = decisions[number]
                self._scanner.conclude(decision, own, self._fate(decision, answer))
        return [answers[number] for number in range(len(decisions))]

    def _fate(self, decision: Decision, reply: str) -> Fate:
        if not is_positive(reply):
            return Fate("refused" if reply.startswith("5") else "deferred", readable(reply))
        is_held = decision.action == "hold" and self._route.ends_in_a_queue
        return Fate("held" if is_held else "delivered", readable(reply))

    async def _carry_out(
        self, decision: Decision, raw: Raw, recipients: Sequence[Recipient]
    ) -> list[str]:
        if decision.action == "reject":
            return [str(replies.REJECTED)] * len(recipients)
        commands = [recipient.command for recipient in recipients if recipient.command]
        chunks = _chunks(raw, decision, own_results_name(self._scanner.settings))
        try:
            with self._scanner.relaying():
                sent = await self._delivery.send(commands, chunks) if commands else []
        except Exception as error:
            sent = [failure_reply(error)] * len(commands)
        answers = iter(sent)
        return [next(answers) if recipient.command else _ABSORBED for recipient in recipients]


def failure_reply(error: Exception) -> str:
    """Log the cause, which the client is not told."""
    foreseen = isinstance(error, MailfilterError | OSError)
    log.warning("cannot take mail: %s", error, exc_info=None if foreseen else error)
    return str(replies.reply_for(error))


def _hello(origin: Origin, route: Route) -> str | None:
    if origin.xforward:
        return known(origin.xforward, "HELO")
    # Whoever speaks LMTP is a queue, unless it has said for whom it speaks.
    return None if route.lmtp and "ADDR" not in origin.xclient else origin.helo


def _chunks(raw: Raw, decision: Decision, checker: str) -> Iterator[bytes]:
    if decision.headers is None:
        return chunks_of(raw, 0, len(raw))
    # An empty message has no line end from which our headers could take theirs.
    return stamp(raw or b"\r\n", decision.headers, checker)
