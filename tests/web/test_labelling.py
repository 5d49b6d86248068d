"""Giving labels in Chromium: only what was meant is stored, and nothing is lost."""

import random
import string

import pytest
from playwright.sync_api import expect

from mailfilter.store.store import Store
from tests.support import mails
from tests.support.command import run
from tests.support.http import TOKEN
from tests.web.conftest import OWNER

INVOICE = "invoice budget contract " * 5


def puzzle(subject, seed=None):
    """In words that the model has never seen."""
    draw = random.Random(seed or subject)
    words = ("".join(draw.choices(string.ascii_lowercase, k=7)) for _ in range(40))
    return f"Subject: {subject}\r\n\r\n{' '.join(words)}\r\n".encode()


@pytest.fixture
def labels(daemon, page):
    """The site's labels on some messages, once the page has sent all that it was given."""

    def stored(*keys):
        page.evaluate("sending")
        with Store(str(daemon.db)) as store:
            return [(entry := store.journal.get(key, "")) and entry.label for key in keys]

    return stored


@pytest.fixture
def empty_queue(daemon):
    with Store(str(daemon.db)) as store:
        store.decisions.expire(float("inf"))


def keys(page, *pressed):
    for key in pressed:
        page.keyboard.press(key)


def test_quick_keys_label_one_row_each_and_are_undone_in_turn(page, arrive, labels):
    second, first = (arrive(puzzle(f"quick {n}")) for n in range(2))
    page.goto("/?search=quick")
    page.evaluate("window.notReloaded = true")
    keys(page, *"jshs")  # the last has no row left
    assert labels(first, second) == ["spam", "ham"]
    keys(page, *"kku")
    assert labels(first, second) == ["spam", None]
    expect(page.locator("li:focus-within")).to_contain_text("quick 0")
    keys(page, *"khu")
    assert labels(first, second) == ["spam", None]
    keys(page, "u")
    assert labels(first, second) == [None, None]
    assert page.evaluate("window.notReloaded")


def test_the_focus_is_the_only_cursor(page, arrive, labels):
    lower, upper = (arrive(puzzle(f"cursor {n}")) for n in range(2))
    page.goto("/?search=cursor")
    keys(page, "j", "Tab", "Tab", "Tab", "s")
    assert labels(upper, lower) == [None, "spam"]


def test_the_queue_shows_the_text_and_drops_what_is_no_longer_in_doubt(
    page, arrive, labels, empty_queue
):
    for n in range(3):
        arrive(puzzle(f"campaign {n}", seed="one campaign"))
    arrive(puzzle("something else"))
    page.goto("/uncertain")
    expect(page.locator("#left")).to_have_text("4 left to label")
    row = page.locator("li", has_text="campaign 1")
    expect(row).to_contain_text(puzzle("", "one campaign").split()[1].decode())
    row.get_by_role("button", name="Spam").click()
    expect(page.locator("#left")).to_have_text("1 left to label")
    expect(page.locator("li:not(.settled) .subject")).to_have_text(["something else"])
    keys(page, "u")
    expect(page.locator("#left")).to_have_text("4 left to label")


def test_messages_are_labelled_one_after_another_from_any_place(page, arrive, labels, empty_queue):
    ids = {f"walk {n}": arrive(puzzle(f"walk {n}")) for n in range(4)}
    page.goto("/uncertain")
    order = page.locator(".subject").all_inner_texts()
    page.locator(".subject").nth(1).click()
    page.wait_for_load_state()
    keys(page, "s", "h")  # too soon to be meant for the next message
    expect(page.locator("h1")).to_have_text(order[2])
    assert labels(*map(ids.get, order)) == [None, "spam", None, None]
    keys(page, "n")
    expect(page.locator("h1")).to_have_text(order[3])
    keys(page, "u")
    expect(page.locator("h1")).to_have_text(order[1])
    assert labels(*map(ids.get, order)) == [None] * 4


def test_labels_given_after_the_login_ended_are_stored_after_a_new_one(page, arrive, labels):
    second, first = (arrive(puzzle(f"late {n}")) for n in range(2))
    page.goto("/?search=late")
    page.context.clear_cookies()
    page.evaluate("document.querySelectorAll('button.spam').forEach(button => button.click())")
    expect(page.get_by_role("dialog")).to_contain_text("not stored yet")
    page.get_by_label("Token").fill(TOKEN)
    keys(page, "Enter")
    assert labels(first, second) == ["spam", "spam"]

    page.context.clear_cookies()
    page.get_by_role("button", name="Ham").first.click()
    expect(page.get_by_role("dialog")).to_be_visible()
    keys(page, "Escape")
    expect(page.get_by_role("alert")).to_contain_text("“late 1” may not be stored")


def test_without_the_script_a_late_label_is_stored_too(browser, daemon, arrive, labels):
    key = arrive(puzzle("no script"))
    with browser.new_context(java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto(f"http://{daemon.address('web')}/messages/{key}")
        for button in ("Spam", "Undo"):
            plain.get_by_label("Token").fill(TOKEN)
            plain.get_by_role("button", name="Log in").click()
            expect(plain.get_by_role("button", name=button)).to_be_visible()
            context.clear_cookies()
            plain.get_by_role("button", name=button).click()
        with Store(str(daemon.db)) as store:
            assert store.journal.get(key, "").label == "spam"


def test_undo_takes_back_a_category_and_leaves_the_label(page, arrive, labels):
    key = arrive(mails.message("ham", 701, words=0, extra=INVOICE))
    page.goto(f"/messages/{key}")
    card = page.locator("aside section", has_text="folders")
    expect(card).to_contain_text("Best guess: billing")
    keys(page, "h")
    assert labels(key) == ["ham"]
    keys(page, "2")
    expect(card.locator("[aria-pressed=true]")).to_have_text("events")
    card.get_by_label("New category").fill("travel")
    keys(page, "Enter")
    expect(card.locator("[aria-pressed=true]")).to_have_text("travel")
    keys(page, "u")
    expect(card.locator(".categories button")).to_have_text(["billing", "events", "(none)"])
    expect(card.locator("[aria-pressed=true]")).to_have_text("events")
    keys(page, "u")
    expect(card).to_contain_text("Best guess: billing")
    assert labels(key) == ["ham"]


def test_a_multi_label_model_takes_several_categories(page, arrive):
    page.goto(f"/messages/{arrive(mails.message('ham', 702))}")
    card = page.locator("aside section", has_text="tags")
    for name, chosen in (("events", 1), ("urgent", 2), ("events", 1)):
        card.get_by_role("button", name=name).click()
        expect(card.locator("[aria-pressed=true]")).to_have_count(chosen)
    expect(card.locator("[aria-pressed=true]")).to_have_text("urgent")


def test_a_category_goes_to_the_model_that_filed_the_mail(page, arrive, daemon):
    raw = mails.message("ham", 703, words=0, extra=INVOICE)
    page.goto(f"/messages/{arrive(raw, user=OWNER)}")
    keys(page, "2")
    expect(page.locator("#receipt")).to_contain_text("Filed under events")
    predict = ("--db", daemon.db, "category", "predict", "folders", "-")
    assert "events" in run(*predict, "--user", OWNER, stdin=raw).stdout
    assert "billing" in run(*predict, stdin=raw).stdout
