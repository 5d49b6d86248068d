"""Find the message that a user answers, which is then ham."""

from collections.abc import Collection

from mailfilter.mail.raw_header import addresses_in
from mailfilter.mail.reader import Message
from mailfilter.mail.view import View
from mailfilter.service.users import user_of
from mailfilter.settings import Settings
from mailfilter.store.store import Store


def answered(
    store: Store, settings: Settings, quoted_id: str, names: list[str], recipients: Collection[str]
) -> Message | None:
    """The first scanned message with this Message-ID that the user got, and now writes back to.

    Spam can copy a Message-ID, but only from a message that came before it.
    """
    addressed = {user_of(recipient, settings) for recipient in recipients}
    rows = store.scanned.with_message_id(quoted_id)
    received = {
        row.id
        for row in rows.values()
        if any(user_of(name, settings) in names for name in (row.owner, *row.recipients))
    }
    numbers = [number for number, row in rows.items() if row.id in received]
    for number, sample in sorted(store.decisions.samples(numbers).items()):
        if any(user_of(address, settings) in addressed for address in _answer_to(sample.view)):
            return Message(rows[number].id, *sample)
    return None


def _answer_to(view: View) -> list[str]:
    fields = (
        view.header(name).replace("mailto:", "") for name in ("from", "reply-to", "list-post")
    )
    return [address for field in fields for address in addresses_in(field)]
