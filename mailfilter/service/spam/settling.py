"""Learn from scanned mail that nobody has moved, once people have had time to."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from math import ceil

from mailfilter.mail.sample import Sample
from mailfilter.models.spam.calibration import Sign
from mailfilter.models.spam.cold_start import first_ham, inbox_mail_needed
from mailfilter.models.spam.evidence import evidence_slots
from mailfilter.models.spam.labels import CORRECTION, UNMOVED
from mailfilter.models.spam.memory import mark_of
from mailfilter.models.spam.model import Lesson
from mailfilter.models.spam.site import SiteModel
from mailfilter.service.spam.draft import Draft, new_entry
from mailfilter.service.spam.learnable import is_learnable
from mailfilter.service.spam.relearning import with_labels
from mailfilter.service.spam.repository import Repository
from mailfilter.store.decisions import DecisionRow
from mailfilter.store.journal import Entry
from mailfilter.store.records import stored_sample
from mailfilter.store.store import Store

SETTLE_SECONDS = 86_400  # that people have to move a message

_SETTLED_UNTIL = "settled until"  # a counter, in microseconds
_PAGE = 64  # decisions a transaction, which holds up corrections and every worker's next scan
_MOST_FIRST_HAM = 1000
_MOST_LOOKED_AT = 20_000  # decisions, for the first ham


class Settler:
    def __init__(self, store: Store, repository: Repository) -> None:
        self._store, self._repository = store, repository

    def settle_some(self, before: float) -> Counter[str] | None:
        """The labels that it inferred from the next decisions; None if there is nothing to do."""
        with self._repository.reading() as model:
            is_mature = model.shared.is_mature
        if not is_mature:
            return self._start(model, before)
        del model  # or it would stay in memory beside one that a rebuild makes while we wait
        if not self._page(before):
            return None
        with self._repository.editing() as draft:
            if page := self._page(before):  # unless another worker was first
                self._learn(draft, page)
                self._advance(max(row.at for row in page.values()))
        return Counter(entry.label for entry in draft.added.values())

    def inbox_mail_lacking(self, model: SiteModel, before: float) -> int:
        """How much more must lie unmoved in watchers' inboxes before the first ham is taken."""
        needed = inbox_mail_needed(model.shared.spam, model.tuning)
        return max(needed - len(self._watched_inboxes(model, before)), 0)

    def _watched_inboxes(self, model: SiteModel, before: float) -> dict[int, DecisionRow]:
        """The latest unlabelled mail in the inboxes of those who move mail, one copy of each."""
        watchers = model.standings.watchers(before)
        rows = self._store.scanned.for_owners(watchers, before, _MOST_LOOKED_AT)
        usable = {r.id: n for n, r in rows.items() if _is_telling(r) and r.verdict != "spam"}
        numbers = sorted(usable.values())[-_MOST_FIRST_HAM:]
        labelled = self._store.journal.labels_on([rows[number].id for number in numbers])
        return {number: rows[number] for number in numbers if rows[number].id not in labelled}

    def _page(self, before: float) -> dict[int, DecisionRow]:
        after = self._store.counters.get(_SETTLED_UNTIL) / 1e6
        return self._store.scanned.between(after, before, _PAGE)

    def _advance(self, until: float) -> None:
        counters = self._store.counters
        counters.add(_SETTLED_UNTIL, max(ceil(until * 1e6) + 1 - counters.get(_SETTLED_UNTIL), 0))

    def _learn(self, draft: Draft, page: dict[int, DecisionRow]) -> None:
        copies: dict[str, dict[int, DecisionRow]] = {}
        for number, row in page.items():
            copies.setdefault(row.id, {})[number] = row
        labels = self._store.journal.labels_on(list(copies))
        samples = self._store.decisions.samples([min(rows) for rows in copies.values()])
        for key, rows in copies.items():
            sample = samples.get(min(rows))
            if sample and is_learnable(sample.view) and all(map(_is_telling, rows.values())):
                self._settle(draft, sample, list(rows.values()), labels.get(key, {}))

    def _settle(
        self,
        draft: Draft,
        sample: Sample,
        rows: Sequence[DecisionRow],
        labels: dict[str, tuple[str, str]],
    ) -> None:
        """`rows` are the decisions on one message, and `labels` what it has, by owner."""
        model, first = draft.model, rows[0]
        mark, is_watched = mark_of(sample, first.owner), False
        moved = {owner: label for owner, (label, origin) in labels.items() if origin == CORRECTION}
        for user, row in {row.owner: row for row in rows}.items():
            # Mail that a user's own label filed says nothing about the shared model.
            is_personal = model.standings.has_labels(user) and user not in moved
            if is_personal and self._repository.recall(user, mark):
                return
            if model.standings.is_watcher(user, row.at):
                is_watched |= row.verdict != "spam"
                if row.at > model.scoring_since and model.gives_verdicts(user):
                    draft.observe(row.score, _sign(row.verdict, moved.get(user)))
        if not labels:
            features = model.recipe.extract(sample.view)
            y = model.infer(features, evidence_slots(sample.delivery), mark, is_watched)
            # What lies in Junk is no ham: spam that was caught behind filler scores like it.
            if y > 0 or (y < 0 and all(row.verdict != "spam" for row in rows)):
                draft.add(_inferred(first, "spam" if y > 0 else "ham", sample), features)

    def _start(self, model: SiteModel, before: float) -> Counter[str] | None:
        """A site that has spam from moves, but too little ham, finds it in the movers' inboxes."""
        if model.shared.spam < model.tuning.mature_from or self.inbox_mail_lacking(model, before):
            return None
        found: Counter[str] = Counter()

        def label_first_ham() -> int:
            found["ham"] = self._label_first_ham(model, before)
            return found["ham"]

        return found if self._repository.rebuild(after=label_first_ham) else None

    def _label_first_ham(self, model: SiteModel, before: float) -> int:
        store, recipe = self._store, model.recipe
        if self.inbox_mail_lacking(model, before):  # another worker was first
            return 0
        rows = self._watched_inboxes(model, before)
        samples = {n: s for n, s in store.decisions.samples(rows).items() if is_learnable(s.view)}
        latest = store.journal.entries(store.journal.places()[-_MOST_FIRST_HAM:])
        given = (entry for entry in latest if entry.effect.step == "learn")
        lessons = [
            Lesson(each.key, each.features, each.y) for _, each in with_labels(given, recipe)
        ]
        unmoved = [recipe.extract(sample.view) for _, sample in sorted(samples.items())]
        chosen = compress(sorted(samples), first_ham(lessons, unmoved, recipe, model.tuning))
        entries = [_inferred(rows[number], "ham", samples[number]) for number in chosen]
        store.journal.append(entries)
        self._advance(before)
        return len(entries)


def _inferred(row: DecisionRow, label: str, sample: Sample) -> Entry:
    """It has the time of its decision, and so expires with it."""
    return new_entry(row.id, row.owner, label, UNMOVED, row.at, stored_sample(sample))


def _is_telling(row: DecisionRow) -> bool:
    """Whether the message reached a mailbox where the model's verdict put it.

    A reason means that something else decided: shadow mode, a rule, a fault.
    """
    return row.outcome in ("delivered", "accepted") and not row.reason and row.position != "web"


def _sign(verdict: str, moved_as: str | None) -> Sign:
    if verdict == "spam":
        return Sign.RESCUED if moved_as == "ham" else Sign.LEFT_IN_JUNK
    return Sign.JUNKED if moved_as == "spam" else Sign.LEFT_IN_INBOX
