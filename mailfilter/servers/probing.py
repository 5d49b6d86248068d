"""Check a live set-up from outside: its listeners, its next hops and whom it relays for.

Only configured addresses are contacted, and no probe goes as far as DATA.
"""

import smtplib
import socket
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mailfilter.servers.addresses import Address
from mailfilter.service.checkup import Finding
from mailfilter.service.networks import parse_networks
from mailfilter.settings import Settings

_TIMEOUT_SECONDS = 10
# An address and a domain that are reserved, and so are nobody's. We only name them.
_OUTSIDER = "192.0.2.1"
_ELSEWHERE = "relay-check@elsewhere.invalid"
# By IP version: the largest public network that a small site is likely to own.
_PREFIX_OF_A_SITE = {4: 24, 6: 48}

_MILTER_OFFER = b"\0\0\0\x0dO\0\0\0\x06\0\0\x01\xff\0\x1f\xff\xff"
_HTTP_REQUEST = b"HEAD / HTTP/1.0\r\n\r\n"
# For each listener: what a client says first, and how the right answer starts.
_HANDSHAKES = {
    "listen": (b"", b"220"),
    "lmtp": (b"", b"220"),
    "milter": (_MILTER_OFFER, b"\0\0\0\x0dO"),
    "spamd": (b"PING SPAMC/1.5\r\n\r\n", b"SPAMD/"),
    "sieve": (b"\0\0\0\0", b""),
    "web": (_HTTP_REQUEST, b"HTTP/"),
    "metrics": (_HTTP_REQUEST, b"HTTP/"),
}


def probe(settings: Settings) -> Iterator[Finding]:
    names = [name for name in _HANDSHAKES if getattr(settings, name)]
    if not names:
        fix = "for a daemon, set milter, listen, lmtp or spamd, or give doctor the flags of serve"
        yield Finding("listeners", "warning", "none is configured", fix)
    for name in names:
        yield _listener(name, settings)
    hops = [settings.upstream] if settings.listen else []
    hops += [settings.lmtp_upstream or settings.upstream] if settings.lmtp else []
    for hop in dict.fromkeys(hops):
        yield _next_hop(hop, settings)
    if settings.listen:
        yield _relaying(settings)


def daemon_answers(settings: Settings) -> bool:
    names = (name for name in _HANDSHAKES if getattr(settings, name))
    return any(_listener(name, settings).status != "problem" for name in names)


def _listener(name: str, settings: Settings) -> Finding:
    address = Address.parse(getattr(settings, name))
    check = "proxy" if name == "listen" else name
    opening, expected = _HANDSHAKES[name]
    try:
        with _connect(address) as sock, sock.makefile("rb") as answers:
            sock.sendall(_proxy_header(settings) if name == "listen" else opening)
            answer = answers.read(len(expected))
    except PermissionError as error:
        return Finding(check, "warning", f"{address}: {error.strerror}", "run doctor as root")
    except OSError as error:
        fix = "start the daemon (systemctl start mailfilter) and read its log"
        return Finding(check, "problem", f"{address}: {error.strerror or error}", fix)
    if answer != expected:
        fix = "stop the other program that has this address, or see whether the daemon is too busy"
        return Finding(check, "problem", f"{address} gives the wrong answer {answer!r}", fix)
    if name != "sieve" and address.path and Path(address.path).stat().st_mode & stat.S_IWOTH:
        return Finding(check, "problem", f"{address} is open to all", f"chmod 660 {address.path}")
    if name == "milter" and not address.path:
        detail = f"{address} answers, but whoever can connect may claim to be any user"
        if not address.is_local or settings.spam_addresses or settings.ham_addresses:
            return Finding(check, "warning", detail, "use a Unix socket, or a firewall")
    return Finding(check, "ok", f"{address} answers")


def _next_hop(hop: str, settings: Settings) -> Finding:
    check = "next hop"
    if not hop:
        return Finding(check, "problem", "none is configured", "set upstream")
    if hop.startswith("maildir:"):
        folder = Path(hop.removeprefix("maildir:")).expanduser()
        if (folder / "new").is_dir():
            return Finding(check, "ok", f"{folder} is a Maildir")
        return Finding(check, "warning", f"{folder} is no Maildir yet", "check upstream")
    address = Address.parse(hop.removeprefix("lmtp:"))
    is_lmtp = hop.startswith("lmtp:")
    if any(address.leads_to(Address.parse(own)) for own in (settings.listen, settings.lmtp) if own):
        return Finding(check, "problem", f"{hop} is our own listener", "correct upstream")
    try:
        with _session(address, smtplib.LMTP if is_lmtp else smtplib.SMTP) as session:
            knows_clients = is_lmtp or session.has_extn("xclient")
    except OSError as error:
        fix = "start that server, or correct upstream (an LMTP server needs `lmtp:` in front)"
        return Finding(check, "problem", f"{hop}: {error.strerror or error}", fix)
    if not knows_clients and settings.listen and not Address.parse(settings.listen).is_local:
        detail = f"{hop} offers no XCLIENT, so it takes us for the client of every message"
        fix = "name our address in Postfix's smtpd_authorized_xclient_hosts"
        return Finding(check, "warning", detail, fix)
    return Finding(check, "ok", f"{hop} answers")


def _relaying(settings: Settings) -> Finding:
    check = "relaying"
    try:
        with _session(Address.parse(settings.listen), opening=_proxy_header(settings)) as session:
            # XCLIENT is offered to trusted clients. Without it, we are an outsider already.
            if session.has_extn("xclient"):
                _expect(220, session.docmd("XCLIENT", f"ADDR={_OUTSIDER}"))
                _expect(250, session.ehlo())
            code, _ = session.mail("")
            if code == 250:
                code, _ = session.rcpt(_ELSEWHERE)
            elif code < 500:
                raise smtplib.SMTPException(f"MAIL got {code}")
    except OSError as error:
        detail = f"could not be tried: {error.strerror or error}"
        return Finding(check, "warning", detail, "mend the proxy or its next hop, then ask again")
    if code < 300:
        fix = "narrow trusted_networks, and give Postfix's listener reject_unauth_destination"
        return Finding(check, "problem", "an outsider may send mail to any domain", fix)
    for network in parse_networks(settings.trusted_networks):
        if network.is_global and network.prefixlen < _PREFIX_OF_A_SITE[network.version]:
            detail = f"all of {network} may send mail to any domain"
            return Finding(check, "warning", detail, "narrow trusted_networks")
    return Finding(check, "ok", f"an outsider's mail for another domain gets {code}")


def _proxy_header(settings: Settings) -> bytes:
    header = f"PROXY TCP4 {_OUTSIDER} 127.0.0.1 1025 25\r\n"
    return header.encode() if settings.proxy_protocol else b""


def _connect(address: Address) -> socket.socket:
    if not address.path:
        return socket.create_connection((address.from_here.host, address.port), _TIMEOUT_SECONDS)
    sock = socket.socket(socket.AF_UNIX)
    sock.settimeout(_TIMEOUT_SECONDS)
    try:
        sock.connect(address.path)
    except OSError:
        sock.close()
        raise
    return sock


@contextmanager
def _session(
    address: Address, kind: type[smtplib.SMTP] = smtplib.SMTP, opening: bytes = b""
) -> Iterator[smtplib.SMTP]:
    """A session that has been greeted and has said hello. Every failure is an OSError."""
    with closing(kind(local_hostname=socket.gethostname())) as session:
        session.sock = _connect(address)
        session.sock.sendall(opening)
        _expect(220, session.getreply())
        _expect(250, session.ehlo())
        yield session
        session.putcmd("QUIT")


def _expect(code: int, reply: tuple[int, bytes]) -> None:
    if reply[0] != code:
        raise smtplib.SMTPException(f"{reply[0]} {reply[1].decode(errors='replace')}")
