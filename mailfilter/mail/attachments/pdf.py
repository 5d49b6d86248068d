"""The words, links and QR codes of a PDF, by Chromium's PDFium."""

import ctypes
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from mailfilter.mail.attachments.findings import Finding, link, text
from mailfilter.mail.attachments.picture import codes_in

MAX_PAGES, MAX_DRAWN_PAGES = 20, 2
_ENOUGH_CHARACTERS = 32_000
_MAX_LINKS = 50  # of a page
_DRAWN_SIDE = 1400  # pixels: 120 dpi on A4, which shows a code of 15 mm


def findings(content: bytes) -> Iterator[Finding]:
    with closing(pdfium.PdfDocument(content)) as document:
        characters = 0
        for number, page in enumerate(islice(document, MAX_PAGES)):
            addresses = list(_addresses(document, page))
            yield from map(link, addresses)
            if pdfium_c.FPDFPage_GetAnnotCount(page) > len(addresses):
                # What is typed into a form or a note is no part of the page until it is merged in.
                pdfium_c.FPDFPage_Flatten(page, pdfium_c.FLAT_NORMALDISPLAY)
                page = document[number]
            words = page.get_textpage().get_text_bounded()
            # PDFium marks the hyphen of a word that is split between lines.
            yield text(words[:_ENOUGH_CHARACTERS].replace("\x02", "").replace("\ufffe", ""))
            if (characters := characters + len(words)) >= _ENOUGH_CHARACTERS:
                break
        # Drawn, since a code may be made of shapes or of several pictures. Last, since it is slow.
        for page in islice(document, MAX_DRAWN_PAGES):
            drawn = page.render(scale=_DRAWN_SIDE / max(page.get_size()), grayscale=True)
            yield from codes_in(drawn.to_pil())


def _addresses(document: pdfium.PdfDocument, page: pdfium.PdfPage) -> Iterator[str]:
    place, found = ctypes.c_int(), pdfium_c.FPDF_LINK()
    for _ in range(_MAX_LINKS):
        if not pdfium_c.FPDFLink_Enumerate(page, place, found):
            return
        action = pdfium_c.FPDFLink_GetAction(found)
        if size := pdfium_c.FPDFAction_GetURIPath(document, action, None, 0):
            address = ctypes.create_string_buffer(size)
            pdfium_c.FPDFAction_GetURIPath(document, action, address, size)
            yield address.value.decode(errors="replace")
