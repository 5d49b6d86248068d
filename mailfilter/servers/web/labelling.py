"""A label or a category from a page: store it, then show a receipt with which it can be undone.

The receipt travels in the address that the browser is sent on to, so any worker can show it.
"""

from typing import NamedTuple
from urllib.parse import urlencode

from aiohttp import web

from mailfilter.servers.web.backend import Backend
from mailfilter.servers.web.rendering import form_of, redirect


class Receipt(NamedTuple):
    id: str
    subject: str
    model: str  # of categories; '' for spam and ham
    labels: list[str]
    earlier: str | None  # what an undo sends as the label; None after an undo


async def take_label(backend: Backend, request: web.Request) -> web.Response:
    """Several categories come one a line. No category takes the correction back."""
    form, message_id = await form_of(request), request.match_info["id"]
    model, label = form.get("model", ""), form.get("label", "")

    def learn() -> list[str]:
        message = backend.recall(message_id)
        earlier = backend.labels_of(message, model)
        if model:
            if "undoing" in form:  # first, or a category that the undone choice made would stay
                backend.categories.choose(model, message, [])
            backend.categories.choose(
                model, message, f"{form.get('kept', '')}\n{label}".splitlines()
            )
        else:
            backend.correct(message, label)
        return earlier if earlier or model else ["forget"]

    earlier = "\n".join(await backend.write(learn))
    receipt = {"done": message_id, "model": model}
    if "undoing" not in form:
        receipt["was"] = earlier
    back = form.get("back", "/")
    return redirect(f"{back}{'&' if '?' in back else '?'}{urlencode(receipt)}")


def receipt_for(backend: Backend, request: web.Request) -> Receipt | None:
    """It tells what is stored now, whatever the address claims."""
    if "done" not in request.query:
        return None
    try:
        message = backend.recall(request.query["done"])
    except web.HTTPNotFound:  # forgetting a label can leave nothing of an old message
        return None
    model = request.query.get("model", "")
    labels = backend.labels_of(message, model)
    return Receipt(message.id, message.view.subject, model, labels, request.query.get("was"))
