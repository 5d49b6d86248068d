"""Settings of scanning, and of the spamd listener."""

from dataclasses import dataclass

from mailfilter.settings.field import setting


@dataclass(frozen=True, kw_only=True)
class ScanningSettings:
    """Scanning and spamd"""

    scan_timeout: float = setting(
        20.0, "Seconds after which a message being scored passes as unsure", minimum=0.001
    )
    spamd_max_megabytes: int = setting(
        128, "The largest message that spamd takes, once decompressed", minimum=1
    )
    spamd_tell_over_tcp: bool = setting(
        False, "Let TCP clients train with `TELL`, as clients of a Unix socket always may"
    )
    spamd_site_accounts: tuple[str, ...] = setting(
        ("root", "nobody", "mail", "vmail", "spamd", "debian-spamd", "amavis", "mailfilter"),
        "Names in spamd's `User` header that stand for no particular user",
    )
