"""The pages: each gathers and renders in a thread. A change answers with a redirect."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from aiohttp import web

from mailfilter.servers.http import Handler
from mailfilter.servers.web.colouring import coloured
from mailfilter.servers.web.desk import Desk, criteria_from
from mailfilter.servers.web.rendering import form_of, page, redirect
from mailfilter.service.scanning.annotators import find
from mailfilter.service.scanning.decision import Findings
from mailfilter.store.catalog import Kind
from mailfilter.store.decisions import DecisionRow

_ROWS_A_PAGE = 50
_UNCERTAIN_FIRST = 4
_CLUES = 10
_MAX_DAYS = 90
_KINDS: tuple[Kind, ...] = ("category", "extraction")


class _Listing(NamedTuple):
    rows: dict[int, DecisionRow]
    labels: dict[str, str]  # the site's, by message id


class _Category(NamedTuple):
    name: str
    choices: list[str]
    assigned: list[str]


class Pages:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._store = desk.store
        self._spam_filter = desk.spam_filter

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._threaded(self._decisions)),
            web.get("/uncertain", self._threaded(self._to_label)),
            web.get("/model", self._threaded(self._model)),
            web.get("/messages/{id:[0-9a-f]+}", self._threaded(self._message)),
            web.post("/messages/{id:[0-9a-f]+}/feedback", self._feedback),
        ]

    def _threaded(self, make: Callable[[web.Request], web.Response]) -> Handler:
        async def handler(request: web.Request) -> web.Response:
            return await self._desk.read(lambda: make(request))

        return handler

    def _decisions(self, request: web.Request) -> web.Response:
        criteria = criteria_from(request.query)
        rows = self._desk.search(criteria, _ROWS_A_PAGE)
        return page(
            request,
            "decisions.html",
            uncertain=None if any(criteria.values()) else self._uncertain(_UNCERTAIN_FIRST),
            recent=self._listing(rows),
            older=min(rows) if len(rows) == _ROWS_A_PAGE else None,
            done=self._done(request),
        )

    def _to_label(self, request: web.Request) -> web.Response:
        uncertain = self._uncertain(_ROWS_A_PAGE)
        return page(request, "uncertain.html", uncertain=uncertain, done=self._done(request))

    def _message(self, request: web.Request) -> web.Response:
        message = self._desk.recall(request.match_info["id"])
        user = self._desk.user(request.query.get("user", ""))
        decision = self._store.decisions.latest(message.id, user or None)
        clues = self._spam_filter.explain(message.sample, user)
        findings = find(self._desk.scanner.pipeline.annotators, message.view, user)
        return page(
            request,
            "message.html",
            id=message.id,
            user=user,
            decision=decision,
            now=self._spam_filter.judge(message.sample, user),
            label=self._spam_filter.label_of(message.id),
            own_label=user and self._spam_filter.label_of(message.id, user),
            mail=coloured(message.view, clues),
            clues=[clue for clue in clues if any(map(str.isalnum, clue.text))][:_CLUES],
            categories=list(self._categories(findings, user)),
            fields=findings.fields,
            next=self._next_to_label(message.id),
        )

    def _model(self, request: web.Request) -> web.Response:
        settings = self._spam_filter.settings
        days = self._store.review.history(math.ceil(min(settings.decision_days, _MAX_DAYS)) or 1)
        return page(
            request,
            "model.html",
            days=days,
            total=sum(days[1:], days[0]),
            state=self._spam_filter.status(),
            settings=settings,
            database=self._store.database.name,
            others=[(kind, each) for kind in _KINDS for each in self._store.catalog.entries(kind)],
        )

    async def _feedback(self, request: web.Request) -> web.Response:
        form = await form_of(request)

        def learn() -> None:
            message = self._desk.recall(request.match_info["id"])
            if model := form.get("model"):
                self._desk.categorise(message, model, form.get("label", ""))
            else:
                self._desk.correct(message, form.get("label", ""))

        await self._desk.write(learn)
        return redirect(form.get("back", "/"))

    def _uncertain(self, limit: int) -> _Listing:
        return _Listing(self._store.decisions.numbered(self._store.review.uncertain(limit)), {})

    def _next_to_label(self, message_id: str) -> DecisionRow | None:
        """The one after this in the queue, so that a message can be passed over."""
        queue = list(self._uncertain(_ROWS_A_PAGE).rows.values())
        place = next((at for at, row in enumerate(queue, 1) if row.id == message_id), 0)
        return queue[place] if place < len(queue) else None

    def _listing(self, rows: dict[int, DecisionRow]) -> _Listing:
        labels = self._store.journal.labels_of([row.id for row in rows.values()], "")
        return _Listing(rows, {key: label for key, (label, _) in labels.items()})

    def _done(self, request: web.Request) -> dict[str, Any] | None:
        """The message that was just labelled from a list, whose row may have left it."""
        if "done" not in request.query:
            return None
        if not (row := self._store.decisions.latest(request.query["done"])):
            return None
        return {"id": row.id, "subject": row.subject, "label": self._spam_filter.label_of(row.id)}

    def _categories(self, findings: Findings, user: str) -> Iterator[_Category]:
        for name in self._spam_filter.settings.category_models:
            # Imported here, as it brings SciPy, which a site without categories need not load.
            from mailfilter.service.categories import category_names, name_in_use

            stored = name_in_use(self._store, name, user)
            if choices := category_names(self._store, stored):
                yield _Category(stored, choices, findings.categories.get(name, []))
