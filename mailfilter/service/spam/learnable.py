"""Which messages may be given a label at all."""

from mailfilter.mail.gtube import is_gtube
from mailfilter.mail.view import View


def is_learnable(view: View) -> bool:
    """An empty message would teach what all mail has in common, and GTUBE is only a test."""
    return not (view.is_empty or is_gtube(view))
