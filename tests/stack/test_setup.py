"""`setup` on a private Postfix and Dovecot that have milters and Sieve scripts of their own."""

import mailbox
import shutil
import subprocess
import sys
from email import message_from_bytes

import pytest

from tests.stack.installation import Installation
from tests.support import needs
from tests.support.mails import message
from tests.support.mailstack import ALICE, BOB, TEAM

MAIN_CF = """\
# Their signer, which is down.
smtpd_milters = unix:opendkim/opendkim.sock\r
  unix:opendmarc/opendmarc.sock
non_smtpd_milters = $smtpd_milters
milter_default_action = accept
"""
MASTER_CF = """\
127.0.0.1:{submission} inet n - n - - smtpd
  -o smtpd_sasl_auth_enable=yes -o {{ smtpd_milters = unix:a.sock, unix:b.sock }}
127.0.0.1:{way_back} inet n - n - - smtpd -o content_filter=
"""
DOVECOT = """\
protocol imap {{
  mail_plugins = $mail_plugins imap_zlib
}}
namespace inbox {{
  mailbox Spam {{
    special_use = \\Junk
  }}
}}
plugin {{
  sieve_plugins = sieve_extprograms
  sieve_extensions = +editheader
  sieve_pipe_bin_dir = {root}/etc/their-programs
  sieve_before = {root}/etc/theirs.sieve
  imapsieve_mailbox1_name = *
  imapsieve_mailbox1_causes = FLAG
  imapsieve_mailbox1_before = file:{root}/etc/theirs.sieve
}}"""


class Site(Installation):
    def start(self):
        self.config = self.path("/etc/mailfilter/mailfilter.toml")
        self.write("/etc/theirs.sieve", 'require "editheader"; addheader "X-Theirs" "ran";')
        self.start_dovecot(DOVECOT.format(root=self.root), with_recipe=False)
        ports = {"submission": self.port(465), "way_back": self.port(10025)}
        self.start_postfix(MAIN_CF, MASTER_CF.format(**ports))

    def configuration(self):
        paths = (path for top in ("/etc", "/usr") for path in self.path(top).rglob("*"))
        return {
            path: (path.stat().st_mode, path.is_file() and path.read_bytes())
            for path in paths
            if path.name != "theirs.svbin"
        }

    def postconf(self, *arguments):
        command = [needs.program("postconf"), "-c", self.path("/etc/postfix"), *arguments]
        return subprocess.check_output(command, text=True).strip()

    def doctor(self, *flags, status=0):
        findings = self.command_json("doctor", *flags, status=status)
        return {finding["check"]: finding["status"] for finding in findings}


@pytest.fixture
def site():
    with Site() as site:
        site.start()
        try:
            yield site
        finally:
            site.command("setup", "--remove")


def test_from_nothing_to_filtering_and_back(site):
    site.maildir().parent.mkdir()
    inbox = mailbox.Maildir(site.maildir())
    for folder, label in ((inbox, "ham"), (inbox.add_folder("Spam"), "spam")):
        for seed in range(40):
            folder.add(message(label, seed))
    subprocess.run(["chown", "-R", "mail:mail", site.maildir().parent], check=True)
    before = site.configuration()

    shown = site.command("setup", "--dry-run").stdout
    assert "default_action=tempfail" in shown
    assert f"learn from {site.maildir()}" in shown
    assert site.configuration() == before

    assert "Learned 40 spam and 40 ham" in site.command("setup").stdout
    ours = "{unix:mailfilter/milter.sock,default_action=tempfail}"
    assert site.postconf("-h", "smtpd_milters").endswith(f"opendmarc.sock, {ours}")
    assert site.postconf("-Ph", "*/*/smtpd_milters") == (
        f"unix:a.sock,unix:b.sock,{ours}\nunix:opendkim/opendkim.sock,unix:opendmarc/opendmarc.sock"
    )
    assert site.postconf("-xh", "non_smtpd_milters").endswith("opendmarc.sock")
    site.write(
        f"/var/vmail/{ALICE}/.dovecot.sieve", 'require "editheader"; addheader "X-Own" "ran";'
    )
    folder, headers = site.arrival(message("spam", 300), ALICE)
    assert (folder, headers["X-Theirs"], headers["X-Own"]) == ("Spam", "ran", "ran")
    with site.imap() as client:
        assert b"COMPRESS=DEFLATE" in client.capabilities()
        assert not client.folder_exists("Junk")

    labels = site.command_json("status")[0]["labels"]
    found = site.doctor("--send-test", BOB)
    assert {found[check] for check in ("postfix", "filing", "moves", "hooks", "test: move")} == {
        "ok"
    }
    assert list(site.maildir(BOB).rglob("*,S=*")) == []
    assert site.command_json("status")[0]["labels"] == labels

    wired = site.configuration()
    assert "No file needs to change" in site.command("setup").stdout
    assert site.configuration() == wired

    site.write("/etc/their-programs/mailfilter-feedback", "outdated")
    site.command("setup", "--refresh")
    assert site.path("/etc/their-programs/mailfilter-feedback").read_text() != "outdated"
    site.command("setup", "--undo")
    assert site.configuration() == before
    assert not site.path("/run/mailfilter").exists()
    folder, headers = site.arrival(message("spam", 301), ALICE)
    assert (folder, headers["X-Mailfilter-Verdict"]) == ("INBOX", None)


def test_shadow_mode_then_filtering_and_an_undo_that_keeps_later_edits(site, trained_db):
    shutil.copy(trained_db, site.make_folder("/var/lib/mailfilter") / "mailfilter.db")
    milters = site.postconf("-h", "smtpd_milters")
    site.command("setup", "--shadow")
    assert "tempfail" not in site.postconf("-h", "smtpd_milters")
    folder, headers = site.arrival(message("spam", 302), ALICE)
    assert (folder, headers["X-Mailfilter-Verdict"]) == ("INBOX", None)

    site.postconf("-e", f"smtpd_milters={site.postconf('-h', 'smtpd_milters')}, unix:later.sock")
    site.command("setup", "--no-shadow")
    assert site.arrival(message("spam", 303), ALICE)[0] == "Spam"

    site.write("/etc/dovecot/conf.d/later.conf", "plugin {\n sieve_after = /theirs\n}\n")
    assert site.doctor()["hooks"] == "warning"

    site.postconf("-e", "smtpd_banner=later")
    with site.path("/etc/dovecot/dovecot.conf").open("a") as file:
        file.write("login_greeting = later\n")
    site.command("setup", "--undo")
    assert (
        site.postconf("-h", "smtpd_milters", "smtpd_banner") == f"{milters}, unix:later.sock\nlater"
    )
    assert (
        site.path("/etc/dovecot/dovecot.conf").read_text().endswith("}\nlogin_greeting = later\n")
    )


def test_empty_mailboxes_do_not_stop_it(site):
    assert "nothing to undo" in site.command("setup", "--undo").stdout
    with site.imap() as client:
        client.select_folder("INBOX")
    assert f"learn from {site.maildir()}" in site.command("setup").stdout
    assert site.arrival(message("spam", 305), ALICE)[1]["X-Mailfilter-Verdict"] == "unsure"


def test_a_daemon_that_cannot_start_leaves_the_servers_alone(site):
    site.write("/etc/mailfilter/mailfilter.toml", "reject_above = 0.9\nbefore_queue = false\n")
    before = site.configuration()
    assert "did not start" in site.command("setup", status=1).stderr
    record = site.path("/etc/mailfilter/setup-undo.json")
    assert {p: f for p, f in site.configuration().items() if f[1] and p != record} == {
        path: file for path, file in before.items() if file[1]
    }


def test_where_systemd_runs_it_is_given_the_service(site, monkeypatch):
    stand_in = site.write("/tools/systemctl", f'#!/bin/sh\necho "$*" >>{site.root}/calls\n', 0o755)
    monkeypatch.setenv("PATH", str(stand_in.parent), prepend=":")
    site.make_folder("/run/systemd/system")
    assert "start the daemon" in site.command("setup", status=1).stdout  # as the stand-in did not
    unit = site.path("/etc/systemd/system/mailfilter.service")
    assert f"ExecStart={sys.executable} -m mailfilter serve" in unit.read_text()
    site.command("setup", "--undo")
    calls = [line.split()[0] for line in site.path("/calls").read_text().splitlines()]
    assert calls == ["daemon-reload", "enable", "restart", "disable", "daemon-reload"]
    shutil.rmtree(site.path("/run/systemd"))


def test_an_install_by_hand_is_upgraded_in_place_and_doctor_sees_each_part_go(trained_db):
    with Site() as site:
        site.set_up("milter", trained_db)
        # As 0.2.0 was installed.
        site.config.write_text(site.config.read_text().replace("sieve =", "#"))
        recipe = site.path("/etc/dovecot/conf.d/95-mailfilter.conf")
        old = recipe.read_text().replace("verdict.sieve", "junk.sieve").replace("sieve_after", "#")
        recipe.write_text(old.replace("= **", "= *").replace(" APPEND", ""))
        hook = site.path("/usr/local/lib/mailfilter/mailfilter-feedback")
        hook.write_text(hook.read_text() + "# outdated\n")
        main_cf = site.path("/etc/postfix/main.cf").read_text()
        found = site.doctor(status=1)
        assert (found["filing"], found["hooks"], found["moves"]) == ("warning", "warning", "ok")
        site.command("setup", "--refresh")
        assert "outdated" not in hook.read_text()
        try:
            site.command("setup")
            assert site.path("/etc/postfix/main.cf").read_text() == main_cf
            raw = message("spam", 304)
            site.command("feedback", "ham", "-", "--user", BOB, stdin=raw)
            site.send(raw, [TEAM])
            assert [site.wait_for_mail(user, raw)[0] for user in (ALICE, BOB)] == ["Junk", "INBOX"]
            stored = site.wait_for_mail(ALICE, raw)[2]
            assert message_from_bytes(stored).get_all("X-Spam-Flag") == ["YES"]

            hook.write_text(hook.read_text().replace("set -eu", "exit"))
            assert site.doctor("--send-test", ALICE, status=1)["test: move"] == "problem"
            site.start_dovecot(with_recipe=False)
            site.start_postfix()
            found = site.doctor("--send-test", ALICE, status=1)
            assert {found[c] for c in ("postfix", "filing", "moves", "test: filed")} == {"problem"}
        finally:
            site.command("setup", "--remove")
