import pytest

from mailfilter.mail.sample import Sample
from mailfilter.mail.view import View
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
    for table in ("decisions", "decision_keys", "decision_views"):
        assert store.database.query(f"SELECT count(*) FROM {table}") == [(10,)]


def test_erasing_a_user_takes_their_mail_and_nobody_elses(store):
    add(
        store,
        decision(0, owner="ann@x.example"),
        decision(1, recipients=("bob@x.example", "Ann@X.example")),
        decision(2, sender="ann@x.example"),
        decision(3, author="Ann <ann@x.example>"),
        decision(4, recipients=("joann@x.example",)),
        decision(5, sender="ann@x.example.org"),
    )
    assert store.decisions.erase_user("") == 0
    assert store.decisions.erase_user("ann@x.example") == 4
    assert found(store) == [5, 4]
