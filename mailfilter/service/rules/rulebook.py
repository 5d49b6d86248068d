"""Everybody's rules and thresholds, as a scan consults them, followed as they change."""

import logging
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mailfilter.errors import StoreError
from mailfilter.mail.sample import Delivery
from mailfilter.service.rules.matching import RuleSet
from mailfilter.service.rules.owners import Thresholds, owners_for
from mailfilter.service.scanning.decision import Envelope, Override
from mailfilter.store.rules import Rules

_CHECK_SECONDS = 0.01
_RETRY_SECONDS = 5.0

_log = logging.getLogger(__name__)


class Ruling(NamedTuple):
    override: Override | None = None
    is_wanted: bool = False  # a rule allows it for one of the users at least


_NO_RULING = Ruling()


class Rulebook:
    def __init__(self, actions: Mapping[str, Mapping[str, str]], thresholds: Thresholds) -> None:
        self.thresholds = thresholds
        self.has_rules = bool(actions)
        self._actions = actions
        # Made when first needed, so that one user's change does not cost a worker everybody's.
        self._sets: dict[str, RuleSet] = {}

    def rule_on(self, delivery: Delivery, envelope: Envelope, users: Sequence[str]) -> Ruling:
        """One ruling for all these users: theirs if they agree, and else the site's."""
        if not self.has_rules:
            return _NO_RULING
        owners = dict.fromkeys(self._with_rules(user) for user in users or [""])
        found = [self._first_match(chain, delivery, envelope) for chain in owners]
        verdicts = {override.verdict if override else "" for override in found}
        if len(verdicts) > 1:
            found = [self._first_match(self._with_rules(""), delivery, envelope)]
        return Ruling(found[0], "ham" in verdicts)

    def _with_rules(self, user: str) -> tuple[str, ...]:
        return tuple(owner for owner in owners_for(user) if owner in self._actions)

    def _first_match(
        self, owners: Sequence[str], delivery: Delivery, envelope: Envelope
    ) -> Override | None:
        for owner in owners:
            if owner not in self._sets:
                self._sets[owner] = RuleSet(self._actions[owner])
            if rule := self._sets[owner].match(delivery, envelope.sender, envelope.client):
                verdict = "spam" if rule.action == "deny" else "ham"
                # No address: the decision may be recorded for other recipients too.
                whose = "" if not owner else " of the domain" if owner[0] == "@" else " of the user"
                return Override(f"{rule.action} rule", verdict, rule.pattern + whose)
        return None


class LiveRules:
    """While the store is down, the last known ones hold."""

    def __init__(self, stored: Rules) -> None:
        self._stored = stored
        self._book = Rulebook({}, {})
        self._revision = -1
        self._next_check = 0.0

    def current(self) -> Rulebook:
        if time.monotonic() >= self._next_check:
            self._next_check = time.monotonic() + _CHECK_SECONDS
            try:
                if (revision := self._stored.revision()) != self._revision:
                    self._book = Rulebook(self._stored.actions(), self._stored.thresholds())
                    self._revision = revision
            except StoreError as error:
                self._next_check = time.monotonic() + _RETRY_SECONDS
                _log.warning("keeping the last known rules: %s", error)
        return self._book
