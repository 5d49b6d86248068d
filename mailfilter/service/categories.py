"""Fit and correct named category models, each stored with its examples and corrections.

A user's own model is stored as NAME:USER, and stands in for the shared NAME for that user.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

from mailfilter.errors import InputError
from mailfilter.features.documents.embedding import Embedder
from mailfilter.features.documents.linguistics import TAGGERS, Tagger
from mailfilter.mail.documents import NO_LABEL, Document, label_key, tidy_label, unify_labels
from mailfilter.mail.inputs.document_records import split_labels
from mailfilter.mail.inputs.document_sources import is_topic, message_document
from mailfilter.mail.inputs.folders import FolderRoles
from mailfilter.mail.parsing.identity import is_same_message
from mailfilter.mail.reader import Message
from mailfilter.mail.view import View
from mailfilter.models.category.dataset import Dataset
from mailfilter.models.category.model import CategoryModel, Prediction
from mailfilter.models.category.recipe import Recipe, make_recipe
from mailfilter.service import embeddings
from mailfilter.service.named_models import NamedModels, Update, checked_name
from mailfilter.settings import Settings
from mailfilter.store.catalog import Example
from mailfilter.store.store import Store

_CORRECTION = "correction "  # how the id of such an example starts
_LONGEST_LABEL = 200
MOST_CORRECTIONS = 20_000  # stored for one model; the oldest makes room


class Change(NamedTuple):
    id: Any
    before: Prediction
    after: Prediction


def repository(store: Store, in_use: int = 0) -> NamedModels[CategoryModel]:
    def restore(data: bytes) -> CategoryModel:
        model = CategoryModel.from_bytes(data, partial(embeddings.stored, store))
        model.tagger = stored_tagger(store, model.recipe)
        return model

    return NamedModels(store, "category", restore, in_use)


def stored_name(name: str, user: str = "") -> str:
    checked_name(name.partition(":")[0])
    return f"{name}:{user}" if user else name


def name_in_use(store: Store, name: str, user: str) -> str:
    """The user's own model of this name if there is one, and else the shared one."""
    own = stored_name(name, user)
    return own if user and store.catalog.revision("category", own) else name


def stored_tagger(store: Store, recipe: Recipe) -> Tagger | None:
    if recipe.tagger in ("none", *TAGGERS):
        return None
    from mailfilter.service import extraction

    return extraction.repository(store).load(recipe.tagger).tag


def recipe_for(store: Store, name: str, preset: str | None = None, **choices: Any) -> Recipe:
    """The preset, or else the stored model's recipe, or else the default; with these changes."""
    stored = repository(store).summary(name).get("choices", {})
    start = make_recipe(preset) if preset else Recipe(**stored)
    return start.changed(**choices)


def dataset_of(store: Store, documents: Sequence[Document], recipe: Recipe) -> Dataset:
    return Dataset.of(documents, recipe, stored_tagger(store, recipe))


def category_names(store: Store, name: str) -> list[str]:
    return list(repository(store).summary(name).get("categories", ()))


def fit(
    store: Store,
    name: str,
    documents: Sequence[Document],
    recipe: Recipe,
    embedder: Embedder | None = None,
    without: str = "",
) -> CategoryModel:
    """The documents take the place of the model's earlier examples.

    Its corrections stay, but for the one whose id is `without`.
    """

    def kept_corrections() -> list[Example]:
        return [e for e in _examples(store, name, corrections=True) if e.id != without]

    owner = stored_name(name).partition(":")[2]
    lessons = _overruled(documents, kept_corrections())
    model = CategoryModel.fit(lessons, recipe, stored_tagger(store, recipe), embedder)
    examples = [Example(str(row), d._asdict(), owner) for row, d in enumerate(documents)]
    counts = Counter(label for document in lessons for label in document.labels)

    def corrected() -> tuple[Update[CategoryModel], CategoryModel]:
        corrections = kept_corrections()  # again, as some may have come meanwhile
        model.learn_all(list(map(_document, corrections)))
        summary = _summary(model, counts, len(documents), len(corrections))
        return Update(model, summary, examples + corrections, replaces_examples=True), model

    embeddings.keep_used(store, model.embedder)
    repository(store).update(name, corrected)
    embeddings.keep_used(store, model.embedder)  # the one that it used before can go now
    return model


def retrain(store: Store, name: str, without: str = "") -> None:
    """Rebuild with the stored choices and embedding. A model whose owner was erased goes too."""
    if documents := list(map(_document, _examples(store, name, corrections=False))):
        sha256 = repository(store).summary(name).get("embedding_sha256")
        embedder = embeddings.stored(store, sha256) if sha256 else None
        fit(store, name, documents, recipe_for(store, name), embedder, without)
    else:
        delete(store, name)


def delete(store: Store, name: str) -> None:
    repository(store).delete(name)
    embeddings.keep_used(store)


def learn(
    store: Store,
    name: str,
    label: str | Sequence[str],
    documents: Sequence[Document],
    user: str = "",
) -> list[Change]:
    """Give the documents this label or these labels, in place of others.

    For a multi-label model, one text may list several.
    """
    labels = _listed(label, repository(store).summary(name)) if isinstance(label, str) else label
    return learn_each(store, name, [d._replace(labels=tuple(labels)) for d in documents], user)


def learn_each(
    store: Store, name: str, lessons: Sequence[Document], user: str = ""
) -> list[Change]:
    """Give each document the labels that it has. All are stored, or none."""
    models, owner = repository(store), name.partition(":")[2] or user
    lessons = list(map(_checked, lessons))

    def corrected() -> tuple[Update[CategoryModel], list[Change]]:
        model = models.load(name)
        spelled = unify_labels(lessons, lambda _: None, model.categories)
        latest = {_correction_id(store, name, lesson): lesson for lesson in spelled}
        before = model.predict(spelled)
        model.learn_all(list(latest.values()))
        changes = list(map(Change, (d.id for d in spelled), before, model.predict(spelled)))
        corrections = [Example(key, lesson._asdict(), owner) for key, lesson in latest.items()]
        return _with_corrections(models, name, model, corrections), changes

    return models.update(name, corrected)


def corrected_labels(store: Store, name: str, message: Message) -> tuple[str, ...]:
    """What a correction gave the message, NO_LABEL included; empty if there was none."""
    stored = repository(store).example(name, _correction_id(store, name, message_document(message)))
    return (_document(stored).labels or (NO_LABEL,)) if stored else ()


def take_back(store: Store, name: str, message: Message) -> None:
    """Rebuild the model as if the message had never been corrected."""
    key = _correction_id(store, name, message_document(message))
    if repository(store).example(name, key):
        retrain(store, name, without=key)


def give_feedback(
    store: Store, settings: Settings, name: str, label: str, message: Message, user: str = ""
) -> None:
    """A correction from the web page or from a move between folders.

    A user can add a category to their own model alone, or others would see its name.
    """
    name = name_in_use(store, name, user)
    below_inbox = re.sub(r"^INBOX[./]", "", label)
    folder = tuple(re.split(r"[./]", below_inbox))
    known = {label_key(known): known for known in [*category_names(store, name), NO_LABEL]}
    # A dot parts folders on some servers, and is part of a name on others.
    readings, roles = (folder, tuple(below_inbox.split("/"))), FolderRoles({}, settings)
    if category := known.get(label_key(label)) or known.get(label_key("/".join(folder))):
        label = category
    elif user and not (":" in name and all(is_topic(path, roles) for path in readings)):
        raise InputError(f"{label!r} is not a category of {name}")
    learn(store, name, label, [message_document(message)], user)


def _with_corrections(
    models: NamedModels[CategoryModel], name: str, model: CategoryModel, given: list[Example]
) -> Update[CategoryModel]:
    """Each takes the place of its document's earlier correction, or at the limit of the oldest."""
    summary, added = models.summary(name), given[-MOST_CORRECTIONS:]
    gone = {old.id: old for new in added if (old := models.example(name, new.id))}
    total = summary["corrections"] + len(added) - len(gone)
    if (surplus := total - MOST_CORRECTIONS) > 0:
        oldest = models.oldest_examples(name, _CORRECTION, surplus + len(gone))
        gone |= {old.id: old for old in [old for old in oldest if old.id not in gone][:surplus]}
    counts = Counter(summary["categories"])
    counts.update(label for new in added for label in _document(new).labels)
    counts.subtract(label for old in gone.values() for label in _document(old).labels)
    summary = _summary(model, counts, summary["examples"], min(total, MOST_CORRECTIONS))
    return Update(model, summary, added, removed=list(gone))


def _listed(text: str, summary: dict[str, Any]) -> tuple[str, ...]:
    is_known = label_key(text) in map(label_key, summary.get("categories", ()))
    return split_labels(text, ",;|") if summary.get("multi_label") and not is_known else (text,)


def _checked(lesson: Document) -> Document:
    if lesson.vector is None and lesson.view.is_empty:
        raise InputError(f"{lesson.id}: the document is empty")
    labels = tuple(map(tidy_label, lesson.labels))
    if not all(0 < len(label) <= _LONGEST_LABEL for label in labels):
        raise InputError(f"a label has 1 to {_LONGEST_LABEL} characters")
    return lesson._replace(labels=labels)


def _overruled(documents: Sequence[Document], corrections: Iterable[Example]) -> list[Document]:
    """The documents, with each correction in the place of what it corrects."""
    corrected = {document.key(): document for document in map(_document, corrections)}
    if not corrected:
        return list(documents)
    by_former = {new.former_identity: new for new in corrected.values()}

    def is_corrected(document: Document) -> bool:
        older, newer = corrected.get(document.former_identity), by_former.get(document.key())
        return document.key() in corrected or bool(
            (older and document.was_stored_as(older)) or (newer and newer.was_stored_as(document))
        )

    return [d for d in documents if not is_corrected(d)] + list(corrected.values())


def _correction_id(store: Store, name: str, document: Document) -> str:
    """That of the correction which the document has, or would get."""
    if former := document.former_identity:
        old = repository(store).example(name, _CORRECTION + former)
        if old and is_same_message(document.view, _document(old).view):
            return old.id
    return _CORRECTION + document.key()


def _examples(store: Store, name: str, corrections: bool) -> Iterator[Example]:
    stored = repository(store).examples(name)
    return (example for example in stored if example.id.startswith(_CORRECTION) == corrections)


def _document(example: Example) -> Document:
    record = example.record
    return Document(**record | {"view": View(*record["view"]), "labels": tuple(record["labels"])})


def _summary(
    model: CategoryModel, counts: Counter[str], examples: int, corrections: int
) -> dict[str, Any]:
    return {
        "multi_label": model.is_multi_label,
        "examples": examples,
        "corrections": corrections,
        "terms": len(model.vocabulary),
        "reduction": model.vocabulary.reduction,
        "categories": {category: counts[category] for category in model.categories},
        "embedding_sha256": model.embedder and model.embedder.sha256,
        "choices": model.recipe.departures(),
        "recipe": asdict(model.recipe),
    }
