import pytest

from mailfilter.mail.stamp import stamp

OURS = [("X-Mailfilter-Verdict", "ham")]
LINE = b"X-Mailfilter-Verdict: ham\n"


@pytest.mark.parametrize(
    ("raw", "stamped"),
    [
        (b"A: b\n\nbody", LINE + b"A: b\n\nbody"),
        (b"A: b\r\n\r\nbody", LINE[:-1] + b"\r\nA: b\r\n\r\nbody"),
        (b"", LINE),
        (b"From a Mon\nA: b\n\n", b"From a Mon\n" + LINE + b"A: b\n\n"),
        (b"\xef\xbb\xbfA: b\n\n", b"\xef\xbb\xbf" + LINE + b"A: b\n\n"),
        (b" spam\nA: b\n\n", b" spam\n" + LINE + b"A: b\n\n"),
        (
            b"x-spam-flag : YES\n\tmore\nA: b\nX-MAILFILTER-Id:1\nX-Spam-Status: No\n\n",
            LINE + b"A: b\n\n",
        ),
        (b"A: b\nno header\nX-Spam-Flag: YES\n\n", LINE + b"A: b\nno header\n\n"),
        (b"X-Spam-Score: 1\n\nX-Spam-Flag: YES\n", LINE + b"X-Spam-Score: 1\n\nX-Spam-Flag: YES\n"),
        (b"X-Spam: Yes\nX-Spamd-Bar: +\n\n", LINE + b"X-Spamd-Bar: +\n\n"),
        (b"\nX-Spam-Flag: YES\n", LINE + b"\nX-Spam-Flag: YES\n"),
    ],
)
def test_only_reserved_headers_go_and_only_ours_come(raw, stamped):
    assert b"".join(stamp(raw, OURS)) == stamped


@pytest.mark.parametrize(
    ("start", "is_ours"),
    [
        ("mx.test", True),
        ("\n\tMX.test. 1 ", True),
        ('(a (b) \\) ;) "mx\\.test"(c)', True),
        ("(" + "x" * 3000 + ") mx.test", True),
        ("mx.test.example", False),
        ("other.example (mx.test)", False),
        ("other.example; x=" + "y" * 3000, False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_results_in_our_name_go_however_it_is_spelled(start, is_ours):
    field = f"authentication-Results : {start}; dmarc=pass\n".encode()
    raw = b"A: b\n" + field + b"\n" + field
    assert b"".join(stamp(raw, [], "mx.test")) == raw.replace(field, b"", is_ours)
    assert b"".join(stamp(raw, [])) == raw


def test_a_flood_of_results_is_cut_short():
    field = b"Authentication-Results: other.example; none\n"
    assert b"".join(stamp(field * 500 + b"A: b\n\n", [], "mx.test")) == field * 100 + b"A: b\n\n"
