"""DMARC (RFC 7489): whether SPF or DKIM passed for the domain that the reader sees in From.

The policy that a domain asks for is not carried out. A failure is evidence, like the rest.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from mailfilter.service.senders.names import organisation
from mailfilter.service.senders.resolver import Lookups
from mailfilter.service.senders.stub import DnsFault

_RECORD = re.compile(r"v\s*=\s*DMARC1\s*(;|\Z)")
_STRICT = re.compile(r";\s*+a(spf|dkim)\s*+=\s*+s\s*+(?=;|\Z)", re.IGNORECASE)


class Policy(NamedTuple):
    state: str  # published, none or temperror
    strict: frozenset[str] = frozenset()  # the methods for which a subdomain will not do


class CheckResult(NamedTuple):
    method: str  # spf or dkim
    result: str
    domain: str


async def find_policy(lookups: Lookups, domain: str) -> Policy:
    for name in dict.fromkeys([domain, organisation(domain)] if domain else []):
        try:
            records = list(filter(_RECORD.match, await lookups.ask(f"_dmarc.{name}", "TXT")))
        except DnsFault:
            return Policy("temperror", frozenset(["spf", "dkim"]))  # as it may be
        if len(records) == 1:
            return Policy("published", frozenset(map(str.lower, _STRICT.findall(records[0]))))
        if records:
            break
    return Policy("none")


def judge_alignment(
    domain: str, policy: Policy, outcomes: Iterable[CheckResult]
) -> tuple[str, bool]:
    """The DMARC result, and whether the author is proven, which needs no published policy."""
    aligned = {
        result
        for method, result, other in outcomes
        if other == domain
        or (method not in policy.strict and organisation(other) == organisation(domain))
    }
    is_proven = bool(domain) and "pass" in aligned
    if policy.state != "published":
        return policy.state, is_proven
    return "pass" if is_proven else "temperror" if "temperror" in aligned else "fail", is_proven
