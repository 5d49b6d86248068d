"""The JSON API. A message is the request's body, or the field `message` of a JSON object."""

import json
from collections.abc import Mapping

from aiohttp import web

from mailfilter.errors import InputError
from mailfilter.mail.reader import read
from mailfilter.mail.stamp import Raw
from mailfilter.servers.spooling import Spool
from mailfilter.servers.web.backend import Backend, criteria_from
from mailfilter.servers.web.notices import notices
from mailfilter.service.review.explanation import explain_stored
from mailfilter.service.review.teachers import contradicted_users
from mailfilter.service.scanning.decision import Envelope
from mailfilter.store.decisions import Criteria

_MAX_JSON_BYTES = 8 << 20
_MAX_LISTED = 1000
_SEARCH_FIELDS = (*Criteria.__annotations__, "limit")
_CLUES = 20


class Api:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._scanner = backend.scanner

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/classify", self._classify),
            web.post("/api/feedback", self._feedback),
            web.get("/api/decisions", self._decisions),
            web.get("/api/explain", self._explain),
            web.get("/api/status", self._status),
        ]

    async def _classify(self, request: web.Request) -> web.Response:
        fields, raw = await self._receive(request, "user", "sender", "queue_id")
        if not raw:
            raise InputError("the request holds no message")
        envelope = Envelope(
            "web",
            sender=fields.get("sender", ""),
            recipients=(fields["user"],) if fields.get("user") else (),
            queue_id=fields.get("queue_id", ""),
        )
        decision = await self._scanner.scan(raw, envelope)
        self._scanner.conclude(decision, envelope)
        told = ("id", "verdict", "score", "probability", "reason")
        found = {"categories": decision.findings.categories, "fields": decision.findings.fields}
        return web.json_response({name: getattr(decision, name) for name in told} | found)

    async def _feedback(self, request: web.Request) -> web.Response:
        fields, raw = await self._receive(request, "label", "id", "user", "model")
        if bool(raw) == bool(fields.get("id")):
            raise InputError("give either a message or an id")
        label, user = fields.get("label", ""), fields.get("user", "")

        def learn() -> dict[str, object]:
            message = read(raw) if raw else self._backend.recall(fields["id"], user)
            answer: dict[str, object] = {"id": message.id, "label": label}
            if model := fields.get("model"):
                self._backend.categorise(message, model, label, user)
                return answer | {"model": model}
            correction = self._backend.correct(message, label, user)
            judgements = {
                "before": correction.before._asdict(),
                "after": correction.after._asdict(),
            }
            return answer | {"changed": correction.changed} | judgements

        return web.json_response(await self._backend.write(learn))

    async def _decisions(self, request: web.Request) -> web.Response:
        _refuse_unknown(request.query, _SEARCH_FIELDS)
        limit = request.query.get("limit", "50")
        if limit not in map(str, range(1, _MAX_LISTED + 1)):
            raise InputError(f"limit must be a number from 1 to {_MAX_LISTED}")
        criteria = criteria_from(request.query)
        decisions, warnings = self._backend.store.decisions, await notices(self._scanner.metrics)

        def search() -> str:
            rows = decisions.numbered(decisions.matching(limit=int(limit), **criteria))
            listed = [row.as_json() | {"number": number} for number, row in rows.items()]
            return json.dumps({"decisions": listed, "notices": warnings})

        return web.json_response(text=await self._backend.read(search))

    async def _explain(self, request: web.Request) -> web.Response:
        _refuse_unknown(request.query, ("id", "user"))

        def explain() -> str:
            user = self._backend.user(request.query.get("user", ""))
            message = self._backend.recall(request.query.get("id", ""), user)
            found = explain_stored(self._backend.spam_filter, message, user)
            return json.dumps({"explanations": [each.as_json(_CLUES) for each in found]})

        return web.json_response(text=await self._backend.read(explain))

    async def _status(self, _: web.Request) -> web.Response:
        def status() -> dict[str, object]:
            spam_filter = self._backend.spam_filter
            return spam_filter.status() | {"contradicted_users": contradicted_users(spam_filter)}

        return web.json_response(await self._backend.read(status))

    async def _receive(self, request: web.Request, *known: str) -> tuple[dict[str, str], Raw]:
        fields = dict(request.query)
        if request.content_type.startswith("multipart/form-data"):
            raise InputError("send the message itself as the body, not as a form upload")
        if request.content_type == "application/json":
            fields |= _json_fields(await _body(request, _MAX_JSON_BYTES))
            raw: Raw = fields.pop("message", "").encode(errors="replace")
        else:
            raw = await _body(request, self._scanner.settings.max_message_size)
        _refuse_unknown(fields, known)
        return fields, raw


async def _body(request: web.Request, limit: int) -> Raw:
    if request.headers.get("Content-Encoding", "identity") != "identity":
        raise web.HTTPUnsupportedMediaType(text="the body must not be compressed")
    with Spool() as spool:
        async for chunk in request.content.iter_any():
            spool.write(chunk)
            if max(spool.size, request.content_length or 0) > limit:
                raise web.HTTPRequestEntityTooLarge(
                    limit, spool.size, text=f"the body is larger than {limit} bytes"
                )
        return spool.content()


def _json_fields(body: Raw) -> dict[str, str]:
    try:
        fields = json.loads(body[:])
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not JSON: {error}") from None
    if not isinstance(fields, dict) or not all(isinstance(v, str | None) for v in fields.values()):
        raise InputError("the body must be a JSON object whose values are strings")
    return {name: value for name, value in fields.items() if value is not None}


def _refuse_unknown(fields: Mapping[str, str], known: tuple[str, ...]) -> None:
    # A misspelt `user` would otherwise make one user's correction the whole site's.
    if unknown := sorted(fields.keys() - known):
        raise InputError(f"unknown field {unknown[0]!r}; known are {', '.join(known)}")
