import base64
import gzip
import io
import os
import threading
from pathlib import Path

import compressed_rtf
import pytest
from PIL import Image, ImageOps

from mailfilter.features.links import link_domains
from mailfilter.features.signals import signals
from mailfilter.mail.attachments import opener
from mailfilter.mail.reader import Reading, read_view
from mailfilter.models.extraction.examples import message_text
from mailfilter.parallel import in_parallel
from tests.support.attachments import (
    ADDRESS,
    BAD_ATTACHMENTS,
    LURE,
    calendar,
    drawn_qr_code,
    pdf,
    pdf_bomb,
    qr_code,
    saved,
    svg,
    tnef,
    with_files,
    writing,
)

CASES = Path(__file__).parent / "cases"
UNKNOWN = "application/octet-stream"
PAGE = f'<a href="{ADDRESS}">{LURE}</a>'
NOTICE = pdf(writing(LURE), address=ADDRESS)


def view_of(media_type, name, content):
    return read_view(with_files((media_type, name, content)))


@pytest.mark.parametrize(
    "case",
    [
        "pdf-link",
        "svg-attachment",
        "tnef-winmail",
        "calendar-application-ics",
        "calendar-folded-link",
    ],
)
def test_the_lure_and_its_link_are_read_from_mail_as_it_comes(case):
    view = read_view((CASES / f"{case}.eml").read_bytes())
    assert f"{LURE} and will be suspended today. Verify your account and" in message_text(view)
    assert link_domains(view) == ["example.com"]
    assert ("\tform.htm\n" in view.attachments) == (case == "tnef-winmail")
    assert ("Mailbox notice" in view.text) == case.startswith("calendar")
    assert "VEVENT" not in view.text


RICH_TEXT = rf"{{\rtf1\ansi{{\fonttbl{{\f0 Arial;}}}}\f0 {LURE}\par {ADDRESS}}}".encode()
INLINE_FILE = f"ATTACH;ENCODING=BASE64;X-FILENAME=a.htm:{base64.b64encode(PAGE.encode()).decode()}"
# The field looks like the last page, which is itself past those that are read.
FILLED_FORM = pdf(*[b""] * 20, writing(LURE, ADDRESS), annotation="/Subtype/Widget/AP<</N 4 0 R>>")
FILES = {
    "a PDF with no type or name": (UNKNOWN, "", NOTICE),
    "a PDF declared a picture": ("image/jpeg", "a.jpg", NOTICE),
    "a PDF declared text": ("text/plain", "a.PDF", NOTICE),
    "a PDF declared a page": ("text/html", "a.pdf", NOTICE),
    "text with a PDF's name": ("text/plain", "a.pdf", f"{LURE} {ADDRESS}".encode()),
    "a PDF after other bytes": (UNKNOWN, "a", b"\0" * 900 + NOTICE),
    "a PDF with no table": (UNKNOWN, "a", NOTICE.replace(b"xref", b"oops")),
    "a PDF's filled-in form": (UNKNOWN, "a", FILLED_FORM),
    "a later page": (UNKNOWN, "a", pdf(*[writing("Terms")] * 9, writing(LURE, ADDRESS))),
    "an SVG with xlink": (UNKNOWN, "a", svg(f'<a xlink:href="{ADDRESS}"><text>{LURE}</text></a>')),
    "a packed SVG": (UNKNOWN, "a.svgz", gzip.compress(svg(f"<text>{LURE} {ADDRESS}</text>"))),
    "an SVG cut short": (UNKNOWN, "a.svg", svg(f"<text>{LURE} {ADDRESS}</text>")[:-3]),
    "an SVG that redirects": (
        UNKNOWN,
        "a.svg",
        svg(
            '<text><tspan x="0">Your mail</tspan><tspan>box</tspan><tspan x="0">is full</tspan>'
            f"</text><script><![CDATA[location='{ADDRESS}']]></script>"
        ),
    ),
    "an SVG in Shift JIS": (
        UNKNOWN,
        "a.svg",
        b'<?xml version="1.0" encoding="Shift_JIS"?>' + svg(f"<text>{LURE} {ADDRESS}</text>"),
    ),
    "a calendar's call": (UNKNOWN, "a", calendar(f"SUMMARY:{LURE}", f"CONFERENCE:{ADDRESS}")),
    "a note in winmail.dat": (UNKNOWN, "a", tnef(("Note.TXT", f"{LURE} {ADDRESS}".encode()))),
    "a calendar's page": (UNKNOWN, "a", calendar(f"X-ALT-DESC;FMTTYPE=text/html:{PAGE}")),
    "a calendar's file": (UNKNOWN, "a.ics", calendar(INLINE_FILE)),
    "a calendar's URL": (UNKNOWN, "a", calendar(f'summary;altrep="a:b":{LURE}', f"URL:{ADDRESS}")),
    "a PDF in winmail.dat": (UNKNOWN, "winmail.dat", tnef(("a.pdf", NOTICE))),
    "rich text in winmail.dat": (UNKNOWN, "a", tnef(rich_text=compressed_rtf.compress(RICH_TEXT))),
    "a PDF in a forwarded message": (UNKNOWN, "a.eml", with_files((UNKNOWN, "a", NOTICE))),
}


@pytest.mark.parametrize("file", FILES)
def test_words_and_links_are_found_however_the_file_is_sent(file):
    view = view_of(*FILES[file])
    assert LURE in view.text and view.text.startswith("See attached.")
    assert link_domains(view) == ["example.com"]


def test_text_that_an_svg_does_not_draw_is_not_its_text():
    drawing = svg(f'<desc>rota</desc><text display="none">minutes</text><text>{LURE}</text>')
    view = view_of(UNKNOWN, "a.svg", drawing)
    assert (view.text.split("\f\n")[1], view.hidden.strip()) == (LURE, "minutes")


def on_glass(code):
    picture = Image.new("RGBA", code.size)
    picture.putalpha(ImageOps.invert(code))
    return picture


def on_a_poster(code):
    poster = Image.new("RGB", (4000, 3000), "wheat")
    poster.paste(code, (2500, 1800))
    return poster


def after_a_blank_frame(code):
    file = io.BytesIO()
    Image.new("L", code.size, "white").save(file, "GIF", save_all=True, append_images=[code])
    return file.getvalue()


def in_16_bits(code):
    return code.convert("I").point(lambda level: 200 * level + 5000).convert("I;16")


def in_a_page(picture):
    image = f'<img src="data:image/png;base64,{base64.encodebytes(picture).decode()}">'
    return image.encode()


CODES = {
    **{
        kind: lambda kind=kind: ("a", saved(qr_code(scale=5), kind))
        for kind in ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF")
    },
    "a pixel a module": lambda: ("a", saved(qr_code())),
    "light on dark": lambda: ("a", saved(ImageOps.invert(qr_code(scale=5)))),
    "animated": lambda: ("a", after_a_blank_frame(qr_code(scale=5))),
    "16 bits deep": lambda: ("a", saved(in_16_bits(qr_code(scale=5)))),
    "transparent": lambda: ("a", saved(on_glass(qr_code(scale=5)))),
    "in a large photo": lambda: ("a", saved(on_a_poster(qr_code(scale=12)), "JPEG")),
    "shapes in a PDF": lambda: ("a", pdf(drawn_qr_code())),
    "a picture in a PDF": lambda: ("a", saved(qr_code(scale=5), "PDF")),
    "inside a page": lambda: ("a.html", in_a_page(saved(qr_code(scale=5)))),
}


@pytest.mark.parametrize("code", CODES)
def test_the_address_in_a_qr_code_is_a_link_and_text(code):
    view = view_of(UNKNOWN, *CODES[code]())
    assert ADDRESS in view.text
    assert {"link:example.com", "qr-code"} <= set(signals(view).split())


@pytest.mark.parametrize("kind", BAD_ATTACHMENTS)
def test_a_hostile_file_leaves_the_rest_of_the_message_and_later_files_readable(kind):
    assert read_view(BAD_ATTACHMENTS[kind]()).text.startswith("See attached.")
    assert LURE in view_of(UNKNOWN, "a", NOTICE).text


def test_a_bomb_hides_neither_earlier_pages_nor_the_next_file(monkeypatch, caplog):
    monkeypatch.setattr(opener, "MAX_SECONDS", 60)  # so that only its use of the CPU stops it
    slow = pdf(writing("First page"), b"0 0 m 9 9 l S " * 3_000_000)
    view = read_view(with_files((UNKNOWN, "a", slow), (UNKNOWN, "b", NOTICE)))
    assert "First page" in view.text and LURE in view.text
    assert "was not read to its end" in caplog.text


def test_a_parser_that_hangs_without_using_the_cpu_is_killed(monkeypatch, caplog):
    monkeypatch.setattr(opener, "MAX_SECONDS", 0.01)
    assert view_of(UNKNOWN, "a", pdf_bomb()).text == "See attached."
    assert "took too long" in caplog.text


def test_nothing_is_opened_until_it_is_asked_for():
    reading = Reading(with_files((UNKNOWN, "a", NOTICE)))
    assert reading.has_files_to_open and reading.view().text == "See attached."
    assert not Reading(with_files(("application/zip", "a.zip", b"PK\3\4"))).has_files_to_open


def number_read(number):
    return view_of(UNKNOWN, "a", pdf(writing(f"Invoice {number}"))).text.split()[-1], os.getpid()


def test_forked_workers_and_threads_each_get_their_own_answers():
    number_read(0)  # there is a parser to inherit
    with in_parallel(number_read, range(12), 2) as results:
        numbers, readers = zip(*results, strict=True)
    assert numbers == tuple(map(str, range(12))) and len(set(readers)) == 2

    found = {}
    threads = [
        threading.Thread(target=lambda n=n: found.update({n: number_read(n)[0]})) for n in range(3)
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert found == {0: "0", 1: "1", 2: "2"}
