"""Load, or else compile, all the machine code that judging and correcting use."""

from mailfilter.mail.reader import read
from mailfilter.models.spam.filler import sort_words
from mailfilter.models.spam.memory import Memory, mark_of
from mailfilter.models.spam.model import Lesson, SpamModel
from mailfilter.models.spam.recipe import Recipe

_MESSAGE = (
    b"From: a@b.example\nContent-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n"
    b"<a href=3Dhttp://b.example>b.org =C3=A9"
)


def warm_up(recipe: Recipe) -> None:
    """On a scratch model, so that neither the first message nor the first correction waits."""
    model, sample = SpamModel(recipe), read(_MESSAGE).sample
    lesson = Lesson("", recipe.extract(sample.view), 1)
    for y in (-1, -1, 1):  # nothing is learned from the first, while all features are equally new
        model.learn(lesson._replace(y=y))
    model.score_all(recipe.extract_all([sample.view]))
    sort_words(model, sample.view.text)
    Memory(1).recall(mark_of(sample, ""), 1.0)
    model.move(lesson.features, 1.0)
    model.columns[0].put_block(0, *model.columns[0].block(0, 8))
