import pytest

import mailfilter
from mailfilter.mail.sample import Sample
from mailfilter.mail.view import View
from mailfilter.store import weights
from mailfilter.store.journal import BULK, CORRECTION, Entry
from mailfilter.store.records import stored_sample
from tests.support.mails import message


def entry(key, label, origin=BULK, owner=""):
    return Entry(
        key, owner, label, origin, 1.5, [0.25, 1.0, True], stored_sample(Sample(View(text="é\0")))
    )


def test_entries_come_back_whole_and_in_order(store):
    entries = [entry("b", "spam"), entry("a", "ham"), entry("b", "ham", CORRECTION, "ann")]
    store.journal.append(entries)
    assert list(store.journal.entries()) == entries
    assert store.journal.get("b", "ann") == entries[2] and not store.journal.get("a", "ann")
    assert store.journal.sample("a") == Sample(View(text="é\0"))


@pytest.mark.parametrize(
    ("keep", "left"), [(6, "c1 s1 h1 h2 h3 c2"), (5, "c1 s1 h2 h3 c2"), (2, "c1 c2"), (1, "c2")]
)
def test_the_larger_classs_oldest_bulk_labels_expire_first_and_corrections_last(store, keep, left):
    store.journal.append(
        entry(key, "spam" if key == "s1" else "ham", CORRECTION if key[0] == "c" else BULK)
        for key in "c1 s1 h1 h2 h3 c2".split()
    )
    assert store.journal.expire(keep) == 6 - keep == sum(store.journal.expired().values())
    assert [each.id for each in store.journal.entries()] == left.split()


def test_a_reader_follows_deltas_and_the_snapshots_that_replace_them(location, store, monkeypatch):
    monkeypatch.setattr(weights, "_MAX_DELTAS", 3)
    probe = message("spam", 999)
    with mailfilter.open(location) as writer:
        for seed in range(9):
            label = ("spam", "ham")[seed % 2]
            writer.learn(message(label, seed), label)
            with mailfilter.open(location) as reader:
                assert reader.classify(probe) == writer.classify(probe)
    assert store.database.query("SELECT count(*) FROM model_pieces WHERE role = 'delta'") == [(0,)]


def test_reordering_moves_the_named_entries_and_leaves_the_others_between_them(store):
    entries = [entry("a", "spam"), entry("c", "ham", CORRECTION), entry("b", "ham")]
    store.journal.append(entries)
    first, last = (place.number for place in store.journal.order("") if place.origin == "bulk")
    with store.transaction():
        store.journal.reorder({first: last, last: first})
    assert list(store.journal.entries()) == entries[::-1]
