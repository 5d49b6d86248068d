"""The mail streams of the simulated site: those that are reported, and those for tuning."""

import random
from functools import cache
from pathlib import Path

from benchmarks.accuracy_streams import read_stream
from mailfilter.evaluation.spam.corpus import Mail

LENGTH = 4000
REPORTED = ("spamassassin, shuffled", "enron1", "enron2", "enron3")

whole = cache(read_stream)


def for_tuning(corpora: Path, name: str, seed: int) -> list[Mail]:
    """Backwards from a random place, so that no reported run is tuned on."""
    mails = whole(corpora, name)[::-1]
    return mails[random.Random(seed).randrange(len(mails) - LENGTH) :][:LENGTH]


def with_spam_share(mails: list[Mail], share: float, seed: int) -> list[Mail]:
    """As long a stream with this share as the mail allows. Each class keeps its order."""
    classes = {label: [mail for mail in mails if mail.label == label] for label in ("spam", "ham")}
    length = int(min(LENGTH, len(classes["spam"]) / share, len(classes["ham"]) / (1 - share)))
    labels = ["spam"] * int(length * share) + ["ham"] * int(length * (1 - share))
    random.Random(seed).shuffle(labels)
    remaining = {label: iter(each) for label, each in classes.items()}
    return [next(remaining[label]) for label in labels]
