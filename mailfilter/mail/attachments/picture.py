"""The QR codes in a picture."""

import io
from collections.abc import Iterator

import zxingcpp
from PIL import Image

from mailfilter.mail.attachments.findings import QR_LABEL, Finding, link, text

MAX_PIXELS, MAX_FRAMES = 40_000_000, 5
# Pillow knows many more, and would hand some of them to other programs.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF")
_SMALLEST_CODE = 21  # modules a side
_SMALL_SIDE, _LARGE_SIDE = 120, 1600


def findings(content: bytes) -> Iterator[Finding]:
    picture = Image.open(io.BytesIO(content), formats=_FORMATS)
    picture.draft("L", (_LARGE_SIDE // 2, _LARGE_SIDE // 2))  # a JPEG can skip most of its work
    if picture.width * picture.height > MAX_PIXELS:
        raise ValueError(f"a picture of over {MAX_PIXELS:,} pixels")
    if min(picture.size) >= _SMALLEST_CODE:
        yield from codes_in(_grey(picture))
        # An animation comes to rest on its last frame. A JPEG's others are previews.
        if picture.format != "MPO" and (frames := getattr(picture, "n_frames", 1)) > 1:
            picture.seek(min(frames, MAX_FRAMES) - 1)
            yield from codes_in(_grey(picture))


def codes_in(grey: Image.Image) -> Iterator[Finding]:
    if max(grey.size) <= _SMALL_SIDE:  # a page can enlarge a code of one pixel a module
        grey = grey.resize((4 * grey.width, 4 * grey.height), Image.Resampling.NEAREST)
    elif (factor := int((grey.width * grey.height) ** 0.5 / _LARGE_SIDE)) > 1:
        grey = grey.reduce(factor)
    for code in zxingcpp.read_barcodes(
        grey, zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode)
    ):
        yield text(code.text)
        yield link(code.text, QR_LABEL)


def _grey(picture: Image.Image) -> Image.Image:
    if picture.mode == "I;16":  # `convert` would make all but the blackest white
        picture = picture.point(lambda level: level / 256)
    if not picture.has_transparency_data:
        return picture.convert("L")
    see_through, paper = picture.convert("RGBA"), Image.new("L", picture.size, "white")
    paper.paste(see_through.convert("L"), mask=see_through)
    return paper
