import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfilter.features.weighting.base import Bag
from mailfilter.learners.registry import LEARNERS
from mailfilter.mail.reader import read_view
from mailfilter.mail.view import View
from mailfilter.models.spam.effects import packed, unpacked
from mailfilter.models.spam.model import Lesson, SpamModel
from mailfilter.models.spam.recipe import Recipe
from tests.support.mails import message


def trained(recipe, *views):
    model = SpamModel(recipe)
    for number, view in enumerate(views):
        model.learn(Lesson(str(number), recipe.extract(view), 1 - 2 * (number % 2)))
    return model


@pytest.mark.parametrize("learner", LEARNERS)
def test_effects_and_biases_make_the_score(learner):
    views = [read_view(message(label, n)) for n in range(3) for label in ("spam", "ham")]
    model = trained(Recipe(learner, "words+chars:tfidf"), *views[:4])
    features = model.recipe.extract(views[4])
    score, effects = model.score_with_effects(features)
    bias = np.mean([column.learner.scalars["bias"] for column in model.columns])
    assert score == model.score(features) == pytest.approx(effects.sum() + bias, abs=1e-4)


@given(st.lists(st.floats(-2, 2, width=32) | st.floats(-(2**-12), 2**-12, width=32), max_size=500))
def test_any_stretch_of_kept_effects_is_right_to_a_step(values):
    effects = np.array(values, np.float32)
    bags = (Bag(np.zeros(len(values), np.int32), effects),)
    errors = np.cumsum(unpacked(packed(effects), bags) - effects)
    step = max(np.abs(effects).max(initial=0) / 126, 0.001)
    assert np.abs(errors).max(initial=0) < step
    assert unpacked(packed(effects) + b"\0", bags) is None


def test_a_script_without_spaces_is_explained_in_phrases():
    spam = View("subject: 免费大奖\n", "恭喜您获得大奖，请立即点击链接领取奖金。")
    model = trained(Recipe(), spam, View(text="会议改到星期四"))
    words = {word for clue in model.explain(spam) for word in clue.text.split()}
    assert {"免费大奖", "恭喜您获得大奖"} <= words
    assert [word for word in words if len(word) == 1 and word.isalpha()] == []
