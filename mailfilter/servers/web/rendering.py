"""Make responses. Templates escape every value, and the browser is told to run only our script."""

import base64
import hashlib
import re
from datetime import date, datetime
from http import HTTPStatus
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, urlencode

import jinja2
from aiohttp import web
from markupsafe import Markup
from yarl import URL

FORM_KEY = "form_key"

Content = tuple[str, dict[str, Any]]  # a template and its values

# Inside each page, so that the login page needs nothing that is served without a token.
_STYLE = files(__package__).joinpath("templates/style.css").read_text("utf-8")
_SCRIPT = files(__package__).joinpath("templates/keys.js").read_text("utf-8")
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
# Marks, embeddings and isolates are common in Arabic and Hebrew mail; an override is worth seeing.
_DIRECTIONS = str.maketrans(
    "\u202d\u202e", "\ufffd\ufffd", "\u061c\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069"
)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


SAFETY_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src {_digest(_STYLE)}; script-src {_digest(_SCRIPT)};"
        " img-src data:; connect-src 'self'; form-action 'self'; frame-ancestors 'none';"
        " base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Server": "mailfilter",
}


def page(request: web.Request, template: str, status: int = 200, **values: Any) -> web.Response:
    text = _templates.get_template(template).render(
        url=own_url(request), form_key=request.get(FORM_KEY, ""), **values
    )
    body = text.encode(errors="replace")
    return web.Response(body=body, status=status, content_type="text/html", charset="utf-8")


def problem(request: web.Request, status: int, cause: str) -> web.Response:
    if wants_json(request):
        headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
        return web.json_response({"error": cause}, status=status, headers=headers)
    return page(request, "problem.html", status, heading=HTTPStatus(status).phrase, cause=cause)


def redirect(path: str, status: int = 303) -> web.Response:
    return web.Response(status=status, headers={"Location": own_path(path)})


def own_path(path: str) -> str:
    """A page of ours, whatever a form or a link asked for."""
    return path if _OWN_PATH.fullmatch(path) else "/"


def own_url(request: web.Request) -> URL:
    """Without the receipt for a label, which is shown once."""
    return request.rel_url.without_query_params("done", "model", "was")


def wants_json(request: web.Request) -> bool:
    return request.path.startswith(("/api/", "/metrics"))


async def form_of(request: web.Request) -> dict[str, str]:
    return dict(parse_qsl((await request.read()).decode(errors="replace")))


def _moment(at: float) -> str:
    moment = datetime.fromtimestamp(at)
    if moment.date() == date.today():
        return f"{moment:%H:%M:%S}"
    return f"{moment.day} {moment:%b %H:%M}"


def _full_moment(at: float) -> str:
    return f"{datetime.fromtimestamp(at).astimezone():%Y-%m-%d %H:%M:%S %Z}"


def _percent(share: float) -> str:
    """Rounded down, so that it reaches neither certainty nor a threshold that it is below."""
    if share < 0.001 or share > 0.999:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{int(share * 100)}%" if 0.1 <= share <= 0.99 else f"{int(share * 1000) / 10}%"


def _undisguised(value: object) -> object:
    """Without the characters that reorder text, as by which "gpj.exe" reads "exe.jpg"."""
    return type(value)(value.translate(_DIRECTIONS)) if isinstance(value, str) else value


def _message_path(message_id: str, **query: object) -> str:
    return f"/messages/{message_id}" + (f"?{urlencode(query)}" if query else "")


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    finalize=_undisguised,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {"style": Markup(_STYLE), "script": Markup(_SCRIPT), "path_of": _message_path}
_templates.filters |= {
    "moment": _moment,
    "full_moment": _full_moment,
    "percent": _percent,
    "count": "{:,}".format,
}
