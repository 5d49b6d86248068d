"""Find what 0.2.0 stored of a message whose id has since changed."""

from mailfilter.mail.parsing.identity import is_same_message
from mailfilter.mail.reader import Message
from mailfilter.store.store import Store


def stored_id(store: Store, message: Message) -> str:
    """The id under which its labels and decisions are, or else its own."""
    if not message.former_id or store.journal.sample(message.id):
        return message.id
    stored = store.journal.sample(message.former_id) or store.decisions.sample(message.former_id)
    return (
        message.former_id if stored and is_same_message(message.view, stored.view) else message.id
    )
