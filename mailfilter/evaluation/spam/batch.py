"""Protocols that train on one part of the mail, as `retrain` would, and test on another.

Training goes in shuffled order, and the copies of a message always stay in one part.
"""

import random
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Array
from mailfilter.errors import InputError
from mailfilter.evaluation.folds import held_out, stratified_folds
from mailfilter.evaluation.spam.corpus import Mail, require, shuffled_order
from mailfilter.evaluation.spam.examiner import Examiner
from mailfilter.evaluation.spam.protocol import Protocol, lesson_of, name_of
from mailfilter.evaluation.spam.run import Judged, LearningPoint, Run, curve_of
from mailfilter.models.spam.model import Lesson
from mailfilter.models.spam.recipe import Recipe
from mailfilter.parallel import in_parallel

MOST_LEFT_OUT = 1000  # leave-one-out trains a model a message, so its time is quadratic


class Split(NamedTuple):
    training: list[int]
    test: list[int]


@dataclass(frozen=True, kw_only=True)
class Batch(Protocol):
    learning_axis = "Messages trained on"

    jobs: int = 1
    test_share: float = 0.2

    @abstractmethod
    def splits(self, mails: Sequence[Mail]) -> list[Split]: ...

    def _run(self, mails: Sequence[Mail], recipes: list[Recipe]) -> list[Run]:
        splits = self.splits(mails)
        reading = self.progress(mails, "Extracting features", len(mails))
        lessons = [lesson_of(mail, recipes[0]) for mail in reading]
        return [self._trials(mails, lessons, recipe, splits) for recipe in recipes]

    def _trials(
        self, mails: Sequence[Mail], lessons: list[Lesson], recipe: Recipe, splits: list[Split]
    ) -> Run:
        growing = self._growing_splits(mails)
        trials = splits + [split for split in growing if split not in splits]

        def trial(number: int) -> list[Judged]:
            training, test = trials[number]
            examiner = Examiner(recipe, self.settings, self.explains and number < len(splits))
            # As in the journal, a message counts once, under its last label.
            examiner.model.fit(list({lessons[i].key: lessons[i] for i in training}.values()))
            return [examiner.examine(i, mails[i], lessons[i]) for i in test]

        processes = min(self.jobs, len(trials))
        with in_parallel(trial, range(len(trials)), processes) as finished:
            results = list(self.progress(finished, f"Testing {name_of(recipe)}", len(trials)))
        learning_curve = [
            LearningPoint(len(split.training), curve_of(results[trials.index(split)]).auc)
            for split in growing
        ]
        pooled = [outcome for outcomes in results[: len(splits)] for outcome in outcomes]
        return Run(name_of(recipe), pooled, learning_curve)

    def _growing_splits(self, mails: Sequence[Mail]) -> list[Split]:
        """For the learning curve: one test part, and ever more of the rest to train on."""
        splits = [self._holdout(mails)]
        while len(splits[0].training) >= 30:
            training, test = splits[0]
            splits.insert(0, Split(training[: len(training) // 3], test))
        return splits

    def _holdout(self, mails: Sequence[Mail]) -> Split:
        labels, copies = [m.label for m in mails], [m.content for m in mails]
        return self._split(held_out(labels, self.test_share, copies, self.seed))

    def _split(self, tested: Array) -> Split:
        order = np.array(shuffled_order(len(tested), self.seed))
        return Split(order[~tested[order]].tolist(), np.flatnonzero(tested).tolist())


@dataclass(frozen=True, kw_only=True)
class Holdout(Batch):
    name = "holdout"

    def describe(self) -> str:
        tested = 100 * self.test_share
        return f"Trained on a random {100 - tested:g}% of each class and tested on {tested:g}%"

    def splits(self, mails: Sequence[Mail]) -> list[Split]:
        require(mails, 5, "a holdout test")
        return [self._holdout(mails)]


@dataclass(frozen=True, kw_only=True)
class CrossValidation(Batch):
    name = "cv"

    folds: int = 10

    def describe(self) -> str:
        return f"Stratified {self.folds}-fold cross-validation"

    def splits(self, mails: Sequence[Mail]) -> list[Split]:
        require(mails, self.folds, f"cross-validation with --folds {self.folds}")
        labels, copies = [m.label for m in mails], [m.content for m in mails]
        folds = stratified_folds(labels, self.folds, copies, self.seed)
        return [self._split(folds == fold) for fold in range(self.folds)]


@dataclass(frozen=True, kw_only=True)
class LeaveOneOut(Batch):
    name = "leave-one-out"

    def describe(self) -> str:
        return "Leave-one-out cross-validation"

    def splits(self, mails: Sequence[Mail]) -> list[Split]:
        require(mails, 3, "leave-one-out")
        if len(mails) > MOST_LEFT_OUT:
            raise InputError(
                f"leave-one-out trains a model for each message and takes at most"
                f" {MOST_LEFT_OUT:,}, not {len(mails):,}; use --folds"
            )
        draw = random.Random(f"left out {self.seed}")
        splits = []
        for content in dict.fromkeys(mail.content for mail in mails):
            training, test = self._split(np.array([mail.content == content for mail in mails]))
            # A model that lacks one spam leans to ham. Pooled, that lean alone would rank every
            # spam below every ham, so each model also goes without one of the other class.
            others = [i for i in training if mails[i].label != mails[test[0]].label]
            training.remove(draw.choice(others))
            splits.append(Split(training, test))
        return splits
