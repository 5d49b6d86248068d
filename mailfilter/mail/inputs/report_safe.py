"""Take a message out of the report in which SpamAssassin's `report_safe` or Amavis wrapped it.

Anyone can send mail in this shape, with the lure in the report. So nothing that judges arriving
mail may look at the original alone.
"""

from mailfilter.mail.parsing.headers import message_start, raw_fields
from mailfilter.mail.parsing.parts import Splitter, find_in_message
from mailfilter.mail.stamp import Raw

_MARK = b"x-spam-type="
_REPORT_BYTES = 32 << 10
_MOST_WRAPPERS = 3  # each filter on the way may add one
_VERDICTS = ("x-spam-flag", "x-spam-status", "x-spam-checker-version")


def unwrapped(raw: Raw) -> Raw:
    """The original, under the old filter's verdict headers, or else `raw` itself."""
    if find_in_message(raw, _MARK, 0, _REPORT_BYTES) < 0:
        return raw
    for _ in range(_MOST_WRAPPERS):
        if not (original := _original(raw)):
            break
        raw = original
    return raw


def _original(raw: Raw) -> bytes:
    parts = Splitter().message(raw).children
    if len(parts) != 2 or parts[1].parameters.get("x-spam-type") != "original":
        return b""
    fields = raw_fields(raw)
    verdicts = [f"{name}: {value}\n" for name, value in fields if name in _VERDICTS]
    # What bears our verdict reached us wrapped, and a label must concern the mail that we judged.
    if not verdicts or any(name == "x-mailfilter-verdict" for name, _ in fields):
        return b""
    original = parts[1].content(len(raw))
    original = original[message_start(original) :]
    return "".join(verdicts).encode() + original if original.strip() else b""
