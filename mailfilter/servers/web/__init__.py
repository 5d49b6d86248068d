"""The review page and the JSON API, with metrics and health on the same listener."""

import socket

from aiohttp import web

from mailfilter.errors import InputError, MailfilterError, StoreError
from mailfilter.servers.http import Handler, start_http
from mailfilter.servers.listening import Listener
from mailfilter.servers.monitoring import health_response, metrics_response
from mailfilter.servers.web.access import Access
from mailfilter.servers.web.api import Api
from mailfilter.servers.web.backend import Backend
from mailfilter.servers.web.pages import page_routes
from mailfilter.servers.web.rendering import SAFETY_HEADERS, problem
from mailfilter.service.scanning.scanner import Scanner

_MAX_FORM_BYTES = 16 << 10


async def start_web(sock: socket.socket, scanner: Scanner) -> Listener:
    backend = Backend(scanner)
    access = Access(backend)

    async def health(_: web.Request) -> web.Response:
        return await health_response(scanner)

    async def metrics(_: web.Request) -> web.Response:
        return await metrics_response(scanner)

    app = web.Application(middlewares=[_failures, access.guard], client_max_size=_MAX_FORM_BYTES)
    app.add_routes([web.get("/health", health), web.get("/metrics", metrics)])
    app.add_routes([*access.routes(), *page_routes(backend), *Api(backend).routes()])
    app.on_response_prepare.append(_add_safety_headers)
    return await start_http(sock, app, scanner)


@web.middleware
async def _failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPClientError as error:
        response = problem(request, error.status, error.text or error.reason)
        for name in error.headers.keys() & {"Allow", "Retry-After"}:
            response.headers[name] = error.headers[name]
        return response
    except (InputError, UnicodeError) as error:
        return problem(request, 400, str(error))
    except StoreError as error:
        return problem(request, 503, f"{error}. Nothing was changed; try again later.")
    except (MailfilterError, OSError) as error:
        return problem(request, 500, str(error))


async def _add_safety_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(SAFETY_HEADERS)
