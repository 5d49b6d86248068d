from contextlib import closing
from unittest.mock import patch

import pytest

from mailfilter.mail.reader import Message
from mailfilter.mail.sample import Sample
from mailfilter.mail.view import View
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.service.upkeep import erase_user
from mailfilter.settings import Settings
from mailfilter.store.decision_row import DecisionRow, cells_of
from mailfilter.store.decisions import AT_DELIVERY
from mailfilter.store.migrations import MIGRATIONS
from mailfilter.store.store import Store, open_database
from tests.support.decisions import decision


def add(store, *rows):
    store.decisions.add([(row, Sample(View(text=f"text of {row.subject}"))) for row in rows])


def found(store, **criteria):
    return [int(row.id, 16) for row in store.decisions.search(**criteria)]


def test_a_decision_comes_back_as_it_was_stored(store):
    row = decision(
        recipients=("a@x.example", "b@x.example"),
        subject="Tab\t, back\\slash, 価格 \\N",
        findings={"categories": {"topic": ["billing"]}},
    )
    add(store, row, decision(1, recipients=()))
    assert store.decisions.latest(row.id) == row
    assert store.decisions.sample(row.id) == Sample(View(text=f"text of {row.subject}"))
    assert store.decisions.search(limit=1) == [decision(1, recipients=())]
    assert store.decisions.latest("unknown\0") is None
    assert store.decisions.sample("unknown") is None


def test_text_that_no_column_can_hold_does_not_lose_the_batch(store):
    add(store, decision(subject="a\0b\udcff", sender="\udc80@x.example", recipients=("r\0",)))
    (row,) = store.decisions.search(sender="\udc80@")
    assert (row.subject, row.recipients) == ("ab?", ("r",))


def test_the_latest_decision_can_be_asked_for_by_owner(store):
    add(store, decision(owner="ann@x.example"), decision(owner="bob@x.example"))
    assert store.decisions.latest(decision().id).owner == "bob@x.example"
    assert store.decisions.latest(decision().id, "ann@x.example").owner == "ann@x.example"


def test_search_finds_parts_of_addresses_in_any_letter_case(store):
    add(
        store,
        decision(0, sender="News@Shop.example", verdict="spam"),
        decision(1, author="ÉLAN Shop <hi@elan.example>", recipients=("a@x.test", "Bob@x.test")),
        decision(2, sender="under_score@x.example"),
    )
    assert found(store) == [2, 1, 0]
    assert found(store, sender=" shop") == [1, 0]
    assert found(store, sender="élan s") == [1]
    assert found(store, sender="shop", verdict="spam") == [0]
    assert found(store, recipient="BOB@") == [1]
    assert found(store, queue_id="4q00000002") == [2]
    assert found(store, since=decision(1).at) == [2, 1]
    assert found(store, sender=None, verdict="", limit=2) == [2, 1]


@pytest.mark.parametrize(("text", "expected"), [("_", [1]), ("%", []), ("\\", []), ("' OR '", [])])
def test_what_is_searched_for_is_only_text(store, text, expected):
    add(store, decision(0), decision(1, sender="under_score@x.example"))
    assert found(store, sender=text) == expected


def test_expiry_takes_only_the_old_and_all_that_belongs_to_them(store):
    add(store, *(decision(number) for number in range(4500)))
    assert store.decisions.expire(decision(4490).at) == 4490
    assert found(store) == list(range(4499, 4489, -1))
    assert store.decisions.count() == 10
    for table in ("decisions", "decision_keys", "decision_views"):
        assert store.database.query(f"SELECT count(*) FROM {table}") == [(10,)]


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("invoice", [1, 0]),
        ("overdue INVOICE shop", [0]),
        ("bob@", [1, 0]),
        ("Bob Miller <BOB@x.test>", [1, 0]),
        ('"News, Shop" <news@shop.example>,', [0]),
        ("mailto:news@shop.example", [0]),
        ("sales@x.test carol@", [2]),
        ("4q00000001", [1]),
        (f"X-Mailfilter-Id: {decision(2).id.upper()}", [2]),
        ("Message-ID: <Unique.7@mail.example>", [3]),
        ("СЧЁТ", [2]),
        ("ΤΙΜΟΛΟΓΙΟΣ", [2]),
        ("STRASSE", [2]),
        ("istanbul ıspanak", [2]),
        ("发票", [2]),
        ("invoice 发票", []),
    ],
)
def test_one_box_finds_mail_by_whatever_is_remembered(store, search, expected):
    foreign = "Счёт τιμολόγιος Straße İSTANBUL ISPANAK 您的发票已到"
    add(
        store,
        decision(
            0, subject="Invoice overdue", sender="news@shop.example", recipients=("bob@x.test",)
        ),
        decision(1, subject="Re: invoice", recipients=("a@x.test", "bob+shop@x.test")),
        decision(2, subject=foreign, recipients=("sales@x.test",), owner="carol@x.test"),
    )
    store.decisions.add([(decision(3), Sample(View("message-id: <unique.7@mail.example>\n")))])
    assert found(store, search=search) == expected


def test_a_named_field_is_searched_alone(store):
    add(
        store,
        decision(0, sender="word@x.test"),
        decision(1, recipients=("word@x.test",), outcome="refused"),
        decision(2, subject="A  Word@x.test here"),
    )
    for number, field in enumerate(("sender", "recipient", "subject")):
        assert found(store, **{field: "word@"}) == [number]
    assert found(store, subject="a word") == [2]
    assert found(store, outcome="refused") == [1]
    assert found(store, since=decision(1).at, until=decision(2).at) == [1]


@pytest.mark.parametrize("together", [1, 2, 4])
def test_retries_of_one_message_are_one_decision(store, together):
    attempts = [decision(outcome="deferred")] * 3 + [decision(outcome="delivered")]
    for start in range(0, 4, together):
        add(store, *attempts[start : start + together])
    assert store.decisions.search() == [decision(outcome="delivered", attempts=4)]
    assert store.decisions.count() == 1
    add(store, decision(outcome="delivered"))  # sent anew, not retried
    assert store.decisions.count() == 2


def test_a_deferred_recipient_stays_until_their_own_retry(store):
    def fates():
        return [(*row.recipients, row.outcome, row.attempts) for row in store.decisions.search()]

    add(store, decision(outcome="deferred", recipients=("a", "b")))
    add(store, decision(outcome="delivered", recipients=("a",)))
    assert fates() == [("a", "delivered", 2), ("b", "deferred", 1)]
    add(store, decision(outcome="refused", recipients=("b",)))
    assert fates() == [("b", "refused", 2), ("a", "delivered", 2)]


def test_decisions_of_the_first_format_are_found_and_counted(location, monkeypatch):
    old = [decision(0, subject="СЧЁТ", recipients=("bob+a@x.test",)), decision(1, action="reject")]
    columns = ("seq", *DecisionRow._fields[: DecisionRow._fields.index("outcome")])
    first = next(iter(MIGRATIONS.items()))
    with patch.dict(MIGRATIONS, [first], clear=True), closing(open_database(location)) as database:
        cells = [(n, *cells_of(row))[: len(columns)] for n, row in enumerate(old, 1)]
        database.insert("decisions", columns, cells)
    with Store(location) as store:
        assert store.decisions.search(search="счёт bob@") == [old[0]]
        assert found(store, outcome="refused") == [1]
        assert store.decisions.count() == 2


def test_erasing_a_user_takes_their_mail_and_nobody_elses(store):
    settings = Settings(user_aliases=("sales@x.example=ann@x.example",))
    hers = [
        decision(0, owner="ann@x.example"),
        decision(1, recipients=("bob@x.example", "Ann@X.example")),
        decision(2, sender="ann+lists@x.example"),
        decision(3, author='"Ann, A." <Ann+Shop@x.example>'),
        decision(4, recipients=("bob@x.example", "ann+shop@x.example")),
        decision(5, recipients=("bob@x.example", "sales@x.example")),
        # Aliases that we were never told of: the first was delivered to her, the second she moved.
        decision(6, recipients=("bob@x.example", "team@x.example")),
        decision(6, position=AT_DELIVERY, owner="ann@x.example", recipients=("ann@x.example",)),
        decision(7, recipients=("info@x.example",)),
    ]
    others = [
        decision(8, recipients=("joann@x.example",)),
        decision(9, sender="ann@x.example.org"),
        decision(1, owner="bob@x.example", recipients=("bob@x.example",)),
        decision(6, position=AT_DELIVERY, owner="bob@x.example", recipients=("bob@x.example",)),
    ]
    add(store, *hers, *others)
    store.decisions.add([(decision(10, recipients=()), Sample(View("cc: ann@x.example\n")))])
    SpamFilter(store, settings).correct(
        Message(decision(7).id, View(text="Hello")), "spam", "ann@x.example"
    )
    assert erase_user(SpamFilter(store, settings), "ann@x.example").decisions == len(hers) + 1
    assert store.decisions.search() == others[::-1]
    assert store.decisions.count() == len(others)
