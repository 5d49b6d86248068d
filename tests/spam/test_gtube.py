"""GTUBE is spam and is never learned."""

import pytest

from mailfilter.mail.gtube import GTUBE
from tests.support.command import run, run_json
from tests.support.mails import message

PLAIN = message("ham", extra=GTUBE)
HTML = f"Content-Type: text/html\n\n<p>Testing <b>{GTUBE}</b></p>".encode()


@pytest.mark.parametrize("raw", [PLAIN, HTML], ids=["plain", "html"])
def test_it_is_spam_to_an_empty_model_whatever_is_taught(tmp_path, raw):
    db = ("--db", tmp_path / "db")
    (tmp_path / "mail").mkdir()
    (tmp_path / "mail/test.eml").write_bytes(raw)
    (tmp_path / "mail/good.eml").write_bytes(message("ham"))
    run(*db, "train", "--ham", tmp_path / "mail")
    run(*db, "feedback", "spam", stdin=raw)
    run(*db, "feedback", "ham", "-", "--user", "ann@example.org", stdin=raw)
    assert run_json(*db, "status")[0]["labels"] == {"spam": 0, "ham": 1}
    verdicts = [found["verdict"] for found in run_json(*db, "classify", tmp_path / "mail")]
    assert verdicts == ["unsure", "spam"]
    assert "X-Mailfilter-Verdict: spam" in run(*db, "filter", stdin=raw).stdout
