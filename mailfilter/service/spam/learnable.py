"""Which messages may be given a label at all."""

from mailfilter.mail.gtube import is_gtube
from mailfilter.mail.stamp import Raw
from mailfilter.mail.view import View


def is_learnable(view: View) -> bool:
    """An empty message would teach what all mail has in common, and GTUBE is only a test."""
    return not (view.is_empty or is_gtube(view))


def is_mail(raw: Raw, view: View) -> bool:
    """Bare text will do, but not an image or another binary file that lies among the mail."""
    return is_learnable(view) and bool(view.headers or b"\0" not in raw[:1000])
