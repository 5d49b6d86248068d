"""Serve the spamd protocol, so that spamc, Exim and scripts written for SpamAssassin work.

One request a connection. Any failure is answered with a code, on which spamc passes the message
as it was.
"""

import asyncio
import logging
import os
import socket
from collections.abc import Iterable

from mailfilter.mail.reader import read
from mailfilter.servers.conversation import Conversation
from mailfilter.servers.listening import Gate, Listener
from mailfilter.servers.spamd.replies import OK, PONG, failure, reply_to
from mailfilter.servers.spamd.request import Refusal, Request
from mailfilter.service.scanning.decision import Envelope, Fate
from mailfilter.service.scanning.scanner import Scanner
from mailfilter.service.users import user_of

_WRITTEN_AT_ONCE = 1 << 16

_log = logging.getLogger(__name__)


async def start_spamd(sock: socket.socket, scanner: Scanner) -> Listener:
    # No farewell: it could land inside a message that is on its way back.
    gate = Gate(lambda: scanner.settings)
    await gate.open(sock, lambda: Spamd(gate, scanner))
    return gate


class Spamd(Conversation):
    position = "spamd"

    def __init__(self, gate: Gate, scanner: Scanner) -> None:
        super().__init__(gate, scanner)
        self._request = Request(scanner.settings.spamd_max_megabytes << 20)
        self._reading = True
        self._lingering = False
        self._heard_all = False

    def data_received(self, data: bytes) -> None:
        if not self._reading:
            self._request.has_surplus = True
            return
        self.client.heard(len(data))
        self.client.in_message = True
        try:
            if self._request.feed(data):
                self._start_answer()
        except Refusal as refusal:
            self._refuse(refusal)

    def eof_received(self) -> bool:
        """True keeps our side open for the reply."""
        self._heard_all = True
        if self._lingering or not self.client.in_message:
            return False
        if self._reading:
            try:
                self._request.finish()
                self._start_answer()
            except Refusal as refusal:
                self._refuse(refusal)
        return True

    def _start_answer(self) -> None:
        self._reading = False
        (self.begin if self._request.verb == "TELL" else self.answer_at_once)(self._answer())

    async def _answer(self) -> None:
        try:
            if self._request.verb == "PING":
                self.write(PONG)
            elif self._request.verb == "TELL":
                self.write(await self._tell())
            elif self._request.verb != "SKIP":
                await self._scan()
        except Refusal as refusal:
            self._refuse(refusal)
        except Exception as error:
            _log.warning("spamd %s failed: %r", self._request.verb, error)
            self._refuse(Refusal(os.EX_TEMPFAIL, "Local problem, retry later"))
        else:
            self._end(linger=self._request.has_surplus)

    async def _scan(self) -> None:
        request, user = self._request, self._user()
        raw = await request.message()
        position = "filter" if request.verb == "STAMP" else self.position
        envelope = Envelope(position, recipients=(user,) if user else ())
        decision = await self.scanner.scan(raw, envelope)
        answered = await self._send(reply_to(request.verb, request.version, decision, raw))
        fate = Fate("accepted", "" if answered else "the client hung up before the verdict")
        self.scanner.conclude(decision, envelope, fate)

    async def _send(self, chunks: Iterable[bytes]) -> bool:
        """Whether the client stayed to the end."""
        pending = bytearray()
        for chunk in chunks:
            pending += chunk
            if len(pending) >= _WRITTEN_AT_ONCE:
                self.write(bytes(pending))
                pending.clear()
                await self.drain()
                if self.transport.is_closing():
                    return False
        self.write(bytes(pending))
        return not self.transport.is_closing()

    async def _tell(self) -> bytes:
        """We have no remote database, so only what is asked of the local one is done."""
        if self.client.peer and not self.scanner.settings.spamd_tell_over_tcp:
            raise Refusal(os.EX_NOPERM, "TELL needs a Unix socket, or spamd_tell_over_tcp")
        headers, spam_filter = self._request.headers, self.scanner.spam_filter
        sets, removes = ("local" in headers.get(name, "").lower() for name in ("set", "remove"))
        label = headers.get("message-class", "").lower()
        if sets and (removes or label not in ("spam", "ham")):
            raise Refusal(os.EX_PROTOCOL, "Set: local needs a Message-class, and no Remove: local")
        if not sets and not removes:
            return OK + b"\r\n"
        message = await asyncio.to_thread(read, await self._request.message())
        user = self._user()
        if sets:
            correction = await asyncio.to_thread(spam_filter.correct, message, label, user)
        else:
            correction = await asyncio.to_thread(spam_filter.forget, message, user)
        _log.info(
            "feedback %s id=%s user=%a by spamd", label if sets else "forget", message.id, user
        )
        done = b"DidSet: local\r\n" if sets else b"DidRemove: local\r\n"
        return OK + (done if correction.changed else b"") + b"\r\n"

    def _user(self) -> str:
        """spamc names the account that runs it unless told otherwise."""
        name, settings = self._request.headers.get("user", ""), self.scanner.settings
        is_site = self._request.verb != "STAMP" and name.lower() in settings.spamd_site_accounts
        return "" if is_site else user_of(name, settings)

    def _refuse(self, refusal: Refusal) -> None:
        _log.warning("refused spamd client %s: %s", self.client.peer or "(local)", refusal)
        self._reading = False
        self.write(failure(refusal.code, str(refusal)))
        self._end(linger=True)

    def _end(self, *, linger: bool) -> None:
        """Closing on a client that is still sending would reset it, and lose it the reply."""
        self.client.wait(in_message=bool(self.transport.get_write_buffer_size()))
        if linger and not self._heard_all and not self.transport.is_closing():
            self._lingering = True
            self.transport.write_eof()
        else:
            self.transport.close()
