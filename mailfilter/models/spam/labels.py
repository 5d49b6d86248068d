"""A label as the models take it, and the effect that it had on them."""

from typing import Any, Literal, NamedTuple

from mailfilter.arrays import Indices
from mailfilter.models.spam.feature_tables import Features
from mailfilter.models.spam.memory import Mark

# Where a label came from. People give the first two; the filter infers the others.
BULK, CORRECTION = GIVEN = "bulk", "correction"
ANSWERED, TRAPPED, UNMOVED = INFERRED = "answered", "trapped", "unmoved"


class Label(NamedTuple):
    key: str  # its message's id
    owner: str  # a user, or '' for the site
    y: int  # +1 for spam, -1 for ham
    origin: str
    at: float
    features: Features
    evidence: Indices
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
