import time

import pytest
from playwright.sync_api import expect

from mailfilter.mail.sample import Delivery, Sample
from mailfilter.mail.view import View
from mailfilter.store.store import Store
from tests.support import mails
from tests.support.command import run, run_json
from tests.support.decisions import decision


@pytest.fixture
def store(daemon):
    with Store(str(daemon.db)) as opened:
        opened.decisions.expire(float("inf"))
        yield opened


def test_the_totals_are_those_of_the_list_and_of_status(page, daemon, store):
    ages = {"ann@example.test": 13.9, "gone@example.test": 2, "bob@example.test": 20}
    for number, (user, days) in enumerate(ages.items()):
        row = decision(number, at=time.time() - days * 86400, recipients=(user,))
        store.decisions.add([(row, Sample(View()))])
    run("--db", daemon.db, "feedback", "forget", "--user", "gone@example.test")
    assert run_json("--db", daemon.db, "status")[0]["decisions"] == 2
    page.goto("/")
    expect(page.locator("h1")).to_have_text("2 decisions")
    page.goto("/model")
    expect(page.locator("#decisions")).to_have_text("2")
    expect(page.locator("#errors")).to_contain_text("Not known")


def test_each_copy_of_a_message_shows_its_own_sender_checks(client, store):
    view, results = View(), ("softfail", "neutral")
    row = decision(at=time.time())
    store.decisions.add([(row, Sample(view, Delivery(spf=result))) for result in results])
    for number, result in zip(sorted(store.decisions.on_message(row.id)), results, strict=True):
        assert f"<bdi>{result}</bdi>" in client.request(f"/messages/{row.id}", decision=number).text


def test_a_contradicted_users_labels_are_shown_and_taken_back(page, client, arrive, store):
    for seed in range(900, 903):
        key = arrive(mails.message("spam", seed), user="tidy@example.test")
        client.api("feedback", {"id": key, "label": "ham", "user": "tidy@example.test"})
    client.api("feedback", {"id": key, "label": "spam", "user": "right@example.test"})
    client.api("feedback", {"id": key, "label": "spam"})
    sound = arrive(mails.message("spam", 903), user="tidy@example.test")
    client.api("feedback", {"id": sound, "label": "spam", "user": "tidy@example.test"})
    page.goto("/model")
    expect(page.locator("#errors")).to_contain_text("3 ham called spam")
    first = page.locator("#users tbody tr").first
    expect(first).to_contain_text("tidy@example.test")
    expect(first.locator("td")).to_have_text(["1", "3", "3", "1"])
    assert client.api("status")["contradicted_users"][0]["user"] == "tidy@example.test"
    first.get_by_text("Take back").click()
    first.get_by_role("button").click()
    tidy = page.locator("#users tbody tr", has_text="tidy@")
    expect(tidy.locator("td")).to_have_text(["1", "0", "0", "0"])
    expect(page.locator("#users")).to_contain_text("right@")
    expect(page.locator("#decisions")).to_have_text("4")
