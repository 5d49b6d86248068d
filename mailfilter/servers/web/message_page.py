"""The page of one message: what became of it, why, and its text."""

from aiohttp import web

from mailfilter.servers.web.colouring import coloured
from mailfilter.servers.web.desk import Desk, number_in
from mailfilter.servers.web.rendering import Content, own_path
from mailfilter.service.review.explanation import decisions_for, explain_decision, explain_now
from mailfilter.service.review.fates import fate_of
from mailfilter.service.review.queue import next_to_label
from mailfilter.service.scanning.annotators import find

_CLUES = 30


def message_page(desk: Desk, request: web.Request) -> Content:
    """Of the decision with the number `decision`, or the one that `user` got, or the last one."""
    spam_filter, message = desk.spam_filter, desk.recall(request.match_info["id"])
    user = desk.user(request.query.get("user", ""))
    rows = desk.store.decisions.on_message(message.id)
    if (number := number_in(request.query, "decision")) not in rows:
        number = next(iter(decisions_for(spam_filter, message.id, user)), 0)
    if row := rows.get(number):
        explanation = explain_decision(spam_filter, message, number, row)
    else:
        explanation = explain_now(spam_filter, message, user)
    user, names = explanation.user, spam_filter.settings.category_models
    results = own_path(request.query.get("results", "/"))
    is_in_queue = results.startswith("/uncertain")
    return "message.html", {
        "id": message.id,
        "number": number,
        "explanation": explanation,
        "fate": row and fate_of(row),
        "other_decisions": {n: other for n, other in rows.items() if n != number},
        "label": desk.label_of(message.id),
        "own_label": user and desk.label_of(message.id, user),
        "mail": coloured(message.view, explanation.clues),
        "clues": [c for c in explanation.clues if any(map(str.isalnum, c.text))][:_CLUES],
        "categories": list(desk.categories.of(message, names, user)) if names else [],
        "fields": find(desk.scanner.pipeline.annotators, message.view, user).fields,
        "results": results,
        "is_in_queue": is_in_queue,
        "next": next_to_label(spam_filter, number, message.id),
    }
