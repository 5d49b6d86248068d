"""Finding mail and reading about it, as an administrator does in Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from mailfilter.store.store import Store
from tests.support import mails
from tests.support.command import run
from tests.support.daemon import wait_until
from tests.support.http import TOKEN
from tests.support.sink import DIE, HANG

MEETING = b"From: rota@office.example\n\nHello all, we meet in room B77 after lunch."
MARKUP = "\"'><script>window.ran=1</script><img src=/pixel onerror=window.ran=1>{{7*7}}"
PHISH = (
    b"From: Bank <alerts@deals.example>\nSubject: Claim your refund\nContent-Type: text/html\n\n"
    b"<p>Urgent: claim your cash at <a href='https://login.deals.example/'>www.bank.com</a> today"
)
# Every text's contrast with what lies behind it, by the formula of WCAG 2.
FAINT_TEXTS = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) (canvas.fillStyle = colour), canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((c) => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
  return [...document.querySelectorAll("body :not(script, option, title)")]
    .filter((e) => [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim()))
    .filter((e) => {
      const ratio = luminance([...behind(e), getComputedStyle(e).color]) / luminance(behind(e));
      return Math.max(ratio, 1 / ratio) < 4.5;
    }).map((e) => e.outerHTML);
}"""


def search(page, words):
    page.goto("/")
    page.get_by_label("Find mail").fill(words)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_a_message_is_found_corrected_and_the_correction_undone(page, arrive, client):
    raw = mails.message("spam", 700)
    arrive(raw, sender="news@wanted.example", user="bob+shop@example.test")
    search(page, "Wanted.example bob@")
    expect(page.locator(".subject")).to_have_count(1)
    page.locator(".subject").click()
    expect(page.locator("#now b")).to_have_text("spam")
    red, green = (
        set(page.locator(f".text mark[class^={side}]").all_inner_texts()) & {*mails.TOPICS["spam"]}
        for side in ("spam", "ham")
    )
    assert len(red) > len(green)

    page.get_by_role("button", name="Ham", exact=True).click()
    expect(page.locator("#now b")).to_have_text("ham")
    expect(page.locator("#then b")).to_have_text("spam")
    wait_until(lambda: client.api("classify", mails.near_copy(raw))["verdict"] == "ham", 5)
    page.keyboard.press("u")
    expect(page.locator("#now b")).to_have_text("spam")


@pytest.mark.parametrize(
    ("answer", "tries", "listed", "told"),
    [
        ("250 2.0.0 Ok", 1, "delivered", "Delivered, not marked as spam."),
        ("552 5.3.4 Too big", 1, "refused", "Refused by the next mail server"),
        ("451 4.3.0 Later", 3, "deferred, 3 tries", "Not delivered yet"),
        (DIE, 1, "deferred", "Not delivered yet"),
    ],
)
def test_the_next_hops_answer_is_the_outcome(
    page, daemon, client, sink, answer, tries, listed, told
):
    raw = mails.message("ham", answer)
    sink.script["end"] = answer
    codes = {daemon.send(raw)[0] for _ in range(tries)}
    sink.reset()
    client.wait_until_stored()
    search(page, re.search("Message-ID: (.*)", raw.decode())[1].strip())
    expect(page.locator(".outcome")).to_have_text([listed])
    page.locator(".subject").click()
    expect(page.locator("#fate")).to_contain_text(told)
    expect(page.locator(".ruling")).to_contain_text(f"The answer: {codes.pop()}")


def test_results_are_counted_paged_both_ways_and_returned_to(page, client):
    for number in range(110):
        client.api("classify", f"Subject: Счёт {number}\n\n{mails.TOPICS['spam']}".encode())
    client.wait_until_stored()
    search(page, "СЧЁТ")
    expect(page.locator("h1")).to_have_text("110 found")
    for link, rows in (("Older", 50), ("Older", 10), ("Newer", 50)):
        with page.expect_navigation():
            page.get_by_role("link", name=link).click()
        expect(page.locator(".subject")).to_have_count(rows)
    subject = page.locator(".subject").nth(30).inner_text()
    page.locator(".subject").nth(30).click()
    page.get_by_role("link", name="Back to the results").click()
    expect(page.locator(".heading")).to_contain_text("51 to 100")
    expect(page.locator(".subject:focus")).to_have_text(subject)
    page.get_by_label("Until").fill("1h")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("h1")).to_have_text("0 found")


def test_every_page_admits_that_mail_is_not_stored_yet(page, daemon, client):
    with Store(str(daemon.db)) as store, store.transaction():
        client.api("classify", b"Subject: on its way\n\nHello")
        for path in ("/?search=on+its+way", "/uncertain", "/model") * 2:
            page.goto(path)
            expect(page.locator("#notices")).to_contain_text("Not stored yet")
    client.wait_until_stored()
    page.goto("/?search=on+its+way")
    expect(page.locator("#notices")).to_be_hidden()
    expect(page.locator("h1")).to_have_text("1 found")


def test_mail_on_which_the_next_hop_is_silent_is_admitted_too(page, daemon, client, sink):
    sink.script["end"] = HANG
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(daemon.send, mails.message("ham", 705))
        try:
            wait_until(lambda: client.api("decisions")["notices"], 30)
            page.goto("/")
            expect(page.locator("#notices")).to_contain_text("waiting for the next mail server")
        finally:
            sink.reset()
        assert sending.result()[0] == 451
    client.wait_until_stored()


def test_a_deceptive_link_is_a_reason_and_is_marked_in_the_text(page, arrive):
    page.goto(f"/messages/{arrive(PHISH)}")
    expect(page.get_by_label("Reasons")).to_contain_text(
        "A link shows www.bank.com but goes to login.deals.example."
    )
    expect(page.locator(".text")).to_contain_text("bank.comreally goes to login.deals.example")
    expect(page.locator(".clues")).to_be_hidden()


def test_a_denied_message_is_explained_by_its_rule(page, arrive, daemon, client):
    run("--db", daemon.db, "rules", "deny", "denied.example")
    raw = mails.message("ham", 704)
    wait_until(lambda: client.api("classify", raw, sender="ann@denied.example")["reason"])
    key = arrive(raw, sender="ann@denied.example")
    page.goto(f"/messages/{key}")
    expect(page.locator("#then")).to_have_text("spam")
    expect(page.locator(".reasons li").first).to_contain_text("denied.example as spam")


def test_the_fields_of_a_message_are_shown(page, arrive):
    page.goto(f"/messages/{arrive(MEETING)}")
    fields = page.locator("section", has=page.get_by_role("heading", name="Fields"))
    expect(fields.locator("dt, dd")).to_have_text(["room", "B77"])


@pytest.mark.parametrize("kind", ["plain", "html"])
def test_markup_in_mail_stays_text_on_every_page(page, arrive, kind):
    body = f"{MARKUP} <a href='/followed'>a link</a> &lt;script&gt;window.ran=1&lt;/script&gt;"
    raw = f"From: {MARKUP}\nSubject: {MARKUP}\nContent-Type: text/{kind}\n\n{body}".encode()
    key = arrive(raw, sender=MARKUP, user=MARKUP, queue_id=MARKUP)
    fetched = []
    page.on("request", lambda request: fetched.append(request.resource_type))
    for path in (f"/?done={key}&search={MARKUP}", f"/messages/{key}?results={MARKUP}"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("img, main script, a[href*=followed]").count() == 0
        assert page.evaluate("window.ran") is None
    assert set(fetched) == {"document"}


def test_a_direction_override_disguises_nothing(client, arrive):
    name = "photo\u202egpj.exe\u2067"
    key = arrive(f'Subject: {name}\nContent-Type: image/png; name="{name}"\n\nMZ'.encode())
    for path in ("/", f"/messages/{key}"):
        text = re.sub("</?mark.*?>", "", client.request(path).text)
        assert "photo\ufffdgpj.exe" in text and not {"\u202e", "\u2067"} & set(text)


def test_a_phone_shows_recipient_outcome_and_reasons_first(page, arrive):
    raw = f"From: {'a' * 300}@x.example\nSubject: {'W' * 300}\n\n{'M' * 900}".encode()
    key = arrive(raw, user="phone@example.test")
    page.set_viewport_size({"width": 360, "height": 740})
    for path in ("/uncertain", "/model", f"/?done={key}&search=phone@", f"/messages/{key}"):
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".reasons").bounding_box()["y"] < page.locator("h1").bounding_box()["y"]
    page.go_back()
    for shown in ("phone@example.test", "accepted"):
        expect(page.locator("li").get_by_text(shown)).to_be_in_viewport(ratio=1)


def test_all_text_has_the_contrast_of_wcag_aa(page, arrive):
    key = arrive(PHISH)
    for path in (f"/?done={key}&was=", f"/messages/{key}", "/model"):
        page.goto(path)
        page.keyboard.press("j")
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(FAINT_TEXTS) == []


def test_a_link_from_another_site_keeps_the_login(page, daemon):
    link = f"<a href='http://{daemon.address('web')}/model'>see</a>"
    ticket = "http://tickets.test/"  # answered by the test itself
    page.route(ticket + "**", lambda route: route.fulfill(body=link, content_type="text/html"))
    page.goto(ticket)
    page.get_by_role("link").click()
    expect(page.get_by_role("button", name="Log out")).to_be_visible()


def test_an_older_tab_logs_out_and_a_login_leads_to_what_was_asked_for(page):
    page.goto("/")
    page.context.request.post("/logout")
    page.context.request.post("/login", form={"token": TOKEN})
    cookies = page.context.cookies()
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    page.context.add_cookies(cookies)
    page.goto("/model")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page).to_have_title("Model · mailfilter")
