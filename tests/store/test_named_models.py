"""The repository that the category and extraction services share."""

import pytest

from mailfilter.errors import InputError
from mailfilter.service.named_models import NamedModels, Update
from mailfilter.store.catalog import Example


class Notes(bytes):
    def to_bytes(self):
        return bytes(self)


@pytest.fixture
def models(store):
    models = NamedModels(store, "category", Notes)
    models.update("m", lambda: (Update(Notes(b"a"), {}, [Example("a", 0)]), None))
    return models


def appended(models, note):
    return Update(Notes(models.load("m") + note.encode()), {}, [Example(note, 0)]), None


def test_a_change_that_another_writer_overtook_is_made_again_on_top_of_theirs(models):
    rivals = [lambda: appended(models, "b")]

    def overtaken():
        ours = appended(models, "c")
        if rivals:
            models.update("m", rivals.pop())
        return ours

    models.update("m", overtaken)
    assert models.load("m") == b"abc"
    assert [example.id for example in models.examples("m")] == ["a", "b", "c"]


def test_the_current_model_is_loaded_once_for_each_revision(models):
    assert models.current("m") is models.current("m")
    models.update("m", lambda: appended(models, "b"))
    assert models.current("m") == b"ab"
    models.delete("m")
    assert models.current("m") is None
    with pytest.raises(InputError, match="no category model"):
        models.load("m")
