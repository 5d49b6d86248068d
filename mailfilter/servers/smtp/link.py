"""One connection to an SMTP or LMTP next hop: commands out, replies in.

Every failure closes the link and raises NextHopDown. aiosmtplib would rewrite addresses,
and cannot read LMTP's reply for each recipient.
"""

import asyncio
import ssl
from collections.abc import Iterable
from typing import Any, NoReturn, Self, cast

from mailfilter.servers.addresses import Address
from mailfilter.servers.smtp.content import encode
from mailfilter.servers.smtp.syntax import is_positive, parse_extensions, take_reply, to_wire
from mailfilter.service.scanning.replies import NextHopDown

_MOST_UNREAD_BYTES = 1 << 20
# Giving up after the final dot duplicates mail, so RFC 5321 (4.5.3.2.6) waits longest there.
_FINAL_PATIENCE = 5
_QUIT_SECONDS = 5


class LinkClosed(NextHopDown):
    """The next hop hung up, or said that it would. A new connection may fare better."""


class Link(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self, address: Address, timeout: float) -> None:
        self.extensions: dict[str, str] = {}
        self.messages = 0
        self._address = address
        self._timeout = timeout
        self._loop = asyncio.get_running_loop()
        self._unread = bytearray()
        self._news: asyncio.Future[None] | None = None
        self._clock: asyncio.TimerHandle | None = None
        self._deadline = 0.0
        self._closed = self._congested = self._quitting = False

    @classmethod
    async def open(cls, address: Address, timeout: float) -> Self:
        link = cls(address, timeout)
        try:
            async with asyncio.timeout(timeout):
                if address.path:
                    await link._loop.create_unix_connection(lambda: link, address.path)
                else:
                    await link._loop.create_connection(lambda: link, address.host, address.port)
        except OSError as error:
            raise NextHopDown(f"next hop {address}: {error.strerror or 'no answer'}") from None
        # Even a 5xx here is about us, not about any message.
        if not (greeting := await link.reply()).startswith("220"):
            link.give_up(f"greeted us with {greeting!r}")
        return link

    @property
    def is_ready(self) -> bool:
        """Open, and with nothing said out of turn, such as the 421 of a time-out."""
        return not (self._closed or self._unread or self._quitting)

    async def greet(self, name: str, lmtp: bool) -> None:
        if not is_positive(reply := await self.hello(name, lmtp)):
            self.give_up(f"answered our hello with {reply!r}")

    async def hello(self, name: str, lmtp: bool) -> str:
        reply = await self.ask(f"{'LHLO' if lmtp else 'EHLO'} {name}")
        self.extensions = parse_extensions(reply) if is_positive(reply) else {}
        if reply.startswith("5") and not lmtp:
            reply = await self.ask(f"HELO {name}")
        return reply

    async def start_tls(self, context: ssl.SSLContext) -> None:
        # Anything after the 220 was sent in the clear, and must not pass for encrypted.
        if not (reply := await self.ask("STARTTLS")).startswith("220") or self._unread:
            (self.fail if reply[0] == "2" else self.give_up)(f"answered STARTTLS with {reply!r}")
        try:
            secured = await self._loop.start_tls(
                self._transport, self, context, server_hostname=self._address.host or "localhost"
            )
        except OSError as error:
            self.fail(f"failed at TLS: {error}")
        self._transport = cast(asyncio.Transport, secured)

    async def ask(self, command: str) -> str:
        if not self.is_ready:
            self.fail("closed the connection", LinkClosed)
        self._transport.write(to_wire(command) + b"\r\n")
        reply = await self.reply()
        if reply.startswith("421"):
            self.fail(f"said {reply!r}", LinkClosed)
        if reply.startswith("2" if command == "DATA" else "3"):
            self.fail(f"answered {command[:4]} with {reply!r}")
        return reply

    async def write_message(self, chunks: Iterable[bytes]) -> str | None:
        """Send content and the final dot. Returns the refusal, if one interrupted us."""
        try:
            for count, piece in enumerate(encode(chunks)):
                if count:
                    await asyncio.sleep(0)  # a large message takes turns with the others
                while self._congested and self.is_ready:
                    await self._wait(self._timeout)
                if not self.is_ready:
                    if (reply := await self.reply())[0] not in "45" or reply.startswith("421"):
                        self.fail(f"said {reply!r} in mid-message")
                    self._abort()
                    return reply
                self._transport.write(piece)
        except BaseException:
            self._abort()
            raise
        self.messages += 1
        return None

    async def final_reply(self) -> str:
        # Passed on, a 421 would tell an LMTP client that no further reply follows.
        if (reply := await self.reply(_FINAL_PATIENCE)).startswith(("3", "421")):
            self.fail(f"answered a message with {reply!r}")
        return reply

    async def reply(self, patience: int = 1) -> str:
        try:
            while not self._unread or (reply := take_reply(self._unread)) is None:
                if self._closed:
                    self.fail("closed the connection", LinkClosed)
                await self._wait(self._timeout * patience)
        except ValueError as error:
            self.fail(f"is confused: {error}")
        return reply

    def quit(self) -> None:
        """Take leave in the background."""
        if self.is_ready:
            self._quitting = True
            self._transport.write(b"QUIT\r\n")
            self._last_call = self._loop.call_later(_QUIT_SECONDS, self._abort)
        elif not self._quitting:
            self._abort()

    def give_up(self, problem: str) -> NoReturn:
        """Fail on a next hop that keeps to the protocol, and so is owed a QUIT."""
        self.quit()
        raise NextHopDown(f"next hop {self._address} {problem}")

    def fail(self, problem: str, kind: type[NextHopDown] = NextHopDown) -> NoReturn:
        self._abort()
        raise kind(f"next hop {self._address} {problem}")

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._unread += data
        if self._quitting or len(self._unread) > _MOST_UNREAD_BYTES:
            self._abort()
        self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed = True
        if self._clock:
            self._clock.cancel()
        if self._quitting:
            self._last_call.cancel()
        self._wake()

    def eof_received(self) -> None:
        self._abort()

    def pause_writing(self) -> None:
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False
        self._wake()

    async def _wait(self, seconds: float) -> None:
        self._news = news = self._loop.create_future()
        self._deadline = self._loop.time() + seconds
        if not self._clock:
            self._clock = self._loop.call_later(self._timeout, self._check_deadline)
        try:
            await news
        except TimeoutError:
            self.fail(f"was silent for {seconds:g} s")

    def _check_deadline(self) -> None:
        """One timer serves many waits: a timer for each would cost more than reading the reply."""
        self._clock, left = None, self._deadline - self._loop.time()
        if left <= 0:
            self._wake(TimeoutError)
        elif self._news and not self._news.done():
            self._clock = self._loop.call_later(min(left, self._timeout), self._check_deadline)

    def _wake(self, error: type[Exception] | None = None) -> None:
        if self._news and not self._news.done():
            if error:
                self._news.set_exception(error)
            else:
                self._news.set_result(None)

    def _abort(self) -> None:
        if not self._closed:
            self._closed = True
            self._transport.abort()
