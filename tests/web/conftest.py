import json
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import mails, needs
from tests.support.command import run
from tests.support.daemon import Daemon
from tests.support.http import TOKEN, Client
from tests.support.postgresql import Server
from tests.support.sink import Sink

FOLDERS = {"billing": "invoice budget contract", "events": "workshop lunch slides"}
OWNER = "own@example.test"  # has a category model of her own
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def meeting(number):
    text = f"Hello all, we meet in room B{number} after lunch."
    start = text.index("B")
    return {"text": text, "spans": [{"start": start, "end": start + 3, "label": "room"}]}


def filed(*also):
    return [
        {"id": f"{label} {n}", "text": f"{words} number{n}", "labels": [label, *also[: n % 2]]}
        for label, words in FOLDERS.items()
        for n in range(10)
    ]


@pytest.fixture(scope="package")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    db = folder / "trained.db"
    run("--db", db, "train", *mails.write_folders(folder))
    for kind, name, records, *options in (
        ("category", "folders", filed()),
        ("category", "folders", filed(), "--user", OWNER),
        ("category", "tags", filed("urgent")),
        ("extract", "rooms", [meeting(n) for n in range(10, 30)]),
    ):
        (folder / "records.jsonl").write_text("\n".join(map(json.dumps, records)))
        run("--db", db, kind, "train", name, folder / "records.jsonl", *options)
    return db


@pytest.fixture(scope="package")
def sink():
    with Sink() as running:
        yield running


@pytest.fixture(scope="package", params=["sqlite", "postgresql"])
def daemon(request, trained, sink):
    """Two workers, so that nothing passes by living in one process."""
    settings = {
        "category_models": ["folders", "tags"],
        "extraction_models": "rooms",
        "web_token": TOKEN,
        "upstream": sink.address,
        "max_message_size": 2_000_000,
        "decision_days": 30,  # or the first expiry would race the tests that store old decisions
    }
    with ExitStack() as stack:
        db = trained.with_name("site.db")
        if request.param == "postgresql":
            db = stack.enter_context(Server()).new_database()
        run("copy", trained, db)
        yield (running := stack.enter_context(Daemon(db, "web", "listen", workers=2, **settings)))
    assert "Traceback" not in running.log


@pytest.fixture
def client(daemon):
    return Client(daemon)


@pytest.fixture
def arrive(client):
    """Have a message scanned and wait for its record; returns its id."""

    def scan(raw, **envelope):
        key = client.api("classify", raw, **envelope)["id"]
        client.wait_until_stored()
        return key

    return scan


@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs.program("chromium"), args=OFFLINE)


@pytest.fixture
def page(browser, daemon):
    """Logged in. The browser must have nothing to complain of, such as a refused style."""
    with browser.new_context(base_url=f"http://{daemon.address('web')}") as context:
        context.request.post("/login", form={"token": TOKEN})
        page, complaints = context.new_page(), []
        page.on("console", lambda e: "Failed to load" in e.text or complaints.append(e.text))
        page.on("pageerror", complaints.append)
        yield page
    assert complaints == []
