"""Parse the ADDR of a listener or next hop, and bind a listener's socket.

Every failure is a SettingsError that names the address.
"""

import grp
import ipaddress
import os
import re
import shutil
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mailfilter.errors import SettingsError

BACKLOG = 1024

_HOST_AND_PORT = re.compile(
    r"(?:inet:)?(?:(?:\[([^\]\s]+)\]|((?>(?:[\w-]{1,63}(?:\.|\b))*))):)?([0-9]{1,5})"
)


class Address(NamedTuple):
    """A host and port, or else the path of a Unix socket."""

    host: str = ""
    port: int = 0
    path: str = ""

    @classmethod
    def parse(cls, text: str) -> "Address":
        """A missing host means loopback."""
        if text.startswith("unix:") and text != "unix:":
            return cls(path=text.removeprefix("unix:"))
        match = _HOST_AND_PORT.fullmatch(text)
        if not match or int(match[3]) > 65535:
            raise SettingsError(f"{text!r} is no address: write HOST:PORT or unix:PATH")
        return cls(match[1] or match[2] or "127.0.0.1", int(match[3]))

    @classmethod
    def of(cls, sock: socket.socket) -> "Address":
        name = sock.getsockname()
        return cls(path=name) if sock.family == socket.AF_UNIX else cls(*name[:2])

    @property
    def is_local(self) -> bool:
        """Whether only this machine can reach it."""
        try:
            return bool(self.path) or ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def from_here(self) -> "Address":
        """Where a client on this machine finds a listener with this address."""
        return self._replace(host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host))

    def leads_to(self, listener: "Address") -> bool:
        """Whether a connection to this address would reach that listener, as far as names tell."""
        if self.path or listener.host not in ("0.0.0.0", "::", "localhost", "127.0.0.1"):
            return self == listener
        return self.port == listener.port and self.host in (listener.host, "localhost", "127.0.0.1")

    def __str__(self) -> str:
        if self.path:
            return f"unix:{self.path}"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@contextmanager
def bound(address: Address, group: str = "", open_to_all: bool = False) -> Iterator[socket.socket]:
    """A socket for workers to inherit. A port refuses clients until `admit_clients`."""
    try:
        if address.path:
            sock = _bind_path(Path(address.path), group, 0o666 if open_to_all else 0o660)
        else:
            sock = _bind_port(address)
    except OSError as error:
        raise SettingsError(f"cannot listen on {address}: {error.strerror or error}") from None
    try:
        with sock:
            yield sock
    finally:
        if address.path and not _is_served(Path(address.path)):
            Path(address.path).unlink(missing_ok=True)


def admit_clients(sock: socket.socket) -> None:
    """Two daemons that start together can both bind a port, and uvloop would tell neither."""
    try:
        sock.listen(BACKLOG)
    except OSError as error:
        raise SettingsError(f"cannot listen on {Address.of(sock)}: {error.strerror}") from None


def closed_folder(path: str, group: str) -> Path | None:
    """A folder on the way to a socket through which the group may not pass."""
    for folder in Path(path).resolve().parents:
        found = folder.stat()
        is_groups = found.st_gid == grp.getgrnam(group).gr_gid
        if not found.st_mode & (stat.S_IXGRP if is_groups else stat.S_IXOTH):
            return folder
    return None


def _bind_port(address: Address) -> socket.socket:
    choices = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
    family, *_, name = min(choices)  # IPv4 first, as most clients of "localhost" expect
    sock = socket.socket(family)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    sock.bind(name)
    return sock


def _bind_path(path: Path, group: str, mode: int) -> socket.socket:
    if path.is_socket() and not _is_served(path):
        path.unlink()  # left by a daemon that was killed
    sock = socket.socket(socket.AF_UNIX)
    umask = os.umask(0o777 ^ mode)
    try:
        sock.bind(str(path))
    finally:
        os.umask(umask)
    if group:
        try:
            shutil.chown(path, group=group)
            _let_group_pass(path.parent, group)
        except (LookupError, PermissionError) as error:
            path.unlink()
            raise SettingsError(f"cannot give {path} to socket_group {group}: {error}") from None
    sock.listen(BACKLOG)  # at once, or a second daemon would take it for a leftover
    return sock


def _let_group_pass(folder: Path, group: str) -> None:
    """Through a private folder, such as the database's. It cannot list it, nor open its files."""
    mode = stat.S_IMODE(folder.stat().st_mode)
    if not mode & 0o067:
        shutil.chown(folder, group=group)
        folder.chmod(mode | stat.S_IXGRP)


def _is_served(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except OSError as error:
            return not isinstance(error, ConnectionRefusedError | FileNotFoundError)
        return True
