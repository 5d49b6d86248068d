"""Run the daemon as a service: its account, folders and units, and starting and stopping it."""

import grp
import os
import pwd
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mailfilter.errors import SetupError
from mailfilter.setup.files import File, Files
from mailfilter.setup.machine import Machine, run, succeeds, wait_for

ACCOUNT = "mailfilter"
_UNITS = ("mailfilter.service", "mailfilter-backup.service", "mailfilter-backup.timer")
_ENABLED = ("mailfilter.service", "mailfilter-backup.timer")
_LINK, _PACKAGED = "/usr/local/bin/mailfilter", "/usr/bin/mailfilter"
_START_SECONDS = 300
_STOP_SECONDS = 60


class Service:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.has_systemd = machine.path("/run/systemd/system").is_dir()
        self.log = machine.path("/var/log/mailfilter.log")  # without systemd
        self.own_unit = machine.path(f"/etc/systemd/system/{_UNITS[0]}")  # not a package's
        self._pid_file = machine.path("/run/mailfilter.pid")
        self._is_packaged = machine.path(f"/usr/lib/systemd/system/{_UNITS[0]}").exists()
        self._command = [_PACKAGED] if self._is_packaged else [sys.executable, "-m", "mailfilter"]

    def files(self) -> Files:
        machine, link = self._machine, self._machine.path(_LINK)
        places = {self.own_unit.with_name(unit): unit for unit in _UNITS}
        if self._is_packaged:
            # What an install from a checkout left would hide the package's own.
            program = {link: File(_PACKAGED, is_link=True)} if link.is_symlink() else {}
            return {**dict.fromkeys(places), **program}
        places[machine.path("/etc/tmpfiles.d/mailfilter.conf")] = "tmpfiles.conf"
        command = " ".join(self._command)
        wanted = {
            place: File(machine.recipe(f"systemd/{name}").replace(str(link), command))
            for place, name in places.items()
        }
        script = Path(sys.executable).with_name("mailfilter")
        if script.exists() and (link.is_symlink() or not link.exists()):
            wanted[link] = File(str(script), is_link=True)
        return wanted

    def prepare(self, make_folder: Callable[[Path], None]) -> None:
        """Make the account and its folders, and see that it can run the program."""
        if not self._machine.is_private and ACCOUNT not in {a.pw_name for a in pwd.getpwall()}:
            home = ("--home-dir", "/var/lib/mailfilter", "--shell", "/usr/sbin/nologin")
            run("useradd", "--system", "--user-group", *home, ACCOUNT)
        groups = {group.gr_name for group in grp.getgrall()}
        for line in self._machine.recipe("systemd/tmpfiles.conf").splitlines():
            if line.startswith("d "):
                _, path, mode, _, group = line.split()
                if group == ACCOUNT or group in groups:
                    make_folder(Path(path))
                    account = self._account()
                    shutil.chown(
                        path, account.pw_uid, account.pw_gid if group == ACCOUNT else group
                    )
                    Path(path).chmod(int(mode, 8))
        try:
            is_confined = self.has_systemd and not self._machine.is_private
            if is_confined and self._command[0].startswith(("/home/", "/root/")):
                raise SetupError("the service cannot see home folders")
            run(*self._command, "--version", **self._as_account())
        except (SetupError, PermissionError) as error:
            raise SetupError(
                f"the account {ACCOUNT} cannot run {self._command[0]} ({error}): install mailfilter"
                " in /opt/mailfilter, with the system's Python"
            ) from None

    def restart(self, answers: Callable[[], bool]) -> bool:
        """Returns once the daemon is ready. False if one runs that is not ours to restart."""
        if self.has_systemd:
            run("systemctl", "daemon-reload")
            run("systemctl", "enable", *_ENABLED)
            run("systemctl", "restart", *_ENABLED)
            return True
        self.stop()
        if answers():
            return False
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.log.touch(0o600)
        with self.log.open("ab") as output, self.log.open(errors="replace") as news:
            news.seek(0, os.SEEK_END)
            daemon = subprocess.Popen(
                [*self._command, "--config", self._machine.settings_file, "serve"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **self._as_account(),
            )
            self._pid_file.write_text(f"{daemon.pid}\n")
            wait_for(
                lambda: daemon.poll() is not None or "ready with" in news.read(), _START_SECONDS
            )
            if daemon.poll() is not None:
                raise SetupError(f"the daemon did not start; {self.log} says why")
        return True

    def is_running(self) -> bool:
        if self.has_systemd:
            return succeeds("systemctl", "is-active", _UNITS[0])
        return bool(self._pid())

    def stop(self) -> None:
        if self.has_systemd and (self._is_packaged or self.own_unit.exists()):
            run("systemctl", "disable", "--now", *_ENABLED)
        elif pid := self._pid():
            os.kill(pid, signal.SIGTERM)
            wait_for(lambda: not self._pid(), _STOP_SECONDS)
        self._pid_file.unlink(missing_ok=True)

    def _pid(self) -> int:
        """The daemon that we started without systemd, or 0. Its number may have been reused."""
        with suppress(OSError, ValueError):
            pid = int(self._pid_file.read_text())
            words = Path(f"/proc/{pid}/cmdline").read_bytes()
            return pid if words.endswith(b"%b\0serve\0" % bytes(self._machine.settings_file)) else 0
        return 0

    def _account(self) -> pwd.struct_passwd:
        return pwd.getpwuid(os.geteuid()) if self._machine.is_private else pwd.getpwnam(ACCOUNT)

    def _as_account(self) -> dict[str, Any]:
        """Options for a child process, which then runs as under the unit."""
        if self._machine.is_private:
            return {}
        account = self._account()
        cache = {"HOME": account.pw_dir, "NUMBA_CACHE_DIR": "/var/cache/mailfilter"}
        return {
            "user": account.pw_uid,
            "group": account.pw_gid,
            "extra_groups": os.getgrouplist(ACCOUNT, account.pw_gid),
            "env": {"PATH": os.defpath, **cache},
            "cwd": "/",
            "umask": 0o077,
        }
