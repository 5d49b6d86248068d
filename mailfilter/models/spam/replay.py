"""The order in which a journal's labels are learned afresh. The journal itself never changes.

An online learner that meets all of one class and then all of the other calls nearly everything
the last. So labels keep their order only as far as that is well mixed. The first labels cost
no allowance, so a latecomer must not get among them, and an early user must not fill them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby, takewhile

import numpy as np

from mailfilter.models.spam.labels import ANSWERED, BULK, GIVEN, UNMOVED, Place

# How far one kind of label may run ahead of the rest, as a share of its number. Mail in order of
# arrival reaches 0.5 and is learned well.
_MAX_LEAD = 0.6
_SHORTEST_RUN = 20  # of one user's labels, to be worth mixing


def replay_order(places: Sequence[Place], mixed_until: float = math.inf) -> list[Place]:
    """From places in the journal's order.

    The site's corrections after the number `mixed_until` stay as the live model learned them.
    """
    order = list(places)
    first_sorted = next((p for p in order if _is_sorted_mail(p)), None)
    if first_sorted and any(p.owner for p in order[: order.index(first_sorted)]):
        # Users' labels are judged by what the site has taught, so that comes first.
        order.sort(key=lambda place: not _is_sorted_mail(place))
    _rearrange(order, _is_sorted_mail, _mixed)
    _rearrange(order, lambda place: _is_the_sites(place) and place.number <= mixed_until, _mixed)
    _rearrange(order, lambda place: bool(place.owner) and place.origin in GIVEN, _each_run_mixed)
    _rearrange(order, _is_of_daily_life, _with_opening_in_turns)
    _rearrange(order, _is_of_daily_life, _with_unmoved_earlier)
    return order


def is_one_sided(labels: Sequence[str]) -> bool:
    """Whether there are both classes, and most of one comes before most of the other."""
    spam = [at for at, label in enumerate(labels) if label == "spam"]
    return 0 < len(spam) < len(labels) and _is_bunched(spam, len(labels))


def _is_the_sites(place: Place) -> bool:
    return not place.owner and place.origin in GIVEN


def _is_sorted_mail(place: Place) -> bool:
    return not place.owner and place.origin == BULK


def _is_of_daily_life(place: Place) -> bool:
    return place.origin != BULK and not _is_the_sites(place)


def _rearrange(
    order: list[Place],
    is_chosen: Callable[[Place], bool],
    arranged: Callable[[list[Place]], list[Place]],
) -> None:
    """The chosen labels change places among themselves."""
    chosen = [at for at, place in enumerate(order) if is_chosen(place)]
    for at, place in zip(chosen, arranged([order[at] for at in chosen]), strict=True):
        order[at] = place


def _mixed(places: list[Place]) -> list[Place]:
    """With the classes spread evenly, if need be; each keeps its order."""
    if not is_one_sided([place.label for place in places]):
        return places
    shares = _shares(places)
    return sorted(places, key=lambda place: (shares[place], place.label == "ham"))


def _each_run_mixed(places: list[Place]) -> list[Place]:
    runs = (list(run) for _, run in groupby(places, lambda place: place.owner))
    return [p for run in runs for p in (_mixed(run) if len(run) >= _SHORTEST_RUN else run)]


def _with_opening_in_turns(places: list[Place]) -> list[Place]:
    """Users take turns in the moves to Junk that start a site, if one of them made most."""
    opening = list(takewhile(lambda p: p.label == "spam" or p.origin == ANSWERED, places))
    counts: Counter[str] = Counter()
    turns = {}
    for place in opening:
        turns[place] = counts[place.owner]
        counts[place.owner] += 1
    if max(counts.values(), default=0) < max(_SHORTEST_RUN, len(opening) / 2):
        return places
    return sorted(opening, key=turns.__getitem__) + places[len(opening) :]


def _with_unmoved_earlier(places: list[Place]) -> list[Place]:
    """Moves are mostly spam, and the unmoved mail that once lay between them has expired."""
    turns: dict[Place, float] = {}
    unmoved, others = [], 0
    for place in places:
        if place.origin == UNMOVED:
            unmoved.append(place)
            turns[place] = others
        else:
            turns[place] = others + 0.5
            others += 1
    last = turns[unmoved[-1]] if unmoved else 0
    for place, share in _shares(unmoved).items():
        turns[place] = min(turns[place], share * last)
    return sorted(places, key=lambda place: (turns[place], place.origin == UNMOVED))


def _shares(places: list[Place]) -> dict[Place, float]:
    """How far along in its class each label is, from 0 to 1."""
    classes: dict[str, list[Place]] = defaultdict(list)
    for place in places:
        classes[place.label].append(place)
    return {p: (n + 0.5) / len(alike) for alike in classes.values() for n, p in enumerate(alike)}


def _is_bunched(ranks: list[int], total: int) -> bool:
    is_own = np.zeros(total, bool)
    is_own[ranks] = True
    own, others = len(ranks), total - len(ranks)
    lead = is_own.cumsum() / own - (~is_own).cumsum() / others
    # A kind of very few labels takes large steps, however well it is spread.
    return bool(abs(lead).max() > _MAX_LEAD + 0.5 / min(own, others))
