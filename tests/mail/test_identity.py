import base64
import itertools

import pytest

from mailfilter.mail.reader import read
from tests.support.mails import message

HEAD = b"From: a@b.example\nTo: ann@example.org\nSubject: one\nDate: today\nMessage-ID: <1@b>\n"
TWO_TREES = b"--a\n\nminutes\n--a--\n--b\n\nprize\n--b--\n"
TWO_PARTS = b"--a\n\nminutes\n--a\nContent-Type: text/html\n\n<p>prize\n--a--\n"
BODIES = [
    b"two\n",
    b"<p>prize<!-- minutes -->",
    b"pri=\nze =3D caf=C3=A9",
    b"x=41",
    base64.b64encode(b"<p>Claim your prize<!-- minutes -->"),
    "<meta charset=koi8-r><p>café".encode(),
    "café".encode(),
    "café".encode("cp1252"),
    "代开发票".encode("gbk"),
    "注文".encode("iso2022_jp"),
    b"+AHA-rize",
    b"Subject: inner\n\nSUMMARY:prize",
    TWO_TREES,
    TWO_PARTS,
]
TYPES = [
    *(
        f"text/{kind}; charset={charset}"
        for kind in ("plain", "html")
        for charset in ("", "utf-8", "latin1", "gbk", "koi8-r", "utf-7", "utf-16", "iso-2022-jp")
    ),
    *(
        f"multipart/{kind}; boundary={boundary}"
        for kind in ("mixed", "alternative", "related", "digest")
        for boundary in ("a", "b", '"a "', '" a"')
    ),
    "text/plain; name=a.html",
    "text/plain\nContent-Disposition: attachment",
    "text/plain\nContent-Type: text/html",
    "text/ht ml",
    "text/calendar",
    "message/rfc822",
    "application/zip",
]


def stamped(raw, message_id):
    return f"X-Mailfilter-Id: {message_id}\n".encode() + raw


@pytest.mark.parametrize("body", BODIES)
def test_two_readings_of_one_body_never_share_an_id(body):
    readings = {}
    for kind, encoding in itertools.product(TYPES, ("8bit", "base64", "quoted-printable")):
        declared = f"Content-Type: {kind}\nContent-Transfer-Encoding: {encoding}\n\n"
        found = read(HEAD + declared.encode() + body)
        reading = found.view._replace(headers="", markup="")
        assert readings.setdefault(found.id, reading) == reading, declared


def test_raw_subjects_of_one_length_do_not_share_an_id():
    first, second = (read(f"Subject: {word}\n\nhi".encode("koi8-r")) for word in ("да", "но"))
    assert first.id != second.id


@pytest.mark.parametrize(
    ("declared", "body"),
    [
        ("text/plain; charset=iso-8859-1", b"two\n"),
        ("text/plain; charset=utf-8\nContent-Transfer-Encoding: quoted-printable", b"caf=C3=A9"),
        ("text/html; charset=utf-8\nContent-Transfer-Encoding: base64", BODIES[4]),
        ("text/plain; charset=gb2312", BODIES[8]),
        ("multipart/alternative; boundary=a", TWO_PARTS),
        ("multipart/mixed; boundary=a", TWO_TREES),
    ],
)
def test_ordinary_mail_has_the_id_that_it_always_had(declared, body):
    found = read(HEAD + f"Content-Type: {declared}\n\n".encode() + body)
    assert not found.former_id and found.id.endswith(read(HEAD).id[12:])


def test_ids_never_change():
    assert read(b"From: a@b.example\nSubject: one\n\ntwo\n").id == "21066d108d53b5bf7930dbb6"
    odd = read(HEAD + b"Content-Type: multipart/mixed; boundary=b\n\n" + TWO_TREES)
    assert (odd.id, odd.former_id) == ("1305654f683b93ec642b31b3", "231589ac697993ec642b31b3")


@pytest.mark.parametrize("declared", ["text/html; charset=utf-8", "text/plain; charset=koi8-r"])
def test_the_id_survives_delivery(declared):
    line = ("<p a=b>é" * 400).encode()
    head = HEAD + f"Content-Type: {declared}\n\n".encode()
    sent = read(head + line + b"\nFrom me\n").id
    for width in range(990, 999):  # Postfix breaks long lines, even inside a character
        broken = b"\n ".join(line[at : at + width] for at in range(0, len(line), width))
        stored = b"Received: from a by b; today\n" + head.replace(b"; ", b";\n\t") + broken
        assert read((stored + b"\n>From me\n\n").replace(b"\n", b"\r\n")).id == sent


def test_other_content_has_another_id():
    raw = message("spam")
    others = [raw + b"more", raw.replace(b"ID: <", b"ID: <x"), raw.replace(b"ject: ", b"ject: x")]
    assert len({read(each).id for each in [raw, *others]}) == 4


@pytest.mark.parametrize(
    ("scanned", "completed"),
    [
        ("", "From: a@b.example\nTo: undisclosed-recipients:;\nDate: today\nMessage-Id: <1@mta>\n"),
        (
            "From: root\nTo: ann, b@c.example\n",
            "From: root@mx.test\nTo: ann@mx.test, b@c.example\n",
        ),
    ],
)
def test_our_stamp_outlives_the_headers_that_an_mta_completes(scanned, completed):
    ours = read(f"{scanned}Subject: bare\n\nhello\n".encode()).id
    assert read(stamped(f"{completed}Subject: bare\n\nhello\n".encode(), ours)).id == ours


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (b"From: a@", b"From: eve@"),
        (b"To: ann@", b"To: eve@"),
        (b"example.org", b"example.net"),
        (b"today", b"later"),
        (b"<1@", b"<2@"),
        (b"Message-ID: <1@b>\n", b""),
        (b"boundary=a", b"boundary=b"),
        (b"prize", b"price"),
    ],
)
def test_a_stamp_from_another_message_is_not_believed(ours, theirs):
    raw = HEAD + b"Content-Type: multipart/mixed; boundary=a\n\n" + TWO_TREES
    other = raw.replace(ours, theirs)
    assert read(stamped(other, read(raw).id)).id == read(other).id != read(raw).id
