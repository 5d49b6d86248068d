"""Times as people type them, in the machine's time zone unless they name their own."""

import re
import time
from datetime import datetime, timedelta

from mailfilter.errors import InputError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def parse_moment(text: str, ends_range: bool = False) -> float:
    """An ISO 8601 date or time, or an age such as 90m, 2h or 3d; as seconds since 1970.

    A date that ends a range includes its day.
    """
    text = text.strip()
    if age := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", text.lower()):
        return time.time() - float(age[1]) * _SECONDS[age[2]]
    try:
        is_whole_day = ends_range and len(text) <= len("2027-01-31")
        return (datetime.fromisoformat(text) + timedelta(days=is_whole_day)).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"{text!r} is neither a time like 2027-01-31T09:00 nor an age like 2h or 3d"
        ) from None
