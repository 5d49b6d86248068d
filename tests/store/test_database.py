"""The contract that both databases keep."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mailfilter.errors import InputError, StoreError
from mailfilter.store.catalog import Example
from mailfilter.store.store import Store
from tests.support.daemon import wait_until


def test_a_failed_transaction_keeps_nothing(store):
    with pytest.raises(StoreError, match="no_such_table"), store.transaction():
        store.counters.add("kept")
        store.database.execute("DELETE FROM no_such_table")
    with pytest.raises(KeyError), store.transaction():
        store.counters.add("kept")
        raise KeyError
    assert store.counters.get("kept") == 0


def test_writers_take_turns(store, location):
    def read_then_write(writer):
        for _ in range(20):
            with writer.transaction():
                value = writer.counters.get("n")
                writer.database.execute("DELETE FROM counters")
                writer.counters.add("n", value + 1)

    with Store(location) as other, ThreadPoolExecutor(4) as threads:
        list(threads.map(read_then_write, [store, store, other, other]))
    assert store.database.query("SELECT value FROM counters") == [(80,)]


def test_first_users_who_meet_all_get_the_schema(location):
    def use(_):
        with Store(location) as store:
            return store.counters.add("opened")

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(use, range(4))) == [1, 2, 3, 4]


def test_readers_do_not_wait_for_a_writer_nor_see_its_draft(store):
    with store.transaction(), ThreadPoolExecutor(1) as thread:
        store.counters.add("draft")
        assert thread.submit(store.database.query, "SELECT * FROM counters").result(30) == []


def test_a_snapshot_and_a_stream_do_not_see_later_commits(store):
    store.catalog.put_examples("category", "m", [Example(str(n), n) for n in range(30)])
    clear = threading.Thread(target=store.catalog.clear_examples, args=("category", "m"))
    examples = store.catalog.examples("category", "m")
    assert next(examples).record == 0
    with store.database.snapshot():
        assert store.catalog.example("category", "m", "7")
        clear.start()
        clear.join()
        assert store.catalog.example("category", "m", "7")
    assert [example.record for example in examples] == list(range(1, 30))
    assert store.catalog.example("category", "m", "7") is None


def test_a_stream_can_feed_a_write_in_the_same_transaction(store):
    with store.transaction():
        store.catalog.put_examples("category", "a", [Example(str(n), n) for n in range(700)])
        store.catalog.put_examples("extraction", "b", store.catalog.examples("category", "a"))
    assert [each.record for each in store.catalog.examples("extraction", "b")] == list(range(700))


def test_a_watched_answer_follows_own_commits_at_once_and_others_soon(store, location):
    with Store(location) as other:
        assert store.catalog.revision("category", "m") is None
        assert other.catalog.revision("category", "m") is None
        for _ in range(10):
            revision = store.catalog.save("category", "m", {}, b"model")
            assert store.catalog.revision("category", "m") == revision
        wait_until(lambda: other.catalog.revision("category", "m") == revision)


def test_values_and_order_are_the_same_on_both_databases(store):
    for name in ("b", "a", "B", "é"):
        store.catalog.save("category", name, {"n": 1}, b"\0\xff")
    assert [entry.name for entry in store.catalog.entries("category")] == ["B", "a", "b", "é"]
    assert store.catalog.load("category", "a")[1] == b"\0\xff"
    ((total, mean),) = store.database.query("SELECT sum(revision), avg(revision) FROM named_models")
    assert (type(total), total, type(mean), mean) == (int, 10, float, 2.5)


def test_a_deleted_model_takes_its_examples_along(store):
    store.catalog.save("category", "m", {}, b"")
    store.catalog.put_examples("category", "m", [Example("1", "a", "ann"), Example("2", "b")])
    assert store.catalog.erase_owner("ann") == [("category", "m")]
    assert list(store.catalog.examples("category", "m")) == [Example("2", "b")]
    store.catalog.delete("category", "m")
    assert list(store.catalog.examples("category", "m")) == []
    with pytest.raises(InputError, match="no category model is named 'm'"):
        store.catalog.load("category", "m")


def test_a_database_from_a_newer_version_is_refused(store, location):
    store.database.execute(
        "INSERT INTO mailfilter_migrations VALUES ('9999_future')"
        if "://" in location
        else "UPDATE _sqlite_migrations SET name = '9999_future' WHERE name LIKE '0001%'"
    )
    with pytest.raises(StoreError, match="newer mailfilter"):
        Store(location)
