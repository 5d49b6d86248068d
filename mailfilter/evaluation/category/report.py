"""Lay out the figures of a category evaluation, for the terminal and as an HTML report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mailfilter.evaluation.category.measures import Predictions
from mailfilter.evaluation.category.search import Search
from mailfilter.evaluation.metrics import Curve
from mailfilter.mail.documents import NO_LABEL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Figures = dict[str, Any]

_WIDEST_ON_TERMINAL, _WIDEST_IN_REPORT = 12, 30
_MISROUTED_ON_TERMINAL, _MISROUTED_IN_REPORT = 10, 500
_OTHERS = "(others)"
_MEASURES = {
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "precision": "Micro precision",
    "recall": "Micro recall",
    "break_even": "Break-even",
    "precision_recall_mean": "(P + R) / 2",
    "accuracy": "Accuracy (every label right)",
    "standard_error": "Its standard error",
}


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]
    title: str


def terminal_tables(figures: Figures) -> list[Table]:
    tables = [
        _category_table(figures),
        _confusion_table(figures, _WIDEST_ON_TERMINAL),
        _misrouted_table(figures, _MISROUTED_ON_TERMINAL),
        _routing_table(figures),
        _measure_table(figures),
    ]
    return [table for table in tables if table.rows]


def write_report(path: Path, name: str, outcome: Predictions, figures: Figures) -> None:
    from mailfilter.evaluation.figures import inline_svg
    from mailfilter.evaluation.page import write_page

    def precision_recall(axes: Axes) -> None:
        curve = Curve.of(outcome.truth, outcome.probabilities.round(3))
        axes.plot(100 * curve.recall, 100 * curve.precision)
        axes.plot(100 * figures["recall"], 100 * figures["precision"], "o")
        axes.set(xlabel="Recall, %", ylabel="Precision, %", xlim=(0, 101), ylim=(0, 101))

    def by_size(axes: Axes) -> None:
        rows = [row for row in figures["categories"].values() if row["documents"]]
        axes.scatter([row["documents"] for row in rows], [100 * row["f1"] for row in rows], s=14)
        axes.set(xlabel="Documents", ylabel="F1, %", xscale="symlog", ylim=(-3, 103))
        axes.set_xlim(0, 2 * figures["documents"])
        axes.xaxis.set_major_formatter("{x:g}")

    kind = "multi-label" if outcome.is_multi_label else "single-label"
    write_page(
        path,
        "categories.html",
        title=f"Category model {name}",
        summary=f"{figures['documents']:,} documents, {len(outcome.categories)} categories, {kind}",
        figures=figures,
        percent=_percent,
        precision_recall=inline_svg(precision_recall),
        by_size=inline_svg(by_size),
        confusion=_confusion_table(figures, _WIDEST_IN_REPORT),
        misrouted=_misrouted_table(figures, _MISROUTED_IN_REPORT),
        tables=[_category_table(figures), _routing_table(figures), _measure_table(figures)],
    )


def search_table(found: Search) -> Table:
    rows = [
        [
            trial.recipe.learner_name,
            "-" if trial.leave_one_out is None else _percent(trial.leave_one_out),
            _percent(trial.reserved),
            "chosen" if trial is found.chosen else "",
        ]
        for trial in found.trials
    ]
    method = "Exact leave-one-out>" if found.is_exact else "Leave-one-out estimate>"
    return Table(["Learner", method, "Reserved 20%>", ""], rows, "Micro F1 of what was tried")


def signed_terms(terms: Iterable[Sequence[Any]]) -> str:
    return " ".join(f"{'+' if weight > 0 else '-'}{term}" for term, weight in terms)


def _percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def _measure_table(figures: Figures) -> Table:
    rows = [[title, _percent(figures[key])] for key, title in _MEASURES.items()]
    return Table(["Measure", "Value>"], rows, f"All {figures['documents']:,} documents")


def _largest_first(figures: Figures) -> list[str]:
    seen = {
        name: row for name, row in figures["categories"].items() if row["documents"] or row["given"]
    }
    return sorted(seen, key=lambda name: -seen[name]["documents"])


def _category_table(figures: Figures) -> Table:
    rows = []
    for name in _largest_first(figures):
        row = figures["categories"][name]
        measures = [_percent(row[key]) for key in ("precision", "recall", "f1", "break_even")]
        terms = signed_terms(figures["strongest_terms"].get(name, ())) or "(not in the model)"
        rows.append([name, row["documents"], *measures, terms])
    columns = ["Category", "Documents>", "Precision>", "Recall>", "F1>", "Break-even>"]
    return Table([*columns, "Strongest terms"], rows, "By category")


def _confusion_table(figures: Figures, widest: int) -> Table:
    """The smaller categories share a row and a column. Columns are numbered after the rows."""
    names = _largest_first(figures)
    has_none = any(NO_LABEL in (true, *row) for true, row in figures["confusion"].items())
    shown = names[:widest] + [_OTHERS] * (len(names) > widest) + [NO_LABEL] * has_none
    cells: Counter[tuple[str, ...]] = Counter()
    for true, row in figures["confusion"].items():
        for given, count in row.items():
            cells[tuple(name if name in shown else _OTHERS for name in (true, given))] += count
    rows = [
        [f"{number} {true}", *(cells[true, given] or "" for given in shown)]
        for number, true in enumerate(shown, 1)
    ]
    columns = ["True \\ given", *(f"{number}>" for number in range(1, len(shown) + 1))]
    return Table(columns, rows, "Confusion matrix")


def _misrouted_table(figures: Figures, most: int) -> Table:
    found = figures["misrouted"]
    rows = [
        [
            row["id"],
            row["subject"],
            ", ".join(row["labels"]) or NO_LABEL,
            ", ".join(row["given"]),
            f"{row['confidence']:.2f}",
        ]
        for row in found[:most]
    ]
    part = f"the {most} surest of {len(found):,}" if len(found) > most else str(len(found))
    return Table(["Id", "Subject", "True", "Given", "Confidence>"], rows, f"Misrouted: {part}")


def _routing_table(figures: Figures) -> Table:
    shares = {"routed": "Routed>", "right": "Right>"}
    if figures["others"]:
        shares["own_routed_rightly"] = "Own mail routed rightly>"
        shares["others_routed"] = "Other mail routed>"
    rows = [
        [row["confidence"], *(_percent(row[key]) for key in shares)] for row in figures["routing"]
    ]
    return Table(["category_confidence>", *shares.values()], rows, "What the daemon would route")
