"""One evaluation from start to end: our models' runs, the rivals' beside them, and the advice."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from mailfilter.evaluation.metrics import Curve
from mailfilter.evaluation.spam.corpus import Mail
from mailfilter.evaluation.spam.measures import measure
from mailfilter.evaluation.spam.online import Online, running_curve
from mailfilter.evaluation.spam.protocol import Protocol
from mailfilter.evaluation.spam.rivals import Rival, rival_from_headers
from mailfilter.evaluation.spam.run import Run
from mailfilter.evaluation.spam.thresholds import recommend
from mailfilter.models.spam.recipe import Recipe
from mailfilter.models.spam.replay import is_one_sided


class Study:
    """The first recipe leads: the headline figures, the thresholds and the mistakes are its own."""

    def __init__(
        self,
        protocol: Protocol,
        mails: Sequence[Mail],
        recipes: Sequence[Recipe],
        rivals: Sequence[Rival] = (),
        cost_ratio: float | None = None,
        budget: float | None = None,
    ) -> None:
        self.protocol = protocol
        self.mails = mails
        self.recipe = recipes[0]
        self.models = protocol.run(mails, recipes)
        self.lead = self.models[0]
        self.notes = self._cautions()
        self.rivals: list[Run] = []
        for rival in filter(None, [*rivals, rival_from_headers(mails)]):
            self._add(rival)
        present = protocol.settings.spam_threshold
        self.advice = (
            recommend(self.lead, present, cost_ratio, budget) if self.lead.is_mature else None
        )

    @property
    def runs(self) -> list[Run]:
        return self.models + self.rivals

    @cached_property
    def measures(self) -> list[dict[str, Any]]:
        return [measure(run) for run in self.runs]

    def as_json(self) -> dict[str, Any]:
        advice = self.advice
        return {
            "protocol": self.protocol.name,
            "description": self.protocol.describe(),
            **self.measures[0],
            "recommendation": advice
            and advice._asdict() | {"contingency": advice.contingency._asdict()},
            "models": self.measures[: len(self.models)],
            "rivals": self.measures[len(self.models) :],
            "notes": self.notes,
        }

    def _add(self, rival: Rival) -> None:
        theirs = rival.beside(self.lead)
        if not theirs.outcomes:
            self.notes.append(
                f"{rival.name} is left out: it did not score both classes of the tested mail."
            )
            return
        runs = [theirs]
        if len(theirs.outcomes) < len(self.lead.outcomes):
            shared = [o for o in self.lead.outcomes if o.position in rival.stamps]
            runs.append(Run(f"{self.lead.name} on the same {len(shared):,}", shared))
            self.notes.append(
                f"{rival.name} scored only {len(shared):,} of the {len(self.lead.outcomes):,}"
                " tested messages, so it is compared on those."
            )
        if isinstance(self.protocol, Online):
            for run in runs:
                run.learning_curve = running_curve(run.outcomes)
        self.rivals += runs

    def _cautions(self) -> list[str]:
        notes = []
        if not self.lead.is_mature:
            notes.append(
                "The model had too few labels to give verdicts, so it said unsure. Its scores are"
                " real, but verdicts and advice on thresholds need more mail."
            )
        elif warm_up := len(self.lead.outcomes) - len(self.lead.counted):
            notes.append(
                f"Figures for verdicts leave out the {warm_up:,} messages that came while the model"
                " had too few labels to give any. Figures for scores include them."
            )
        if self.lead.curve.auc == 1:
            notes.append(
                "Every spam outscored every ham, so the intervals for scores have no width. That"
                " shows a sample too small to measure the error, not that there is none."
            )
        dated = [mail for mail in self.mails if mail.arrived is not None]
        if len({mail.label for mail in dated}) == 2:
            times = [mail.arrived or 0.0 for mail in dated]
            if abs(Curve.of([mail.label == "spam" for mail in dated], times).auc - 0.5) > 0.45:
                notes.append(
                    "The spam and the ham come from different periods, so dates alone tell them"
                    " apart. These figures are no guide to real use; take both from one period."
                )
        if not isinstance(self.protocol, Online):
            notes.append(
                "Near-duplicates and later mail in the training part flatter these figures."
                " The online protocol shows what to expect in use."
            )
        elif is_one_sided([outcome.label for outcome in self.lead.outcomes]):
            notes.append(
                "Most of one class came before the other, which makes a replay no guide to real"
                " use. Try --order shuffled."
            )
        return notes
