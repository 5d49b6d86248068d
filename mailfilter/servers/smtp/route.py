"""Where one listener's mail goes and on what terms, worked out once from the settings."""

import logging
import socket
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mailfilter.errors import SettingsError
from mailfilter.servers.addresses import Address
from mailfilter.servers.smtp.access import Access
from mailfilter.servers.smtp.maildir import MaildirHop
from mailfilter.servers.smtp.next_hop import NextHop
from mailfilter.servers.smtp.tls import server_context
from mailfilter.servers.smtp.upstream import Upstream
from mailfilter.service.scanning.replies import NextHopDown
from mailfilter.service.senders.names import a_label
from mailfilter.settings import Settings

_MOST_LONERS = 10_000

log = logging.getLogger("mailfilter")


class Route:
    """Raises SettingsError for settings that cannot work."""

    def __init__(self, settings: Settings, lmtp: bool) -> None:
        self.settings = settings
        self.lmtp = lmtp
        self.hostname = _in_ascii(settings.hostname or socket.gethostname())
        self.access = Access(settings)
        self.tls = server_context(settings)
        self.separate = SeparateRecipients()
        self._listener = Address.parse(settings.lmtp if lmtp else settings.listen)
        upstream = (lmtp and settings.lmtp_upstream) or settings.upstream
        self.next_hop = self._next_hop(upstream)
        self.ends_in_a_queue = not upstream.startswith(("maildir:", "lmtp:"))  # which can hold mail

    async def check_use(self) -> None:
        """Refuse to face the network only to defer everyone on it."""
        if self.lmtp and self._listener.port == 25:
            log.warning("RFC 2033 forbids LMTP on port 25, where clients expect SMTP")
        if self._listener.is_local or self.access.serves_other_machines:
            return
        try:
            if "XCLIENT" in await self.next_hop.extensions():
                return
            problem = "the next hop does not offer XCLIENT"
        except NextHopDown as error:
            problem = str(error)
        raise SettingsError(
            f"{self._listener} could serve no other machine ({problem}):"
            " give --local-domain, or set trusted_networks"
        )

    def _next_hop(self, text: str) -> NextHop:
        if not text:
            raise SettingsError(f"--{'lmtp' if self.lmtp else 'listen'} needs --upstream")
        if text.startswith("maildir:") and (path := text.removeprefix("maildir:")):
            return MaildirHop(Path(path).expanduser(), self.settings.max_message_size)
        address = Address.parse(text.removeprefix("lmtp:"))
        if address.leads_to(self._listener):
            raise SettingsError(f"upstream {address} is our own listener: mail would loop")
        return Upstream(address, text.startswith("lmtp:"), self.hostname, self.settings)


def _in_ascii(hostname: str) -> str:
    """A greeting comes before SMTPUTF8 is agreed on (RFC 6531, 3.7.1)."""
    return hostname if hostname.isascii() else ".".join(map(a_label, hostname.lower().split(".")))


class SeparateRecipients:
    """Recipients who must be given a transaction of their own.

    An SMTP client gets one reply for all recipients, so when an LMTP next hop fails only some
    of them, we can only defer them all. Each retry would fail alike, and bring the others a copy.
    """

    def __init__(self) -> None:
        self._strikes: Counter[str] = Counter()

    def __contains__(self, recipient: str) -> bool:
        return self._strikes[recipient] >= 2

    def note(self, recipients: Sequence[str], replies: Sequence[str]) -> None:
        """A deferral is given one more chance to pass by itself, and a refusal none."""
        is_mixed = len({reply[0] for reply in replies}) > 1
        if len(self._strikes) > _MOST_LONERS:
            self._strikes.clear()
        for recipient, reply in zip(recipients, replies, strict=True):
            if reply.startswith("2"):
                self._strikes.pop(recipient, None)
            elif is_mixed:
                self._strikes[recipient] += 2 if reply.startswith("5") else 1
