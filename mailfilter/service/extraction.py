"""Fit and correct named extraction models, each stored with the examples that it came from."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from mailfilter.errors import InputError
from mailfilter.models.extraction import training
from mailfilter.models.extraction.examples import Example
from mailfilter.models.extraction.model import ExtractionModel
from mailfilter.models.extraction.user_patterns import UserPattern
from mailfilter.service.named_models import NamedModels, Update, checked_name
from mailfilter.store import catalog
from mailfilter.store.store import Store


class StoredExample(NamedTuple):
    example: Example
    is_correction: bool


class Feedback(NamedTuple):
    examples: int
    wrong_before: int
    wrong_after: int


def repository(store: Store, in_use: int = 0) -> NamedModels[ExtractionModel]:
    return NamedModels(
        store, "extraction", ExtractionModel.from_bytes, in_use, partial(retrain, store)
    )


def stored_lessons(store: Store, name: str) -> dict[str, StoredExample]:
    """By the key of their passage, oldest first."""
    return {
        key: StoredExample(Example.from_record(record["example"]), record["correction"])
        for key, record, _ in repository(store).examples(name)
    }


def fit(
    store: Store,
    name: str,
    examples: Sequence[Example],
    learner: str = "svm",
    patterns: Mapping[str, str] | None = None,
) -> ExtractionModel:
    """Replace the model and its examples. Of the marks for one passage, the newest count.

    Corrections stay, unless they have a label that the new examples lack. So do the
    patterns of fields that `patterns` does not name; an empty one removes the field's.
    """
    lessons = {example.key: StoredExample(example, False) for example in examples}
    labels = _labels(examples)

    def fitted() -> tuple[Update[ExtractionModel], ExtractionModel]:
        taught = lessons | {
            key: StoredExample(old, True)
            for key, (old, is_correction) in stored_lessons(store, name).items()
            if is_correction and key not in lessons and _labels([old]) <= labels
            if old.plain == examples[0].plain
        }
        expressions = _expressions(repository(store).summary(name), patterns or {}, labels)
        model = _build(taught, learner, expressions)
        summary = _summary(model, taught, learner)
        return Update(model, summary, _records(taught), replaces_examples=True), model

    return repository(store).update(checked_name(name), fitted)


def retrain(store: Store, name: str) -> None:
    models = repository(store)

    def rebuilt() -> tuple[Update[ExtractionModel], None]:
        summary = store.catalog.load("extraction", name)[0].summary
        learner = summary["learner"]
        lessons = stored_lessons(store, name)
        model = _build(lessons, learner, summary.get("patterns", {}))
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
        summary = models.summary(name)
        learner = summary["learner"]
        given = before.with_own_labels(corrections)
        if columns is not None:
            given = [_completed(example, columns, before, lessons) for example in given]
        fresh = {example.key: StoredExample(example, True) for example in given}
        examples = [lesson.example for lesson in fresh.values()]
        others = [lesson for key, lesson in lessons.items() if key not in fresh]
        lessons |= fresh
        if _labels(examples) <= set(before.scheme.labels):
            model = training.learn(before, examples, *_by_origin(others))
        else:
            model = _build(lessons, learner, summary["patterns"])
        wrong = (training.count_wrong(each, examples) for each in (before, model))
        update = Update(model, _summary(model, lessons, learner), _records(fresh))
        return update, Feedback(len(examples), *wrong)

    return models.update(name, corrected)


def _completed(
    example: Example,
    columns: Collection[str],
    model: ExtractionModel,
    lessons: dict[str, StoredExample],
) -> Example:
    """Fields without a column keep their stored marks, or else those that the model finds."""
    lesson = lessons.get(example.key)
    earlier = lesson.example if lesson else next(model.predict([example]))
    kept = [
        span
        for span in earlier.spans
        if span.label.lower() not in columns
        and all(new.end <= span.start or span.end <= new.start for new in example.spans)
    ]
    return example._replace(spans=sorted([*example.spans, *kept]))


def _build(
    lessons: dict[str, StoredExample], learner: str, patterns: Mapping[str, str]
) -> ExtractionModel:
    """A soft margin may give up an odd example, but not one that a user has insisted on."""
    everything = [lesson.example for lesson in lessons.values()]
    model = training.fit(everything, learner, [UserPattern(*item) for item in patterns.items()])
    examples, corrections = _by_origin(lessons.values())
    return training.learn(model, corrections, examples)


def _by_origin(lessons: Collection[StoredExample]) -> tuple[list[Example], list[Example]]:
    """The examples, and the corrections."""
    return (
        [example for example, is_correction in lessons if not is_correction],
        [example for example, is_correction in lessons if is_correction],
    )


def _expressions(
    summary: dict[str, Any], given: Mapping[str, str], labels: set[str]
) -> dict[str, str]:
    """The stored patterns with the given ones on top, each field spelled as it is known."""
    stored: dict[str, str] = summary.get("patterns", {})
    known = {label.casefold(): label for label in [*stored, *labels]}
    if not all(isinstance(text, str) for text in [*given, *given.values()]) or "" in given:
        raise InputError("a pattern is given as a field's name and a regular expression")
    merged = {
        known.get(label.casefold(), label): text
        for label, text in [*stored.items(), *given.items()]
    }
    return {label: text for label, text in merged.items() if text}


def _labels(examples: Sequence[Example]) -> set[str]:
    return {span.label for example in examples for span in example.spans}


def _records(lessons: dict[str, StoredExample]) -> list[catalog.Example]:
    return [
        catalog.Example(key, {"example": example.record(), "correction": is_correction})
        for key, (example, is_correction) in lessons.items()
    ]


def _summary(
    model: ExtractionModel, lessons: dict[str, StoredExample], learner: str
) -> dict[str, Any]:
    return {
        "learner": learner,
        "labels": model.fields,
        "patterns": {pattern.label: pattern.expression for pattern in model.patterns},
        "examples": len(lessons),
        "corrections": sum(lesson.is_correction for lesson in lessons.values()),
    }
