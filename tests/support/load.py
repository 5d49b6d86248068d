"""An SMTP client that is light enough to be run by the hundred."""

import asyncio
import re

_XFORWARD = "XFORWARD NAME=far.example ADDR={} PORT=4000 PROTO=ESMTP HELO=far.example"


def as_sent(raw):
    """A stored message as an SMTP client sends it: with no mbox line, and with CRLF."""
    return b"".join(line + b"\r\n" for line in re.sub(rb"\AFrom .*\n", b"", raw).splitlines())


def on_the_wire(raw):
    return re.sub(rb"(?m)^\.", b"..", as_sent(raw)) + b".\r\n"


class Sender:
    """It connects when it has to. A broken connection raises OSError or EOFError."""

    def __init__(
        self,
        port,
        *,
        source="127.0.0.1",
        pipelining=False,
        xforward=False,
        sender="bob@office.example",
    ):
        self._port, self._source, self._writer = port, source, None
        self._pipelining, self._xforward = pipelining, xforward
        self.address(sender)

    def address(self, sender, recipient="alice@example.test", client="192.0.2.7"):
        """The envelope of the messages that follow. `client` is for XFORWARD."""
        lines = [_XFORWARD.format(client)] * self._xforward
        lines += [f"MAIL FROM:<{sender}>", f"RCPT TO:<{recipient}>", "DATA"]
        commands = [f"{line}\r\n".encode() for line in lines]
        self._groups = [commands] if self._pipelining else [[command] for command in commands]

    async def send(self, wire):
        """The code of the first refusal, or of the last reply."""
        groups = [*self._groups, [wire]]
        if not self._writer:
            self._reader, self._writer = await asyncio.open_connection(
                "127.0.0.1", self._port, local_addr=(self._source, 0)
            )
            groups[:0] = [[b""], [b"EHLO client.example\r\n"]]
        for group in groups:
            self._writer.write(b"".join(group))
            for _ in group:
                if (code := await self._reply()) >= 400:
                    self.close()
                    return code
        return code

    async def quit(self):
        if self._writer:
            self._writer.write(b"QUIT\r\n")
            await self._reply()
        self.close()

    def close(self):
        if self._writer:
            self._writer.close()
        self._writer = None

    async def _reply(self):
        while (line := await self._reader.readuntil())[3:4] == b"-":
            pass
        return int(line[:3])
