"""What `setup` changes, in an order in which no mail waits for a daemon that is not there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from mailfilter.errors import SetupError
from mailfilter.servers.probing import daemon_answers
from mailfilter.setup import files
from mailfilter.setup.dovecot import Dovecot
from mailfilter.setup.dovecot_recipe import INCLUDE, dovecot_files, scripts_and_hooks
from mailfilter.setup.files import Files, Remover, UndoRecord
from mailfilter.setup.machine import Machine, run
from mailfilter.setup.own_settings import settings_file
from mailfilter.setup.postfix import Postfix
from mailfilter.setup.postfix_recipe import postfix_files, without_milter
from mailfilter.setup.service import Service


class Installer:
    """Making one only reads."""

    def __init__(self, machine: Machine, say: Callable[[str], None]) -> None:
        self._machine, self._say = machine, say
        self.postfix, self.dovecot = Postfix.find(machine), Dovecot.find(machine)
        self._service = Service(machine)
        _, self.settings = settings_file(machine)
        removers: dict[Path, Remover] = {}
        if self.postfix and self.settings.milter:
            remover = partial(without_milter, self.postfix, self.settings)
            removers = dict.fromkeys((self.postfix.main_cf, self.postfix.master_cf), remover)
        if self.dovecot:
            removers[self.dovecot.file.resolve()] = lambda text, _: text.replace(INCLUDE, "")
        self._removers = removers  # one for each file that is the site's own
        self.record = UndoRecord(
            machine.settings_file.with_name("setup-undo.json"),
            # Once edited, our settings file stays whole: it may be all that names the database.
            removers | {machine.settings_file.resolve(): lambda text, _: text},
        )

    def plan(self, shadow: bool | None) -> tuple[Files, Files]:
        """The changes for the daemon, and those that send mail and moves to it."""
        machine, postfix, dovecot = self._machine, self.postfix, self.dovecot
        file, self.settings = settings_file(machine, postfix, dovecot, shadow)
        if self.settings.milter and not postfix:
            raise SetupError(
                f"there is no Postfix in {machine.path('/etc/postfix')}; docs/deployment.md"
                " covers other mail servers"
            )
        originals = {path: self.record.without_us(path) for path in self._removers}
        own = {machine.settings_file.resolve(): file, **self._service.files()}
        wiring = dict(dovecot_files(machine, dovecot, originals, self.settings) if dovecot else {})
        if postfix and self.settings.milter:
            wiring |= postfix_files(postfix, originals, self.settings)
        return files.changed(own), files.changed(wiring)

    def start_daemon(self, changes: Files) -> None:
        with self._or_else_restoring(changes):
            self._service.prepare(self.record.make_folder)
            self.record.apply(changes)
            self._say("Starting the daemon. The first start can take a minute.")
            try:
                self._restart_daemon()
            except SetupError:
                if not (self.postfix and self.postfix.calls(self.settings)):
                    self._service.stop()  # or systemd would go on trying
                raise

    def wire(self, changes: Files) -> None:
        try:
            with self._or_else_restoring(changes):
                self.record.apply(changes)
                if self.dovecot:
                    self.dovecot.compile_scripts()
                for server in (self.dovecot, self.postfix):
                    if server and changes:
                        server.reload()
        except SetupError:
            self._reload_restored()
            raise

    def refreshed_hooks(self) -> Files:
        """After an upgrade: those scripts and hooks that are installed and out of date."""
        if not self.dovecot:
            return {}
        wanted = scripts_and_hooks(self._machine, self.dovecot, self.settings)
        return files.changed({path: file for path, file in wanted.items() if files.read(path)})

    def refresh(self, changes: Files) -> None:
        if changes and self.dovecot:
            self.record.apply(changes)
            self.dovecot.compile_scripts()
        if self._service.is_running():
            self._restart_daemon()

    def originals(self, without_earlier_install: bool) -> Files:
        originals = dict(self.record.originals())
        for path, remove in self._removers.items() if without_earlier_install else ():
            if file := self.record.without_us(path):
                originals[path] = file._replace(text=remove(file.text, ""))
        return files.changed(originals)

    def restore(self, originals: Files, without_earlier_install: bool) -> None:
        """Postfix lets go first, and the daemon stops only if nothing needs it any more."""
        was_installed = self.record.without_us(self._service.own_unit)
        _write_all({path: originals[path] for path in self._removers if path in originals})
        if postfix := Postfix.find(self._machine):
            postfix.reload()
        is_called = postfix and postfix.calls(self.settings)
        if is_called or (was_installed and not without_earlier_install):
            self._say("mailfilter was in use before setup ran, so the daemon keeps running.")
        else:
            self._service.stop()
        _write_all(originals)
        self._reload_restored()
        self.record.discard()
        if self._service.has_systemd:
            run("systemctl", "daemon-reload")

    def _restart_daemon(self) -> None:
        if not self._service.restart(partial(daemon_answers, self.settings)):
            self._say("A daemon that was started by hand is running: restart it yourself.")
        elif not self._service.has_systemd:
            self._say(
                f"There is no systemd here. The daemon now runs and logs to {self._service.log};"
                " have `mailfilter setup --yes` or `mailfilter serve` run at each boot."
            )

    def _reload_restored(self) -> None:
        """The files are as the site had them, so a fault in them is no reason to stop."""
        steps = [self.dovecot.compile_scripts, self.dovecot.reload] if self.dovecot else []
        for step in steps + ([self.postfix.reload] if self.postfix else []):
            try:
                step()
            except SetupError as error:
                self._say(f"Warning: {error}")

    @contextmanager
    def _or_else_restoring(self, changes: Files) -> Iterator[None]:
        present = {path: files.read(path) for path in changes}
        try:
            yield
        except BaseException:
            self.record.apply(files.changed(present))
            raise


def _write_all(changes: Files) -> None:
    for path, file in changes.items():
        files.write(path, file)
