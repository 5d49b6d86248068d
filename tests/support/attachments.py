"""Attached files of each kind that we open, sound and hostile. Each is built when called for."""

import base64
import io
import struct
import zlib

import zxingcpp
from PIL import Image

LURE = "Your mailbox is full"
ADDRESS = "https://verify.example.com/login"


def with_files(*files, text="See attached."):
    """A message; each file is (media type, name, content)."""
    raw = b"From: desk@notice.example.net\nTo: ann@example.org\nSubject: Document\n"
    raw += f"Content-Type: multipart/mixed; boundary=m\n\n--m\n\n{text}\n".encode()
    for media_type, name, content in files:
        raw += f'--m\nContent-Type: {media_type}; name="{name}"\n'.encode()
        raw += b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(content)
    return (raw + b"--m--\n").replace(b"\n", b"\r\n")


def writing(*lines):
    """What draws these lines on a PDF's page."""
    return (
        f"BT /F1 11 Tf 14 TL 50 790 Td {''.join(f'({line}) Tj T* ' for line in lines)}ET".encode()
    )


def pdf(*pages, address="", annotation="", packed=False):
    """Each page is its drawing commands, which equal pages share."""
    annotation = f"/Subtype/Link/A<</S/URI/URI({address})>>" if address else annotation
    notes = f"/Annots[<</Rect[0 0 595 842]{annotation}>>]" * bool(annotation)
    streams = {page: number for number, page in enumerate(dict.fromkeys(pages), 3)}
    first = 3 + len(streams)
    kids = " ".join(f"{first + number} 0 R" for number in range(len(pages)))
    font = "/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 595 842]{font}>>".encode(),
    ]
    filters = b"[/FlateDecode/FlateDecode]" if packed else b"/FlateDecode"
    for data in map(zlib.compress, streams):
        about = b"/Subtype/Form/BBox[0 0 595 842]/Length %d/Filter%b" % (len(data), filters)
        objects.append(b"<<%b%b>>stream\n%b\nendstream" % (about, font.encode(), data))
    objects += [
        f"<</Type/Page/Parent 2 0 R/Contents {streams[p]} 0 R{notes}>>".encode() for p in pages
    ]
    body, table = (
        bytearray(b"%PDF-1.4\n"),
        [b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)],
    )
    for number, content in enumerate(objects, 1):
        table.append(b"%010d 00000 n \n" % len(body))
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    end = b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (len(table), len(body))
    return bytes(body) + b"".join(table) + end


def qr_code(content=ADDRESS, scale=1):
    code = zxingcpp.create_barcode(content, zxingcpp.BarcodeFormat.QRCode)
    pixels = memoryview(zxingcpp.write_barcode_to_image(code, scale=scale))
    return Image.frombytes("L", pixels.shape[::-1], pixels.tobytes())


def drawn_qr_code():
    """As shapes on a PDF's page, 2 cm wide."""
    code = qr_code()
    dark = [
        (x, y) for x in range(code.width) for y in range(code.height) if not code.getpixel((x, y))
    ]
    return b"2 0 0 -2 200 400 cm " + b"".join(b"%d %d 1 1 re " % place for place in dark) + b"f"


def saved(picture, kind="PNG"):
    file = io.BytesIO()
    picture.save(file, kind)
    return file.getvalue()


def svg(inside):
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f"<svg {spaces}>{inside}</svg>".encode()


def calendar(*lines):
    return "\r\n".join(["BEGIN:VCALENDAR", "BEGIN:VEVENT", *lines, "END:VEVENT", ""]).encode()


def tnef(*files, rich_text=b""):
    """Each file is (name, content). `rich_text` is the body, in compressed RTF."""

    def attribute(level, name, data):
        return (
            struct.pack("<BII", level, name, len(data))
            + data
            + struct.pack("<H", sum(data) % 65536)
        )

    packed = struct.pack("<IH", 0x223E9F78, 1) + attribute(1, 0x69007, struct.pack("<II", 1252, 0))
    if rich_text:
        body = struct.pack("<IHHII", 1, 0x102, 0x1009, 1, len(rich_text)) + rich_text
        packed += attribute(1, 0x69003, body + bytes(-len(rich_text) % 4))
    for name, content in files:
        packed += attribute(2, 0x69002, bytes(14)) + attribute(2, 0x18010, name.encode() + b"\0")
        packed += attribute(2, 0x6800F, content)
    return packed


def _deflated(piece, times):
    """`piece` repeated, without the time that it would take to compress it all."""
    packer = zlib.compressobj()
    first, again = (packer.compress(piece) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + again * (times - 1)


def _blank_png(side):
    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0))
    rows = _deflated(bytes(4 * side + 1) * 10, side // 10)
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def _laughs():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    return f'<!DOCTYPE svg [<!ENTITY e0 "ha">{entities}]>'.encode() + svg("<text>&e12;</text>")


def pdf_bomb():
    """A page of 4 GiB."""
    return pdf(_deflated(b"0 0 m 9 9 l S   " * 65536, 4096), packed=True)


def _one(media_type, build):
    return lambda: with_files((media_type, "file", build()))


BAD_ATTACHMENTS = {
    "a PDF that unpacks to 4 GiB": _one("application/pdf", pdf_bomb),
    "50 such PDFs": lambda: with_files(*[("application/pdf", "file", pdf_bomb())] * 50),
    "a PDF of 10,000 pages": _one("application/pdf", lambda: pdf(*[writing(LURE)] * 10_000)),
    "a broken PDF": _one("application/pdf", lambda: b"%PDF-1.7\n" + b"1 0 obj <<[" * 200_000),
    "a picture of 2,500 megapixels": _one("image/png", lambda: _blank_png(50_000)),
    "100 pictures of 36 megapixels": lambda: with_files(
        *[("image/png", "a", _blank_png(6000))] * 100
    ),
    "an SVG of a trillion entities": _one("image/svg+xml", _laughs),
    "a broken winmail.dat": _one("application/ms-tnef", lambda: tnef() + b"\2" * 100_000),
    "a calendar of a million lines": _one("text/calendar", lambda: calendar(*["URL:a"] * 10**6)),
}
