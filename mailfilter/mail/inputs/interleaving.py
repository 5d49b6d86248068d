"""Mix two classes of mail evenly, since an online learner that sees one class first learns less."""

from collections.abc import Iterator, Mapping

from mailfilter.mail.inputs.folders import LabelledMail
from mailfilter.mail.inputs.sources import Labelled


def interleaved(piles: Mapping[str, LabelledMail]) -> Iterator[Labelled]:
    """Take next from the class that is least far through its expected size."""
    sources = {label: pile.items for label, pile in piles.items()}
    sizes = {label: pile.size for label, pile in piles.items()}
    taken = dict.fromkeys(sources, 0)
    # A pipe's size is unknown; the other class's is the best guess.
    expected = {label: size or max(*sizes.values(), 1) for label, size in sizes.items()}
    while sources:
        label = min(sources, key=lambda label: (taken[label] + 0.5) / expected[label])
        item = next(sources[label], None)
        if item is None:
            del sources[label]
        else:
            taken[label] += 1
            yield Labelled(label, *item)
