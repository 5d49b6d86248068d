"""Whose rules and thresholds hold for a user: their own, then their domain's, then the site's."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from mailfilter.errors import InputError
from mailfilter.service.rules.matching import folded
from mailfilter.settings import Settings

THRESHOLDS = ("spam_threshold", "ham_threshold", "hold_above", "reject_above")

Thresholds = Mapping[str, Mapping[str, float]]  # by owner, then by setting


def domain_owner(text: str) -> str:
    domain = folded(text.strip().removeprefix("*").removeprefix("@"))
    if not re.fullmatch(r"([\w-]+\.)*[\w-]+", domain, re.ASCII):
        raise InputError(f"{text!r} is not a domain")
    return f"@{domain}"


def owners_for(user: str) -> tuple[str, ...]:
    """The narrowest first."""
    if "@" in user:
        return user, f"@{folded(user).rpartition('@')[2]}", ""
    return (user, "") if user else ("",)


def own_settings(settings: Settings, thresholds: Thresholds, users: Iterable[str]) -> Settings:
    """The settings with these users' thresholds. Where they differ, the most lenient holds."""
    if not thresholds:
        return settings
    usual = {name: getattr(settings, name) for name in THRESHOLDS}
    each = [_values_for(user, usual, thresholds) for user in users] or [usual]
    values: dict[str, Any] = {name: max(own[name] for own in each) for name in THRESHOLDS}
    values["ham_threshold"] = min(values["ham_threshold"], values["spam_threshold"])
    if not settings.before_queue:
        values["reject_above"] = settings.reject_above
    return settings if values == usual else replace(settings, **values)


def _values_for(user: str, usual: dict[str, float], thresholds: Thresholds) -> dict[str, float]:
    values = dict(usual)
    for owner in reversed(owners_for(user)):
        values |= thresholds.get(owner, {})
    return values
