"""One replay of an administrator's mail through a simulated site, beside the every-label result."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mailfilter.errors import InputError
from mailfilter.evaluation.page import write_page
from mailfilter.evaluation.site.service import scratch_service
from mailfilter.evaluation.site.simulation import LOSS_PRICE, Habits, Mistakes, simulate
from mailfilter.evaluation.spam.corpus import Mail
from mailfilter.evaluation.spam.online import Online
from mailfilter.evaluation.spam.tables import percent
from mailfilter.models.spam.recipe import Recipe

_USUAL_START = 200
_FEWEST_COUNTED = 10  # of each class
_FEW_COUNTED = 500


class SiteStudy:
    def __init__(
        self, online: Online, mails: Sequence[Mail], start: int | None, habits: Habits
    ) -> None:
        """`online` gives the order, the settings and the seed."""
        start = min(_USUAL_START, len(mails) // 2) if start is None else start
        settings, self.start, self.habits = online.settings, start, habits
        stream = [mails[position] for position in online.positions(mails)]
        self.messages, first_counted = len(stream), max(len(stream) // 2, start)
        labels = [mail.label for mail in stream[first_counted:]]
        self.spam, self.ham = labels.count("spam"), labels.count("ham")
        if min(self.spam, self.ham) < _FEWEST_COUNTED:
            raise InputError(
                f"too little mail: the part that is counted, after the first {first_counted}"
                f" messages, needs {_FEWEST_COUNTED} of each class and has {self.spam} spam and"
                f" {self.ham} ham. Give more, a lower --start, or --order shuffled"
            )

        def progress(left: Sequence[Mail]) -> Iterable[Mail]:
            return online.progress(left, "Simulating", len(left))

        with scratch_service(settings) as service:
            self.site = simulate(service, stream, start, habits, online.seed, progress)
            self.waiting_for: str | None = service.spam_filter.status()["waiting_for"]
        (run,) = online.run(mails, [Recipe(settings.learner, settings.features)])
        counted = run.outcomes[first_counted:]
        self.every_label = Mistakes.among((each.label, each.verdict == "spam") for each in counted)

    @property
    def summary(self) -> str:
        return (
            f"A simulated site, from {self.start:,} sorted messages. Of {self.messages:,} messages"
            f" the last {self.spam:,} spam and {self.ham:,} ham are counted."
        )

    @property
    def table(self) -> tuple[list[str], list[list[str]]]:
        rows = {"What users give": self.site, "Every label, at once": self.every_label}
        return ["Feedback", "Good mail lost>", "Spam missed>", "Cost>"], [
            [name, percent(row.lost), percent(row.missed), f"{row.cost:.1f}"]
            for name, row in rows.items()
        ]

    @property
    def notes(self) -> list[str]:
        notes = [
            f"The users' habits are assumed, not observed. {self.habits.describe()}",
            f"The cost is the percentage missed plus {LOSS_PRICE} times the percentage lost.",
        ]
        if self.waiting_for:
            notes.append(f"The site never began to filter. It was waiting for {self.waiting_for}.")
        if self.ham < _FEW_COUNTED:
            notes.append(f"With so little ham, one lost message is {percent(1 / self.ham)}.")
        return notes

    def as_json(self) -> dict[str, Any]:
        return {
            "protocol": "site",
            **_figures(self.site),
            "every_label": _figures(self.every_label),
            "messages": self.messages,
            "counted": {"spam": self.spam, "ham": self.ham},
            "start": self.start,
            "habits": self.habits._asdict(),
            "notes": self.notes,
        }

    def write_report(self, path: Path) -> None:
        title = "Spam filter at a simulated site"
        write_page(
            path, "site.html", title=title, summary=self.summary, study=self, percent=percent
        )


def _figures(mistakes: Mistakes) -> dict[str, float]:
    return mistakes._asdict() | {"cost": mistakes.cost}
