"""A label as the models take it, and the effect that it had on them.

Light to import: the store needs it, and so commands such as `log` that load no model.
"""

from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from mailfilter.arrays import Indices
    from mailfilter.models.spam.feature_tables import Features

# Where a label came from. People give the first two; the filter infers the others.
BULK, CORRECTION = GIVEN = "bulk", "correction"
ANSWERED, TRAPPED, UNMOVED = INFERRED = "answered", "trapped", "unmoved"


class Proof(IntEnum):
    """What is known of whether a message is from its author. Stored by number."""

    UNCHECKED = 0
    PROVEN = 1
    UNPROVEN = 2
    FAILED = 3


class Mark(NamedTuple):
    sender: int  # a hash of the author's address; 0 if there is none
    proof: Proof
    fingerprint: bytes

    def as_json(self) -> list[Any]:
        return [self.sender, int(self.proof), self.fingerprint.hex()]

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Mark":
        return cls(stored[0], Proof(stored[1]), bytes.fromhex(stored[2]))


class Remembered(NamedTuple):
    key: str
    owner: str
    y: int
    mark: Mark
    corrected_at: float = 0.0  # 0 for any label but a correction


class Place(NamedTuple):
    number: int  # in the journal
    owner: str
    label: str
    origin: str


class Label(NamedTuple):
    key: str  # its message's id
    owner: str  # a user, or '' for the site
    y: int  # +1 for spam, -1 for ham
    origin: str
    at: float
    features: "Features"
    evidence: "Indices"
    mark: Mark | None  # the site's bulk labels need none


class Effect(NamedTuple):
    """Enough to do the same to another copy of the model, or to undo it."""

    step: Literal["none", "nudge", "learn"] = "none"  # what the shared model did
    before: float = 0.0  # the shared score of the message
    after: float = 0.0
    goal: float | None = None  # a score that the step had to reach
    price: float = 0.0  # taken from its owner's allowance
    mark: Mark | None = None  # by which its owner's later mail is recognised

    def as_json(self) -> list[Any]:
        *plain, mark = self
        return [*plain, mark and mark.as_json()]

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Effect":
        step, before, after, goal, price, mark = stored
        return cls(step, before, after, goal, price, mark and Mark.from_json(mark))


def sign_of(label: str) -> int:
    return 1 if label == "spam" else -1
