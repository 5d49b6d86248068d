"""Settings of the SMTP proxy and the LMTP listener."""

from dataclasses import dataclass

from mailfilter.settings.field import setting


@dataclass(frozen=True, kw_only=True)
class SmtpSettings:
    """SMTP and LMTP"""

    upstream: str = setting(
        "", "The next hop: `HOST:PORT` or `unix:PATH` for SMTP, `lmtp:ADDR`, or `maildir:PATH`"
    )
    lmtp_upstream: str = setting("", "The next hop of the LMTP listener, if not `upstream`")
    local_domains: tuple[str, ...] = setting((), "Domains to which any client may send")
    trusted_networks: tuple[str, ...] = setting(
        ("127.0.0.1", "::1"),
        "Your own mail servers. They may relay, use PROXY, XCLIENT and XFORWARD, and reach the"
        " milter and spamd over TCP. Their mail gets no SPF, DKIM or DMARC check",
    )
    hostname: str = setting(
        "", "Our name in greetings and `Authentication-Results`. Empty means the machine's"
    )
    proxy_protocol: bool = setting(
        False, "Whether the proxy's trusted clients start with a PROXY header (version 1 or 2)"
    )
    tls_certificate: str = setting("", "PEM certificate chain; turns STARTTLS on", path=True)
    tls_key: str = setting("", "PEM private key, if not in the certificate's file", path=True)
    upstream_tls: str = setting(
        "may",
        "STARTTLS towards the next hop: never, when offered, always, or always and with a"
        " certificate that is valid for its name",
        choices=("none", "may", "encrypt", "verify"),
    )
    upstream_ca: str = setting(
        "", "PEM authorities for `verify`. Empty means the system's", path=True
    )
    upstream_timeout: float = setting(
        90.0, "Seconds to wait for each answer of the next hop", minimum=0.1
    )
    max_message_size: int = setting(
        1 << 30, "The largest message, in bytes, that the proxy or the JSON API takes", minimum=1
    )
