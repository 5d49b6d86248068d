"""A stored decision, and its cells in the table."""

import json
import re
from typing import Any, Literal, NamedTuple

from mailfilter.store.database import Row
from mailfilter.store.records import storable

# "accepted": the MTA took over, and we cannot know more.
Outcome = Literal["delivered", "deferred", "refused", "held", "accepted"]

# It ends a reason, after any note on shadow mode or forged headers.
_OVERRIDE = re.compile(
    r"(?:^|; )(allow rule|deny rule|listed client|trap address|GTUBE|reply|bounce|correspondent"
    r"|rescued sender|released from hold|fault):?(?: (.+))?$"
)


class DecisionRow(NamedTuple):
    at: float
    id: str
    owner: str  # the user whose verdict this was; '' for the site's
    position: str
    client: str
    queue_id: str
    sender: str  # of the envelope
    recipients: tuple[str, ...]
    author: str  # the From header
    subject: str
    verdict: str
    score: float
    probability: float
    action: str
    reason: str
    findings: dict[str, Any]
    outcome: Outcome = "accepted"
    answer: str = ""  # the SMTP reply that the sender got, or what else is known of the outcome
    attempts: int = 1  # a retry takes the place of the decision on the deferred attempt
    assessment: bytes = b""  # what made the score, packed and compressed

    @property
    def override(self) -> tuple[str, str] | None:
        """The kind and detail of what had the last word instead of the model, if anything did."""
        found = _OVERRIDE.search(self.reason)
        return (found[1], found[2] or "") if found else None

    def as_json(self) -> dict[str, Any]:
        return {name: cell for name, cell in self._asdict().items() if name != "assessment"}


_RECIPIENTS, _FINDINGS = map(DecisionRow._fields.index, ("recipients", "findings"))


def cells_of(row: DecisionRow) -> Row:
    cells: list[Any] = list(row)
    cells[_RECIPIENTS] = "\n".join(row.recipients)
    cells[_FINDINGS] = json.dumps(row.findings) if row.findings else "{}"
    return tuple([storable(cell) if isinstance(cell, str) else cell for cell in cells])


def row_of(stored: Row) -> DecisionRow:
    cells = list(stored)
    cells[_RECIPIENTS] = tuple(filter(None, cells[_RECIPIENTS].split("\n")))
    cells[_FINDINGS] = json.loads(cells[_FINDINGS])
    cells[-1] = cells[-1] or b""  # SQLite's default is text
    return DecisionRow(*cells)
