"""A sample: a message's view with the facts of its delivery. It is what is judged and stored."""

from typing import NamedTuple

from mailfilter.mail.view import View


class Delivery(NamedTuple):
    """What was found out as a message arrived. Stored by field name.

    An empty field means "not known", as for mail from a mailbox or after a DNS fault.
    """

    client: str = ""  # the address of a client outside the site
    hello: str = ""
    reverse: str = ""  # pass: its name leads back to it; fail: it does not; none: it has no name
    reverse_name: str = ""  # only if it passed
    spf: str = ""  # pass, fail, softfail, neutral, none or permerror
    dkim: str = ""  # pass, fail or none
    signers: tuple[str, ...] = ()  # the domains whose signatures hold
    dmarc: str = ""  # pass, fail, or none where the domain publishes no policy
    proven: str = ""  # the author's lower-cased address, if SPF or DKIM passed for its domain
    client_listings: tuple[str, ...] = ()  # "zone=answer" for each DNS list that names the client
    link_listings: tuple[str, ...] = ()  # likewise for the domains of links
    # What the message claims, read from its raw header where rules or correspondents need it.
    authors: tuple[str, ...] = ()
    quoted_ids: tuple[str, ...] = ()  # the Message-IDs of mail that it answers or returns
    failed_recipients: tuple[str, ...] = ()  # those whom a bounce could not reach

    @property
    def looks_forged(self) -> bool:
        """A From that names no single author is DMARC's permerror, and would dodge its failure."""
        return self.dmarc in ("fail", "permerror") or self.spf in ("fail", "softfail")


NO_DELIVERY = Delivery()


class Sample(NamedTuple):
    view: View
    delivery: Delivery = NO_DELIVERY
