"""Who may use the listener: whoever shows the token, or the cookie that a login earned with it.

The cookie is a session's id and expiry time, signed with the token, so every worker accepts it
and a new token ends all sessions. Logging out records the id as ended. A browser sends cookies
unasked, so a change also needs the form key, which only our own pages hold. That key outlasts
a session, so that a tab from an earlier one still works.
"""

import fcntl
import hashlib
import hmac
import logging
import secrets
import time
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from mailfilter.errors import SettingsError
from mailfilter.servers.http import Handler
from mailfilter.servers.web.backend import Backend
from mailfilter.servers.web.rendering import FORM_KEY, form_of, page, redirect, wants_json
from mailfilter.servers.web.throttle import Throttle
from mailfilter.settings.loading import beside_database
from mailfilter.store.files import create_private

_SESSION_SECONDS = 12 * 3600
_OPEN_TO_ALL = {("GET", "/health"), ("HEAD", "/health"), ("POST", "/login"), ("POST", "/logout")}

log = logging.getLogger("mailfilter")


class _Session(NamedTuple):
    id: str
    expires: int


class Access:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._throttle = Throttle()
        self._token_file = beside_database(backend.scanner.settings, ".token")
        # Cookies ignore the port, and two daemons may share a host.
        self._cookie_name = f"mailfilter-{hashlib.sha256(bytes(self._token_file)).hexdigest()[:8]}"
        # Should a reload take the setting away, nobody gets in until a restart makes a file.
        self._fallback = secrets.token_urlsafe()
        if not backend.scanner.settings.web_token:
            self._fallback = _kept_token(self._token_file)
            log.info("the token for the review page is in %s", self._token_file)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/login", self._logged_in),
            web.post("/login", self._log_in),
            web.post("/logout", self._log_out),
        ]

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        changes = request.method not in ("GET", "HEAD")
        # This also covers logging in and out, and a proxy that adds the bearer header.
        if changes and request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
            raise web.HTTPForbidden(text="This request came from another site's page.")
        if (request.method, request.path) in _OPEN_TO_ALL:
            return await handler(request)
        scheme, _, credential = request.headers.get("Authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer" and self._is_token(credential, request)
        if not is_bearer and not await self._live_session(request):
            if wants_json(request):
                raise web.HTTPUnauthorized(text="send the header `Authorization: Bearer TOKEN`")
            if changes:  # the login form carries the change along, to be made after all
                return _login_page(request, await form_of(request) | {"resume": request.path_qs})
            return _login_page(request, {"back": request.path_qs})
        request[FORM_KEY] = self._signature("form")
        if changes and not is_bearer:
            given = (await form_of(request)).get("form_key", "")
            if not _equal(given, request[FORM_KEY]):
                raise web.HTTPForbidden(text="Nothing was changed. Reload the page and try again.")
        return await handler(request)

    async def _log_in(self, request: web.Request) -> web.StreamResponse:
        form = await form_of(request)
        if not self._is_token(form.pop("token", ""), request):
            return _login_page(request, form, refused=True)
        # With 307 the browser sends the same form again, now with the cookie.
        resume = form.get("resume")
        response = redirect(resume, 307) if resume else redirect(form.get("back", "/"))
        # One browser has one session, however many of its tabs log in, so one logout ends it.
        if not await self._live_session(request):
            session = f"{secrets.token_hex(12)}.{int(time.time()) + _SESSION_SECONDS}"
            response.set_cookie(
                self._cookie_name,
                f"{session}.{self._signature(f'session {session}')}",
                max_age=_SESSION_SECONDS,
                httponly=True,
                samesite="Lax",  # Strict would withhold it from a link in a ticket
                secure=request.headers.get("X-Forwarded-Proto") == "https",
            )
        return response

    async def _logged_in(self, _: web.Request) -> web.StreamResponse:
        return redirect("/")

    async def _log_out(self, request: web.Request) -> web.StreamResponse:
        if session := await self._live_session(request):
            await self._backend.write(lambda: self._backend.store.ended_sessions.add(*session))
        response = redirect("/")
        response.del_cookie(self._cookie_name)
        return response

    @property
    def _token(self) -> str:
        return self._backend.scanner.settings.web_token or self._fallback

    def _is_token(self, given: str, request: web.Request) -> bool:
        client = request.remote or "(local)"
        # Even for the right token: an answer to any guess would make waiting needless.
        if seconds := self._throttle.seconds_to_wait(client):
            raise web.HTTPTooManyRequests(
                text=f"Too many wrong tokens. Try again in {seconds} s.",
                headers={"Retry-After": str(seconds)},
            )
        if not (right := _equal(given.strip(), self._token)):
            log.warning("wrong token for the review page from %s", client)
            self._throttle.note_wrong(client, self._signature(f"guess {given}"))
        return right

    async def _live_session(self, request: web.Request) -> _Session | None:
        session, _, signature = request.cookies.get(self._cookie_name, "").rpartition(".")
        key, _, expires = session.rpartition(".")
        if not key or not _equal(signature, self._signature(f"session {session}")):
            return None
        ended = await self._backend.read(lambda: key in self._backend.store.ended_sessions)
        return None if ended or int(expires) < time.time() else _Session(key, int(expires))

    def _signature(self, text: str) -> str:
        return hmac.new(self._token.encode(), text.encode(errors="replace"), "sha256").hexdigest()


def _login_page(request: web.Request, form: dict[str, str], refused: bool = False) -> web.Response:
    carried = {name: value for name, value in form.items() if name != "token"}
    return page(request, "login.html", status=401, carried=carried, refused=refused)


def _equal(given: str, right: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), right.encode())


def _kept_token(path: Path) -> str:
    try:
        create_private(path)
        with path.open("r+", encoding="utf-8-sig") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # workers start together
            if not (token := file.read().strip()):
                token = secrets.token_urlsafe(24)
                path.write_text(token + "\n")
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}; set web_token instead") from None
    return token
