"""The proxy with real mail, a real client and a real Postfix."""

import re
import subprocess

from sklearn.metrics import roc_auc_score

from mailfilter.mail.inputs.sources import read_index
from tests.smtp.site import OUTSIDE, unstamped
from tests.support import needs
from tests.support.command import run, run_json
from tests.support.daemon import Daemon, transact
from tests.support.load import as_sent
from tests.support.mails import message
from tests.support.mailstack import ALICE, WOULD_LEAVE, MailStack
from tests.support.sink import Sink

FORGED = re.compile(rb"(?mi)^X-Spam(?:-Flag|-Status)?:.*\n(?:[ \t].*\n)*")


def test_a_corpus_is_relayed_byte_for_byte_with_the_verdicts_of_classify(tmp_path):
    index = needs.corpus("spamassassin") / "index.shuffled"
    lines = [line.replace(" ", f" {index.parent}/", 1) for line in index.read_text().splitlines()]
    (tmp_path / "even").write_text("\n".join(lines[0::2]))
    (tmp_path / "odd").write_text("\n".join(lines[1::2]))
    db = tmp_path / "site.db"
    run("--db", db, "train", "--index", tmp_path / "even")
    classified = run_json("--db", db, "classify", "--index", tmp_path / "odd")
    mail = [(label, as_sent(raw[:])) for label, _, raw in read_index(tmp_path / "odd")]

    with (
        Sink() as sink,
        Daemon(db, "listen", upstream=sink.address) as daemon,
        daemon.connect() as client,
    ):
        assert {transact(client, raw)[0] for _, raw in mail} == {250}

    for (_, raw), got, expected in zip(mail, sink.delivered, classified, strict=True):
        head, blank, body = raw.partition(b"\r\n\r\n")
        allowed = FORGED.sub(b"", head + blank) + body
        assert unstamped(got.data) == allowed, expected["source"]
        assert got.header("X-Mailfilter-Verdict") == expected["verdict"], expected["source"]
    scores = [float(got.header("X-Mailfilter-Score")) for got in sink.delivered]
    assert 100 * (1 - roc_auc_score([label == "spam" for label, _ in mail], scores)) <= 0.025


def test_swaks_reaches_postfix_and_cannot_relay_through_it(site, tmp_path):
    def swaks(*recipients):
        command = [needs.program("swaks"), "--server", site.address(), "--helo", "far.example"]
        command += ["--local-interface", OUTSIDE, "--from", "bob@office.example", "--pipeline"]
        command += ["--to", ",".join(recipients), "--data", "-"]
        done = subprocess.run(command, input=raw, capture_output=True)
        return re.findall(r"(?m)^<\*\* +(\d+)", done.stdout.decode())  # the refusals

    with MailStack() as stack:
        stack.start_dovecot()
        site.configure(upstream=f"127.0.0.1:{stack.port(25)}")
        for seed, main_cf in enumerate(["", "smtpd_authorized_xclient_hosts = 127.0.0.1\n"], 100):
            stack.start_postfix(main_cf)
            raw = message("ham", seed)
            assert swaks(ALICE, "nobody@example.test") == ["550"]
            assert b"X-Mailfilter-Verdict: ham" in stack.wait_for_mail(ALICE, raw)[2]
            assert swaks("victim@elsewhere.example")[0] == ("554" if main_cf else "550")
            assert (f"[{OUTSIDE}]" in stack.log("postfix")) == bool(main_cf)
            assert WOULD_LEAVE not in stack.log("postfix")
