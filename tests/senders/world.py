"""The other sites that these tests hear from, as DNS describes them."""

import itertools
import re

from tests.support.dns import txt
from tests.support.mails import message
from tests.support.signing import Key

KEY, EDWARDS_KEY = Key(1024), Key()
US = "mx.example.test"
ANN, EVE = "ann@friend.example", "eve@evil.example"
# Loopback addresses, so that real connections can come from them.
FRIENDLY, HOSTILE, NAMELESS = "127.0.0.3", "127.0.0.4", "127.0.0.5"

RECORDS = "".join(
    [
        txt("friend.example", "v=spf1 include:hosts.friend.example -all"),
        txt("hosts.friend.example", "v=spf1 mx:friend.example ip6:2001:db8::/32"),
        txt("mx.friend.example", "v=spf1 a -all"),
        txt("_dmarc.friend.example", "v=DMARC1; p=reject"),
        txt("mail._domainkey.friend.example", KEY.record),
        txt("edwards._domainkey.friend.example", EDWARDS_KEY.record),
        txt("revoked._domainkey.friend.example", "v=DKIM1; p="),
        txt("exact._domainkey.friend.example", KEY.record + "; t=s"),
        txt("news.strict.example", f"v=spf1 ip4:{FRIENDLY} -all"),
        txt("_dmarc.strict.example", "v=DMARC1; p=none; aspf=s"),
        txt("spf-only.example", f"v=spf1 ip4:{FRIENDLY} ~all"),
        txt("lists.example", f"v=spf1 ip4:{FRIENDLY} -all"),
        txt("evil.example", f"v=spf1 ip4:{HOSTILE} -all"),
        txt("*._domainkey.evil.example", KEY.record),
        txt("evil.xn--55qx5d.cn", f"v=spf1 ip4:{HOSTILE} -all"),
        txt("*.endless.example", "v=spf1 " + "mx:many.example " * 2 + "mx:more.example " * 8),
        txt("long.example", "v=spf1 " + "ip4:192.0.2.1 " * 200 + f"ip4:{FRIENDLY} -all"),
        *(f"many.example. MX 1 {n}.hosts.example.\n" for n in range(10)),
        f"""
friend.example. MX 1 mx.friend.example.
mx.friend.example. A {FRIENDLY}
*.hosts.example. A 192.0.2.99
3.0.0.127.in-addr.arpa. PTR mx.friend.example.
4.0.0.127.in-addr.arpa. PTR mx.friend.example.
4.0.0.127.clients.example. A 127.0.0.2
3.0.0.127.both.example. A 127.0.0.2
4.0.0.127.both.example. A 127.0.0.2
6.0.0.127.sixth.example. A 127.0.0.2
2.0.0.127.clients.example. A 127.0.0.2
bad.example.links.example. A 127.0.1.2
alias.example. 60 CNAME mx.friend.example.
delegated.example. NS ns.test.
*.everything.example. A 127.0.0.2
*.refusing.example. A 127.255.255.254
4.0.0.127.parked.example. A 192.0.2.80
""",
    ]
)
FAILING = ["broken.example", "_dmarc.spf-only.example"]

_numbers = itertools.count(1000)


def mail(author, label="spam", headers="", extra=""):
    """A new message that the model takes for `label`."""
    raw = message(label, next(_numbers), extra=extra)
    return f"From: Someone <{author}>\r\n{headers}".encode() + raw.partition(b"\r\n")[2]


def id_of(raw):
    return re.search(rb"(?mi)^Message-ID: *(\S+)", raw)[1].decode()


def answer(original, author, **options):
    return mail(author, headers=f"In-Reply-To: {id_of(original)}\r\n", **options)


def bounce(original, failed, host="mx.friend.example"):
    """As Postfix writes one. Its text is that of spam."""
    header, _, text = mail(f"MAILER-DAEMON@{host}").partition(b"\r\n\r\n")
    header = re.sub(rb"(?mi)^Content-Type:.*\n?", b"", header).rstrip()
    parts = [
        b"\r\n" + text,
        b"Content-Type: message/delivery-status\r\n\r\nFinal-Recipient: rfc822; %b"
        % failed.encode(),
        b"Content-Type: text/rfc822-headers\r\n\r\n" + original.partition(b"\r\n\r\n")[0],
    ]
    kind = b"\r\nContent-Type: multipart/report; report-type=delivery-status; boundary=b\r\n"
    return header + kind + b"".join(b"\r\n--b\r\n" + part for part in parts) + b"\r\n--b--\r\n"
