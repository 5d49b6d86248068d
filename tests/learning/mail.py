"""Model-written mail for these tests, beyond the two usual classes."""

import random
import re

from tests.support.mails import message

ANN, BOB, CAT, DAN = (f"{name}@example.test" for name in ("ann", "bob", "cat", "dan"))


def written_by(author, raw):
    return re.sub(rb"^From: .*\r", f"From: {author}\r".encode(), raw, count=1)


def distinct(label, seed):
    """From a sender of its own, so that no label holds for it by sender."""
    return re.sub(rb"^From: ", b"From: n%d." % seed, message(label, seed), count=1)


def novel(seed, author="news@elsewhere.example"):
    """In words that no model has seen."""
    draw = random.Random(seed)
    words = ["".join(draw.choices("bcdfghklmnpqrstvwxz", k=7)) for _ in range(60)]
    head = f"From: {author}\r\nSubject: {words[0]}\r\nMessage-ID: <{words[1]}@x.example>\r\n"
    return f"{head}\r\n{' '.join(words)}\r\n".encode()


def header(raw, name):
    return re.search(rb"^%b: (.*)\r" % name.encode(), raw, re.MULTILINE)[1].decode()


def answer(raw, user, subject="Re: your note"):
    return (
        f"From: {user}\r\nTo: {header(raw, 'From')}\r\nSubject: {subject}\r\n"
        f"In-Reply-To: {header(raw, 'Message-ID')}\r\n\r\nThanks for the agenda and notes.\r\n"
    ).encode()


def inferred(site, origin):
    counts = site.status()["inferred"][origin]
    return counts["spam"], counts["ham"]
