"""Measure extraction from few examples: what it finds, what it invents, and its confidence.

    python -m benchmarks.fields

Models have default settings and learn from marked examples alone. A value counts once in a message.
"""

import hashlib
import logging
import random
import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.fields.confidence import print_confidence
from benchmarks.fields.written import written
from benchmarks.frame import parser_for, print_markdown
from mailfilter.mail.inputs.sources import index_entries
from mailfilter.models.extraction.examples import Example, Span, file_text
from mailfilter.models.extraction.reading import read_marks
from mailfilter.models.extraction.training import fit

DRAWS = 10
TUTORIAL = Path(__file__).parents[2] / "docs" / "orders"
# The constants were fitted on the first: see development.py.
WRITTEN_KINDS = ("passcodes", "incidents", "samples")
UNRELATED = ("spamassassin", "phishing", "enron2", "lingspam")
_OF_EACH = 100

Draw = tuple[list[Example], list[Example]]  # to learn from, and to test on


def message(path: Path | str) -> Example:
    return Example(Path(path).name, file_text(Path(path).read_bytes()))


def unrelated_mail(corpora: Path) -> list[Example]:
    paths: list[Path | str] = sorted((corpora / "modern-ham" / "newsletters").iterdir())
    for name in UNRELATED:
        odd = sorted(path for _, _, path in index_entries(corpora / name / "index"))[1::2]
        paths += random.Random(0).sample(odd, _OF_EACH)
    return list(map(message, paths))


def parcels(corpora: Path) -> list[Example]:
    lines = Path(__file__).with_name("parcels.txt").read_text().splitlines()
    digests = {name: rest for name, *rest in map(str.split, lines)}
    examples = []
    for example in map(message, sorted((corpora / "modern-ham" / "parcels").iterdir())):
        spans = [
            Span(*word.span(), "tracking")
            for word in re.finditer(r"[A-Z\d]{6,}", example.text)
            if hashlib.sha256(word[0].encode()).hexdigest()[:8] in digests.get(example.id, ())
        ]
        examples.append(example._replace(spans=spans))
    return examples


def draws(examples: list[Example], count: int, test: list[Example] | None = None) -> list[Draw]:
    orders = (random.Random(seed).sample(examples, len(examples)) for seed in range(DRAWS))
    return [(order[:count], test or order[count:]) for order in orders]


def tasks(corpora: Path) -> Iterator[tuple[str, list[Draw]]]:
    def marked(path: Path) -> list[Example]:
        return read_marks(str(path), logging.debug).examples

    yield "The tutorial's orders", [(marked(TUTORIAL / "marked.csv"), marked(TUTORIAL / "new.csv"))]
    yield "Tracking numbers in parcels", draws(parcels(corpora), 20)
    training, test = (marked(corpora / "seminars" / f"{name}.jsonl") for name in ("train", "test"))
    for count in 10, 30:
        yield "Seminars", draws(training, count, test)
    for kind in WRITTEN_KINDS:
        yield f"Model-written {kind}", draws(written(kind, 120), 20)


def keyed_values(example: Example) -> dict[tuple[str, str], float]:
    return {(v["label"], " ".join(v["text"].split())): v["confidence"] for v in example.values()}


def measure(
    name: str, trials: list[Draw], unrelated: Sequence[Example], verdicts: list[tuple[float, bool]]
) -> list[str]:
    """A row of the table. Each value that was given joins `verdicts`, with its confidence."""
    start, wanted, invented = len(verdicts), 0, []
    for training, test in trials:
        model = fit(training)
        for truth, found in zip(map(keyed_values, test), model.predict(test), strict=True):
            wanted += len(truth)
            verdicts += [(sure, value in truth) for value, sure in keyed_values(found).items()]
        invented.append(statistics.mean(bool(e.spans) for e in model.predict(unrelated)))
    confidences, is_right = zip(*verdicts[start:], strict=True)
    shares = (
        sum(is_right) / wanted,
        1 - statistics.mean(is_right),
        1 - statistics.mean(confidences),
        statistics.mean(invented),
        max(invented),
    )
    return [name, str(len(trials[0][0])), *(f"{100 * share:.1f}" for share in shares)]


def main() -> None:
    corpora = parser_for(__doc__).parse_args().corpora
    unrelated, verdicts = unrelated_mail(corpora), []
    rows = [measure(name, trials, unrelated, verdicts) for name, trials in tasks(corpora)]
    columns = ["Task", "Examples", "Found", "Wrong", "Wrong, by its confidence"]
    title = f"Per cent, over {DRAWS} draws, with {len(unrelated)} unrelated messages"
    print_markdown(title, [*columns, "Unrelated mail with a field", "In the worst draw"], rows)
    print_confidence("All those values", verdicts)


if __name__ == "__main__":
    main()
