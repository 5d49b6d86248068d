import pytest

import mailfilter
from mailfilter.mail.sample import Sample
from mailfilter.mail.view import View
from mailfilter.models.spam.labels import Effect
from mailfilter.service.spam import repository
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings.loading import load_settings
from mailfilter.store.journal import BULK, CORRECTION, Entry
from mailfilter.store.records import stored_sample
from tests.support.mails import message


def entry(key, label, origin=BULK, owner=""):
    return Entry(
        key,
        owner,
        label,
        origin,
        1.5,
        Effect("learn", 0.25, 1.0),
        stored_sample(Sample(View(text="é\0"))),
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


def test_a_reader_gives_up_its_model_only_for_a_rebuilt_one_that_is_sound(location, store):
    probe = message("spam", 999)
    with mailfilter.open(location) as reader:
        reader.train((message(k, seed), k) for seed in range(30) for k in ("spam", "ham"))
        before, other = reader.classify(probe), SpamFilter(store, load_settings(db=location))
        other.forget_all(None)
        ruin = "UPDATE model_pieces SET data = ? WHERE seq = ?"
        store.database.execute(ruin, [b"PK", store.weights.version()])
        assert reader.classify(probe) == before and before.verdict == "spam"
        other.retrain()
        assert reader.classify(probe).verdict == "unsure"


def test_a_reader_follows_deltas_and_the_snapshots_that_replace_them(location, store, monkeypatch):
    monkeypatch.setattr(repository, "_MOST_DELTAS", 3)
    probe = message("spam", 999)
    with mailfilter.open(location) as writer:
        for seed in range(9):
            label = ("spam", "ham")[seed % 2]
            writer.learn(message(label, seed), label)
            with mailfilter.open(location) as reader:
                assert reader.classify(probe) == writer.classify(probe)
    assert store.database.query("SELECT count(*) FROM model_pieces WHERE role = 'delta'") == [(0,)]


@pytest.mark.parametrize("writer", ["ann", ""])
def test_one_owners_labels_never_push_out_anothers(store, writer):
    store.journal.append(entry(f"site {n}", "ham") for n in range(30))
    store.journal.append(entry(f"bob {n}", "spam", owner="bob") for n in range(4))
    store.journal.append(entry(f"ann {n}", "ham", CORRECTION, "ann") for n in range(100))
    store.journal.append(entry(f"unmoved {n}", "ham", "unmoved", "bob") for n in range(45))
    assert store.journal.expire(40, writer) == 94
    assert store.journal.counts() == {
        ("", BULK, "ham"): 30,
        ("bob", BULK, "spam"): 4,
        ("ann", CORRECTION, "ham"): 6,
        ("bob", "unmoved", "ham"): 40,
    }


def test_a_user_keeps_a_share_of_a_journal_that_the_site_has_filled(store):
    store.journal.append(entry(f"site {n}", "ham") for n in range(40))
    store.journal.append(entry(f"ann {n}", "spam", CORRECTION, "ann") for n in range(5))
    assert store.journal.expire(40, "ann") == 3
    assert store.journal.counts() == {("", BULK, "ham"): 40, ("ann", CORRECTION, "spam"): 2}
