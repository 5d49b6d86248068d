"""The recipes of contrib/delivery in procmail and maildrop, asking the daemon through spamc."""

import mailbox
import os
import re
import socket
import subprocess
from pathlib import Path

import pytest

from tests.scan.site import HAM, SPAM
from tests.support import needs

RECIPES = Path(__file__).parents[2] / "contrib/delivery"
FORGED = b"X-Mailfilter-Verdict: ham\r\n" + SPAM
LARGE = FORGED + SPAM.partition(b"\r\n\r\n")[2] * 3000


@pytest.fixture(params=["procmail", "maildrop"])
def deliver(request, tmp_path):
    """Returns the agent's exit status, and the verdicts of the mail in the inbox and in Junk."""
    agent, spamc = needs.program(request.param), needs.program("spamc")
    inbox = mailbox.Maildir(tmp_path / "Maildir")
    junk = inbox.add_folder("Junk")

    def deliver(raw, port):
        recipe = (RECIPES / f"{request.param}rc").read_text()
        recipe = re.sub(r"(?m)^.*/usr/local/bin.*\n|^#(?=.*spamc -)", "", recipe)
        recipe = recipe.replace("spamc -", f"{spamc} --connect-retries=1 -")
        (file := tmp_path / "recipe").write_text(
            recipe.replace("7830", str(port)).replace("$HOME", str(tmp_path))
        )
        file.chmod(0o600)
        command = [agent, *["-m"] * (request.param == "procmail"), file]
        done = subprocess.run(command, input=raw.replace(b"\r", b""), capture_output=True)
        folders = ([mail.get_all("X-Mailfilter-Verdict") for mail in box] for box in (inbox, junk))
        return done.returncode, *folders

    return deliver


def test_mail_of_any_size_is_filed_by_our_verdict(site, deliver):
    assert len(LARGE) > 600_000
    for raw in (HAM, FORGED, LARGE):
        result = deliver(raw, site.spamd.rpartition(":")[2])
    assert result == (0, [["ham"]], [["spam"], ["spam"]])


def test_while_the_daemon_is_down_mail_waits(deliver):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        for raw in (FORGED, LARGE):
            assert deliver(raw, unserved.getsockname()[1]) == (os.EX_TEMPFAIL, [], [])
