"""Settings of what happens to a message once it has a verdict."""

from dataclasses import dataclass

from mailfilter.settings.field import setting


@dataclass(frozen=True, kw_only=True)
class PolicySettings:
    """Policy"""

    hold_above: float = setting(
        1.0, "Hold spam whose probability is above this; 1 means never", minimum=0, maximum=1
    )
    reject_above: float = setting(
        1.0,
        "Reject spam whose probability is above this; 1 means never. Needs `before_queue`",
        minimum=0,
        maximum=1,
    )
    before_queue: bool = setting(
        False,
        "Confirms that mail is scanned while its sender is still connected, so that rejecting it"
        " causes no bounce. Never set it for a `content_filter`",
    )
    shadow: bool = setting(False, "Judge and log, but change, hold and reject nothing")
