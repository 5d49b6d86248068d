"""What the proxy needs of a next hop, whether that is a server or a Maildir."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from mailfilter.servers.smtp.access import Origin


class Handover(Protocol):
    """One mail transaction. Commands go out as given; a fault raises, and a refusal is a reply."""

    # Whether the next hop took XCLIENT, and so decides for itself who may relay.
    knows_client: bool

    async def mail(self, command: str) -> str: ...

    async def rcpt(self, command: str) -> str: ...

    async def send(self, recipients: Sequence[str], chunks: Iterable[bytes]) -> list[str]:
        """A reply for each of these accepted RCPT commands. May be repeated for others."""

    def close(self) -> None: ...


class NextHop(Protocol):
    async def extensions(self) -> Mapping[str, str]:
        """Its EHLO keywords with their parameters. Raises NextHopDown."""

    def delivery(self, origin: Origin) -> Handover: ...

    def close(self) -> None: ...
