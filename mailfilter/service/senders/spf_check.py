"""SPF (RFC 7208), by pyspf, through our resolver.

pyspf cannot wait on an event loop. It is therefore run on the answers that we have, and run
again after each one that it lacked has been fetched.
"""

import asyncio
from contextlib import suppress
from typing import Any

import spf

from mailfilter.service.senders.resolver import Lookups, Question
from mailfilter.service.senders.stub import DnsFault, Records

# Each is several times what sound records need.
_MOST_LOOKUPS = 50
_MOST_POLICY_BYTES = 16_000
_LONGEST_TERM = 400


async def check_spf(lookups: Lookups, client: str, sender: str, hello: str) -> str:
    """pass, fail, softfail, neutral, none, temperror or permerror. With no sender, of `hello`."""
    answers: dict[Question, Records | None] = {}
    while len(answers) <= _MOST_LOOKUPS and not _is_oversized(answers):
        try:
            return str(_Query(answers, client, sender, hello).check()[0])
        except _Unanswered as unanswered:
            question = unanswered.args
        except Exception:  # pyspf lets odd records raise all sorts
            break
        try:
            answers[question] = await lookups.ask(*question)
        except DnsFault:
            answers[question] = None
        if len(answers) % 8 == 0:  # cached answers would give other mail no turn
            await asyncio.sleep(0)
    return "permerror"


def _is_oversized(answers: dict[Question, Records | None]) -> bool:
    policies = " ".join(
        record
        for (_, kind), records in answers.items()
        for record in records or ()
        if kind == "TXT" and record[:6].lower() == "v=spf1"
    )
    return len(policies) > _MOST_POLICY_BYTES or max(map(len, policies.split(" "))) > _LONGEST_TERM


class _Unanswered(Exception):
    """Its arguments are the question."""


class _Query(spf.query):  # type: ignore[misc]
    def __init__(
        self, answers: dict[Question, Records | None], client: str, sender: str, hello: str
    ) -> None:
        super().__init__(client, sender, hello)
        self._answers = answers

    def get_explanation(self, spec: str) -> None:
        """Nobody is shown one, so it is not worth a look-up."""

    def validated_ptrs(self) -> list[str]:
        """Here a DNS fault only means no match (RFC 7208, 5.5), which pyspf overlooks."""
        confirmed = []
        with suppress(spf.TempError):
            for name in self.dns_ptr(self.i)[: spf.MAX_PTR]:
                with suppress(spf.TempError):
                    if self.cidrmatch(self.dns_a(name, self.A), self.cidrmax):
                        confirmed.append(name)
        return confirmed

    def dns(self, name: str, qtype: str, ignore_void: bool = False) -> list[Any]:
        question = name.lower(), qtype
        if question not in self._answers:
            raise _Unanswered(*question)
        records = self._answers[question]
        if records is None:
            raise spf.TempError("DNS fault")
        if not records and not ignore_void:
            self.void_lookups += 1
            if self.void_lookups > spf.MAX_VOID_LOOKUPS:
                raise spf.PermError("too many names that do not exist")
        if qtype == "TXT":
            return [(record.encode("latin-1"),) for record in records]
        return [(0, record) for record in records] if qtype == "MX" else list(records)
