import html as standard
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailfilter.mail.parsing.html.page import read_html
from mailfilter.mail.reader import read_view
from tests.mail.html_cases import CASES, marked

FIELD_CASES = Path(__file__).with_name("html_messages")


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("Vi<b>ag</b><!-- x -->ra", "Viagra"),
        ("<p>one</p><p>two<br>three", "one\ntwo\nthree"),
        ("<table><tr><td>Total<td>5<tr><td>Tax", "Total 5\nTax"),
        ("a \n\t b&nbsp;&nbsp;c", "a b c"),
        (
            "&lt;b&gt; &amp;amp; &eacute;&#233;&#xE9; &#150; &copy2027 &nope;",
            "<b> &amp; ééé – ©2027 &nope;",
        ),
        ("&#" + "9" * 5000 + ";", "\ufffd"),
        ("so&shy;ft&#8203;ly", "softly"),
        ("<script>if (a<b) x()</script><style>p{}</style><title>T</title>shown", "shown"),
        ('<a title="a > b">shown</a>', "shown"),
        ("1 < 2 <3", "1 < 2 <3"),
        ("</html>after", "after"),
        ("<!-->shown<!--[if mso]>not<![endif]-->", "shown"),
        ("<pre>a\nb</pre>", "a\nb"),
        ("<b><p>" * 5000 + "deep", "deep"),
        ("cut <a href='", "cut"),
    ],
    ids=lambda value: value[:20],
)
def test_the_text_is_what_a_reader_sees(html, text):
    assert read_html(html).text == text


@pytest.mark.parametrize("html", CASES)
def test_what_a_browser_shows_is_text_and_nothing_else(html):
    assert marked(read_html(html).text) == marked(html) - {"UNSEEN"}


def test_hidden_text_is_kept_apart():
    page = read_html("be<div hidden>se<i>cr</i>et<p>too</div>fore<font color=white>x</font>after")
    assert (page.text, page.hidden) == ("before after", "secret too x")


@pytest.mark.parametrize(
    "html",
    [
        "<style>p{display:none}@media (max-width:480px){p{display:block}}</style><p>shown",
        "<style>@media (min-width:480px){p{display:none}}</style><p>shown",
        "<style>@media (prefers-color-scheme:dark){p{color:#fff}}</style><p>shown",
        "<style>p{opacity:0;animation:appear 1s forwards}</style><p>shown",
        "<style>p:has(b){display:none}</style><p>shown",
        "<td bgcolor=#003366><a style='color:#fff'>shown",
        "<table><td background=banner.png><font color=white>shown",
    ],
)
def test_text_that_some_readers_may_see_is_visible(html):
    assert read_html(html).text == "shown"


@pytest.mark.parametrize(
    "excess",
    [
        "<div>" * 600,
        "<style>" + "a{top:0}" * 20_000 + "</style>",
        "<style>" + "*{top:0}" * 2000 + "</style>" + "<br>" * 2000,
        "<style>" + "@media all{" * 20_000 + "</style>",
        "<div " + "a " * 300 + ">",
    ],
    ids=["depth", "selectors", "matches", "at-rules", "attributes"],
)
def test_past_a_limit_nothing_is_taken_for_hidden(excess):
    page = read_html(f"<p class=lure>lure</p><style>.lure{{display:none}}</style>{excess}end")
    assert (page.text, page.hidden) == ("lure\nend", "")


def test_a_sheet_behind_more_text_than_is_kept_still_counts():
    page = read_html(f"<p>{'filler ' * 30_000}</p>lure<style>p{{display:none}}</style>")
    assert page.text == "lure"


@pytest.mark.parametrize(
    "name",
    [
        "css-class-hidden",
        "white-text-with-style-sheet",
        "html-raw-text-element",
        "html-implied-end-tag",
    ],
)
def test_field_cases_have_the_lure_as_their_text(name):
    view = read_view((FIELD_CASES / f"{name}.eml").read_bytes())
    assert view.text.startswith("Your mailbox is full")
    assert "rebuilt" not in view.text
    assert view.hidden.startswith("I rebuilt the package") == (not name.startswith("html-"))


def test_a_page_leaves_no_trace_in_the_next():
    first = [read_html(html) for html in CASES]
    assert [read_html(html) for html in reversed(CASES)] == first[::-1]


def test_links_come_with_their_text():
    page = read_html(
        '<a href="http://a.example/?x=1&amp;y=2">my <b>bank</b></a><img src=//b.example/i.png>'
        "<form action='http://c.example'><a href='http://d.\nexample'>open"
    )
    assert page.links.splitlines() == [
        "http://a.example/?x=1&y=2\tmy bank",
        "//b.example/i.png\t<img>",
        "http://c.example\t",
        "http://d. example\topen",
    ]


@given(st.text(st.characters(categories=["L", "N", "P", "Sm"], exclude_characters="\u3164")))
def test_escaped_text_comes_back(text):
    assert read_html(f"<p>{standard.escape(text)}</p>").text == text


PIECES = ["<", ">", "</", "<!--", "-->", "<a href=", "<style>", " style=", "'", '"', "&", "#x", "é"]
PIECES += ["display:", "none", "font-size:", ";", "p", " ", "\ud800", "😀", "<img src=x>"]
PIECES += [
    "{",
    "}",
    "(",
    ")",
    "/*",
    "\\",
    "@media ",
    ":not(",
    "var(--a",
    "<table>",
    "<td>",
    "<b>",
    "</b>",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_input_may_end_anywhere(html):
    page = read_html(html)
    assert len(page.text) + len(page.hidden) <= len(html)
    assert all(line.count("\t") == 1 for line in page.links.split("\n")[:-1])
