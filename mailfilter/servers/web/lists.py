"""The two lists: decisions that a search finds, and the messages to label."""

from collections.abc import Mapping
from datetime import date
from itertools import islice
from typing import NamedTuple, get_args

from aiohttp import web

from mailfilter.servers.web.backend import Backend, criteria_from, number_in
from mailfilter.servers.web.rendering import Content, own_url
from mailfilter.service.review.queue import label_queue
from mailfilter.store.decision_row import DecisionRow, Outcome

_ROWS_A_PAGE = 50
_MOST_COUNTED = 1000  # past these a search can stop, instead of reading every decision
_EXCERPT = 600  # characters


class _Line(NamedTuple):
    number: int
    row: DecisionRow
    label: str | None  # the site's
    excerpt: str


def decisions_page(backend: Backend, request: web.Request) -> Content:
    """Later pages skip rows from a fixed decision, `before`, so that new mail shifts nothing."""
    decisions, criteria = backend.store.decisions, criteria_from(request.query)
    skip, url = number_in(request.query, "skip"), own_url(request)
    is_search = any(value for name, value in criteria.items() if name != "before")
    most = max(skip + _ROWS_A_PAGE, _MOST_COUNTED)
    numbers = decisions.matching(limit=most + 1, **criteria)
    is_counted, count = len(numbers) <= most, min(len(numbers), most)
    if not is_search and not is_counted:
        is_counted, count = True, decisions.count()
    newer = older = None
    if skip > _ROWS_A_PAGE:
        newer = url.update_query(skip=skip - _ROWS_A_PAGE)
    elif skip or criteria["before"]:
        newer = url.without_query_params("skip", "before")
    if len(numbers) > skip + _ROWS_A_PAGE:
        older = url.update_query(before=numbers[0] + 1, skip=skip + _ROWS_A_PAGE)
    return "decisions.html", {
        "lines": _lines(backend, decisions.numbered(numbers[skip : skip + _ROWS_A_PAGE])),
        "is_search": is_search,
        "is_counted": is_counted,
        "count": count,
        "skip": skip,
        "newer": newer,
        "older": older,
        "outcomes": get_args(Outcome),
        "today": date.today(),
        "kept_days": backend.scanner.settings.decision_days,
    }


def queue_page(backend: Backend, _: web.Request) -> Content:
    rows = dict(label_queue(backend.spam_filter))
    lines = _lines(backend, dict(islice(rows.items(), _ROWS_A_PAGE)))
    return "uncertain.html", {"lines": lines, "waiting": list(rows)}


def _lines(backend: Backend, rows: Mapping[int, DecisionRow]) -> list[_Line]:
    labels = backend.site_labels([row.id for row in rows.values()])
    excerpts = {
        number: " ".join((view.text or view.alternative)[: 2 * _EXCERPT].split())[:_EXCERPT]
        for number, (view, _) in backend.store.decisions.samples(rows).items()
    }
    return [_Line(n, row, labels.get(row.id), excerpts.get(n, "")) for n, row in rows.items()]
