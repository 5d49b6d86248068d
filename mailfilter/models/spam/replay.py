"""The order in which a journal's labels are learned afresh. The journal itself never changes.

An online learner that meets all of one class and then all of the other calls nearly everything
the last. So labels keep their order only as far as that is well mixed.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from mailfilter.models.spam.labels import BULK, GIVEN

# How far one kind of label may run ahead of the rest, as a share of its number. Mail in order of
# arrival reaches 0.5 and is learned well.
_MAX_LEAD = 0.6


class Place(NamedTuple):
    number: int  # in the journal
    owner: str
    label: str
    origin: str


def replay_order(places: Sequence[Place]) -> list[Place]:
    """From places in the journal's order."""
    order = list(places)
    first_sorted = next((p for p in order if _is_sorted_mail(p)), None)
    if first_sorted and any(p.owner for p in order[: order.index(first_sorted)]):
        # Users' labels are judged by what the site has taught, so that comes first.
        order.sort(key=lambda place: not _is_sorted_mail(place))
    for is_chosen in (_is_sorted_mail, _is_the_sites, lambda place: not _is_the_sites(place)):
        order = _with_mixed(order, is_chosen)
    return order


def is_one_sided(labels: Sequence[str]) -> bool:
    """Whether there are both classes, and most of one comes before most of the other."""
    spam = [at for at, label in enumerate(labels) if label == "spam"]
    return 0 < len(spam) < len(labels) and _is_bunched(spam, len(labels))


def _is_the_sites(place: Place) -> bool:
    return not place.owner and place.origin in GIVEN


def _is_sorted_mail(place: Place) -> bool:
    return not place.owner and place.origin == BULK


def _with_mixed(order: list[Place], is_chosen: Callable[[Place], bool]) -> list[Place]:
    """The chosen labels change places among themselves, if need be; each kind keeps its order."""
    chosen = [at for at, place in enumerate(order) if is_chosen(place)]
    kinds: dict[Hashable, list[int]] = defaultdict(list)
    for rank, at in enumerate(chosen):
        kinds[order[at].label == "ham", order[at].origin in GIVEN].append(rank)
    if len(kinds) < 2 or not any(_is_bunched(ranks, len(chosen)) for ranks in kinds.values()):
        return order
    spread = sorted(
        ((number + 0.5) / len(ranks), kind, rank)
        for kind, ranks in kinds.items()
        for number, rank in enumerate(ranks)
    )
    mixed = order.copy()
    for at, (_, _, rank) in zip(chosen, spread, strict=True):
        mixed[at] = order[chosen[rank]]
    return mixed


def _is_bunched(ranks: list[int], total: int) -> bool:
    is_own = np.zeros(total, bool)
    is_own[ranks] = True
    own, others = len(ranks), total - len(ranks)
    lead = is_own.cumsum() / own - (~is_own).cumsum() / others
    # A kind of very few labels takes large steps, however well it is spread.
    return bool(abs(lead).max() > _MAX_LEAD + 0.5 / min(own, others))
