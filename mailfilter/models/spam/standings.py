"""How much say each user has in the shared model, and whether it holds for everybody yet.

A user's labels are paid for from an allowance, which only time and other people's labels refill.
So the more labels one user gives, the fewer of them reach the others.
"""

from dataclasses import astuple, dataclass
from typing import Any

from mailfilter.models.spam.labels import CORRECTION, GIVEN, UNMOVED, Effect, Label
from mailfilter.models.spam.tuning import Tuning

_DAY = 86_400
_REFUNDED = 0.8  # not all, or a label could be given and taken back without end
_DEBT_OF_A_WATCHER = 1.0


@dataclass(slots=True)
class Standing:
    allowance: float = 0.0
    refilled: float = 0.0  # the site's total of refills when the allowance was last worked out
    at: float = 0.0  # and the time
    moved_at: float = 0.0
    labels: int = 0  # that the user gave, as against inferred ones
    contradicted: int = 0  # those of them that went against a sure model
    foreseen: float = 0.0  # labels that the model agreed with beforehand, less the others


class Standings:
    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self.users: dict[str, Standing] = {}
        self._refills = 0.0
        self._site_labels = 0
        # Until others confirm a model, it is its main teacher's alone.
        self.is_confirmed = False
        self.teacher = ""

    def allowance(self, user: str, at: float) -> float:
        standing, tuning = self.users.get(user) or Standing(at=at), self._tuning
        refills = self._refills - standing.refilled
        refills += tuning.refill_a_day * max(at - standing.at, 0) / _DAY
        return min(standing.allowance + refills, tuning.most_allowance)

    def teaches_freely(self, user: str, is_mature: bool) -> bool:
        """All do while nobody gets verdicts; then the teacher, unless several gainsay her."""
        if self.is_confirmed:
            return False
        doubters = sum(standing.foreseen < -1 for standing in self.users.values())
        return not is_mature or user == self.teacher or doubters >= self._tuning.agreeing_users

    def has_labels(self, user: str) -> bool:
        return user in self.users and self.users[user].labels > 0

    def has_given_a_share(self, user: str) -> bool:
        """Whether the user has given half as many labels as a start needs of one class."""
        return user in self.users and self.users[user].labels >= self._tuning.mature_from / 2

    def is_watcher(self, user: str, at: float) -> bool:
        """Whether the user moves mail, and so sensibly that their silence means something."""
        standing = self.users.get(user)
        return (
            standing is not None
            and standing.moved_at > at - self._tuning.watcher_days * _DAY
            and self.allowance(user, at) > -_DEBT_OF_A_WATCHER
        )

    def watchers(self, at: float) -> list[str]:
        return [user for user in list(self.users) if self.is_watcher(user, at)]

    def note(self, label: Label, effect: Effect, is_contradicted: bool, is_mature: bool) -> None:
        tuning = self._tuning
        if not label.owner or label.origin == UNMOVED:
            self._refills += tuning.refill_a_label * (effect.step == "learn")
        if not label.owner:
            self._site_labels += label.origin != UNMOVED
        elif label.origin != UNMOVED:
            self._charge(label, effect, is_contradicted)
        if not self.is_confirmed:
            self._note_start(label, effect, is_mature)

    def refund(self, label: Label, effect: Effect, is_contradicted: bool) -> None:
        if standing := self.users.get(label.owner):
            # A refused label may have met a debt at its limit, and then nothing was paid.
            standing.allowance += _REFUNDED * effect.price * (effect.step != "none")
            standing.labels -= label.origin in GIVEN
            standing.contradicted -= is_contradicted

    def as_json(self) -> list[Any]:
        users = {user: astuple(standing) for user, standing in self.users.items()}
        return [users, self._refills, self._site_labels, self.is_confirmed, self.teacher]

    def restore(self, stored: list[Any]) -> None:
        users, self._refills, self._site_labels, self.is_confirmed, self.teacher = stored
        self.users = {user: Standing(*facts) for user, facts in users.items()}

    def _charge(self, label: Label, effect: Effect, is_contradicted: bool) -> None:
        tuning, left = self._tuning, self.allowance(label.owner, label.at) - effect.price
        standing = self.users.setdefault(label.owner, Standing())
        self._refills += tuning.refill_a_label * (effect.step == "learn")
        if label.origin == CORRECTION:
            self._refills += tuning.refill_a_move
            standing.moved_at = max(standing.moved_at, label.at)
        standing.allowance, standing.refilled = max(left, -tuning.most_debt), self._refills
        standing.at = max(standing.at, label.at)
        standing.labels += label.origin in GIVEN
        standing.contradicted += is_contradicted

    def _note_start(self, label: Label, effect: Effect, is_mature: bool) -> None:
        tuning, users = self._tuning, self.users
        if label.owner:
            weight = tuning.unmoved_confirms if label.origin == UNMOVED else 1.0
            standing = users.setdefault(label.owner, Standing(at=label.at))
            standing.foreseen += weight if label.y * effect.before >= 0 else -weight
            standing.foreseen = max(standing.foreseen, -tuning.confirmations)  # nobody has a veto
            if not self.teacher or standing.foreseen > users[self.teacher].foreseen:
                self.teacher = label.owner
        if is_mature:
            by_others = sum(other.foreseen for user, other in users.items() if user != self.teacher)
            self.is_confirmed = (
                self._site_labels >= tuning.mature_from or by_others >= tuning.confirmations
            )
