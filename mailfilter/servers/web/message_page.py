"""The page of one message: what became of it, why, and its text."""

from aiohttp import web

from mailfilter.servers.web.backend import Backend, number_in
from mailfilter.servers.web.colouring import coloured
from mailfilter.servers.web.rendering import Content, own_path
from mailfilter.service.review.explanation import decisions_for, explain_decision, explain_now
from mailfilter.service.review.fates import fate_of
from mailfilter.service.review.queue import label_queue
from mailfilter.service.scanning.annotators import find

_CLUES = 30


def message_page(backend: Backend, request: web.Request) -> Content:
    """Of the decision with the number `decision`, or the one that `user` got, or the last one."""
    spam_filter, user = backend.spam_filter, backend.user(request.query.get("user", ""))
    message = backend.recall(request.match_info["id"], user)
    key = message.id
    rows = backend.store.decisions.on_message(key)
    if (number := number_in(request.query, "decision")) not in rows:
        number = next(iter(decisions_for(spam_filter, key, user)), 0)
    if row := rows.get(number):
        explanation = explain_decision(spam_filter, message, number, row)
    else:
        explanation = explain_now(spam_filter, message, user)
    user, names = explanation.user, spam_filter.settings.category_models
    view, delivery = explanation.sample
    results = own_path(request.query.get("results", "/"))
    is_in_queue = results.startswith("/uncertain")
    to_label = (each for each in label_queue(spam_filter, number) if each[1].id != key)
    return "message.html", {
        "id": key,
        "number": number,
        "explanation": explanation,
        "delivery": delivery,
        "fate": row and fate_of(row),
        "other_decisions": [each for each in rows.items() if each[0] != number],
        "label": spam_filter.label_of(key),
        "own_label": user and spam_filter.label_of(key, user),
        "mail": coloured(view, explanation.clues),
        "clues": [c for c in explanation.clues if any(map(str.isalnum, c.text))][:_CLUES],
        "categories": list(backend.categories.of(message, names, user)) if names else [],
        "fields": find(backend.scanner.pipeline.annotators, view, user).fields,
        "results": results,
        "is_in_queue": is_in_queue,
        "next": next(to_label, None),
    }
