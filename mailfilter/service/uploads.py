"""Tell a move that a mail program makes by uploading again (IMAP APPEND) from a migration.

An upload is a move only if we lately delivered that very message to that user, and it now goes
to the other side of Junk from where we know it to be. A migration brings older mail, another
account's mail, or mail to the folders in which it already was.
"""

from __future__ import annotations

from email.parser import BytesHeaderParser
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mailfilter.service.spam.spamfilter import SpamFilter

# As contrib/dovecot/feedback.sieve writes them.
UPLOAD_LABELS = {"uploaded-spam": "spam", "uploaded-ham": "ham"}
_HEADER_BYTES = 1 << 17


def learn_upload(spam_filter: SpamFilter, raw: bytes, label: str, user: str) -> bool:
    """Whether it taught. The stamp names the message, which the program may have rewritten."""
    header = BytesHeaderParser().parsebytes(raw[:_HEADER_BYTES])
    delivery = spam_filter.store.decisions.latest(str(header["X-Mailfilter-Id"]).strip(), user)
    if not delivery:
        return False
    was_in_junk = (spam_filter.label_of(delivery.id, user) or delivery.verdict) == "spam"
    if was_in_junk == (label == "spam"):
        return False
    delivered = spam_filter.recall(delivery.id, user)
    # A rewritten copy keeps its Message-ID. Other mail can bear a stamp that was copied onto it.
    if delivered.view.header("message-id") not in " ".join(str(header["Message-ID"]).split()):
        return False
    spam_filter.correct(delivered, label, user)
    return True
