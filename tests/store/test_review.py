import time
from datetime import date, datetime, timedelta

from mailfilter.mail.sample import Sample
from mailfilter.mail.view import View
from mailfilter.models.spam.labels import Effect
from mailfilter.store.journal import BULK, CORRECTION, Entry
from mailfilter.store.records import stored_sample
from mailfilter.store.review import Day
from tests.support.decisions import decision


def label(number, name, owner="", origin=CORRECTION):
    return Entry(
        decision(number).id,
        owner,
        name,
        origin,
        time.time(),
        Effect(),
        stored_sample(Sample(View())),
    )


def test_the_least_certain_unlabelled_messages_come_first(store):
    rows = [
        decision(0, probability=0.3),
        decision(1, probability=0.9999, verdict="spam"),
        decision(2, probability=0.55, verdict="unsure"),
        decision(2, probability=0.55, verdict="unsure", owner="bob@x.example"),
        decision(3, probability=0.5, verdict="unsure"),
        decision(4, probability=0.9999, verdict="unsure"),
    ]
    store.decisions.add([(row, Sample(View())) for row in rows])
    store.journal.append([label(3, "ham")])
    offered = store.decisions.numbered(store.review.uncertain(10)).values()
    assert [int(row.id, 16) for row in offered] == [2, 2, 4, 0]
    assert store.review.uncertain(10, after=4) == [6, 1, 3, 4]
    assert store.review.uncertain(10, after=5) == [3, 4, 6, 1]
    assert store.review.uncertain(3) == [4, 6]


def test_an_error_is_a_verdict_that_its_owner_or_the_site_contradicted(store):
    today, yesterday = date.today(), date.today() - timedelta(1)
    noon = datetime.fromisoformat(f"{yesterday}T12:00").timestamp()
    verdicts = ["spam", "spam", "ham", "ham", "unsure", "ham", "ham"]
    rows = [decision(n, at=noon, verdict=v, owner="ann") for n, v in enumerate(verdicts)]
    for batch in (rows[:3], rows[3:], [decision(9, at=noon - 9 * 86400)]):
        store.decisions.add([(row, Sample(View())) for row in batch])
    store.journal.append(
        [
            label(0, "ham"),
            label(1, "spam"),
            label(2, "spam", "ann"),
            label(3, "spam", "bob"),
            label(4, "spam"),
            label(5, "spam", origin=BULK),
        ]
    )
    first, *between, second, last = store.review.history()
    assert (first, last) == (Day(yesterday - timedelta(9), ham=1), Day(today))
    assert second == Day(yesterday, spam=2, unsure=1, ham=4, false_alarms=1, misses=1)
    assert [day.messages for day in between] == [0] * 8
