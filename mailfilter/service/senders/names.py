"""Domain names as the checks compare them: in lower-case ASCII, with no final dot."""

import re
from contextlib import suppress
from functools import lru_cache

from mailfilter.features.domains import registered_domain

_DOMAIN = re.compile(r"(?:[a-z\d_-]{1,63}\.)+(?!\d+\Z)[a-z\d-]{1,63}")
_MAX_LENGTH = 253


def domain_name(text: str) -> str:
    """'' if it is no name of two labels or more. The result is safe to write into a header."""
    labels = text[: _MAX_LENGTH + 2].lower().removesuffix(".").split(".")
    name = ".".join(map(a_label, labels))
    return name if len(name) <= _MAX_LENGTH and _DOMAIN.fullmatch(name) else ""


def a_label(label: str) -> str:
    return label if label.isascii() else "xn--" + label.encode("punycode").decode()


def u_label(label: str) -> str:
    if label.startswith("xn--"):
        with suppress(UnicodeError):
            return label[4:].encode().decode("punycode")
    return label


def domain_of(address: str) -> str:
    _, at, domain = address.rpartition("@")
    return domain_name(domain) if at else ""


@lru_cache(maxsize=4096)
def organisation(domain: str) -> str:
    """The part of a domain that its owner registered; '' stays ''."""
    labels = domain.split(".")
    # Our suffix list is in Unicode.
    registered = registered_domain(".".join(map(u_label, labels)))
    return ".".join(labels[-registered.count(".") - 1 :])
