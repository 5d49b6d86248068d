"""Find what 0.2.0 stored of a message whose id has since changed."""

from mailfilter.mail.parsing.identity import is_same_message
from mailfilter.mail.reader import Message
from mailfilter.store.store import Store


def stored_id(store: Store, message: Message) -> str:
    """The id under which its labels and decisions are, or else its own."""
    former = message.former_id
    stored = former and (store.journal.sample(former) or store.decisions.sample(former))
    is_found = stored and is_same_message(message.view, stored.view)
    return former if is_found and not store.journal.sample(message.id) else message.id
