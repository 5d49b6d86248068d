"""A private Postfix and Dovecot on loopback, which look up no name and send nothing away.

    with MailStack() as stack:
        stack.start_dovecot()
        stack.start_postfix()
        stack.send(raw, ["alice@example.test"])
        folder, uid, stored = stack.wait_for_mail("alice@example.test", raw)

`stack.root` stands for `/`, and `stack.port(25)` for port 25, so that recipes run as written.
"""

import os
import re
import shutil
import smtplib
import socket
import subprocess
import tempfile
from pathlib import Path

from imapclient import IMAPClient

from tests.support import needs
from tests.support.daemon import wait_until

REPOSITORY = Path(__file__).parents[2]
ALICE, BOB, TEAM = "alice@example.test", "bob@example.test", "team@example.test"
PASSWORD = "open-sesame"
OUTSIDE = "127.0.0.2"  # not in mynetworks
WOULD_LEAVE = "WOULD-LEAVE-THIS-HOST"  # logged for mail that is relayed or bounced

_SITE = Path(__file__).parent / "site"
_SYSTEM_PATH = re.compile(r"(?<![\w/.-])/(?=(?:etc|run|var|usr/local)/)")
_ADDRESS = re.compile(r"(?:127\.0\.0\.1|0\.0\.0\.0)(\]?):(\d+)")


class MailStack:
    def __init__(self):
        needs.root("to start Postfix and Dovecot")
        # Not pytest's folder: other accounts must pass through, and socket paths must be short.
        self.root = Path(tempfile.mkdtemp(prefix="mailstack-"))
        self.root.chmod(0o755)
        self._ports = {}
        self._servers = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self._servers.values():
            server.terminate()
        for server in self._servers.values():
            server.wait()
        shutil.rmtree(self.root, ignore_errors=True)

    def path(self, system_path):
        return self.root / system_path.lstrip("/")

    def port(self, usual):
        """The free port that stands for this one."""
        while usual not in self._ports:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                if (free := probe.getsockname()[1]) not in self._ports.values():
                    self._ports[usual] = free
        return self._ports[usual]

    def localised(self, recipe):
        """The text of a file of this repository, with this stack's paths and ports."""
        text = _SYSTEM_PATH.sub(f"{self.root}/", (REPOSITORY / recipe).read_text())
        return _ADDRESS.sub(lambda found: f"127.0.0.1{found[1]}:{self.port(int(found[2]))}", text)

    def write(self, system_path, text, mode=0o644):
        target = self.path(system_path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)
        target.chmod(mode)
        return target

    def install(self, recipe, system_path, mode=0o644):
        return self.write(system_path, self.localised(recipe), mode)

    def make_folder(self, system_path, owner="root", group="root", mode=0o755):
        folder = self.path(system_path)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.chown(folder, owner, group)
        folder.chmod(mode)
        return folder

    def start_postfix(self, main_cf="", master_cf="", takes_port_25=True):
        """SMTP on port(25), submission with AUTH on port(587); it trusts 127.0.0.1.

        The arguments are added to the two files. A second call replaces the first Postfix.
        """
        postfix, postconf = needs.program("postfix"), needs.program("postconf")
        self._stop("postfix")
        if takes_port_25 and not re.search(r"(?m)^smtp +inet", master_cf):
            master_cf += "\nsmtp inet n - n - - smtpd\n"
        master_cf = re.sub(r"(?m)^smtp(?= +inet)", f"127.0.0.1:{self.port(25)}", master_cf)
        for name, added in (("main.cf", main_cf), ("master.cf", master_cf)):
            file = self.write(f"/etc/postfix/{name}", self.localised(_SITE / name) + added)
            os.utime(file, (0, 0))  # Postfix waits for a file that has only just changed
        self.write("/var/log/postfix.log", "")
        self.make_folder("/var/lib/postfix", "postfix")
        if not self.path("/var/spool/postfix/active").exists():
            self.make_folder("/var/spool/postfix")
            subprocess.run([postfix, "-c", file.parent, "check"], check=True)
        asked = [postconf, "-c", file.parent, "-h", "daemon_directory"]
        programs = subprocess.check_output(asked, text=True).strip()
        self._start("postfix", [f"{programs}/master", "-c", file.parent], "daemon started")

    def start_dovecot(self, added="", with_recipe=True):
        """IMAP on port(143), LMTP on port(24), with mailfilter's recipe and then `added`.

        Any login works, with PASSWORD. The hook writes to path("/var/spool/mailfilter").
        """
        dovecot, sievec = needs.program("dovecot"), needs.program("sievec")
        self._stop("dovecot")
        self.write("/etc/dovecot/conf.d/95-mailfilter.conf", "")
        if with_recipe:
            self._install_dovecot_recipe()
        site = self.localised(_SITE / "dovecot.conf")
        site = re.sub(r"(?<=port = )[1-9]\d*", lambda usual: str(self.port(int(usual[0]))), site)
        file = self.write("/etc/dovecot/dovecot.conf", site + added)
        self.write("/var/log/dovecot.log", "")
        self.make_folder("/var/vmail", "mail", "mail")
        if with_recipe:
            subprocess.run([sievec, "-c", file, self.path("/etc/dovecot/mailfilter")], check=True)
        self._start("dovecot", [dovecot, "-F", "-c", file], "starting up")

    def _install_dovecot_recipe(self):
        self.install("contrib/dovecot/dovecot-2.3.conf", "/etc/dovecot/conf.d/95-mailfilter.conf")
        for script in (REPOSITORY / "contrib/dovecot").rglob("*.sieve"):
            self.install(script, f"/etc/dovecot/mailfilter/{script.name}")
        for hook in ("mailfilter-feedback", "mailfilter-verdict"):
            self.install(f"contrib/dovecot/{hook}", f"/usr/local/lib/mailfilter/{hook}", 0o755)
        link = self.path("/usr/local/lib/mailfilter/mailfilter-category")
        link.unlink(missing_ok=True)
        link.symlink_to("mailfilter-feedback")

    def log(self, server):
        return self.path(f"/var/log/{server}.log").read_text(errors="replace")

    def smtp(self, port=25, client=OUTSIDE):
        session = smtplib.SMTP(
            "127.0.0.1", self.port(port), "client.example", 60, source_address=(client, 0)
        )
        session.ehlo()
        return session

    def send(self, raw, recipients=(ALICE,), sender="someone@outside.example"):
        """As a server on the Internet would. Returns the refused recipients."""
        with self.smtp() as session:
            return session.sendmail(sender, list(recipients), raw)

    def submit(self, raw, recipients, user=ALICE):
        """As a user's mail program would, after logging in."""
        with self.smtp(587) as session:
            session.login(user, PASSWORD)
            return session.sendmail(user, list(recipients), raw)

    def deliver(self, raw, user=ALICE):
        """Straight to Dovecot, through Sieve."""
        with smtplib.LMTP("127.0.0.1", self.port(24), "client.example", timeout=60) as session:
            session.sendmail("someone@outside.example", [user], raw)

    def imap(self, user=ALICE):
        client = IMAPClient("127.0.0.1", self.port(143), ssl=False, timeout=60)
        client.login(user, PASSWORD)
        return client

    def maildir(self, user=ALICE):
        return self.path(f"/var/vmail/{user}/Maildir")

    def wait_for_mail(self, user, raw):
        """(folder, UID, stored bytes) of the user's message with the Message-ID of `raw`."""
        message_id = re.search(rb"(?mi)^Message-ID: *(\S+)", raw)[1]

        def find():
            for flags, _, folder in client.list_folders():
                if b"\\Noselect" in flags:
                    continue
                client.select_folder(folder, readonly=True)
                for uid in client.search(["HEADER", "Message-ID", message_id]):
                    return folder, uid, client.fetch(uid, ["BODY.PEEK[]"])[uid][b"BODY[]"]
            return None

        with self.imap(user) as client:
            return wait_until(find, 60)

    def move(self, user, raw, target):
        """Move the message over IMAP, into a folder that is made if need be."""
        folder, uid, _ = self.wait_for_mail(user, raw)
        with self.imap(user) as client:
            if not client.folder_exists(target):
                client.create_folder(target)
            client.select_folder(folder)
            client.move([uid], target)

    def _start(self, name, command, ready):
        self._servers[name] = server = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        wait_until(lambda: ready in self.log(name) or server.poll() is not None)
        assert server.poll() is None, self.log(name)

    def _stop(self, name):
        if server := self._servers.pop(name, None):
            server.terminate()
            server.wait()
