import grp
import multiprocessing
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from mailfilter.mail.reader import read
from tests.scan.site import HAM, SPAM, locked
from tests.support import needs
from tests.support.command import COMMAND, run, run_process
from tests.support.daemon import Daemon, wait_until
from tests.support.mails import message

UNSURE = (
    b"X-Mailfilter-Verdict: unsure\r\nX-Mailfilter-Score: 0.000000\r\n"
    b"X-Spam-Status: No, score=0.0 required=5.0\r\n"
)


@pytest.fixture
def lone_db(site, tmp_path):
    """The site's model, with no daemon beside it."""
    site.store.database.backup(tmp_path / "lone.db")
    return tmp_path / "lone.db"


def filtered(db, raw, *options, **more):
    return run("--db", db, "filter", *options, stdin=raw, **more).stdout_bytes


def test_the_output_is_the_same_with_and_without_a_daemon(site, lone_db):
    raw = b"From bob@office.example Mon Jan  4 09:00:00 2027\n" + SPAM.replace(b"\r\n", b"\n")
    output = filtered(site.db, raw + b"X-Spam-Flag: body\n" * 50_000)
    assert output == filtered(lone_db, raw + b"X-Spam-Flag: body\n" * 50_000)
    ours = re.match(rb"From .*\n((?:X-.*\n)+)", output)[1]
    assert output.replace(ours, b"") == raw + b"X-Spam-Flag: body\n" * 50_000


def test_socket_group_reaches_the_daemon_but_not_its_database(site):
    def as_a_member():
        os.setgroups([])
        os.setgid(grp.getgrnam("mail").gr_gid)
        os.setuid(65534)
        assert not os.access(db, os.R_OK) and not os.access(db.parent, os.R_OK)
        assert filtered(db, SPAM, env={"MAILFILTER_CONFIG": os.devnull}) == expected

    needs.root("to act as another account")
    with tempfile.TemporaryDirectory() as private:
        site.store.database.backup(db := Path(private, "site.db"))
        with Daemon(db, "spamd", socket_group="mail") as daemon:
            assert (expected := filtered(db, SPAM)).startswith(b"X-Mailfilter-Verdict: spam")
            member = multiprocessing.get_context("fork").Process(target=as_a_member)
            member.start()
            member.join()
            assert member.exitcode == 0
            assert "cannot reach" not in daemon.log


def test_with_a_daemon_the_model_is_not_loaded(site):
    raw = message("spam", "light")
    done = run_process("--db", site.db, "filter", stdin=raw, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout.startswith(b"X-Mailfilter-Verdict: spam\r\n")
    assert b"click" in done.stderr and not re.search(rb"numpy|asyncio|sqlite", done.stderr)
    assert wait_until(lambda: site.store.decisions.latest(read(raw).id)).position == "filter"


def test_without_a_daemon_the_message_can_be_corrected_by_its_id(lone_db):
    filtered(lone_db, HAM)
    run("--db", lone_db, "feedback", "spam", "--user", "gil@example.test", "--id", read(HAM).id)
    assert b"X-Spam-Flag: YES" in filtered(lone_db, HAM, "--user", "gil@example.test")


def test_a_damaged_database_passes_the_message_whole(tmp_path):
    (tmp_path / "site.db").write_bytes(b"no database" * 1000)
    result = run("--db", tmp_path / "site.db", "filter", stdin=b"X-Spam-Flag: NO\r\n" + SPAM)
    assert result.stdout_bytes == UNSURE + SPAM
    assert "damaged" in result.stderr


def test_another_writer_does_not_keep_the_message_from_its_verdict(lone_db):
    with locked(lone_db):
        done = run_process("--db", lone_db, "filter", stdin=SPAM)
    assert done.stdout.startswith(b"X-Mailfilter-Verdict: spam") and done.stdout.endswith(SPAM)


def test_bad_settings_pass_the_message_whole(tmp_path):
    (tmp_path / "bad.toml").write_text("no_such_setting = 1")
    for name in ("bad.toml", "missing.toml"):
        assert run("--config", tmp_path / name, "filter", stdin=SPAM).stdout_bytes == UNSURE + SPAM


def test_a_daemon_that_refuses_is_done_without(site):
    site.set(spamd_max_megabytes=1)
    raw = SPAM + b"\r\n" * (1 << 20)
    assert filtered(site.db, raw).startswith(b"X-Mailfilter-Verdict: spam")


def test_shadow_mode_passes_the_message_untouched(site, lone_db, tmp_path):
    site.set(shadow=True)
    raw = b"X-Spam-Flag: YES\r\n" + SPAM
    for db in (site.db, lone_db, tmp_path):
        assert filtered(db, raw, env={"MAILFILTER_SHADOW": "true"}) == raw


def test_an_empty_message_gets_a_verdict(site):
    assert filtered(site.db, b"").startswith(b"X-Mailfilter-Verdict: ")


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-", "<&-", "0>/dev/null"])
def test_a_fault_in_reading_or_writing_exits_75(site, redirection):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *COMMAND, "--db", site.db, "filter"]
    done = subprocess.run(command, input=SPAM, capture_output=True)
    assert (done.returncode, done.stdout) == (75, b"")
    assert done.stderr.count(b"\n") == 1
