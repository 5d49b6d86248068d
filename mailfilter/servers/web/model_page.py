"""The page that says whether the filter works and who has taught it, and takes labels back."""

from aiohttp import web

from mailfilter.errors import InputError
from mailfilter.models.spam.labels import INFERRED
from mailfilter.servers.web.backend import Backend
from mailfilter.servers.web.rendering import Content, form_of, redirect
from mailfilter.service.review.teachers import forget_contradicted, teachers
from mailfilter.store.catalog import Kind

_DAYS_SHOWN = 31
_USERS_SHOWN = 50
_KINDS: tuple[Kind, ...] = ("category", "extraction")


def model_page(backend: Backend, _: web.Request) -> Content:
    store, days = backend.store, backend.store.review.history()
    sources, users = teachers(backend.spam_filter)
    return "model.html", {
        "since": days[0].date,
        "days": days[-_DAYS_SHOWN:],
        "total": sum(days[1:], days[0]),
        "sources": {source[:2]: source for source in sources},
        "users": users[:_USERS_SHOWN],
        "more_users": len(users[_USERS_SHOWN:]),
        "state": backend.spam_filter.status(),
        "settings": backend.spam_filter.settings,
        "database": store.database.name,
        "others": [(kind, each) for kind in _KINDS for each in store.catalog.entries(kind)],
    }


async def take_back(backend: Backend, request: web.Request) -> web.Response:
    """The contradicted labels of a `user`, or all that were inferred from an `origin`."""
    form, spam_filter = await form_of(request), backend.spam_filter
    if user := form.get("user"):
        await backend.write(lambda: forget_contradicted(spam_filter, user))
    elif (origin := form.get("origin")) in INFERRED:
        await backend.write(lambda: spam_filter.forget_all(None, origins=[str(origin)]))
    else:
        raise InputError("name a user, or a kind of inferred label")
    return redirect("/model#teachers")
