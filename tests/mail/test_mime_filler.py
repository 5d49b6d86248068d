"""Filler in parts that no mail program shows must not be taken for the text."""

import base64

import pytest

from mailfilter.mail.reader import read_view

LURE, FILLER = "Claim your prize today", "minutes of the meeting " * 400
HTML, PLAIN = "Content-Type: text/html\n", "Content-Type: text/plain\n"
BASE64 = "Content-Transfer-Encoding: base64\n"
PAGE = f"{HTML}\n<p>{LURE}"


def multipart(kind, *parts, boundary="b"):
    body = "".join(f"--{boundary}\n{part}\n" for part in parts)
    return f"Content-Type: multipart/{kind}; boundary={boundary}\n\n{body}--{boundary}--\n"


UNSHOWN = {
    "no boundary": f"Content-Type: multipart/related\n\n{FILLER}",
    "a boundary that never comes": f"Content-Type: multipart/mixed; boundary=z\n\n{FILLER}",
    "only an end": f"Content-Type: multipart/mixed; boundary=z\n\n{FILLER}\n--z--",
    "a broken one inside": multipart(
        "mixed", f"Content-Type: multipart/x\n\n{FILLER}", boundary="c"
    ),
    "an unknown type": f"Content-Type: text/html-not\n\n{FILLER}",
    "an unknown type inside": multipart("mixed", f"Content-Type: text/x\n\n{FILLER}", boundary="c"),
}


@pytest.mark.parametrize("shown", [PAGE, f"{PLAIN}\n{LURE}"], ids=["html", "plain"])
@pytest.mark.parametrize("last", UNSHOWN)
def test_a_last_alternative_that_cannot_be_shown_is_not(last, shown):
    view = read_view(multipart("alternative", shown, UNSHOWN[last]).encode())
    assert view.text == LURE and "minutes" in view.alternative


TRICKS = {
    "plain text wrapped as if it were rich": multipart(
        "alternative", PAGE, multipart("related", f"\n{FILLER}", boundary="c")
    ),
    "a broken multipart in front": multipart("mixed", UNSHOWN["no boundary"], PAGE),
    "a part before the root": multipart(
        'related; start="<r>"', f"{HTML}\n{FILLER}", f"Content-ID: <r>\n{PAGE}"
    ),
    "plain, then HTML": f"{PLAIN}{HTML}\n<!-- {FILLER} -->{LURE}",
    "HTML, then plain": f"{HTML}{PLAIN}\n<!-- {FILLER} -->{LURE}",
    "two types in a part": multipart("mixed", f"{PLAIN}{HTML}\n<!-- {FILLER} -->{LURE}"),
    "two types far apart": PLAIN + "X-A: b\n" * 50_000 + f"{HTML}\n<!-- {FILLER} -->{LURE}",
    "plain, then multipart": PLAIN + multipart("mixed", PAGE).replace("\n\n", f"\n\n{FILLER}\n", 1),
    "a picture, then HTML": f"Content-Type: image/gif\n{PAGE}",
    "two boundaries": multipart("mixed; boundary=z", PAGE).replace("\n\n", f"\n\n{FILLER}\n", 1),
    "one type twice": f"{PLAIN}Content-Type: text/plain; charset=utf-8\n\n{LURE}",
}


@pytest.mark.parametrize("trick", TRICKS)
def test_the_lure_is_the_text(trick):
    assert read_view(TRICKS[trick].encode()).text == LURE


def test_what_only_some_programs_show_is_still_read():
    encoded = base64.b64encode(LURE.encode()).decode()
    assert LURE in read_view(f"Content-Transfer-Encoding: 7bit\n{BASE64}\n{encoded}".encode()).text
    assert LURE in read_view(f"{PLAIN}{HTML}\n<!-- {LURE} -->hello".encode()).alternative


def test_contradictions_at_every_level_stay_within_the_limits():
    level = "Content-Type: multipart/mixed; boundary={0}\nContent-Type: multipart/x; boundary={0}\n"
    raw = "".join(f"{level.format(f'b{n}x')}\n--b{n}x\n" for n in range(40)) + PAGE
    assert LURE in read_view(raw.encode()).text
