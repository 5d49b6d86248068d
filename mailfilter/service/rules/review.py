"""List the rules and thresholds, each with what keeps it from taking effect, if anything."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from mailfilter.service.networks import Network, parse_networks
from mailfilter.service.rules.matching import Rule, RuleSet, folded, keys_of
from mailfilter.service.rules.owners import own_settings, owners_for
from mailfilter.service.users import user_of
from mailfilter.settings import Settings
from mailfilter.store.store import Store

_RECENT_DECISIONS = 2000
_LEAST_UNPROVEN = 3  # fewer may all be forgeries


class Listed(NamedTuple):
    owner: str
    action: str  # allow, deny, or the name of a threshold
    pattern: str  # or the threshold's value
    obstacle: str

    def __str__(self) -> str:
        return f"{self.action} {self.pattern}" + (f" for {self.owner}" if self.owner else "")


def list_rules(store: Store, settings: Settings, only: str | None = None) -> Iterator[Listed]:
    """Everybody's, or `only` one owner's."""
    review = _Review(store, settings)
    for owner, actions in store.rules.actions().items():
        if only not in (None, owner):
            continue
        own = RuleSet(actions)
        for rule in map(Rule._make, actions.items()):
            obstacle = review.of_owner(owner) or review.of_rule(rule, own)
            yield Listed(owner, rule.action, rule.pattern, obstacle)
    thresholds = store.rules.thresholds()
    for owner, values in thresholds.items():
        if only not in (None, owner):
            continue
        in_force = own_settings(settings, thresholds, [owner])
        for name, value in values.items():
            obstacle = review.of_owner(owner)
            if not obstacle and getattr(in_force, name) != value:
                is_reject = name == "reject_above"
                obstacle = "it needs before_queue" if is_reject else "it is above spam_threshold"
            yield Listed(owner, name, str(value), obstacle)


class _Review:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        # With no listener in the settings, `serve` is given them, and we cannot tell.
        self._sees_clients = bool(
            settings.milter or settings.listen or not (settings.lmtp or settings.spamd)
        )

    def of_owner(self, owner: str) -> str:
        settings = self._settings
        if not owner:
            return ""
        if owner[0] != "@" and (user := user_of(owner, settings)) != owner:
            return f"mail for {owner} now counts as {user}'s; add it for that user"
        if "@" not in owner and (settings.milter or settings.listen or settings.lmtp):
            return "recipients have a domain; name the user's address, or set login_domain"
        local = {f"@{folded(domain)}" for domain in settings.local_domains}
        if local and "@" in owner and local.isdisjoint(owners_for(owner)):
            return "its domain is not among local_domains"
        return ""

    def of_rule(self, rule: Rule, own: RuleSet) -> str:
        if rule.network:
            return self._of_network(rule, rule.network, own)
        return self._of_proof(rule.sender) if rule.needs_dmarc else ""

    def _of_network(self, rule: Rule, network: Network, own: RuleSet) -> str:
        if not self._sees_clients:
            return "spamd and LMTP do not see the sender's client; use the milter"
        for outgoing in parse_networks(self._settings.outgoing_networks):
            if network.network_address in outgoing and network.prefixlen >= outgoing.prefixlen:
                return "mail from outgoing_networks gets no verdict"
        around = own.for_client(network)
        if rule.action == "allow" and around and around.action == "deny":
            return f"deny {around.pattern} outranks it"
        return ""

    def _of_proof(self, sender: str) -> str:
        settings = self._settings
        if not settings.trusted_authserv_id:
            if not settings.verify_senders:
                return "it waits for proof of the sender; turn verify_senders on, or use --via"
            if not self._sees_clients:
                return "it waits for proof, which spamd and LMTP get only by trusted_authserv_id"
        proofs = self._recent_proofs.get(sender, [])
        if len(proofs) >= _LEAST_UNPROVEN and not any(proofs):
            return f"none of its last {len(proofs)} messages was proven by SPF or DKIM; use --via"
        return ""

    @cached_property
    def _recent_proofs(self) -> dict[str, list[bool]]:
        """For each pattern, whether the author of each recent message that fits it was proven."""
        decisions, proofs = self._store.decisions, defaultdict(list)
        numbers = decisions.matching(limit=_RECENT_DECISIONS)
        for delivery in (sample.delivery for sample in decisions.samples(numbers).values()):
            for key in {key for author in delivery.authors for key in keys_of(author)}:
                proofs[key].append(bool(delivery.proven))
        return proofs
