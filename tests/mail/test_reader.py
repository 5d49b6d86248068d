import base64
import mmap
import subprocess
import sys
import tempfile

import pytest

from mailfilter.mail.reader import attached_messages, read, read_view
from mailfilter.mail.view import MAX_ASIDE, MAX_TEXT
from mailfilter.models.spam.recipe import Recipe
from tests.support.bad_mail import BAD_MAIL
from tests.support.mails import message

OFFER = "Claim your prize today"


def multipart(kind, *parts, boundary=b"b"):
    body = b"".join(b"--%s\n%s\n" % (boundary, part) for part in parts)
    return b'Content-Type: multipart/%s; boundary="%s"\n\n%s--%s--\n' % (
        kind,
        boundary,
        body,
        boundary,
    )


def html(text):
    return b"Content-Type: text/html\n\n" + text.encode()


def plain(text):
    return b"Content-Type: text/plain\n\n" + text.encode()


ZIP = b"Content-Type: application/zip; name=a.zip\nContent-Transfer-Encoding: base64\n\n"


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("=?utf-8?q?caf=C3=A9_au_lait?=", "café au lait"),
        ("=?utf-8?b?Y2Fmww==?=\n =?utf-8?b?qQ==?=", "café"),  # a character split between words
        ("=?gb2312?b?hkM=?=", "咰"),  # only GBK has it
        ("=?iso-2022-jp?b?GyRCJCIbKEI=?= =?iso-2022-jp?b?GyRCJCQbKEI=?=", "あい"),
        ("=?hex?q?plain?= rest", "plain rest"),
        ("=?utf-8?q?one=0Ax-evil:_two?=", "one x-evil: two"),
        ("folded\n\tover   lines", "folded over lines"),
        ("[SPAM] ***SPAM*** SPAM: [Possible Spam] Hello", "Hello"),
        (" " * 5000 + "late", "late"),
        ("grüße", "grüße"),
    ],
)
def test_subjects_read_as_a_mail_program_shows_them(written, shown):
    assert read_view(f"Subject: {written}\n\nbody".encode()).subject == shown


@pytest.mark.parametrize(
    ("headers", "body", "text"),
    [
        ("Content-Transfer-Encoding: quoted-printable", b"soft=\r\nly =3D", "softly ="),
        ("Content-Transfer-Encoding: BASE64", b"aGVs\r\nbG8", "hello"),
        ("Content-Transfer-Encoding: base64", b"aGk=aG8=\n!!", "hiho"),
        ("Content-Type: text/plain; charset=latin1", b"\x93\xe9\x94", "“é”"),
        ("Content-Type: text/plain; charset=hex", b"caf\xc3\xa9", "café"),
        ("Content-Type: text/plain; charset=utf-8", b"caf\xc3\xa9 \xff", "café \ufffd"),
        ("Content-Type: multipart/mixed; boundary=never", b"just text", "just text"),
        ("Content-Type: nonsense", b"text", "text"),
    ],
)
def test_bodies_are_decoded_however_damaged(headers, body, text):
    assert read_view(headers.encode() + b"\n\n" + body).text == text


def test_the_body_starts_at_the_first_line_that_is_no_header():
    view = read_view(b"Subject: hi\nDear friend,\nTo: you\n")
    assert (view.headers, view.text) == ("subject: hi\n", "Dear friend,\nTo: you")


def test_html_is_shown_and_its_plain_alternative_kept_apart():
    view = read_view(multipart(b"alternative", plain("decoy"), html(f"<p>{OFFER}")))
    assert (view.text, view.alternative) == (OFFER, "decoy")


def test_attachments_are_listed_with_decoded_names():
    named = b"Content-Type: application/pdf\nContent-Disposition: attachment;\n"
    named += b" filename*0*=utf-8''re%C3%A7; filename*1=u.pdf\n\n%PDF"
    view = read_view(multipart(b"mixed", plain("see below"), named, ZIP + b"QUJD"))
    assert view.attachments == "application/pdf\treçu.pdf\napplication/zip\ta.zip\n"
    assert view.text == "see below"


def test_an_attached_message_is_read_and_can_be_taken_out():
    inner = b"Subject: inner\n\n" + OFFER.encode()
    encoded = b"Content-Type: application/octet-stream; name=x.EML\n"
    encoded += b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(inner)
    raw = multipart(b"mixed", plain("fyi"), b"Content-Type: message/rfc822\n\n" + inner, encoded)
    assert read_view(raw).text.count(OFFER) == 2
    assert attached_messages(raw) == [inner, inner]


PADDED = {
    "white space": lambda: plain(" \n" * 1_000_000 + OFFER),
    "invisible characters": lambda: plain("\u200b\u00a0" * 300_000 + OFFER),
    "a ruled line": lambda: plain("-" * 500_000 + "\n" + OFFER),
    "a short ruled line": lambda: plain("=" * 20_000 + "\n" + OFFER),
    "a comment": lambda: html(f"<!--{'x ' * 1_000_000}-->{OFFER}"),
    "a style sheet": lambda: html(f"<style>{'p{color:red}' * 200_000}</style>{OFFER}"),
    "hidden text": lambda: html(f"<div style='display:none'>{'rota ' * 200_000}</div>{OFFER}"),
    "entities": lambda: html("&nbsp;&zwnj;" * 200_000 + OFFER),
    "empty tags": lambda: html("<p></p>" * 200_000 + OFFER),
    "a decoy alternative": lambda: multipart(b"alternative", plain("rota " * 10**5), html(OFFER)),
    "a long first part": lambda: multipart(b"mixed", plain("rota day " * 10**5), html(OFFER)),
    "an attachment": lambda: multipart(b"mixed", ZIP + b"QUJD\n" * 2_000_000, plain(OFFER)),
    "tiny parts": lambda: multipart(b"mixed", *[plain("a")] * 3000, plain(OFFER)),
    "headers": lambda: b"X-Pad: value\n" * 100_000 + html(f"<b>{OFFER}"),
    "parameters": lambda: multipart(b"mixed", html(OFFER)).replace(b";", b"; a=b" * 20_000 + b";"),
}


@pytest.mark.parametrize("padding", PADDED)
def test_padding_does_not_push_the_visible_text_out_of_the_models_sight(padding):
    recipe, raw = Recipe(features="words"), PADDED[padding]()
    without = raw.replace(OFFER.encode(), OFFER.replace("prize", "lunch").encode())
    assert OFFER in read_view(raw).text
    (seen,), (other,) = (recipe.extract(read_view(each)) for each in (raw, without))
    assert set(seen.slots) != set(other.slots)


def test_bulky_headers_do_not_crowd_out_the_sender():
    bulk = (
        b"ARC-Seal: "
        + b"A" * 3000
        + b"\nDKIM-Signature: v=1; b="
        + b"B" * 3000
        + b"; d=a.example\n"
    )
    view = read_view(bulk * 50 + b"X-Long: words\n" * 5000 + b"From: ann@a.example\n\nhi")
    assert view.headers.startswith("from: ann@a.example\ndkim-signature: d=a.example\n")
    assert "AAAA" not in view.headers and "BBBB" not in view.headers


def assert_bounded(view):
    assert len(view.text) <= MAX_TEXT and len(view.headers) < 100_000
    assert max(map(len, (view.hidden, view.alternative, view.links, view.markup))) <= MAX_ASIDE
    assert all(": " in line for line in view.headers.split("\n")[:-1])
    "".join(view).encode()


@pytest.mark.parametrize("kind", BAD_MAIL)
def test_bad_mail_gives_the_same_bounded_view_from_memory_and_from_disk(kind):
    raw = BAD_MAIL[kind]()
    with tempfile.TemporaryFile() as file:
        file.write(raw)
        file.flush()
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            assert read(mapped) == read(raw)
    assert_bounded(read_view(raw))


def test_any_bytes_give_a_bounded_view_and_no_stray_index():
    subprocess.run([sys.executable, "-m", "fuzz.mail", "--seeded", "1500"], check=True)


DELIVERY = (
    b"Return-Path: <x@a.example>\r\nDelivered-To: alice@example.test\r\nX-Original-To: a@b.test\r\n"
    b"Received: from mx by store with LMTP id 1; Mon, 4 Jan 2027 10:00:00 +0000\r\n"
    b"Delivery-Date: today\r\nStatus: RO\r\nX-Status: A\r\nX-Keywords: Junk\r\nX-UID: 7\r\n"
    b"X-Mailfilter-Verdict: spam\r\nX-Spam-Flag: YES\r\nX-Rspamd-Score: 9\r\nX-Bogosity: Spam\r\n"
    b"X-Forefront-Antispam-Report: SCL:9\r\nX-Site-MailScanner-SpamCheck: spam\r\n"
    b"Authentication-Results: mx; dmarc=pass\r\nReceived-SPF: pass\r\nList-Owner: <>\r\n"
)
STORED = {
    "delivery and verdict headers": lambda raw: DELIVERY + raw,
    "LF line ends": lambda raw: raw.replace(b"\r\n", b"\n"),
    "an mbox line": lambda raw: b"From x@a.example Mon Jan  4 10:00:00 2027\n" + raw,
    "a buried mbox line": lambda raw: b"Return-Path: <>\n>From x Mon 10:00 2027\n" + raw,
    "a renamed mbox line": lambda raw: b"X-Mailbox-Line: From x Mon 10:00 2027\n" + raw,
    "a byte order mark": lambda raw: b"\xef\xbb\xbf" + raw,
    "no last line end": bytes.rstrip,
    "empty last lines": lambda raw: raw + b"\r\n\r\n",
    "an empty first line": lambda raw: b"\r\n" + raw,
    "refolded headers": lambda raw: raw.replace(b"Date: Mon, ", b"DATE:\r\n Mon,\r\n\t"),
}


@pytest.mark.parametrize("change", STORED)
def test_a_stored_copy_reads_exactly_as_the_original(change):
    assert read(STORED[change](message("spam"))) == read(message("spam"))


def test_mbox_quoting_leaves_no_trace():
    assert read(message("ham", extra=">From here")) == read(message("ham", extra="From here"))
