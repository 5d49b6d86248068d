import pytest

from mailfilter.features.signals import signals
from mailfilter.mail.reader import read_view

SENDER = "From: Shop <news@mail.shop.co.uk>"
HTML = f"{SENDER}\nContent-Type: text/html\n\n"
PARTS = f"{SENDER}\nContent-Type: multipart/alternative; boundary=b\n\n--b\n\n{{}}\n--b\n"
PARTS += "Content-Type: text/html\n\n<p>Please confirm your account details today\n--b--"


@pytest.mark.parametrize(
    ("raw", "fact"),
    [
        (SENDER, "from:shop.co.uk"),
        (SENDER, "name:in-domain"),
        ('From: "bank.com" <x@evil.example>', "name:names-other-domain"),
        ("From: Your Bank <x@evil.example>", "name:unrelated"),
        ("From: Bаnk <x@evil.example>", "name:disguised"),
        (f"{SENDER}\nReply-To: <help@shop.co.uk>", "reply-to:sender"),
        (f"{SENDER}\nReply-To: <help@notshop.co.uk>", "reply-to:other"),
        (f"{SENDER}\nDKIM-Signature: v=1; bh=ad=; d=shop.co.uk; s=a", "dkim-signature:sender"),
        (f"{SENDER}\nList-Id: <a>\nList-Unsubscribe: <b>", "list-id+list-unsubscribe"),
        (f"{SENDER}\n\nhttps://shop.co.uk@www.evil.co.uk/x", "link:evil.co.uk"),
        (f"{SENDER}\n\nhttp://192.0.2.1/x", "link:numeric-address"),
        (HTML + "<a href=https://t.shop.co.uk/1>Sale</a>", "links-to-sender:all"),
        (HTML + "<a href=https://evil.example>www.bank.com</a>", "link-text:names-other-domain"),
        (HTML + "<img src=https://cdn.example/a.png>", "image-only"),
        (HTML + "hi<div hidden>" + "word " * 30, "hidden:2"),
        (PARTS.format("Minutes of the meeting"), "plain-part:differs"),
        (PARTS.format("Please confirm your account details today"), "plain-part:same"),
        ("Content-Type: application/zip; name=bill.pdf.exe\n\n", "attached:two-extensions"),
        ("Subject: 𝐖𝐢𝐧\n\n", "disguised-letters"),
    ],
)
def test_a_fact_is_noticed(raw, fact):
    assert fact in signals(read_view(raw.encode())).split()


@pytest.mark.parametrize("text", ["www.shop.co.uk", "invoice.pdf", "Sale"])
def test_honest_link_text_is_not_marked(text):
    view = read_view(f"{HTML}<a href=https://t.shop.co.uk/1>{text}</a>".encode())
    assert "link-text" not in signals(view)
