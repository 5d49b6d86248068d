"""All that a site has learned together: how a label changes it, and back.

Pure: it knows no store and no clock, and the same labels in the same order give the same model.
"""

import math
import secrets
from typing import Any

from mailfilter.arrays import Floats, Indices
from mailfilter.mail.sample import Sample
from mailfilter.models.spam.assessment import Assessment
from mailfilter.models.spam.brakes import Brakes
from mailfilter.models.spam.evidence import Evidence
from mailfilter.models.spam.feature_tables import Features
from mailfilter.models.spam.filler import gain_without_filler
from mailfilter.models.spam.labels import (
    BULK,
    CORRECTION,
    GIVEN,
    TRAPPED,
    UNMOVED,
    Effect,
    Label,
    Mark,
    Remembered,
)
from mailfilter.models.spam.memory import Match, Memory, mark_of
from mailfilter.models.spam.model import Judgement, Lesson, SpamModel
from mailfilter.models.spam.recipe import Recipe
from mailfilter.models.spam.standings import Standings
from mailfilter.models.spam.tuning import TUNING, Tuning
from mailfilter.settings.learning import LearningSettings

_VOICES_REMEMBERED = 500
_SURPRISE_SLOPE, _SURPRISE_MIDDLE = 3.0, 0.1


class SiteModel:
    def __init__(self, recipe: Recipe, tuning: Tuning = TUNING) -> None:
        self.recipe, self.tuning = recipe, tuning
        self.shared = SpamModel(recipe, tuning)
        self.evidence = Evidence()
        self.standings = Standings(tuning)
        self.brakes = Brakes(tuning)
        self._voices = Memory(_VOICES_REMEMBERED)  # those that taught it, but no bulk or silence
        self.lineage = secrets.token_hex(8)  # shared by all that this model later becomes
        self.scoring_since = math.inf  # earlier scores say nothing about its calibration
        self.unordered = 0  # people's labels, learned in full, since it was rebuilt

    def gives_verdicts(self, user: str = "") -> bool:
        standings = self.standings
        return self.shared.is_mature and (standings.is_confirmed or user == standings.teacher != "")

    def has_say(self, user: str, at: float) -> bool:
        is_free = self.standings.teaches_freely(user, self.shared.is_mature)
        return is_free or self.standings.allowance(user, at) > 0

    def is_contradicted(self, y: int, effect: Effect) -> bool:
        """Whether a user's label went against what the shared model was sure of."""
        return bool(effect.price and effect.mark) and self._is_sure_against(y, effect.before)

    def evidence_score(self, evidence: Indices) -> float:
        if not len(evidence):
            return 0.0
        score = self.tuning.evidence_weight * sum(self.evidence.log_odds(evidence))
        return min(max(score, -self.tuning.most_evidence), self.tuning.most_evidence)

    def filler_score(self, sample: Sample, content: float, line: float) -> float:
        """What setting good text aside adds to the score. `line` is where `content` means spam."""
        gain = gain_without_filler(self.shared, sample.view, content, line)
        # A correction moves the score of a whole message, and would never reach that of its rest.
        if not (gain and self._voices):
            return gain
        said = self._voices.recall(mark_of(sample, ""), self.tuning.near_copy)
        return 0.0 if said and said.label.y < 0 else gain

    def judge(
        self, score: float, recalled: Match | None, user: str, settings: LearningSettings
    ) -> Judgement:
        """A user's own label outranks the shared model, even one that gives no verdicts yet."""
        shared = self.shared
        if recalled:
            y = recalled.label.y
            past = shared.threshold(y, settings) + y * self.tuning.overshoot
            score = y * max(y * score, y * past)
            verdict = "spam" if y > 0 else "ham"
            return Judgement(verdict, score, shared.calibration.probability(score))
        judgement = shared.judge_score(score, settings)
        is_given = self.standings.is_confirmed or self.gives_verdicts(user)
        return judgement if is_given else judgement._replace(verdict="unsure")

    def assess(
        self,
        content: float,
        effects: Floats,
        evidence: float,
        filler: float,
        recalled: Match | None,
        user: str,
        settings: LearningSettings,
    ) -> Assessment:
        score = content + evidence + filler
        judgement = self.judge(score, recalled, user, settings)
        return Assessment(
            judgement,
            evidence,
            filler,
            personal=judgement.score - score,
            own_label=recalled.label.y if recalled else 0,
            is_on_copy=bool(recalled and recalled.is_near_copy),
            gives_verdicts=self.gives_verdicts(user),
            ham_threshold=settings.ham_threshold,
            spam_threshold=settings.spam_threshold,
            effects=effects,
        )

    def infer(self, features: Features, evidence: Indices, mark: Mark, is_watched: bool) -> int:
        """The class under which to learn a message that nobody moved, or 0.

        It `is_watched` if a user who moves mail has left it in the inbox.
        """
        shared, tuning = self.shared, self.tuning
        lean = shared.score(features) + self.evidence_score(evidence) - shared.calibration.middle
        spam_from, ham_below = tuning.unmoved_spam_from, tuning.unmoved_ham_below
        if is_watched:
            spam_from, ham_below = tuning.sure_of_spam, tuning.watched_ham_below
        y = (lean > spam_from) - (lean < ham_below)
        return y if y and self.brakes.allow_unmoved(shared, y, mark) else 0

    def apply(self, label: Label, settings: LearningSettings) -> Effect:
        return self.redo(label, self._plan(label, settings))

    def redo(self, label: Label, effect: Effect) -> Effect:
        """Do what `apply` did to another copy. With no step, the label needs no features."""
        shared = self.shared
        if effect.step == "learn":
            effect = self._learn(label, effect)
        elif effect.step == "nudge":
            shared.move(label.features, effect.after - effect.before)
        is_voice = label.origin != UNMOVED if label.owner else label.origin == CORRECTION
        if effect.step != "none" and label.mark and is_voice:
            self._voices.add(Remembered(label.key, label.owner, label.y, label.mark))
        self.standings.note(label, effect, self.is_contradicted(label.y, effect), shared.is_mature)
        if shared.is_mature and self.scoring_since == math.inf:
            self.scoring_since = label.at
        return effect

    def undo(self, label: Label, effect: Effect) -> None:
        """Return the message's score to where it was, moving no further than its label did."""
        shared, features = self.shared, label.features
        if effect.step == "learn":
            shared.count(features, label.y, times=-1)
            self.evidence.count(label.evidence, label.y, times=-1)
            shared.hard_cases.remove(label.key + label.owner)
        if effect.step != "none":
            reach = abs(effect.after - effect.before)
            shared.move(features, min(max(effect.before - shared.score(features), -reach), reach))
        self._voices.remove(label.key, label.owner)
        self.standings.refund(label, effect, self.is_contradicted(label.y, effect))

    def succeed(self, earlier: "SiteModel") -> None:
        """Take over what became of the mail that it scored, which no journal of labels tells."""
        if earlier.recipe == self.recipe and earlier.standings.is_confirmed:
            for score, sign in earlier.shared.calibration.of_moves():
                self.shared.calibration.observe(score, sign)
            self.scoring_since = earlier.scoring_since

    def as_json(self) -> dict[str, Any]:
        """What is neither a table nor part of the shared model."""
        return {
            "standings": self.standings.as_json(),
            "brakes": self.brakes.as_json(),
            "voices": self._voices.as_json(),
            "scoring_since": self.scoring_since,
            "unordered": self.unordered,
        }

    def restore(self, stored: dict[str, Any]) -> None:
        self.standings.restore(stored["standings"])
        self.brakes.restore(stored["brakes"])
        self._voices = Memory.from_json(_VOICES_REMEMBERED, stored["voices"])
        self.scoring_since, self.unordered = stored["scoring_since"], stored["unordered"]

    def note_fitted(self, label: Label) -> Effect:
        """Keep the books for a bulk label of the site that `shared.fit` has learned."""
        effect = Effect("learn", after=label.y)
        self.brakes.note_learned(label)
        self.standings.note(label, effect, False, self.shared.is_mature)
        return effect

    def _plan(self, label: Label, settings: LearningSettings) -> Effect:
        if label.origin == TRAPPED and label.mark and self.brakes.is_repeat(label.mark):
            return Effect()
        if label.owner and label.origin != UNMOVED:
            return self._plan_for_user(label)
        if label.origin == CORRECTION:
            goal = self.shared.goal(label.features, label.y, settings)
            return Effect("learn", goal=goal, mark=label.mark)
        return Effect("learn")

    def _plan_for_user(self, label: Label) -> Effect:
        shared, tuning, y = self.shared, self.tuning, label.y
        score = shared.score(label.features)
        refused = Effect("none", score, score, mark=label.mark if label.origin in GIVEN else None)
        if self.standings.teaches_freely(label.owner, shared.is_mature):
            # One class may not run far ahead while there is next to nothing of the other, and
            # least of all by one user's moves.
            alike = shared.spam if y > 0 else shared.ham
            is_busy = label.origin != BULK and self.standings.has_given_a_share(label.owner)
            most = tuning.mature_from if is_busy else tuning.first_ham
            has_room = shared.is_mature or alike < most
            return refused._replace(step="learn") if has_room else refused
        matches = self._voices.matches(label.mark, tuning.near_copy) if label.mark else []
        voices = {match.label.owner for match in matches if match.label.y == y}
        if y * score >= 1 or label.owner in voices:  # it says nothing new
            return refused
        surprise = (1 - math.tanh(_SURPRISE_SLOPE * y * (score - _SURPRISE_MIDDLE) / 2)) / 2
        price = max(surprise, tuning.least_price)
        if not self.has_say(label.owner, label.at):
            return refused if y * score > 0 else refused._replace(price=price)
        if not self._is_sure_against(y, score) or self._do_agree(len(voices) + 1, label.at):
            return refused._replace(step="learn", price=price)
        is_self_taught = self.brakes.inferred > tuning.self_taught_from * self.brakes.given
        if is_self_taught and y < 0 and label.origin == CORRECTION:
            return refused._replace(step="learn", price=tuning.believed_rescue_price)
        return refused._replace(step="nudge", price=price, after=score + y * tuning.nudge)

    def _do_agree(self, users: int, at: float) -> bool:
        tuning, watchers = self.tuning, len(self.standings.watchers(at))
        return users >= max(tuning.agreeing_users, tuning.agreeing_share * watchers)

    def _is_sure_against(self, y: int, score: float) -> bool:
        return score < self.tuning.sure_of_ham if y > 0 else score > self.tuning.sure_of_spam

    def _learn(self, label: Label, effect: Effect) -> Effect:
        shared, tuning, y = self.shared, self.tuning, label.y
        lesson = Lesson(label.key + label.owner, label.features, y)
        self.evidence.count(label.evidence, y)
        self.brakes.note_learned(label)
        self.unordered += label.origin in GIVEN and not effect.price
        if label.origin == BULK and not effect.price:
            before = shared.learn(lesson)
            # A step ends on the margin; scoring again to make sure would slow training.
            return Effect("learn", before, y * max(y * before, 1.0), mark=effect.mark)
        if label.origin == UNMOVED:
            before = shared.absorb(lesson._replace(margin=tuning.unmoved_margin), keeps=False)
        elif label.owner and label.origin == CORRECTION:
            grown = min((shared.spam + shared.ham) / tuning.full_move_margin_from, 1)
            narrowing = (tuning.move_margin - tuning.first_move_margin) * (1 - grown)
            margin = tuning.move_margin - narrowing * bool(effect.price)
            before = shared.absorb(lesson._replace(margin=margin))
        else:
            before = shared.correct(lesson, effect.goal)
        return effect._replace(before=before, after=shared.score(label.features))
