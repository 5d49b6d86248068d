"""Read a Postfix's settings: its listeners, and whether they call us."""

import re
from pathlib import Path
from typing import NamedTuple, Self

from mailfilter.servers.addresses import Address
from mailfilter.settings import Settings
from mailfilter.setup.machine import Machine, find_program, run, succeeds

_PORT_25 = re.compile(r"(.*:)?(smtp|25)/inet|smtpd/pass")  # the second stands behind postscreen
_SUBMISSION = re.compile(r"(.*:)?(submissions?|587|smtps|465)/inet")


class Listener(NamedTuple):
    """An SMTP server of master.cf."""

    name: str  # with its type, as in smtp/inet
    overrides: dict[str, str]  # with $variables expanded

    @property
    def is_for_users(self) -> bool:
        asks_login = self.overrides.get("smtpd_sasl_auth_enable") == "yes"
        return not _PORT_25.fullmatch(self.name) and bool(
            asks_login or _SUBMISSION.fullmatch(self.name)
        )

    @property
    def is_way_back(self) -> bool:
        """Whether it takes mail back from a filter, as far as its options tell."""
        emptied = "" in map(self.overrides.get, ("content_filter", "smtpd_milters"))
        unchecked = "no_unknown_recip" in self.overrides.get("receive_override_options", "")
        return (emptied or unchecked) and not (self.is_for_users or _PORT_25.fullmatch(self.name))

    @property
    def address(self) -> Address:
        return Address.parse(re.sub(r"smtpd?$", "25", self.name.partition("/")[0]))


class Postfix:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.main_cf = (folder / "main.cf").resolve()
        self.master_cf = (folder / "master.cf").resolve()
        self.settings = _pairs(self.postconf("-x"))

    @classmethod
    def find(cls, machine: Machine) -> Self | None:
        folder = machine.path("/etc/postfix")
        return cls(folder) if (folder / "main.cf").exists() and find_program("postconf") else None

    def listeners(self) -> list[Listener]:
        overrides = _pairs(self.postconf("-xP"))
        found = []
        for key, command in _pairs(self.postconf("-F", "*/*/command")).items():
            if command.split()[:1] == ["smtpd"]:
                start = key.removesuffix("command")
                own = {
                    k.removeprefix(start): v for k, v in overrides.items() if k.startswith(start)
                }
                found.append(Listener(start.rstrip("/"), own))
        return found

    def inbound_listeners(self) -> list[Listener]:
        """Those for mail from outside: on port 25, or else on ports with no other purpose."""
        every = self.listeners()
        return [each for each in every if _PORT_25.fullmatch(each.name)] or [
            each
            for each in every
            if re.search(r"\d/inet$", each.name) and not (each.is_for_users or each.is_way_back)
        ]

    def stands_behind(self, settings: Settings) -> bool:
        """Whether all mail from outside comes through our proxy first."""
        ports = {f":{each.address.port}" for each in self.inbound_listeners()}
        return bool(settings.listen and ports) and all(map(settings.upstream.endswith, ports))

    def transports(self) -> list[str]:
        """How it hands over the mail of the kind of user that it has."""
        if self.settings["virtual_mailbox_domains"] or not self.settings["mydestination"]:
            return [self.settings["virtual_transport"]]
        local = ("local_transport", "mailbox_transport", "mailbox_command")
        return [self.settings[name] for name in local]

    def calls(self, settings: Settings, everywhere: bool = False) -> bool:
        """Whether mail from outside passes through us: at any listener, or at every one."""
        if self.stands_behind(settings) or self.names(" ".join(self.transports()), settings.lmtp):
            return True
        answers = [self._calls_at(listener, settings) for listener in self.inbound_listeners()]
        return any(answers) and (all(answers) or not everywhere)

    def _calls_at(self, listener: Listener, settings: Settings) -> bool:
        own = self.settings | listener.overrides
        if self.names(f"{own['smtpd_proxy_filter']} {own['content_filter']}", settings.listen):
            return True
        return self.runs_milters(listener) and self.names(own["smtpd_milters"], settings.milter)

    def runs_milters(self, listener: Listener) -> bool:
        """With a proxy filter they would see no message."""
        own = self.settings | listener.overrides
        return "no_milters" not in own["receive_override_options"] and not own["smtpd_proxy_filter"]

    def names(self, value: str, address: str) -> bool:
        """Whether a list of milters, a filter or a transport has this address of ours."""
        if not address:
            return False
        ours, queue = Address.parse(address), self.settings["queue_directory"]
        if not ours.path:
            return bool(re.search(rf":{ours.port}\b", value))
        # In a chroot, an absolute path starts from the queue folder too.
        places = re.findall(r"\b(?:unix|local):([^\s,}]+)", value)
        return any(ours.path in (str(Path(queue, place)), queue + place) for place in places)

    def as_written(self) -> dict[str, str]:
        """The settings and the listeners' options, with their $variables."""
        return _pairs(self.postconf() + self.postconf("-P"))

    def reload(self) -> None:
        if succeeds("postfix", "-c", self.folder, "status"):
            run("postfix", "-c", self.folder, "reload")

    def postconf(self, *arguments: str) -> str:
        return run("postconf", "-c", self.folder, *arguments)


def _pairs(shown: str) -> dict[str, str]:
    pairs = (line.partition(" =") for line in shown.splitlines())
    return {name: value.strip() for name, _, value in pairs}
