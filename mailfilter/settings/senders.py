"""Settings of the checks on senders, and of correspondents."""

from dataclasses import dataclass

from mailfilter.settings.field import setting


@dataclass(frozen=True, kw_only=True)
class SenderSettings:
    """Senders"""

    verify_senders: bool = setting(
        True, "Ask DNS about mail from outside: SPF, DKIM, DMARC, the client's name and any lists"
    )
    dns_servers: tuple[str, ...] = setting(
        (), "The resolvers to ask, each as `ADDRESS:PORT`. Empty means the system's"
    )
    dns_timeout: float = setting(
        4.0, "Seconds for all the look-ups of one message", minimum=0.05, maximum=5
    )
    trusted_authserv_id: str = setting(
        "",
        "The name in the `Authentication-Results` that a DMARC checker of your own adds. Its"
        " results then replace our SPF, DKIM and DMARC checks",
    )
    client_lists: tuple[str, ...] = setting(
        (),
        "DNS lists of client addresses, each as `ZONE`, or as `ZONE=ACTION` with `tag`, `hold`"
        " or `reject`",
    )
    link_lists: tuple[str, ...] = setting((), "DNS lists of domains, asked about a message's links")
    outgoing_networks: tuple[str, ...] = setting(
        (), "Clients whose mail is your users' own, as if they had logged in"
    )
    correspondent_days: float = setting(
        365.0,
        "Days for which someone whom a user wrote to or rescued stays their correspondent;"
        " 0 keeps none",
        minimum=0,
    )
