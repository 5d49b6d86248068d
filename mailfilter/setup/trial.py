"""Prove the whole path with a test message: through Postfix into Junk, and a move back out.

The message is GTUBE, so it is spam and teaches nothing. It is deleted afterwards.
"""

import imaplib
import re
import shlex
import smtplib
import socket
from collections.abc import Iterator
from email.utils import formatdate, make_msgid
from pathlib import Path

from imapclient import imap_utf7

from mailfilter.errors import SetupError
from mailfilter.mail.gtube import GTUBE
from mailfilter.mail.inputs.accounts import dovecot_special_uses
from mailfilter.mail.inputs.folders import FolderRoles
from mailfilter.servers.addresses import Address
from mailfilter.service.checkup import Finding
from mailfilter.service.feedback_spool import FeedbackSpool
from mailfilter.settings import Settings
from mailfilter.setup.dovecot import Dovecot
from mailfilter.setup.machine import Machine, succeeds, wait_for
from mailfilter.setup.postfix import Postfix

_SECONDS = 20
_SENT, _FILED, _MOVED = "test: sent", "test: filed", "test: move"
_READ_DOVECOTS_LOG = "look for `sieve` in Dovecot's log"


def send_test_message(machine: Machine, settings: Settings, address: str) -> Iterator[Finding]:
    step = _SENT
    try:
        postfix, dovecot = Postfix.find(machine), Dovecot.find(machine)
        if not postfix or not dovecot:
            raise SetupError("it takes a Postfix and a Dovecot on this machine")
        trial = _Trial(dovecot, settings, address)
        yield (sent := trial.send(_entrance(postfix, settings)))
        if sent.status != "ok":
            return
        step = _FILED
        try:
            folder, number, verdict = trial.arrival()
            yield (filed := trial.filing(folder, verdict))
            if filed.status == "ok":
                step = _MOVED
                yield trial.move(folder, number)
        finally:
            trial.delete()
    except (SetupError, imaplib.IMAP4.error, OSError) as error:
        yield Finding(step, "problem", str(error), "read the mail log, and the daemon's")


def _entrance(postfix: Postfix, settings: Settings) -> Address:
    """Where mail from outside comes in."""
    if postfix.stands_behind(settings):
        return Address.parse(settings.listen).from_here
    if not (listeners := postfix.inbound_listeners()):
        raise SetupError("Postfix has no listener for mail from outside")
    return listeners[0].address.from_here


class _Trial:
    def __init__(self, dovecot: Dovecot, settings: Settings, address: str) -> None:
        self._dovecot, self._settings, self._address = dovecot, settings, address
        self._login = self._find_login()
        self._id = make_msgid("mailfilter-test", "localhost")
        # Dovecot reads the headers of new mail alone.
        self._query = ("savedsince", "1hours", "header", "Message-ID", self._id)

    def send(self, entrance: Address) -> Finding:
        lines = [
            f"From: mailfilter doctor <postmaster@{self._address.rpartition('@')[2]}>",
            f"To: {self._address}",
            "Subject: A test of the spam filter",
            f"Date: {formatdate()}",
            f"Message-ID: {self._id}",
            "",
            "Your administrator is testing the spam filter. You may delete this message.",
            GTUBE,
            "",
        ]
        try:
            with smtplib.SMTP(entrance.host, entrance.port, socket.gethostname(), _SECONDS) as smtp:
                # From nobody, so that nothing can bounce.
                smtp.sendmail("", [self._address], "\r\n".join(lines).encode())
        except smtplib.SMTPDataError as error:
            if "refused as spam" not in str(error.smtp_error):
                raise
            fix = "to try Dovecot's part too, leave out reject_above for a moment"
            return Finding(_SENT, "warning", "Postfix called us, and we refused it as spam", fix)
        return Finding(_SENT, "ok", f"Postfix took a test message for {self._address}")

    def arrival(self) -> list[str]:
        """The folder, the message's number there, and its verdict."""
        fetch = ("-f", "tab", "fetch", "-u", self._login, "mailbox uid hdr.x-mailfilter-verdict")
        rows = wait_for(
            lambda: self._dovecot.doveadm(*fetch, *self._query).splitlines()[1:], _SECONDS
        )
        if not rows:
            raise SetupError(f"it has not arrived after {_SECONDS} s: is it held or deferred?")
        return rows[0].split("\t")

    def filing(self, folder: str, verdict: str) -> Finding:
        if self._settings.shadow:
            detail = "it arrived, without a verdict as this is shadow mode"
            return Finding(_FILED, "warning", detail, "mailfilter log shows whether we saw it")
        if verdict != "spam":
            return Finding(
                _FILED, "problem", "it arrived without our verdict", "run mailfilter setup"
            )
        roles = FolderRoles(dovecot_special_uses(), self._settings)
        if roles.role_of(tuple(re.split(r"[./]", folder))).label != "spam":
            detail = f"it has our verdict, but Dovecot put it in {folder}"
            return Finding(_FILED, "problem", detail, _READ_DOVECOTS_LOG)
        return Finding(_FILED, "ok", f"we called it spam, and Dovecot filed it in {folder}")

    def move(self, folder: str, number: str) -> Finding:
        spool = FeedbackSpool(self._settings)
        with spool.locked():  # or the daemon might take the lesson before we have seen it
            earlier, set_aside = set(spool.pending()), len(spool.set_aside())
            self._move_by_imap(folder, number)
            lessons = set(filter(self._is_named_in, set(spool.pending()) - earlier))
        if not lessons:
            return Finding(_MOVED, "problem", "Dovecot did not report it", _READ_DOVECOTS_LOG)
        if not wait_for(lambda: not any(map(Path.exists, lessons)), _SECONDS):
            return Finding(_MOVED, "problem", "the daemon takes no lessons", "read its log")
        if len(spool.set_aside()) > set_aside:
            fix = "its log says why (often spool_accounts)"
            return Finding(_MOVED, "problem", "the daemon refused the lesson", fix)
        return Finding(_MOVED, "ok", "a move out of Junk reached the daemon")

    def delete(self) -> None:
        self._dovecot.doveadm("expunge", "-u", self._login, "mailbox", "*", *self._query)

    def _find_login(self) -> str:
        """Asked first, so that the test goes to no address but that of a local mailbox."""
        if not re.fullmatch(r"[^\s*?@]+@[^\s*?@]+", self._address):
            raise SetupError(f"{self._address!r} is no mail address")
        for login in (self._address, self._address.partition("@")[0]):
            if succeeds("doveadm", "-c", self._dovecot.file, "user", "--", login):
                return login
        raise SetupError(f"Dovecot is not running, or has no user {self._address}")

    def _move_by_imap(self, folder: str, number: str) -> None:
        """`doveadm move`, and `doveadm exec imap` too, would pass Sieve by."""
        programs = self._dovecot.doveconf("-h", "libexec_dir").strip()
        command = shlex.join([f"{programs}/imap", "-c", str(self._dovecot.file), "-u", self._login])
        with imaplib.IMAP4_stream(f"{command} 2>/dev/null") as session:
            session.select(f'"{imap_utf7.encode(folder).decode()}"')
            session.uid("MOVE", number, "INBOX")

    def _is_named_in(self, lesson: Path) -> bool:
        if not lesson.is_file():
            return False
        with lesson.open("rb") as file:
            return self._id.encode() in file.read(1 << 16)
