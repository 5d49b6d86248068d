"""Fuzz the MIME and HTML readers and the features: python -m fuzz.mail -max_total_time=60

Compiled code runs with bounds checks here, so a stray index raises instead of passing unseen.
Coverage guides the Python parts only; the inputs are therefore built from telling pieces.
"""

import os
import random
import sys
import tempfile
from collections.abc import Callable

PIECES = [
    *b"\n|\r\n|\n\n| |\t|:|=|;|\0|\xff|word|@a.example".split(b"|"),
    *(character.encode() for character in "\u200b\U0001d400\ufdfa"),
    *b"\n--b\n|\n--b--|=?utf-8?b?|=?gbk?q?|?=|From |Subject:|From:|To:|Received:|X-A:".split(b"|"),
    *b"\nDKIM-Signature: d=|\nAuthentication-Results: spf=| with LMTP|[SPAM]|http://".split(b"|"),
    *b"<|>|</|<!--|-->|<a href=|</a>|<img src=|<style>|<pre>|<p|<td>| style=|'|\"".split(b"|"),
    *b"&|&#|&#x|&amp|display:none|font-size:|0.|color:|#fff| hidden|<div>".split(b"|"),
    b"Content-Type: multipart/alternative; boundary=b\n",
    b"Content-Type: multipart/digest; boundary*0*=''b\n",
    *b"(|)|\x1b$B|.com|www.|https://l.facebook.com/?u=|\nSUMMARY:|\nATTACH;BASE64:".split(b"|"),
    b"Content-Type: text/calendar\n",
    b"Content-Type: message/rfc822\n",
    b"Content-Type: text/html; charset=utf-16\n",
    b"Content-Type: text/html\n\n",
    b"Content-Transfer-Encoding: base64\n",
    b"Content-Transfer-Encoding: quoted-printable\n",
    b"Content-Disposition: attachment; filename*=",
]


def expand(script: bytes) -> bytes:
    """Each byte adds a piece or repeats the last few, so that short scripts pass every limit."""
    parts: list[bytes] = []
    for byte in script:
        if byte < 240:
            parts.append(PIECES[byte % len(PIECES)])
        else:
            last = b"".join(parts[-1 - byte % 4 :])
            parts.append(last * min(10 ** (1 + byte // 4 % 4), 300_000 // (len(last) + 1)))
    return b"".join(parts)


def checker() -> Callable[[bytes], None]:
    from mailfilter.mail.reader import read
    from mailfilter.mail.stamp import stamp
    from mailfilter.mail.view import MAX_ASIDE, MAX_TEXT
    from mailfilter.models.spam.model import Lesson, SpamModel
    from mailfilter.models.spam.recipe import Recipe

    model = SpamModel(Recipe())

    def check(script: bytes) -> None:
        built = expand(script[:200])
        for raw in (script, built, b"Content-Type: text/html\n\n" + built):
            view = read(raw).view
            assert len(view.text) <= MAX_TEXT and len(view.headers) < 100_000
            assert max(map(len, view[2:6])) <= MAX_ASIDE
            assert all(": " in line for line in view.headers.split("\n")[:-1])
            "".join(view).encode()
            score = model.learn(Lesson("", model.recipe.extract(view), len(raw) % 2 * 2 - 1))
            assert abs(score) < 1000
            assert b"X-Mailfilter-Id: 1" in b"".join(stamp(raw, [("X-Mailfilter-Id", "1")]))

    return check


def main() -> None:
    """With `--seeded COUNT` it needs no atheris, and tries that many random scripts."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": cache}
        check = checker()
        if sys.argv[1:2] == ["--seeded"]:
            draw = random.Random(0)
            for _ in range(int(sys.argv[2])):
                check(draw.randbytes(draw.randrange(80)))
            return
        import atheris

        from mailfilter.mail import reader, stamp
        from mailfilter.mail.parsing import charsets, decoding, gathering, parameters, parts

        for module in (charsets, decoding, gathering, parameters, parts, reader, stamp):
            owners = [module, *(each for each in vars(module).values() if isinstance(each, type))]
            for function in (value for owner in owners for value in vars(owner).values()):
                if hasattr(function, "__code__") and function.__module__ == module.__name__:
                    atheris.instrument_func(function)
        atheris.Setup(sys.argv, check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
