"""The routes of the pages. Each is gathered and rendered in a thread."""

from collections.abc import Callable
from functools import partial

from aiohttp import web

from mailfilter.servers.web.backend import Backend
from mailfilter.servers.web.labelling import receipt_for, take_label
from mailfilter.servers.web.lists import decisions_page, queue_page
from mailfilter.servers.web.message_page import message_page
from mailfilter.servers.web.model_page import model_page, take_back
from mailfilter.servers.web.notices import notices
from mailfilter.servers.web.rendering import Content, page


def page_routes(backend: Backend) -> list[web.RouteDef]:
    def showing(path: str, gather: Callable[[Backend, web.Request], Content]) -> web.RouteDef:
        async def show(request: web.Request) -> web.Response:
            warnings = await notices(backend.scanner.metrics)

            def render() -> web.Response:
                template, values = gather(backend, request)
                done = receipt_for(backend, request)
                return page(request, template, notices=warnings, done=done, **values)

            return await backend.read(render)

        return web.get(path, show)

    return [
        showing("/", decisions_page),
        showing("/uncertain", queue_page),
        showing("/model", model_page),
        showing("/messages/{id:[0-9a-f]+}", message_page),
        web.post("/messages/{id:[0-9a-f]+}/feedback", partial(take_label, backend)),
        web.post("/model/take-back", partial(take_back, backend)),
    ]
