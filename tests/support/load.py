"""An SMTP client that is light enough to be run by the hundred."""

import asyncio
import re

_AFTER_MAIL = [b"RCPT TO:<alice@example.test>\r\n", b"DATA\r\n"]
_XFORWARD = b"XFORWARD NAME=far.example ADDR=192.0.2.7 PORT=4000 PROTO=ESMTP HELO=far.example\r\n"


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
        commands = [_XFORWARD] * xforward + [f"MAIL FROM:<{sender}>\r\n".encode(), *_AFTER_MAIL]
        self._groups = [commands] if pipelining else [[command] for command in commands]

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
