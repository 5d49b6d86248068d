"""A judgement with all that made it, which can be kept with the decision and explained later."""

import struct
from typing import NamedTuple

from mailfilter.arrays import Floats
from mailfilter.mail.view import View
from mailfilter.models.spam import effects
from mailfilter.models.spam.clues import Clue, find_clues
from mailfilter.models.spam.model import Judgement
from mailfilter.models.spam.recipe import Recipe

# Where the clues are that no part of the view gives.
PERSONAL, DELIVERY, FILLER = "personal", "delivery", "filler"

_HEAD = struct.Struct("<fffb??dd")


class Assessment(NamedTuple):
    """The parts of the score are `evidence`, `filler`, `personal`, the `effects` and a bias."""

    judgement: Judgement
    evidence: float  # from the facts of the delivery
    filler: float  # from setting aside good text, without which the message is spam
    personal: float
    own_label: int  # the class of the user's own label that decided, or 0
    is_on_copy: bool  # that label was on a near-copy; or else on other mail of the same sender
    gives_verdicts: bool
    ham_threshold: float
    spam_threshold: float
    effects: Floats | None = None  # of each feature of the view, where known

    def clues(self, view: View, recipe: Recipe, user: str) -> list[Clue]:
        """Strongest first."""
        clues = [
            *(() if self.effects is None else find_clues(view, recipe, self.effects)),
            Clue("the sender and the delivery", DELIVERY, self.evidence),
            Clue("good text set aside", FILLER, self.filler),
            Clue(f"labels given by {user}", PERSONAL, self.personal),
        ]
        return sorted((clue for clue in clues if clue.weight), key=lambda clue: -abs(clue.weight))

    def packed(self) -> bytes:
        """Without the judgement, which the decision has."""
        assert self.effects is not None
        return _HEAD.pack(*self[1:-1]) + effects.packed(self.effects)


def unpacked(data: bytes, judgement: Judgement, view: View, recipe: Recipe) -> Assessment:
    kept = effects.unpacked(data[_HEAD.size :], recipe.extract(view))
    return Assessment(judgement, *_HEAD.unpack_from(data))._replace(effects=kept)
