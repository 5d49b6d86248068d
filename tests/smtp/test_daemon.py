"""`mailfilter serve` as a set of processes: start, reload, death and stop."""

import grp
import os
import re
import shutil
import signal
import smtplib
import socket
from dataclasses import fields
from pathlib import Path

import pytest
import trustme

from mailfilter.errors import SettingsError
from mailfilter.servers.addresses import Address, admit_clients, bound
from mailfilter.service.feedback_spool import FeedbackSpool
from mailfilter.settings import Settings
from mailfilter.settings.loading import load_settings
from tests.smtp.site import Site
from tests.support.command import run, run_json, run_process
from tests.support.daemon import Daemon, transact, wait_until
from tests.support.mails import message, near_copy
from tests.support.sink import Sink

HAM = message("ham", 100)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def complaint(db, *arguments):
    """The one line of a start that fails, with nothing compiled and no room for a socket's name."""
    folder = db.parent / ("deep" * 30)
    folder.mkdir()
    db, env = db.rename(folder / db.name), {"NUMBA_CACHE_DIR": str(folder)}
    done = run_process("--db", db, "serve", *arguments, env=env, status=1)
    (line,) = done.stderr.decode().splitlines()
    return line


def in_each_worker(daemon, action):
    """The results of `action` while each worker in turn is the only one that runs."""
    results = []
    for worker in daemon.workers():
        others = set(daemon.workers()) - {worker}
        try:
            for other in others:
                os.kill(other, signal.SIGSTOP)
            results.append(action())
        finally:
            for other in others:
                os.kill(other, signal.SIGCONT)
    return results


def test_a_correction_reaches_every_worker_and_dead_workers_come_back(db):
    raw = message("ham", 200)

    def verdicts():
        assert daemon.send(raw)[0] == daemon.send(near_copy(raw))[0] == 250
        return [mail.header("X-Mailfilter-Verdict") for mail in sink.delivered[-2:]]

    # No decision is recorded, so that a stopped worker never holds the write lock.
    settings = {"workers": 2, "decision_days": 0}
    with Sink() as sink, Daemon(db, "listen", upstream=sink.address, **settings) as daemon:
        assert in_each_worker(daemon, verdicts) == [["ham", "ham"]] * 2
        run("--db", db, "feedback", "spam", "-", stdin=sink.delivered[0].data)
        assert in_each_worker(daemon, verdicts) == [["spam", "spam"]] * 2
        run("--db", db, "feedback", "forget", "--id", sink.delivered[0].header("X-Mailfilter-Id"))
        assert in_each_worker(daemon, verdicts) == [["ham", "ham"]] * 2

        for worker in daemon.workers():
            os.kill(worker, signal.SIGKILL)
        daemon.wait_for("ended with status -9")
        assert verdicts() == ["ham", "ham"]
        daemon.wait_for("ended with status -9", 2)
        wait_until(lambda: len(daemon.workers()) == 2)


def test_a_stop_lets_the_message_under_way_finish(db):
    with Sink() as sink, Site(db, "listen", upstream=sink.address) as site:
        with site.dial() as idle, site.dial() as busy:
            busy.begin()
            site.process.terminate()
            assert idle.codes(2) == [421, 0]
            assert busy.finish(HAM, 3) == [250, 421, 0]
        assert site.process.wait(60) == 0
    assert not Path(f"{db}.sock").exists()
    assert [row["id"] for row in run_json("--db", db, "log")] == [
        sink.delivered[0].header("X-Mailfilter-Id")
    ]


def test_workers_end_with_a_killed_supervisor_and_its_socket_is_used_again(db, tmp_path):
    path, group = tmp_path / "lmtp", grp.getgrgid(os.getgid()).gr_name
    settings = {"lmtp": f"unix:{path}", "upstream": f"maildir:{tmp_path}", "socket_group": group}
    with Daemon(db, **settings) as daemon:
        (worker,) = daemon.workers()
        daemon.process.kill()
        wait_until(lambda: not is_alive(worker))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        with Daemon(db, env={"NOTIFY_SOCKET": str(tmp_path / "notify")}, **settings):
            assert systemd.recv(100) == b"READY=1"
            assert (path.stat().st_mode & 0o777, path.group()) == (0o660, group)
            second = run_process("--db", db, "serve", "--spamd", f"unix:{path}", status=1)
            assert b"already in use" in second.stderr
            with smtplib.LMTP(str(path), local_hostname="client.example") as client:
                client.ehlo()
                assert transact(client, HAM, to=["anyone@elsewhere.example"])[0] == 250
    assert not path.exists()


def test_a_folder_that_keeps_socket_group_out_is_named(db, tmp_path):
    (tmp_path / "closed/open").mkdir(parents=True)
    (tmp_path / "closed").chmod(0o700)
    group = grp.getgrgid(os.getgid()).gr_name
    with Daemon(db, spamd=f"unix:{tmp_path}/closed/open/s", socket_group=group) as daemon:
        assert f"open/s through {tmp_path}/closed\n" in daemon.log


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"colour": "red"}, "unknown setting 'colour'"),
        ({"tls_certificate": "/nowhere.pem"}, "/nowhere.pem"),
        ({"reject_above": 0.5}, "before_queue"),
        ({"learner": "svn"}, "svn"),
        ({"features": "wrods"}, "wrods"),
    ],
)
def test_bad_settings_on_reload_leave_the_old_ones(site, sink, change, cause):
    site.configure(shadow=True, **change)
    site.wait_for(f"keeping the old settings: .*{cause}")
    assert site.send(HAM)[0] == 250
    assert sink.delivered[0].header("X-Mailfilter-Verdict") == "ham"


def test_a_new_worker_starts_with_whatever_a_reload_accepted(db, sink):
    with Site(db, "listen", "web", upstream=sink.address) as site:
        accepted = {}
        for field in fields(Settings):
            if isinstance(field.default, str | tuple) and field.name != "upstream":
                nonsense = "/dev/null/x y" if isinstance(field.default, str) else ["/x y="]
                site.configure(**accepted, **{field.name: nonsense})
                if re.findall("settings reloaded|keeping the old", site.log)[-1][0] == "s":
                    accepted[field.name] = nonsense
        assert "web_token" in accepted
        os.kill(*site.workers(), signal.SIGKILL)
        site.wait_for("ended with status -9")
        assert site.send(HAM)[0] == 250


def test_mending_the_settings_brings_back_a_worker_that_could_not_start(db, sink, tmp_path):
    pem = tmp_path / "chain.pem"
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    with Site(db, "listen", upstream=sink.address, tls_certificate=pem) as site:
        pem.unlink()
        os.kill(*site.workers(), signal.SIGKILL)
        site.wait_for("cannot replace a worker")
        site.configure(tls_certificate="")
        assert "settings reloaded" in site.log
        assert site.send(HAM)[0] == 250


def test_a_reload_says_what_needs_a_restart(site):
    site.configure(workers=3)
    site.wait_for("a restart is needed to change workers")


def test_the_feedback_spool_is_drained(site):
    spool = FeedbackSpool(load_settings(db=site.db))
    before = run_json("--db", site.db, "status")[0]["corrections"]
    lesson = b"mailfilter lesson 1\0spam\0ann@example.test\0\0" + message("spam", 400)
    (spool.folder / "draft").write_bytes(lesson)
    (spool.folder / "draft").rename(spool.folder / "one.lesson")
    wait_until(lambda: not spool.pending())
    assert run_json("--db", site.db, "status")[0]["corrections"] == before + 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name a listener"),
        ("--listen nowhere", "'nowhere' is no address"),
        ("--listen 127.0.0.1:0", "--listen needs --upstream"),
        ("--listen {sink} --upstream {sink}", "already in use"),
        ("--listen 127.0.0.1:0 --upstream {sink} --local-domain *.test", "is no domain"),
    ],
)
def test_a_daemon_that_cannot_work_says_why_in_one_line(db, sink, arguments, cause):
    assert cause in complaint(db, *arguments.format(sink=sink.address).split())


def test_of_two_daemons_that_start_together_on_one_port_the_slower_says_so():
    with bound(Address("127.0.0.1")) as slower, bound(Address.of(slower)) as faster:
        admit_clients(faster)
        with pytest.raises(SettingsError, match=f"{Address.of(slower)}: .*already in use"):
            admit_clients(slower)


def test_a_damaged_database_is_named_at_the_start(db):
    db.write_bytes(b"no database" * 1000)
    assert "is damaged" in complaint(db, "--spamd", "127.0.0.1:0")


def test_a_deleted_database_is_missed_and_the_one_put_in_its_place_is_used(db, trained, tmp_path):
    def verdict():
        assert daemon.send(HAM)[0] == 250
        return sink.delivered[-1].header("X-Mailfilter-Verdict")

    other = shutil.copy(trained, tmp_path / "other.db")
    run("--db", other, "feedback", "spam", "-", stdin=HAM)
    with Sink() as sink, Daemon(db, "listen", upstream=sink.address) as daemon:
        for ending in ("", "-wal", "-shm"):
            Path(f"{db}{ending}").unlink()
        daemon.wait_for("is gone")
        assert verdict() == "ham"
        other.rename(db)
        daemon.wait_for("ended with status 0")
        assert verdict() == "spam"


def test_while_no_worker_can_start_senders_are_told_to_retry(db, trained):
    with Sink() as sink, Site(db, "listen", upstream=sink.address) as site:
        db.write_bytes(b"no database" * 1000)
        os.kill(site.workers()[0], signal.SIGKILL)
        site.wait_for("cannot replace a worker: .* is damaged")
        with site.dial(hello=False) as line:
            assert line.codes(2) == [421, 0]
        shutil.copy(trained, db)

        def greeting():
            with site.dial(hello=False) as line:
                return line.reply()

        wait_until(lambda: greeting().startswith("220"))
