"""How `explain` prints an explanation."""

import click

from mailfilter.cli.moments import local_time
from mailfilter.cli.output import print_json, print_table, printable
from mailfilter.service.review.explanation import Explanation
from mailfilter.service.review.fates import fate_of

_CLUES_IN_JSON = 20


def print_explanation(name: str, explanation: Explanation, top: int | None, as_json: bool) -> None:
    if as_json:
        print_json({"source": name} | explanation.as_json(top or _CLUES_IN_JSON))
        return
    given, now = explanation.given.judgement, explanation.now
    whose = f" for {explanation.user}" if explanation.user else ""
    lines = [
        f"{name}: {given.verdict}{whose}, score {given.score:.3f},"
        f" probability {given.probability:.4f}"
    ]
    if row := explanation.decision:
        lines.append(f"{local_time(row.at)}  {fate_of(row)} {row.answer}".rstrip())
        if now.verdict != row.verdict and not row.override:
            lines.append(f"The model would now say {now.verdict}, with a score of {now.score:.3f}.")
    click.echo("\n".join(map(printable, lines)))
    reasons = [
        ("decided it" if share is None else f"{share:+z.3f}", sentence)
        for _, sentence, share in explanation.reasons
    ]
    rest = (f"{explanation.rest:+z.3f}", "Everything else.")
    print_table(["share>", "reason (plus is towards spam)"], [*reasons, rest])
    if top:
        clues = explanation.clues[:top]
        rows = [(f"{w:+.4f}", "spam" if w > 0 else "ham", where, text) for text, where, w in clues]
        rows.append(
            (f"{given.score - sum(c.weight for c in clues):+.4f}", "", "", "(all the rest)")
        )
        print_table(["weight>", "towards", "where", "clue"], rows)
