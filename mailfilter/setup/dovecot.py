"""Read a Dovecot's settings, version 2.3 or 2.4, and run its tools on them."""

import re
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from mailfilter.errors import SetupError
from mailfilter.setup import files
from mailfilter.setup.files import File
from mailfilter.setup.machine import Machine, find_program, run, succeeds

# The sections around a setting, each as "kind" or "kind name", and then the setting's name.
Key = tuple[str, ...]


class Dovecot:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.scripts = file.parent / "mailfilter"

    @cached_property
    def version(self) -> str:
        return run("dovecot", "--version")[:3]

    @cached_property
    def settings(self) -> dict[Key, str]:
        """Those not at their default. Read on demand: a broken one must not stop an undo."""
        return _parsed(self.doveconf("-n"))

    @classmethod
    def find(cls, machine: Machine) -> Self | None:
        file = machine.path("/etc/dovecot/dovecot.conf")
        return cls(file) if file.exists() and find_program("doveconf") else None

    def with_main_file(self, file: File) -> "Dovecot":
        """The settings as they would be with another dovecot.conf, read from a copy."""
        other = Dovecot(self.file)
        with tempfile.TemporaryDirectory() as scratch:
            for sibling in self.file.parent.iterdir():
                Path(scratch, sibling.name).symlink_to(sibling)
            files.write(copy := Path(scratch, self.file.name), file)
            other.settings = Dovecot(copy).settings
        return other

    def named(self, name: str, inside: str = "") -> dict[Key, str]:
        """Every setting of this name, in any top section or in those of the kind `inside`."""
        return {
            key: value
            for key, value in self.settings.items()
            if key[-1] == name and inside in ("", key[0].partition(" ")[0])
        }

    def sieve_setting(self, name: str) -> str:
        if self.version == "2.3":
            return self.settings.get(("plugin", name), "")
        return self.settings.get((name,), "")

    def runs(self, protocol: str, plugin: str, script: str) -> bool:
        """Whether that protocol loads the plugin, and one of Sieve's settings names our script."""
        shown = _parsed(self.doveconf("-f", f"protocol={protocol}"))
        own = {key: value for key, value in shown.items() if not key[0].startswith("protocol ")}
        plugins = own.get(("mail_plugins",), "").split()
        is_loaded = plugin in plugins or own.get(("mail_plugins", plugin)) == "yes"
        path = self.scripts / script
        return is_loaded and path.exists() and any(str(path) in value for value in own.values())

    def has_system_users(self) -> bool:
        drivers = self.named("driver", "userdb").values()
        return "passwd" in drivers or ("userdb passwd", "") in self.settings

    def userdb_field(self, name: str) -> set[str]:
        """What the settings say for all users, with its %variables."""
        words = " ".join(v for key, v in self.settings.items() if key[0].startswith("userdb"))
        found = {*re.findall(rf"\b{name}=(\S+)", words), self.settings.get((f"mail_{name}",), "")}
        found |= {*self.named(name, "userdb").values(), *self.named(f"{name}:default").values()}
        return found - {""}

    def field_of_each_user(self, name: str) -> list[str]:
        """Nothing if Dovecot is not running, or its user database cannot list the users."""
        with suppress(SetupError):
            if users := self.doveadm("user", "*").split("\n")[:-1]:
                return self.doveadm("user", "-f", name, "--", *users).splitlines()
        return []

    def compile_scripts(self) -> None:
        """The mail accounts may not write the compiled form, and would complain at each message."""
        for compiled in self.scripts.glob("*.svbin"):
            if not compiled.with_suffix(".sieve").exists():
                compiled.unlink()
        for script in self.scripts.glob("*.sieve"):
            run("sievec", "-c", self.file, script)
            script.with_suffix(".svbin").chmod(0o644)

    def reload(self) -> None:
        self.doveconf("-n")
        if succeeds("doveadm", "-c", self.file, "service", "status", "config"):
            self.doveadm("reload")

    def doveconf(self, *arguments: str) -> str:
        return run("doveconf", "-c", self.file, *arguments)

    def doveadm(self, *arguments: str) -> str:
        return run("doveadm", "-c", self.file, *arguments)


def _parsed(shown: str) -> dict[Key, str]:
    """Each section also appears with the name '', so that an empty one is seen."""
    settings: dict[Key, str] = {}
    sections: list[str] = []
    for line in map(str.strip, shown.splitlines()):
        if found := re.fullmatch(r"([^\s#]+) = ?(.*)", line):
            settings[(*sections, found[1])] = found[2].strip('"')
        elif line.endswith("{"):
            sections.append(line.removesuffix("{").strip())
            settings[(*sections, "")] = ""
        elif line == "}":
            sections.pop()
    return settings
