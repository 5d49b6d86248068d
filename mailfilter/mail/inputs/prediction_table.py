"""The rows of `category predict --csv`. They read back as examples, so they can be corrected."""

from collections.abc import Sequence

from mailfilter.mail.documents import NO_LABEL, Document
from mailfilter.mail.inputs.tables import guarded

_HEADERS = ("subject", "from", "to", "cc")
HEADER = ("id", "label", "confidence", *_HEADERS, "text")


def prediction_row(
    document: Document, labels: Sequence[str], confidences: Sequence[float]
) -> list[str]:
    answer = "|".join(labels) or NO_LABEL, "|".join(f"{chance:.2f}" for chance in confidences)
    view = document.view
    return guarded([str(document.id), *answer, *map(view.header, _HEADERS), view.text])
