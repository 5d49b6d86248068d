"""A study as one HTML page."""

from functools import partial
from pathlib import Path

from mailfilter.evaluation import figures
from mailfilter.evaluation.page import write_page
from mailfilter.evaluation.spam import tables
from mailfilter.evaluation.spam.corpus import Mail
from mailfilter.evaluation.spam.examiner import MISTAKES_SHOWN, is_mistake
from mailfilter.evaluation.spam.plots import PLOTS
from mailfilter.evaluation.spam.run import Judged
from mailfilter.evaluation.spam.study import Study


def write_report(study: Study, path: Path) -> None:
    write_page(
        path,
        "spam.html",
        title="Spam filter evaluation",
        summary=tables.summary(study),
        study=study,
        lead=study.measures[0],
        tables=tables,
        plots={
            name: (figures.inline_svg(partial(plot.draw, study)), plot.title, plot.caption)
            for name, plot in PLOTS.items()
        },
        mistakes={label: _worst_mistakes(study, label) for label in ("ham", "spam")},
    )


def _worst_mistakes(study: Study, label: str) -> list[tuple[Mail, Judged]]:
    wrong = [o for o in study.lead.outcomes if o.label == label and is_mistake(o)]
    wrong.sort(key=lambda outcome: -outcome.wrongness)
    return [(study.mails[outcome.position], outcome) for outcome in wrong[:MISTAKES_SHOWN]]
