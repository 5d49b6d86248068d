"""Read a Postfix's settings, and work out the edits that add our milter to them."""

import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple, Self

from mailfilter.servers.addresses import Address
from mailfilter.settings import Settings
from mailfilter.setup import files
from mailfilter.setup.files import Files
from mailfilter.setup.machine import Machine, find_program, run, succeeds

_PORT_25 = re.compile(r"(.*:)?(smtp|25)/inet|smtpd/pass")  # the second stands behind postscreen
_SUBMISSION = re.compile(r"(.*:)?(submissions?|587|smtps|465)/inet")
_LOGIN_MACRO = "{auth_authen}"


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
        if _PORT_25.fullmatch(self.name):
            return Address.parse(
                self.name.partition("/")[0].replace("smtpd", "25").replace("smtp", "25")
            )
        return Address.parse(self.name.removesuffix("/inet"))


class Postfix:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.main_cf, self.master_cf = (
            (folder / "main.cf").resolve(),
            (folder / "master.cf").resolve(),
        )
        self.settings = _pairs(self._postconf("-x"))

    @classmethod
    def find(cls, machine: Machine) -> Self | None:
        folder = machine.path("/etc/postfix")
        return cls(folder) if (folder / "main.cf").exists() and find_program("postconf") else None

    def listeners(self) -> list[Listener]:
        overrides = _pairs(self._postconf("-xP"))
        found = []
        for key, command in _pairs(self._postconf("-F", "*/*/command")).items():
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
        if self.stands_behind(settings) or self._names(" ".join(self.transports()), settings.lmtp):
            return True
        answers = [self._calls_at(listener, settings) for listener in self.inbound_listeners()]
        return any(answers) and (all(answers) or not everywhere)

    def _calls_at(self, listener: Listener, settings: Settings) -> bool:
        own = self.settings | listener.overrides
        if self._names(f"{own['smtpd_proxy_filter']} {own['content_filter']}", settings.listen):
            return True
        has_milters = "no_milters" not in own["receive_override_options"]
        return has_milters and self._names(own["smtpd_milters"], settings.milter)

    def _names(self, value: str, address: str) -> bool:
        """Whether a list of milters, a filter or a transport has this address of ours."""
        if not address:
            return False
        ours, queue = Address.parse(address), self.settings["queue_directory"]
        if not ours.path:
            return bool(re.search(rf":{ours.port}\b", value))
        # In a chroot, an absolute path starts from the queue folder too.
        places = re.findall(r"\b(?:unix|local):([^\s,}]+)", value)
        return any(ours.path in (str(Path(queue, place)), queue + place) for place in places)

    def with_milter(self, originals: Files, settings: Settings) -> Files:
        """main.cf and master.cf, given as they would be without us, with our milter last."""
        with tempfile.TemporaryDirectory() as folder:
            copies = {
                Path(folder, "main.cf"): self.main_cf,
                Path(folder, "master.cf"): self.master_cf,
            }
            for copy, path in copies.items():
                files.write(copy, originals[path])
            Postfix(_cooled(Path(folder)))._add_milter(settings)
            return {path: files.read(copy) for copy, path in copies.items()}

    def without_milter(self, text: str, original: str, settings: Settings) -> str:
        if (socket := self._socket(settings)) in original:
            return text
        entry = rf"\{{{re.escape(socket)},[^}}]*\}}|{re.escape(socket)}"
        text = re.sub(rf"(?:, ?)(?:{entry})|(?:{entry})(?:, ?)?", "", text)
        return (
            text if "smtpd_milters" in original else re.sub(r"(?m)^smtpd_milters = *\n", "", text)
        )

    def reload(self) -> None:
        if succeeds("postfix", "-c", self.folder, "status"):
            run("postfix", "-c", self.folder, "reload")

    def _add_milter(self, settings: Settings) -> None:
        entry, written = self._entry(settings), _pairs(self._postconf() + self._postconf("-P"))
        listeners = self.listeners()
        if not self._names(self.settings["smtpd_milters"], settings.milter):
            self._edit("-e", "smtpd_milters", written["smtpd_milters"], entry)
        for listener in listeners:
            key, own = f"{listener.name}/smtpd_milters", listener.overrides.get("smtpd_milters")
            follows_main_cf = own is None or "smtpd_milters" in written[key]
            if not (
                follows_main_cf or listener.is_way_back or self._names(own or "", settings.milter)
            ):
                self._edit("-P", key, written[key], entry)
        if _LOGIN_MACRO not in self.settings["milter_mail_macros"]:
            self._edit("-e", "milter_mail_macros", written["milter_mail_macros"], _LOGIN_MACRO)

    def _entry(self, settings: Settings) -> str:
        """With options of its own where the site's, which its other milters keep, do not suit."""
        # In shadow mode no mail may wait for us.
        needed = {"default_action": "accept" if settings.shadow else "tempfail", "protocol": "6"}
        options = [f"{k}={v}" for k, v in needed.items() if self.settings[f"milter_{k}"] != v]
        socket = self._socket(settings)
        return f"{{{','.join([socket, *options])}}}" if options else socket

    def _socket(self, settings: Settings) -> str:
        address = Address.parse(settings.milter)
        if not address.path:
            return f"inet:{address}"
        # Relative to the queue folder, it holds with and without chroot.
        return "unix:" + address.path.removeprefix(self.settings["queue_directory"] + "/")

    def _edit(self, mode: str, key: str, items: str, added: str) -> None:
        if mode == "-P":  # master.cf takes no spaces, and a comma does as well
            items = re.sub(r"[\s,]+", ",", re.sub(r"\s*=\s*", "=", items))
        separator = "," if mode == "-P" else ", "
        self._postconf(mode, f"{key}={separator.join(filter(None, (items, added)))}")
        _cooled(self.folder)

    def _postconf(self, *arguments: str) -> str:
        return run("postconf", "-c", self.folder, *arguments)


def _pairs(shown: str) -> dict[str, str]:
    pairs = (line.partition(" =") for line in shown.splitlines())
    return {name: value.strip() for name, _, value in pairs}


def _cooled(folder: Path) -> Path:
    """Postfix waits before it reads a file that has only just changed."""
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    return folder
