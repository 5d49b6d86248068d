"""What a message says of itself: its authors, and the mail that it answers or returns."""

import re

from mailfilter.mail.raw_header import RawHeader, message_ids
from mailfilter.mail.sample import Delivery
from mailfilter.mail.stamp import Raw
from mailfilter.mail.view import View

_BOUNCE_BYTES = 1 << 17  # of the body, in which the returned header must start
_MOST_RETURNED_IDS = 3
_MOST_FAILED = 20
_MAIL_SYSTEM = re.compile(r"mailer-daemon|postmaster", re.IGNORECASE)
_RETURNED_ID = re.compile(r"^message-id:\s{0,20}(<.{1,300})", re.IGNORECASE | re.MULTILINE)
_FAILED = re.compile(r"^(?:final|original)-recipient:(.{1,400})", re.IGNORECASE | re.MULTILINE)
_ADDRESS = re.compile(r"(?<![\w.+='-])[\w.+='-]{1,64}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8}")


def may_answer(view: View, sender: str) -> bool:
    """A quick look, which spares most mail a second reading of its header."""
    headers = view.headers
    return "\nin-reply-to: " in headers or "\nreferences: " in headers or _is_bounce(view, sender)


def with_claims(
    delivery: Delivery, raw: Raw, header: RawHeader, view: View, sender: str
) -> Delivery:
    delivery = delivery._replace(authors=header.authors, quoted_ids=tuple(header.quoted_ids))
    if not _is_bounce(view, sender):
        return delivery
    body = raw[header.body_start : header.body_start + _BOUNCE_BYTES].decode(errors="replace")
    returned = message_ids(" ".join(_RETURNED_ID.findall(body)[:_MOST_RETURNED_IDS]))
    # Some mail systems say only in prose whom they could not reach.
    naming = " ".join([*_FAILED.findall(body), *header.values("x-failed-recipients")]) or body
    failed = list(dict.fromkeys(_ADDRESS.findall(naming.lower())))[:_MOST_FAILED]
    quoted_ids = dict.fromkeys([*returned[:_MOST_RETURNED_IDS], *delivery.quoted_ids])
    return delivery._replace(quoted_ids=tuple(quoted_ids), failed_recipients=tuple(failed))


def _is_bounce(view: View, sender: str) -> bool:
    """An empty sender alone does not tell: many callers know none."""
    if sender and not _MAIL_SYSTEM.match(sender):
        return False
    is_report = view.header("content-type")[:16].lower() == "multipart/report"
    return is_report or bool(_MAIL_SYSTEM.search(view.header("from")))
