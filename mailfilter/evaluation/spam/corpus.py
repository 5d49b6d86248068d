"""Labelled mail as the protocols need it: read once, and put in an order."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mailfilter.errors import InputError
from mailfilter.evaluation.spam.old_filters import Stamp, read_stamps
from mailfilter.mail.inputs.sources import LABELS, Labelled, arrival_time
from mailfilter.mail.reader import read
from mailfilter.mail.view import View
from mailfilter.service.spam.learnable import is_mail


class Mail(NamedTuple):
    source: str
    label: str
    id: str
    view: View
    arrived: float | None
    stamps: dict[str, Stamp]
    content: int  # equal for copies of one message, whomever each was sent to and whenever


def load(labelled: Iterable[Labelled]) -> list[Mail]:
    mails = []
    for label, source, raw in labelled:
        key, view = read(raw)[:2]
        if not is_mail(raw, view):  # as in training
            continue
        content = hash("".join(f"{view.subject}{view.text}{view.links}{view.attachments}".split()))
        mails.append(Mail(source, label, key, view, arrival_time(raw), read_stamps(raw), content))
    return mails


def require(mails: Sequence[Mail], least: int, purpose: str) -> None:
    """Raise InputError unless each class has `least` different messages."""
    counts = Counter({mail.content: mail.label for mail in reversed(mails)}.values())
    if any(counts[label] < least for label in LABELS):
        raise InputError(
            f"too little mail: {purpose} needs both classes, with at least {least} different"
            f" messages of each; found {counts['spam']} spam and {counts['ham']} ham"
        )


def shuffled_order(count: int, seed: int) -> list[int]:
    return random.Random(seed).sample(range(count), count)


def arrival_order(mails: Sequence[Mail], seed: int) -> list[int]:
    """Ties and undated mail fall at random, since input order would tell their class."""
    draw = random.Random(seed)
    known = [mail.arrived for mail in mails if mail.arrived is not None] or [0.0]
    times = [draw.choice(known) if mail.arrived is None else mail.arrived for mail in mails]
    return sorted(shuffled_order(len(mails), seed), key=times.__getitem__)
