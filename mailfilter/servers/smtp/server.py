"""aiosmtpd's server, mended for a proxy. It keeps the command loop, STARTTLS and PROXY.

As it comes, aiosmtpd answers a fault with a permanent 500, cuts off uploads that are under
way, cancels a delivery when the client hangs up, hangs up itself after five unknown commands,
and reads content a line at a time. These overrides reach into its private parts, which is why
its version is pinned.
"""

import asyncio
import logging
import re
import ssl
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, cast

import aiosmtpd.smtp
from aiosmtpd.smtp import SMTP, TLSSetupException

from mailfilter.servers.listening import Client, Gate, hang_up
from mailfilter.servers.smtp.content import Decoder
from mailfilter.servers.smtp.syntax import to_wire
from mailfilter.servers.smtp.transaction import failure_reply

# RFC 3461 (5.4) asks for 1,036; Postfix takes 2,048.
_COMMAND_BYTES = 4096
_READ_BYTES = 1 << 18
# Commands that have arrived are served without a pause, so a flood would hold up other clients.
_COMMANDS_A_MESSAGE = 5000
_GROUPED = re.compile(rb"(?:RCPT|DATA).*\n", re.IGNORECASE)
# aiosmtpd's own replies, with the status codes that RFC 2034 asks for.
_REWORDED = {
    "220 Ready to start TLS": "220 2.0.0 Ready to start TLS",
    "454 TLS not available": "454 4.7.0 TLS is not available",
    "500 Command line too long": "500 5.5.2 Command line too long",
    "500 Error: bad syntax": "500 5.5.2 Bad syntax",
    "501 Syntax: STARTTLS": "501 5.5.4 Syntax: STARTTLS",
}

# It would log every command, and in the client's own words.
logging.getLogger("mail.log").setLevel(logging.CRITICAL)
aiosmtpd.smtp.sanitized_log = lambda *_, **__: None  # or it would still prepare those lines


class _Ended(BaseException):
    """No Exception, so that it passes through the command loop's handlers."""


class _NoHooks:
    def __dir__(self) -> list[str]:
        return []


class _Commands(dict[str, Any]):
    """Has a method for any verb: the one under '' answers those that are unknown."""

    def get(self, verb: str, default: object = None) -> Any:
        if verb not in self:
            verb = verb.rstrip("\t")  # RFC 5321, 4.1.1
        return self[verb if verb in self else ""]


class Server(SMTP):
    command_size_limit = _COMMAND_BYTES
    command_size_limits = defaultdict(lambda: _COMMAND_BYTES)  # noqa: RUF012
    # To us only the size of the read buffer: lines of content may be of any length.
    line_length_limit = 1 << 16
    commands: tuple[str, ...] = ()
    client: Client

    def __init__(self, gate: Gate, hostname: str, ident: str, tls: ssl.SSLContext | None) -> None:
        self._gate = gate
        self._held_replies = ""
        self._replies = 0
        super().__init__(
            _NoHooks(),
            hostname=hostname,
            ident=ident,
            tls_context=tls,
            enable_SMTPUTF8=True,
            loop=asyncio.get_running_loop(),
        )
        self._smtp_methods = _Commands(
            {name: getattr(self, f"smtp_{name}") for name in self.commands},
            **{"": self._unknown, "EXPN": self._unimplemented},
            **dict.fromkeys(("CONNECT", "GET", "POST"), self._turn_browser_away),
        )

    def __dir__(self) -> list[str]:
        # The constructor searches these names for commands and AUTH mechanisms. That is most
        # of its time, and Postfix makes a connection for each message.
        return []

    def opened(self) -> None:
        """A client has been admitted, and is about to be greeted."""

    def secured(self) -> None:
        """STARTTLS has succeeded, and all that the client said before must be forgotten."""

    def closed(self) -> None:
        """The dialogue is over."""

    def connection_made(self, transport: Any) -> None:
        if self.transport:
            super().connection_made(transport)  # discards commands that came in the clear
            self.client.transport = transport
            self.secured()
        elif client := self._gate.admit(transport):
            self.client = client
            super().connection_made(transport)
            self.opened()

    def data_received(self, data: bytes) -> None:
        if self.transport:
            super().data_received(data)

    def eof_received(self) -> bool | None:
        # What has arrived is still dealt with. TLS has no half-closed state.
        return asyncio.StreamReaderProtocol.eof_received(self) and not self._tls_protocol

    def connection_lost(self, error: Exception | None) -> None:
        asyncio.StreamReaderProtocol.connection_lost(self, error)

    async def push(self, status: Any) -> None:
        if self.client.transport.is_closing():
            raise _Ended
        status = _REWORDED.get(status, status)
        self._replies += 1
        if self._replies > _COMMANDS_A_MESSAGE:
            status = "421 4.7.0 Too many commands"
        reply, self._held_replies = f"{self._held_replies}{status}\r\n", ""
        self._writer.write(to_wire(reply))
        if status.startswith(("221", "421")):
            raise _Ended
        if self.client.transport.get_write_buffer_size():
            await self._writer.drain()

    async def push_in_group(self, status: str) -> None:
        """Let the reply travel with the next, if that command is here already (RFC 2920, 3.2)."""
        if status[0] == "2" and _GROUPED.match(self._unread()):
            self._held_replies += f"{status}\r\n"
        else:
            await self.push(status)

    async def read_content(self) -> AsyncIterator[bytes]:
        decoder, self._replies = Decoder(), 0
        while decoder.rest is None:
            chunk = await self._reader.read(_READ_BYTES)
            if not chunk:
                raise _Ended
            self.client.heard(len(chunk))
            yield decoder.feed(chunk)
        self._unread()[:0] = decoder.rest

    async def smtp_STARTTLS(self, arg: str) -> None:
        if self._tls_protocol:
            await self.push("503 5.5.1 TLS is already on")
            return
        with suppress(TLSSetupException):
            await super().smtp_STARTTLS(arg)
        # After a handshake that failed or was cut off, the loop would read on in the clear.
        if self._tls_protocol and self.client.transport is not self.transport:
            raise _Ended

    async def handle_exception(self, error: Exception) -> str:
        if isinstance(error, EOFError | OSError):
            return "421 4.4.2 Connection broken"
        return failure_reply(error)

    async def _unknown(self, arg: str | None) -> None:
        await self.push("500 5.5.2 Unknown command")

    async def _unimplemented(self, arg: str | None) -> None:
        await self.push("502 5.5.1 Not implemented")

    async def _turn_browser_away(self, arg: str | None) -> None:
        """Or a web page could have commands posted to us from a trusted address."""
        await self.push("421 4.7.0 This is no web server")

    async def _handle_client(self) -> None:
        try:
            with suppress(_Ended, OSError):
                await super()._handle_client()
        finally:
            self.closed()
            self.client.leave()
            # The second is there under TLS, and would wait for the client's own farewell.
            for transport in (self.client.transport, self._original_transport):
                if transport and not transport.is_closing():
                    hang_up(cast(asyncio.Transport, transport))
            # Each holds us in a cycle, and with us our buffers until the collector's next round.
            self._smtp_methods.clear()
            self._client_connected_cb = None
            del self._writer

    def _reset_timeout(self, duration: float | None = None) -> None:
        """The gate keeps the time."""

    def _unread(self) -> bytearray:
        buffer: bytearray = self._reader._buffer  # type: ignore[attr-defined]
        return buffer
