"""The facts of a delivery as words for the spam model to weigh.

A fact that is not known gives no word, so mail from a mailbox gives none at all. Stored weights
depend on these words: a change needs a higher model version.
"""

import re

from mailfilter.features.domains import registered_domain
from mailfilter.mail.sample import Delivery

_NUMBERS = re.compile(r"\d+")


def evidence(delivery: Delivery) -> list[str]:
    """Words such as "spf:pass" and "network:192.0.2", without spaces."""
    results = {
        "reverse": delivery.reverse,
        "spf": delivery.spf,
        "dkim": delivery.dkim,
        "dmarc": delivery.dmarc,
    }
    words = [f"{check}:{result}" for check, result in results.items() if result]
    if delivery.client:
        words += [f"network:{network}" for network in _networks(delivery.client)]
    if name := delivery.reverse_name:
        words.append(f"reverse-domain:{registered_domain(name)}")
        if _spells_address(name, delivery.client):
            words.append("reverse:generic")
    if delivery.hello:
        words.append(f"hello:{_kind_of_hello(delivery)}")
    words += [f"signer:{registered_domain(signer)}" for signer in delivery.signers]
    if author := delivery.proven:
        domain = registered_domain(author.rpartition("@")[2])
        words += ["proven", f"proven:{domain}", f"proven:{author}".replace(" ", "")]
    words += [f"client-listed:{listing}" for listing in delivery.client_listings]
    words += [f"link-listed:{listing}" for listing in delivery.link_listings]
    return list(dict.fromkeys(words))


def _networks(client: str) -> list[str]:
    """/16 and /24, or /32 and /48."""
    separator = ":" if ":" in client else "."
    groups = client.split(separator)
    return [separator.join(groups[:length]) for length in (2, 3)]


def _spells_address(name: str, client: str) -> bool:
    """As the names do that providers give to home connections."""
    return set(client.split(".")[-2:]) <= {
        number.lstrip("0") or "0" for number in _NUMBERS.findall(name)
    }


def _kind_of_hello(delivery: Delivery) -> str:
    hello, name = delivery.hello, delivery.reverse_name
    if hello.startswith("[") or hello.replace(".", "").isdigit():
        return "address"
    if "." not in hello:
        return "one-word"
    if not name:
        return "name"
    if hello == name:
        return "reverse-name"
    return "same-domain" if registered_domain(hello) == registered_domain(name) else "other-domain"
