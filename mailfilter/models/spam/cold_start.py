"""Find the first ham at a site where people have only ever moved mail to Junk.

Mail that such users leave in their inboxes is ham, but for the spam that they overlook. Spam
learned as ham is soon corrected, as it keeps coming, and ham that is left out is lost to Junk
unseen. So only a few messages are left out: those most like the ones that were moved.
"""

from collections.abc import Sequence

import numpy as np

from mailfilter.models.spam.feature_tables import Features
from mailfilter.models.spam.model import Lesson, SpamModel
from mailfilter.models.spam.recipe import Recipe
from mailfilter.models.spam.tuning import Tuning

_ROUNDS = 3
_SPAMLIKE = 0.7  # of the way from the typical ham's score to the typical spam's


def inbox_mail_needed(moved: int, tuning: Tuning) -> int:
    return tuning.first_ham + int(tuning.overlooked_a_move * min(moved, tuning.first_ham * 2))


def first_ham(
    labelled: Sequence[Lesson], unmoved: Sequence[Features], recipe: Recipe, tuning: Tuning
) -> list[bool]:
    """Which of the unmoved messages to take for ham."""
    counts = SpamModel(recipe, tuning)
    for lesson in labelled:
        counts.count(lesson.features, lesson.y)
    spam = [lesson.features for lesson in labelled if lesson.y > 0]
    left_out = inbox_mail_needed(len(spam), tuning) - tuning.first_ham
    if not spam or len(unmoved) <= left_out:
        return [False] * len(unmoved)
    counted, chosen = [False] * len(unmoved), [True] * len(unmoved)
    for _ in range(_ROUNDS):
        for features, was, now in zip(unmoved, counted, chosen, strict=True):
            if was != now:
                counts.count(features, -1, times=now - was)
        counted = chosen
        scores = np.array([counts.score(f, -own) for f, own in zip(unmoved, counted, strict=True)])
        low, high = np.median(scores[counted]), np.median([counts.score(f, 1) for f in spam])
        limit = max(low + _SPAMLIKE * (high - low), np.sort(scores)[-1 - left_out])
        chosen = (scores <= limit).tolist()
    return chosen
