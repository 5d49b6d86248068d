"""Serve an MTA as a milter: gather each message, ask the scanner, and send back the edits.

A client that breaks the protocol is dropped, so that the MTA takes its default action.
"""

import logging
import socket
from collections import deque
from contextlib import suppress

from mailfilter.servers.conversation import Conversation
from mailfilter.servers.listening import Gate, Listener
from mailfilter.servers.milter import wire
from mailfilter.servers.milter.message import Transaction
from mailfilter.servers.milter.reading import Headers, PacketReader
from mailfilter.servers.smtp.syntax import mailbox
from mailfilter.service.scanning.decision import ACCEPTED, Decision, Envelope, Fate
from mailfilter.service.scanning.policy import withhold
from mailfilter.service.scanning.replies import REJECTED, reply_for
from mailfilter.service.scanning.scanner import Scanner
from mailfilter.service.senders.setup import own_results_name

# The MTA is silent for as long as its own client takes to upload. This is libmilter's patience.
_PATIENCE_SECONDS = 7210
_MAX_WORD = 1000
_FATES = {
    "hold": Fate("held"),
    "reject": Fate("refused", str(REJECTED)),
    "absorb": Fate("accepted", "discarded"),
}
# The recipes have the MTA defer mail for which it gets no answer.
_UNANSWERED = Fate("deferred", "the MTA hung up before the verdict")

_log = logging.getLogger(__name__)


async def start_milter(sock: socket.socket, scanner: Scanner) -> Listener:
    gate = Gate(lambda: scanner.settings, patience=_PATIENCE_SECONDS)
    await gate.open(sock, lambda: Milter(gate, scanner))
    return gate


class Milter(Conversation):
    position = "milter"

    def __init__(self, gate: Gate, scanner: Scanner) -> None:
        super().__init__(gate, scanner)
        self._reader = PacketReader()
        self._packets: deque[bytes | Headers] = deque()
        self._terms: wire.Terms | None = None  # until negotiated
        self._smtp_client = self._hello = ""
        self._mail = Transaction()
        self._busy = False

    def data_received(self, data: bytes) -> None:
        self.client.heard(len(data))
        try:
            self._packets += self._reader.feed(data)
        except wire.ProtocolError as error:
            self.drop(error)
            return
        if self._busy:
            self.transport.pause_reading()
        elif self._packets:
            self._proceed()
        else:
            self._acknowledge()

    def _proceed(self) -> None:
        """Take the waiting packets, up to the end of a message."""
        try:
            replies = self._take_packets()
        except wire.ProtocolError as error:
            self.drop(error)
            return
        if replies:
            self.write(replies)
            if self.transport.get_write_buffer_size() > wire.MAX_PACKET:
                self.drop("it does not read our replies")
        elif not self._busy:
            self._acknowledge()
        if self._busy:
            self._start_scan()
        else:
            self.client.wait(in_message=bool(self._mail.recipients))

    def _acknowledge(self) -> None:
        """With no reply to carry it, TCP would delay the ACK, and the MTA its next write, 40 ms."""
        if self.client.peer and hasattr(socket, "TCP_QUICKACK") and not self.transport.is_closing():
            with suppress(OSError):
                sock = self.transport.get_extra_info("socket")
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def _take_packets(self) -> bytes:
        packets, replies = self._packets, []
        while packets and not self._busy:
            packet = packets.popleft()
            if isinstance(packet, Headers):
                self._mail.add_headers(*packet, own_results_name(self.scanner.settings))
                replies.append(self._go_on(wire.HEADER) * packet.names.count(0))
            elif packet[0] == wire.MACROS:
                self._note_macros(packet[1:])
            else:
                replies.append(self._take_step(packet[0], packet[1:]))
        return b"".join(replies)

    def _note_macros(self, data: bytes) -> None:
        for name, value in wire.macros(data):
            if name in (b"i", b"{i}"):
                self._mail.queue_id = _text(value)
            elif name in (b"{auth_authen}", b"auth_authen"):
                self._mail.login = _text(value)

    def _take_step(self, command: int, data: bytes) -> bytes:
        """The reply, if one is due now."""
        if command == wire.OPTIONS:
            return self._negotiate(data)
        if self._terms is None:
            raise wire.ProtocolError("it did not negotiate")
        match command:
            case wire.CONNECT:
                self._smtp_client, self._hello = _text(wire.client_address(data)), ""
            case wire.HELO:
                self._hello = _text(data.partition(b"\0")[0])
            case wire.MAIL:
                self._mail.sender = _address(data)
            case wire.RCPT:
                return self._take_recipient(data)
            case wire.BODY:
                self._mail.add_body(data)
            case wire.END_OF_MESSAGE:
                self._mail.add_body(data)
                self._busy = True
            case wire.ABORT:
                self._mail = Transaction()
            case wire.QUIT_AND_STAY:
                self._mail, self._smtp_client = Transaction(), ""
            case wire.QUIT:
                self._packets.clear()
                self.transport.close()
            case wire.DATA | wire.END_OF_HEADERS | wire.UNKNOWN:
                pass
            case _:
                raise wire.ProtocolError(f"unknown command {chr(command)!r}")
        return self._go_on(command)

    def _negotiate(self, offer: bytes) -> bytes:
        self._terms = terms = wire.negotiate(
            offer,
            answers_rcpt=self.scanner.takes_feedback,
            verifies=self.scanner.settings.verify_senders,
        )
        self._reader.adds_space = not terms.exact_headers
        return terms.reply

    def _go_on(self, step: int) -> bytes:
        return wire.CONTINUE if self._terms and step in self._terms.answered else b""

    def _take_recipient(self, data: bytes) -> bytes:
        recipient, go_on = _address(data), self._go_on(wire.RCPT)
        if self.scanner.takes_feedback:
            envelope = Envelope(self.position, login=self._mail.login)
            if go_on and (refusal := self.scanner.refusal(envelope, recipient)):
                return wire.refusal(refusal)
            if self.scanner.absorbs(envelope, recipient):
                self._mail.absorbed.append(data.partition(b"\0")[0][:_MAX_WORD])
        self._mail.add_recipient(recipient)
        return go_on

    def _start_scan(self) -> None:
        mail = self._mail
        recipients = tuple(mail.recipients)
        envelope = Envelope(
            self.position,
            mail.sender,
            recipients,
            self._smtp_client,
            mail.login,
            mail.queue_id,
            self._hello,
        )
        # If more messages wait here, other clients get their turns in between.
        (self.begin if self._packets else self.answer_at_once)(self._answer(mail, envelope))

    async def _answer(self, mail: Transaction, envelope: Envelope) -> None:
        try:
            decision = await self.scanner.scan(mail.content(), envelope)
            if not mail.can_be_cleaned:
                withhold(decision)
            assert self._terms
            replies = _replies(decision, mail, self._terms)
        except Exception as error:
            reply = reply_for(error)
            _log.warning("answered %s to queue id %r: %r", reply.code, mail.queue_id, error)
            self.write(wire.refusal(reply))
        else:
            is_gone = self.transport.is_closing()
            fate = _UNANSWERED if is_gone else _FATES.get(decision.action, ACCEPTED)
            self.write(replies)
            self.scanner.conclude(decision, envelope, fate)
        self._mail, self._busy = Transaction(), False
        self.client.wait()
        if not self.transport.is_closing():
            self.transport.resume_reading()
            if self._packets:
                self._proceed()


def _replies(decision: Decision, mail: Transaction, terms: wire.Terms) -> bytes:
    """What the MTA is told at the end of a message."""
    if decision.action == "reject":
        return wire.refusal(REJECTED)
    if decision.action == "absorb":
        return wire.DISCARD
    replies = [wire.remove_recipient(recipient) for recipient in mail.absorbed]
    if decision.headers is not None:
        forged = mail.forged if mail.can_be_cleaned else []
        replies += wire.header_edits(forged, decision.headers, terms)
    if decision.action == "hold":
        replies.append(wire.QUARANTINE)
    return b"".join([*replies, wire.ACCEPT])


def _text(word: bytes) -> str:
    return word[:_MAX_WORD].decode(errors="replace")


def _address(data: bytes) -> str:
    """Of a MAIL or RCPT step, whose further words are ESMTP parameters."""
    return mailbox(_text(data.partition(b"\0")[0]).removeprefix("<").removesuffix(">"))
