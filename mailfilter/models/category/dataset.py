"""Labelled documents in the form that training needs, counted once however often they are used."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array
from mailfilter.errors import InputError
from mailfilter.features.documents.embedding import Embedder
from mailfilter.features.documents.linguistics import TAGGERS, Linguist, Tagger
from mailfilter.features.documents.terms import Terms, count_terms, only_words, vector_terms
from mailfilter.mail.documents import Document, text_view
from mailfilter.models.category.recipe import Recipe

# The weight of mail halves with each such share of all the mail that came after it.
_HALF_LIFE = 0.3
_SIZE_PENALTY = 0.1  # for each factor of e in a category's size
_WIDEST_SPREAD = 6.0  # of such factors; beyond it the smallest would win on no evidence
_MOST_CATEGORIES = 2000
_FOLDS = 4
_ENOUGH_HELD_OUT = 2000
_ENOUGH_NEWEST = 100


class Dataset(NamedTuple):
    terms: Terms
    categories: list[str]
    truth: Array  # document x category
    is_multi_label: bool
    times: Array  # of arrival; NaN where unknown
    groups: Array  # equal for documents with the same text
    names: Terms | None  # of the categories, each read as a document
    embedder: Embedder | None

    @classmethod
    def of(
        cls,
        documents: Sequence[Document],
        recipe: Recipe,
        tagger: Tagger | None = None,
        embedder: Embedder | None = None,
    ) -> "Dataset":
        """Fetches the recipe's embedding model, unless `embedder` has it."""
        categories = sorted({label for document in documents for label in document.labels})
        if len(categories) > _MOST_CATEGORIES:
            raise InputError(f"{len(categories)} different labels; the limit is {_MOST_CATEGORIES}")
        truth = truth_of(documents, categories)
        # A lone category, with examples of none beside it, is a question of yes or no.
        is_multi_label = len(categories) == 1 or bool((truth.sum(axis=1) > 1).any())
        if len(categories) < 2 and truth.all():
            found = ", ".join(categories) or "none"
            raise InputError(f"training needs examples of two categories or more (found: {found})")
        times = np.array([document.arrival for document in documents], float)
        groups = [zlib.crc32(document.content()) for document in documents]
        is_text = documents[0].vector is None
        if recipe.embedding and not is_text:
            raise InputError("an embedding needs text, not svmlight vectors")
        if recipe.embedding and not embedder:
            embedder = Embedder.fetch(recipe.embedding_model)
        terms, names = terms_of(documents, recipe, tagger, embedder), None
        if recipe.names and is_text:
            names = terms_of(list(map(_name_document, categories)), recipe, tagger, embedder)
        return cls(
            terms, categories, truth, is_multi_label, times, np.array(groups), names, embedder
        )

    def rows(self, chosen: Array) -> "Dataset":
        return self._replace(
            terms=self.terms.rows(chosen),
            truth=self.truth[chosen],
            times=self.times[chosen],
            groups=self.groups[chosen],
        )

    def strata(self) -> list[bytes]:
        """What a stratified split goes by: each document's set of categories."""
        return [row.tobytes() for row in self.truth]

    def emphasis(self) -> Array:
        """A weight for each document, 1 for the newest. What people file where changes."""
        return np.asarray(0.5 ** (self._ages() / _HALF_LIFE))

    def size_penalties(self) -> Array:
        """What to take from each category's score (logit adjustment, Menon et al. 2021).

        Later mail is about things that no example shows, and a learner in doubt picks the large
        catch-all folder. The price is paid when that folder does grow. Only dated mail has
        penalties, as nothing says that other data moves on.
        """
        counts = self.truth.sum(axis=0)
        if self.is_multi_label or not (self._ages().any() and counts.any()):
            return np.zeros(len(counts))
        sizes = np.maximum(np.log1p(counts), np.log1p(counts.max()) - _WIDEST_SPREAD)
        return np.asarray(_SIZE_PENALTY * (sizes - np.average(sizes, weights=counts)))

    def trials(self) -> list[Array]:
        """Sets to hold out in turn, for a view of how the model will do on what comes next."""
        newest = self._ages() < 1 / _FOLDS
        has_precedent = self.truth[newest][:, self.truth[~newest].any(axis=0)].any(axis=1)
        # Folders that were filled one after another say nothing about the future that way.
        if _ENOUGH_NEWEST <= newest.sum() < len(newest) and has_precedent.mean() > 0.5:
            held = [newest]
        else:
            count = min(_FOLDS, -(-_ENOUGH_HELD_OUT * _FOLDS // len(self.truth)))
            held = list(self._folds() == np.arange(count)[:, None])
        return [rows for rows in held if 0 < rows.mean() <= 0.5]

    def _folds(self) -> Array:
        """Each category is dealt out evenly, and copies of a text stay together."""
        _, firsts, group_of = np.unique(self.groups, return_index=True, return_inverse=True)
        order = np.argsort(self.truth[firsts].argmax(axis=1), kind="stable")
        return np.asarray(order.argsort()[group_of] % _FOLDS)

    def _ages(self) -> Array:
        """The share of documents that came later; 0 throughout unless most have a time."""
        dated = np.isfinite(self.times)
        if dated.mean() < 0.5:
            return np.zeros(len(dated))
        times = np.where(dated, self.times, np.median(self.times[dated]))
        return 1 - np.sort(times).searchsorted(times, "right") / len(times)


def truth_of(documents: Sequence[Document], categories: Sequence[str]) -> Array:
    columns = {name: column for column, name in enumerate(categories)}
    truth = np.zeros((len(documents), len(categories)), bool)
    for row, document in enumerate(documents):
        for label in document.labels:
            truth[row, columns[label]] = True
    return truth


def _name_document(category: str) -> Document:
    """Folders are named after what their mail is about, or after who sends it."""
    words = only_words(category)
    return Document(category, text_view("", words, f"from: {words}\n"))


def terms_of(
    documents: Sequence[Document],
    recipe: Recipe,
    tagger: Tagger | None = None,
    embedder: Embedder | None = None,
) -> Terms:
    """`tagger` is needed when the recipe names one that is not built in."""
    vectors = [document.vector for document in documents if document.vector is not None]
    if vectors:
        if len(vectors) < len(documents):
            raise InputError("one model cannot learn from both text and svmlight vectors")
        return vector_terms(vectors)
    linguist = None
    if recipe.needs_tags:
        tagger = tagger or TAGGERS["wordnet" if recipe.tagger == "none" else recipe.tagger]
        linguist = Linguist(tagger, recipe.stemming == "lemmas", recipe.senses, recipe.expansion)
    language = "" if recipe.stemming in ("none", "lemmas") else recipe.stemming
    views = [document.view for document in documents]
    terms = count_terms(views, recipe.kinds, language, linguist)
    return terms._replace(embeddings=embedder.embed(views)) if embedder else terms
