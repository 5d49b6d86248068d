"""What 0.2.0 stored of a message whose id has since changed is still that message's."""

import pytest

import mailfilter
from mailfilter.mail.inputs.document_sources import message_document
from mailfilter.mail.reader import read
from mailfilter.models.category.recipe import Recipe
from mailfilter.service import categories
from tests.category.tickets import documents
from tests.spam.test_former_ids import ODD, ORDINARY


@pytest.fixture
def store(db, desk):
    with mailfilter.open(db) as site:
        yield site._filter.store


def today(raw, label):
    return message_document(read(raw))._replace(labels=(label,))


def formerly(raw, label):
    document = today(raw, label)
    return document._replace(
        identity=document.former_identity or document.key(), former_identity=""
    )


def counts(store):
    found = categories.repository(store).summary("desk")["categories"]
    return found.get("old", 0), found.get("new", 0)


def test_an_old_correction_is_shown_replaced_and_taken_back(store):
    categories.learn_each(store, "desk", [formerly(ODD, "old")])
    assert categories.corrected_labels(store, "desk", read(ODD)) == ("old",)
    categories.learn_each(store, "desk", [today(ODD, "new")])
    assert counts(store) == (0, 1)
    categories.take_back(store, "desk", read(ODD))
    assert counts(store) == (0, 0)


@pytest.mark.parametrize(("example", "correction"), [(today, formerly), (formerly, today)])
def test_a_correction_overrules_its_example_whichever_is_older(store, example, correction):
    categories.learn_each(store, "desk", [correction(ODD, "new")])
    categories.fit(store, "desk", [*documents(3), example(ODD, "old")], Recipe())
    assert counts(store) == (0, 1)


def test_a_look_alike_does_not_get_the_old_correction(store):
    categories.learn_each(store, "desk", [formerly(ORDINARY, "old")])
    assert categories.corrected_labels(store, "desk", read(ODD)) == ()
