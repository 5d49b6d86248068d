"""Who a client is, whether it is trusted, and where a client that is not may send."""

import re
import unicodedata
from dataclasses import dataclass, field

from mailfilter.errors import SettingsError
from mailfilter.servers.smtp.syntax import to_wire
from mailfilter.service.networks import lies_in, parse_networks
from mailfilter.service.scanning.replies import NO_LOCAL_DOMAIN, RELAY_DENIED, Reply
from mailfilter.service.senders.names import a_label, u_label
from mailfilter.settings import Settings

# Strict, unlike the reading of a trusted client's path: the next hop must see what we see.
_PLAIN_RECIPIENT = re.compile(
    r"""TO:\ *(?P<bracket><)?
    (?P<local>"(?>(?:[^"\\]|\\.)*)"|[^\s"(),:;<>@\[\\\]]++)
    (?:@(?P<domain>[^\s<>]++))?
    (?(bracket)>)
    (?>(?:\ ++[A-Z0-9-]++(?:=\S++)?)*)""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,  # a Unicode space is part of a word (RFC 6531, 3.3)
)
_ROUTING = re.compile(r"[@%!]")


@dataclass(slots=True)
class Origin:
    """The client: the TCP peer, or the one whom a trusted peer named by PROXY or XCLIENT."""

    address: str  # '' if unknown, or on a Unix socket
    trusted: bool
    port: int = 0
    helo: str = ""
    protocol: str = ""  # SMTP or ESMTP, by its hello; '' in LMTP
    xclient: dict[str, str] = field(default_factory=dict)
    # An earlier hop's client, for logs and rules. It earns no rights, and lasts one message.
    xforward: dict[str, str] = field(default_factory=dict)


class Access:
    def __init__(self, settings: Settings) -> None:
        self._networks = settings.trusted_networks
        self._domains = {form for domain in settings.local_domains for form in _forms(domain)}

    @property
    def serves_other_machines(self) -> bool:
        networks = parse_networks(self._networks)
        return bool(self._domains) or not all(network.is_loopback for network in networks)

    def trusts(self, address: str) -> bool:
        return lies_in(address, self._networks)

    def refusal(self, argument: str) -> Reply | None:
        """What an outsider is told in answer to RCPT with this argument, if it must not pass."""
        if not self._domains:
            return NO_LOCAL_DOMAIN
        match = _PLAIN_RECIPIENT.fullmatch(argument)
        if not match or _ROUTING.search(unicodedata.normalize("NFKC", match["local"])):
            return RELAY_DENIED
        # Lower-cased as bytes: Unicode's case rules would make some foreign domains ours.
        if match["domain"] is None:
            is_local = to_wire(match["local"]).lower() == b"postmaster"
        else:
            is_local = to_wire(match["domain"]).lower() in self._domains
        return None if is_local else RELAY_DENIED


def _forms(domain: str) -> set[bytes]:
    """A domain as it is written with SMTPUTF8 and without."""
    name = domain.lower().removeprefix("@").removesuffix(".")
    if not re.fullmatch(r"[^\s@*/.]+(\.[^\s@*/.]+)*", name):
        raise SettingsError(f"local_domains: {domain!r} is no domain; name each one in full")
    return {to_wire(".".join(map(form, name.split(".")))) for form in (a_label, u_label)}
