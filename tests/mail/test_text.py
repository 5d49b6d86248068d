"""Charsets, transfer encodings and MIME headers, as mail programs take them."""

import base64
import random
from encodings.aliases import aliases
from pathlib import Path

import pytest

from mailfilter.mail.parsing.charsets import decode_text
from mailfilter.mail.reader import read_view

CASES = Path(__file__).parent / "cases"
LURE = "Your mailbox is full. Confirm your password today to keep receiving mail."
CHINESE, JAPANESE = "本公司长期代开各类发票，欢迎来电咨询。", "ご注文の商品を本日発送しました。"
KOREAN = "주문하신 상품이 오늘 발송되었습니다."
RUSSIAN = "Привет! Завтра совещание переносится на десять утра."
GERMAN = "Grüße aus München, bis später"


def text_of(content_type, content):
    header = f"Content-Type: {content_type}\nContent-Transfer-Encoding: base64\n\n"
    return read_view(header.encode() + base64.encodebytes(content)).text


@pytest.mark.parametrize(
    ("case", "field", "value"),
    [
        ("mime-comment", "text", LURE),
        ("byte-order-mark", "text", LURE),
        ("html-meta-charset", "text", CHINESE),
        ("iso-2022-jp-no-charset", "text", JAPANESE),
        ("windows-charset-alias", "text", KOREAN),
        ("raw-8bit-subject", "subject", "代开发票，价格优惠"),
    ],
)
def test_mail_as_it_comes(case, field, value):
    assert getattr(read_view((CASES / f"{case}.eml").read_bytes()), field) == value


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        *((label, "cp932", "①" + JAPANESE) for label in ("cp932", "MS932", "windows-932", "sjis")),
        *((label, "cp949", "똠" + KOREAN) for label in ("cp949", "x-windows-949", "uhc", "euckr")),
        *((label, "gb18030", "€𠀀" + CHINESE) for label in ("gb18030", "gb2312", "gbk", "cp936")),
        ("cp950", "big5", "請準時參加"),
        ("iso-2022-jp", "iso2022_jp_ext", "ｶﾅ" + JAPANESE),
        ("iso-2022-kr", "iso2022_kr", KOREAN),
        ("hz-gb-2312", "hz", CHINESE),
        ("utf-7", "utf-7", RUSSIAN),
        ("unicode-1-1-utf-7", "utf-7", GERMAN),
        ("ibm850", "cp850", GERMAN),
        ("utf-32be", "utf-32-be", GERMAN),
        ("(Cyrillic) koi8-r (old)", "koi8-r", "Да"),
        ("cp037", "ascii", LURE),  # no mail program shows EBCDIC
        *(("iso-8859-1", codec, RUSSIAN) for codec in ("utf-8-sig", "utf-16", "utf-32")),
    ],
)
def test_labels_and_byte_order_marks(label, codec, text):
    assert text_of(f"text/plain; charset={label}", text.encode(codec)) == text


UNDECLARED = [
    *((RUSSIAN, codec) for codec in ("koi8-r", "cp1251", "utf-8")),
    *((JAPANESE, codec) for codec in ("cp932", "euc_jp", "iso2022_jp")),
    (CHINESE, "gbk"),
    (KOREAN, "cp949"),
    (GERMAN, "cp1252"),
]


@pytest.mark.parametrize("label", ["", "; charset=us-ascii", "; charset=unknown-8bit"])
@pytest.mark.parametrize(("text", "codec"), UNDECLARED)
def test_undeclared_text_and_headers_are_recognised(text, codec, label):
    ascii_first = "Hello\n" * 3000
    assert text_of(f"text/plain{label}", (ascii_first + text).encode(codec)).endswith(text)
    raw = f"Subject: {text}\nContent-Type: text/plain{label}\n\nHello".encode(codec)
    assert read_view(raw).subject == text


@pytest.mark.parametrize(
    ("declared", "meta", "codec"),
    [
        ("", "<meta charset='koi8-r'>", "koi8-r"),
        ("", '<?xml version="1.0" encoding="cp866"?>', "cp866"),
        ("; charset=us-ascii", '<META content="text/html; CHARSET=koi8-r">', "koi8-r"),
        ("; charset=cp1251", "<meta charset=koi8-r>", "cp1251"),
        ("", "<meta charset=utf-16>", "utf-8"),
    ],
)
def test_a_page_names_its_charset_unless_its_header_does(declared, meta, codec):
    assert text_of(f"text/html{declared}", f"{meta}<p>Я".encode(codec)) == "Я"


def test_raw_headers_and_file_names_are_written_as_the_first_text_is():
    raw = "Subject: Я\nFrom: Юг <a@b.example>\nContent-Type: multipart/mixed; boundary=я\n\n--я\n"
    raw += "Content-Type: text/plain; charset=koi8-r\n\nHi\n--я\nContent-Type: a/b; name=Я.zip\n\n"
    view = read_view(raw.encode("koi8-r"))
    assert (view.subject, view.header("from")) == ("Я", "Юг <a@b.example>")
    assert (view.text, view.attachments) == ("Hi", "a/b\tЯ.zip\n")


def test_a_raw_header_is_not_in_the_charset_of_a_body_of_seven_bits():
    raw = f"Subject: {JAPANESE}\nContent-Type: text/plain; charset=iso-2022-jp\n\nHi"
    assert read_view(raw.encode("cp932")).subject == JAPANESE


def test_a_long_utf8_header_stays_utf8_where_it_is_cut():
    raw = f"Subject: x{'я' * 400}\nContent-Type: text/plain; charset=koi8-r\n\n".encode()
    assert read_view(raw).subject == "x" + "я" * 249


def test_no_label_and_no_bytes_raise_or_give_text_that_cannot_be_stored():
    draw = random.Random(0)
    pieces = [b"\x1b", b"$", b"(", b".", b"N", b"J", b"B", b"+2AA-", b"~{", b"\x0e", b"\xd8", b"\0"]
    for label in sorted({*aliases.values(), "idna", "unicode_escape", "\0", "replacement", ""}):
        for _ in range(100):
            decode_text(b"".join(draw.choices(pieces, k=12)), label).encode()


@pytest.mark.parametrize(
    ("headers", "body", "text"),
    [
        ("Content-Type: (a (nested) note) text (b) / html", "<b>hi", "hi"),
        ("Content-Type: text/plain (not; charset=utf-16)", "hi", "hi"),
        ("Content-Type: multipart/mixed; boundary=b (note)", "--b\n\nhi\n--b--", "hi"),
        ('Content-Type: multipart/mixed; boundary=(x)"b(1)"', "--b(1)\n\nhi\n--b(1)--", "hi"),
        ("Content-Type: multipart/mixed; boundary=b(1)", "--b(1)\n\nhi\n--b(1)--", "hi"),
        (
            "Content-Transfer-Encoding: quoted-printable",
            "pass= \t\r\nword=\nless =zz=",
            "passwordless =zz",
        ),
        ("Content-Transfer-Encoding: quoted-printable", "==3D=c3=A9 = a", "==é = a"),
        ("Content-Transfer-Encoding: base64", "aGVs\nbG8hQ", "hello!"),
    ],
)
def test_comments_and_soft_breaks(headers, body, text):
    assert read_view(f"{headers}\n\n{body}".encode()).text == text
