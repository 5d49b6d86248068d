"""Settings of the daemon as a whole."""

from dataclasses import dataclass

from mailfilter.settings.field import setting


@dataclass(frozen=True, kw_only=True)
class DaemonSettings:
    """Daemon"""

    listen: str = setting("", "Address of the SMTP proxy: `HOST:PORT` or `unix:PATH`")
    lmtp: str = setting("", "Address of the LMTP listener")
    milter: str = setting("", "Address of the milter")
    spamd: str = setting("", "Address for spamc, Exim and other clients of spamd")
    sieve: str = setting(
        "", "The `unix:PATH` at which Dovecot asks for each user's own verdict, at delivery"
    )
    web: str = setting("", "Address of the review page")
    metrics: str = setting("", "Address of the Prometheus metrics and the health check")
    workers: int = setting(1, "Worker processes; each can fill one core", minimum=1, maximum=256)
    max_connections: int = setting(500, "The most clients for each listener and worker", minimum=1)
    client_timeout: float = setting(
        300.0, "Seconds after which an idle or stalled client is dropped", minimum=0.1
    )
    stop_timeout: float = setting(
        30.0, "Seconds that messages under way are given when the daemon stops", minimum=0
    )
    socket_group: str = setting("", "The group that may use our Unix sockets")
