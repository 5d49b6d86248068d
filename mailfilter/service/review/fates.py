"""Say what became of a message, claiming no more than its transport could know."""

from mailfilter.store.decisions import AT_DELIVERY, DecisionRow

_OUTCOMES = {
    "delivered": "Delivered{marked}.",
    "accepted": "Left to the mail server{marked}. Its own log shows where it went from there.",
    "held": "Held in the mail server's queue, until an administrator releases or deletes it.",
    "deferred": "Not delivered yet: the sender was told to try again later.",
    "refused": "Refused by the next mail server, whatever the verdict. It was not delivered.",
}


def fate_of(row: DecisionRow) -> str:
    is_marked = row.verdict == "spam" and not row.reason.startswith("shadow mode")
    marked = ", marked as spam" if is_marked else ", not marked as spam"
    sentence = _OUTCOMES[row.outcome].format(marked=marked)
    if row.outcome == "refused" and row.action == "reject":
        sentence = "Refused as spam. The sending server was told so."
    elif row.position == AT_DELIVERY:
        sentence = f"Reached the mailbox{marked}."
    return sentence + (f" That was attempt {row.attempts}." if row.attempts > 1 else "")
