"""Fit and correct named extraction models, each stored with the examples that it came from."""

import random
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from mailfilter.models.extraction import training
from mailfilter.models.extraction.examples import Example
from mailfilter.models.extraction.model import ExtractionModel
from mailfilter.service.named_models import NamedModels, Update, checked_name
from mailfilter.store import catalog
from mailfilter.store.store import Store

_REMINDERS = 50


class Lesson(NamedTuple):
    example: Example
    is_correction: bool


class Feedback(NamedTuple):
    examples: int
    wrong_before: int
    wrong_after: int


def repository(store: Store, in_use: int = 0) -> NamedModels[ExtractionModel]:
    return NamedModels(store, "extraction", ExtractionModel.from_bytes, in_use)


def stored_lessons(store: Store, name: str) -> dict[str, Lesson]:
    """By the key of their passage, oldest first."""
    return {
        key: Lesson(Example.from_record(record["example"]), record["correction"])
        for key, record, _ in repository(store).examples(name)
    }


def fit(
    store: Store, name: str, examples: Sequence[Example], learner: str = "svm"
) -> ExtractionModel:
    """Replace the model and its examples. Of the marks for one passage, the newest count.

    Corrections stay, unless they have a label that the new examples lack.
    """
    lessons = {example.key: Lesson(example, False) for example in examples}
    labels = _labels(examples)

    def fitted() -> tuple[Update[ExtractionModel], ExtractionModel]:
        taught = lessons | {
            key: Lesson(old, True)
            for key, (old, is_correction) in stored_lessons(store, name).items()
            if is_correction and key not in lessons and _labels([old]) <= labels
            if old.plain == examples[0].plain
        }
        model = _build(taught, learner)
        summary = _summary(model, taught, learner)
        return Update(model, summary, _records(taught), replaces_examples=True), model

    return repository(store).update(checked_name(name), fitted)


def retrain(store: Store, name: str) -> None:
    models = repository(store)

    def rebuilt() -> tuple[Update[ExtractionModel], None]:
        learner = store.catalog.load("extraction", name)[0].summary["learner"]
        lessons = stored_lessons(store, name)
        model = _build(lessons, learner)
        return Update(model, _summary(model, lessons, learner)), None

    models.update(name, rebuilt)


def learn(
    store: Store, name: str, corrections: Sequence[Example], columns: Collection[str] | None = None
) -> Feedback:
    """Learn the marks of these passages at once. A new label makes it a full rebuild.

    The marks are complete, or else cover just the fields that `columns` names in lower case.
    """
    models = repository(store)

    def corrected() -> tuple[Update[ExtractionModel], Feedback]:
        before, lessons = models.load(name), stored_lessons(store, name)
        learner = models.summary(name)["learner"]
        given = before.adopt(corrections)
        if columns is not None:
            given = [_completed(example, columns, before, lessons) for example in given]
        fresh = {example.key: Lesson(example, True) for example in given}
        examples = [lesson.example for lesson in fresh.values()]
        others = [lesson for key, lesson in lessons.items() if key not in fresh]
        lessons |= fresh
        if _labels(examples) <= set(before.scheme.labels):
            recent = [lesson.example for lesson in others if lesson.is_correction][-_REMINDERS:]
            model = training.correct(before, [*examples, *recent], _reminders(others))
        else:
            model = _build(lessons, learner)
        wrong = _count_wrong(before, examples), _count_wrong(model, examples)
        update = Update(model, _summary(model, lessons, learner), _records(fresh))
        return update, Feedback(len(examples), *wrong)

    return models.update(name, corrected)


def _completed(
    example: Example, columns: Collection[str], model: ExtractionModel, lessons: dict[str, Lesson]
) -> Example:
    """Fields without a column keep their stored marks, or else those that the model finds."""
    lesson = lessons.get(example.key)
    earlier = lesson.example if lesson else next(model.mark([example]))
    kept = [
        span
        for span in earlier.spans
        if span.label.lower() not in columns
        and all(new.end <= span.start or span.end <= new.start for new in example.spans)
    ]
    return example._replace(spans=sorted([*example.spans, *kept]))


def _build(lessons: dict[str, Lesson], learner: str) -> ExtractionModel:
    """A soft margin may give up an odd example, but not one that a user has insisted on."""
    model = training.train([lesson.example for lesson in lessons.values()], learner)
    corrections = [lesson.example for lesson in lessons.values() if lesson.is_correction]
    return training.correct(model, corrections, _reminders(list(lessons.values())))


def _labels(examples: Sequence[Example]) -> set[str]:
    return {span.label for example in examples for span in example.spans}


def _reminders(lessons: Sequence[Lesson]) -> list[Example]:
    chosen = random.Random(len(lessons)).sample(lessons, min(len(lessons), _REMINDERS))
    return [lesson.example for lesson in chosen]


def _count_wrong(model: ExtractionModel, examples: Sequence[Example]) -> int:
    pairs = zip(examples, model.mark(examples), strict=True)
    return sum(truth.marks != found.marks for truth, found in pairs)


def _records(lessons: dict[str, Lesson]) -> list[catalog.Example]:
    return [
        catalog.Example(key, {"example": example.record(), "correction": is_correction})
        for key, (example, is_correction) in lessons.items()
    ]


def _summary(model: ExtractionModel, lessons: dict[str, Lesson], learner: str) -> dict[str, Any]:
    return {
        "learner": learner,
        "labels": model.scheme.labels,
        "examples": len(lessons),
        "corrections": sum(lesson.is_correction for lesson in lessons.values()),
    }
