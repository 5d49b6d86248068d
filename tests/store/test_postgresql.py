"""What only a database across a network has to get right."""

import asyncio
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from mailfilter.errors import StoreError
from mailfilter.store.postgresql import watcher
from mailfilter.store.store import Store
from tests.support.command import run
from tests.support.daemon import wait_until
from tests.support.postgresql import PASSWORD


@pytest.fixture
def location(url):
    return url


def checks_before_a_message(store):
    return store.weights.version(), store.rules.revision(), store.catalog.revision("category", "m")


def can_write(store):
    with suppress(StoreError):
        return store.counters.add("writes")


def test_a_change_is_pushed_to_other_hosts_without_polling(location, monkeypatch):
    monkeypatch.setattr(watcher, "_HEARTBEAT_SECONDS", 3600)
    with Store(location) as here, Store(location) as there:
        assert checks_before_a_message(there) == (0, 0, None)
        here.weights.append_delta(b"delta")
        here.rules.put(["x.example"], "deny")
        here.catalog.save("category", "m", {}, b"")
        wait_until(lambda: checks_before_a_message(there) == (1, 1, 1))


def test_a_stopped_server_fails_writes_clearly_and_is_used_again_later(store, postgresql):
    store.weights.append_delta(b"delta")
    before = checks_before_a_message(store)
    with postgresql.stopped():
        assert checks_before_a_message(store) == before
        with pytest.raises(StoreError, match=r"database postgresql://127\.0\.0\.1:\d+/site"):
            store.counters.add("writes")
    wait_until(lambda: can_write(store))
    assert store.counters.get("writes") == 1


def test_a_hung_server_holds_up_neither_the_event_loop_nor_a_writer(store, postgresql):
    async def on_the_loop():
        assert checks_before_a_message(store) == before
        for _ in range(100):
            with pytest.raises(StoreError, match="does not answer"):
                list(store.weights.parts_after(0))

    before = checks_before_a_message(store)
    with ThreadPoolExecutor(1) as thread, postgresql.frozen():
        writing = thread.submit(store.counters.add, "writes")
        asyncio.run(on_the_loop())
        assert isinstance(writing.exception(60), StoreError)
        assert checks_before_a_message(store) == before
    wait_until(lambda: can_write(store))
    assert store.counters.get("writes") == 1


def end_sessions(postgresql):
    postgresql.execute(
        "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity"
        " WHERE application_name = 'mailfilter'"
    )


def test_a_connection_that_died_while_idle_costs_no_write(store, postgresql):
    store.counters.add("writes")
    end_sessions(postgresql)
    assert store.counters.add("writes") == 2


def test_a_transaction_that_loses_its_connection_does_not_go_on_with_another(store, postgresql):
    with pytest.raises(StoreError), store.transaction():
        store.counters.add("first half")
        end_sessions(postgresql)
        assert not can_write(store)
        assert not can_write(store)
    assert store.database.query("SELECT * FROM counters") == []


@pytest.mark.parametrize(
    ("password", "cause"),
    [
        ("hush-wrong", "password authentication failed"),
        ("hush@hush", "%40"),
        ("hush/hush", "%2F"),
        ("hush%hush", "%25"),
        ("hush/a?hush", "not of the form"),
    ],
)
def test_no_failure_shows_the_password(location, password, cause):
    url = location.replace(PASSWORD, password)
    with pytest.raises(StoreError, match=cause) as failure:
        Store(url)
    assert "hush" not in "".join(traceback.format_exception(failure.value))


def test_an_encoding_that_cannot_hold_mail_is_refused(postgresql):
    with pytest.raises(StoreError, match="UTF8"):
        Store(postgresql.new_database("ENCODING 'LATIN1' TEMPLATE template0"))


def test_a_missing_driver_and_an_unknown_scheme_are_named(location, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "mailfilter.store.postgresql.database", raising=False)
    assert "[postgresql] extra" in run("--db", location, "status", status=1).stderr
    said = run("--db", location.replace("postgresql", "mysql"), "status", status=1).stderr
    assert "starts with postgresql://" in said
    assert PASSWORD not in said
