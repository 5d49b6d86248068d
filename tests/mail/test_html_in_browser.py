"""The HTML reader against Chromium, which runs none of the pages' scripts and loads nothing."""

import email
import random
import re
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from mailfilter.mail.inputs.sources import read_index
from mailfilter.mail.parsing.html.page import read_html
from tests.mail.html_cases import CASES, marked
from tests.support import needs
from tests.web.conftest import OFFLINE

SEEN_WORDS = Path(__file__).with_name("seen_words.js").read_text()
WIDE, NARROW = {"width": 1280, "height": 720}, {"width": 375, "height": 667}
SAMPLE = {"phishing": 120, "modern-ham": 50}


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=needs.program("chromium"), args=OFFLINE
        )
        context = browser.new_context(java_script_enabled=False, offline=True, viewport=WIDE)
        context.route("**/*", lambda request: request.abort())
        yield context.new_page()


def shown(tab, html):
    """The texts that Chromium shows, and those that it does not."""
    # A page may not send the browser elsewhere, nor hold it up with links that will not load.
    html = re.sub(r"(?i)http-equiv|<link\b|@import|pointer-events", r"\g<0>-not", html)
    texts = tab.evaluate(SEEN_WORDS, html)
    return " ".join(texts["seen"]), " ".join(texts["unseen"])


def words(text):
    return set(re.findall(r"[^\W\d_]{4,}", text))


def html_parts(name):
    for _, source, raw in read_index(needs.corpus(name) / "index"):
        for part in email.message_from_bytes(raw).walk():
            if part.get_content_type() == "text/html":
                yield source, part.get_payload(decode=True).decode(errors="replace")


def differences(tab, html):
    """Words that show on a wide or a narrow screen but are not in our text, and the reverse."""
    tab.set_viewport_size(WIDE)
    seen, unseen = map(words, shown(tab, html))
    page = read_html(html)
    text = words(page.text)
    if text & unseen - seen:
        tab.set_viewport_size(NARROW)
        seen |= words(shown(tab, html)[0])
    # The browser gives a word that tags cut up in pieces, so look for pieces.
    return {word for word in seen if word not in page.text}, text & unseen - seen, seen


def test_the_cases_are_what_chromium_shows(tab):
    tab.set_viewport_size(WIDE)
    wrong = [html for html in CASES if marked(shown(tab, html)[0]) != marked(html) - {"UNSEEN"}]
    assert wrong == []


@pytest.mark.parametrize("name", SAMPLE)
def test_real_pages_read_as_chromium_shows_them(tab, name):
    sample = random.Random(13).sample(list(html_parts(name)), SAMPLE[name])
    missing, surplus, seen = zip(*(differences(tab, html) for _, html in sample), strict=True)
    assert set().union(*missing) == set()
    # What is in doubt counts as visible, such as a preheader that only tablets show.
    assert sum(map(len, surplus)) <= sum(map(len, seen)) / 200
    assert sum(map(len, seen)) > 1000


TAGS = """a b font nobr span div p li ul dd h1 h2 button form table caption colgroup tbody tr td
    template object select option br hr pre center noscript input body""".split()
UNHIDDEN_TEXT = """pages => pages.map(html => {
  const root = new DOMParser().parseFromString(html, "text/html").documentElement;
  root.querySelectorAll("[hidden]").forEach(each => each.remove());
  return root.textContent;
})"""


def tag_soup(draw):
    few = draw.sample(TAGS, 6)
    shapes = ["<{tag}>"] * 3 + ["<{tag} hidden>", "</{tag}>", "</{tag}>", " w{n} ", " w{n} "]
    pieces = (draw.choice(shapes).format(tag=draw.choice(few), n=n) for n in range(20))
    return draw.choice(["", "<!doctype html>"]) + "".join(pieces)


def test_tags_in_any_order_nest_as_in_chromium(tab):
    draw = random.Random(13)
    pages = [tag_soup(draw) for _ in range(3000)]
    texts = tab.evaluate(UNHIDDEN_TEXT, pages)
    pairs = [
        (html, set(text.split()), set(read_html(html).text.split()))
        for html, text in zip(pages, texts, strict=True)
    ]
    assert [html for html, seen, ours in pairs if seen - ours] == []
    assert sum(seen != ours for _, seen, ours in pairs) < len(pages) / 50
