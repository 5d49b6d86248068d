"""Learn from mail that a user forwards, as an attachment, to a feedback address.

The caller must have the MTA's word for the user's login: a sender's address proves nothing.
"""

from mailfilter.mail.inputs.report_safe import unwrapped
from mailfilter.mail.reader import attached_messages, read
from mailfilter.mail.stamp import Raw
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings import Settings


def label_for(recipient: str, settings: Settings) -> str | None:
    """The label that mail to this recipient asks for; None for an ordinary recipient."""
    address = recipient.lower()
    for label, addresses in (("spam", settings.spam_addresses), ("ham", settings.ham_addresses)):
        if any(address == listed.lower() for listed in addresses):
            return label
    return None


def learn_forwarded(spam_filter: SpamFilter, raw: Raw, label: str, user: str) -> int:
    """Learn each attached message, durably, and count them. Raises StoreError.

    A message forwarded inline counts for nothing: it has lost its headers and gained the
    user's own, so learning it would teach that the user writes spam.
    """
    originals = attached_messages(raw)
    for original in originals:
        spam_filter.correct(read(unwrapped(original)), label, user)
    return len(originals)
