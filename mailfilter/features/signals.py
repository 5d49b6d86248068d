"""Facts about a message that no run of its words shows, each spelled as one word.

None is good or bad in itself: the model learns what each means in a site's own mail.
"""

import re
from functools import lru_cache

from mailfilter.features.deceit import deceptive_links
from mailfilter.features.domains import is_domain, registered_domain
from mailfilter.features.links import link_domains
from mailfilter.mail.attachments.findings import QR_LABEL
from mailfilter.mail.view import View

_MAX_DOMAINS = 8
_HOST = r"[\w.-]{1,100}+"
_AT_HOST = re.compile(f"@({_HOST})")
_NAMED_HOST = re.compile(r"\b[a-zA-Z\d-]{2,63}+\.[a-zA-Z\d.-]{2,63}+")
_IMAGE_HOST = re.compile(rf"://({_HOST})[^\t]*+\t<img>")
_LEADING_HOSTS = re.compile(rf"\n(reply-to|to|message-id): [^@\n]*+@({_HOST})")
_LEADING_SPAN = 700  # characters, in which the headers that a reader sees nearly always fit
_SIGNERS = re.compile(rf"\n(dkim-signature): d=({_HOST})")
_LIST_HEADERS = re.compile(r"\n(list-id|list-unsubscribe|list-unsubscribe-post):")
# Folding makes disguised letters readable, so the disguise itself is noted here.
_ALIEN = "\u0370-\u052f"  # Greek and Cyrillic
_ODD_AFTER_LATIN = f"\u0335-\u036f{_ALIEN}\u200b-\u200f\u2060-\u2064\ufeff"
_ALWAYS_ODD = "\u1d00-\u1d2b\u24b6-\u24e9\U0001d400-\U0001d7ff\U000e0000-\U000e01ef"
# A pattern that starts with one set of characters skips the others several times as fast.
_DISGUISE = re.compile(
    f"[{_ODD_AFTER_LATIN}{_ALWAYS_ODD}]"
    f"(?:(?<=[{_ALWAYS_ODD}])|(?<=[a-zA-Z].)|(?<=[{_ALIEN}])[a-zA-Z])"
)
_WORD = re.compile(r"[^\W\d_]{4,}")


def signals(view: View) -> str:
    author, about_author = _author(view.header("from"))
    facts = [about_author]
    if author:
        _add_header_facts(facts, "\n" + view.headers, author)
    if view.attachments:
        _add_attachment_facts(facts, view.attachments)
    _add_link_facts(facts, view, author)
    _add_body_facts(facts, view)
    return " ".join(facts)


def _relation(host: str, author: str) -> str:
    """Spares the suffix list: a host at or below the sender's domain is the sender's."""
    return "sender" if f".{host.lower()}".endswith(f".{author}") else "other"


@lru_cache(maxsize=4096)
def _author(value: str) -> tuple[str, str]:
    """The sender's registered domain, and how the display name fits it."""
    name, _, address = value.rpartition("<")
    if not (host := _AT_HOST.match(address, max(address.rfind("@"), 0))):
        return "", "from:no-address" if value else ""
    domain = registered_domain(host[1])
    words = _WORD.findall(name.lower())
    named = _NAMED_HOST.findall(name) if "." in name else ()
    if any(is_domain(shown) and registered_domain(shown) != domain for shown in named):
        fit = "names-other-domain"
    elif any(word in domain for word in words):
        fit = "in-domain"
    elif any(word in address.lower() for word in words):
        fit = "in-address"
    else:
        fit = "unrelated" if name.strip('" ') else "none"
    mailbox = "".join(address.partition(">")[0].split())[:80]
    disguise = " name:disguised" if not name.isascii() and _DISGUISE.search(name) else ""
    suffix = domain.partition(".")[2]
    return domain, f"from:{mailbox} from:{domain} from:.{suffix} name:{fit}{disguise}"


def _add_header_facts(facts: list[str], headers: str, author: str) -> None:
    # Each pattern starts where its first header does; `find` gets there several times as fast.
    hosts = _LEADING_HOSTS.findall(headers, 0, _LEADING_SPAN)
    if (start := headers.find("\ndkim-")) >= 0:
        hosts += _SIGNERS.findall(headers, start)[:2]
    facts += [f"{name}:{_relation(host, author)}" for name, host in hosts]
    start = headers.find("\nlist-")
    listed = start >= 0 and "+".join(_LIST_HEADERS.findall(headers, start)[:3])
    facts.append(listed or "no-list-headers")


def _add_attachment_facts(facts: list[str], attachments: str) -> None:
    for line in attachments.split("\n", 4)[:-1]:
        media_type, _, name = line.partition("\t")
        _, *extensions = name.replace(" ", "").rsplit(".", 2)
        facts.append(f"attached:{media_type}")
        if extensions:
            facts.append(f"attached:.{extensions[-1][:10]}")
        if len(extensions) == 2 and len(extensions[0]) in (3, 4) and extensions[0].isalpha():
            facts.append("attached:two-extensions")


def _add_link_facts(facts: list[str], view: View, author: str) -> None:
    if not (domains := link_domains(view)):
        facts.append("links:none")
        return
    share = "none" if author not in domains else "all" if len(domains) == 1 else "some"
    facts.append(f"links-to-sender:{share} link-domains:{_scale(len(domains))}")
    facts += [f"link:{domain}" for domain in domains[:_MAX_DOMAINS]]
    if not view.links:
        return
    if QR_LABEL in view.links:
        facts.append("qr-code")
    images = _IMAGE_HOST.findall(view.links)
    facts.append(f"images:{_scale(len(images))}")
    if images:
        facts.append(f"images-from:{_relation(images[0], author)}")
    if deceptive_links(view):
        facts.append("link-text:names-other-domain")


def _add_body_facts(facts: list[str], view: View) -> None:
    text = view.text
    facts.append(f"length:{_scale(len(text) // 50)}")
    if len(text) < 200 and ("<img>" in view.links or "image/" in view.attachments):
        facts.append("image-only")
    if view.hidden:
        facts.append(f"hidden:{_scale(len(view.hidden) // 50)}")
    if view.alternative:
        facts.append(f"plain-part:{_agreement(view.alternative, text)}")
    opening = view.subject + text[:300]
    if not opening.isascii() and _DISGUISE.search(opening):
        facts.append("disguised-letters")


def _agreement(plain: str, shown: str) -> str:
    """By whether a few words of the one are in the other."""
    sample = [word for word in shown[:400].split() if len(word) > 4][:8]
    return "same" if 2 * sum(word in plain for word in sample) >= max(len(sample), 1) else "differs"


def _scale(count: int) -> int:
    """0, 1, 2, 4, 8, ..."""
    return 1 << count.bit_length() >> 1
