"""What the spam model has learned, and what it is still waiting for."""

import time
from typing import Any

from mailfilter.mail.inputs.sources import LABELS
from mailfilter.models.spam.labels import CORRECTION, GIVEN, INFERRED
from mailfilter.models.spam.site import SiteModel
from mailfilter.service.spam.repository import Repository
from mailfilter.service.spam.settling import SETTLE_SECONDS, Settler
from mailfilter.settings import Settings
from mailfilter.store.journal import Journal


def status_of(
    journal: Journal, repository: Repository, settler: Settler, settings: Settings
) -> dict[str, Any]:
    counts = journal.counts()

    def by_label(*origins: str) -> dict[str, int]:
        return {
            label: sum(
                n for (_, origin, of), n in counts.items() if of == label and origin in origins
            )
            for label in LABELS
        }

    with repository.reading() as model:
        recipe, gives_verdicts = model.recipe, model.gives_verdicts()
    return {
        "labels": by_label(*GIVEN),
        "corrections": sum(by_label(CORRECTION).values()),
        "inferred": {origin: by_label(origin) for origin in INFERRED},
        "expired": journal.expired(),
        "mature": gives_verdicts,
        "waiting_for": None if gives_verdicts else _waiting_for(model, settler, settings),
        "last_correction_at": journal.last_correction_at(),
        "users": len({owner for owner, origin, _ in counts if owner and origin in GIVEN}),
        "recipe": {"learner": recipe.learner, "features": recipe.features},
        "needs_retrain": recipe != repository.configured_recipe(),
    }


def _waiting_for(model: SiteModel, settler: Settler, settings: Settings) -> str:
    shared, least = model.shared, model.tuning.mature_from
    if shared.is_mature:
        return (
            f"other users to confirm what {model.standings.teacher} has taught, by moving or"
            " answering mail; until then only that user gets verdicts"
        )
    wanted, keeps_mail = [], settings.decision_days > 0
    if shared.spam < least:
        wanted.append(f"{least - shared.spam} more spam, moved to Junk or given to `train`")
    if shared.ham < least:
        answered = "answered by users or " * (settings.learn_answered and keeps_mail)
        wanted.append(f"{least - shared.ham} more ham, {answered}given to `train`")
        if settings.learn_unmoved and keeps_mail and not settings.shadow:
            lacking = settler.inbox_mail_lacking(model, time.time() - SETTLE_SECONDS)
            wanted[-1] += (
                f" (or else {lacking} more messages left for a day in the inboxes of users who"
                " move mail)"
                if lacking
                else " (or else found in the inboxes of users who move mail, once there is spam)"
            )
    return ", and ".join(wanted)
