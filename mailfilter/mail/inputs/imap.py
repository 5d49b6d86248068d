"""Read labelled mail from an IMAP account, changing nothing in it: no message becomes seen."""

import contextlib
import getpass
import ipaddress
import re
import ssl
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from mailfilter.errors import InputError
from mailfilter.mail.inputs.folders import (
    VIEW,
    FolderPath,
    FolderRoles,
    LabelledMail,
    Role,
    lies_where_we_put_it,
)
from mailfilter.mail.inputs.report_safe import unwrapped
from mailfilter.mail.inputs.sources import LABELS, Item
from mailfilter.settings import Settings

_PORTS = {"imaps": 993, "imap": 143}
_TIMEOUT_SECONDS = 60
_SEARCH_MESSAGES = 50_000
_BATCH_MESSAGES = 200
_BATCH_BYTES = 8 << 20
_LIVE = ("UNDELETED", "UNDRAFT")
_FINGERPRINT = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID DATE FROM SUBJECT)]"
# Gmail keeps archived mail that has no label in All Mail alone.
_ALL_MAIL = Role("ham", "what no other folder holds")


class _Account(NamedTuple):
    scheme: str
    user: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{quote(self.user, safe='')}@{host}:{self.port}"


class _Secret(NamedTuple):
    text: str
    is_token: bool


def read_imap(
    url: str, announce: Callable[[str], None], settings: Settings
) -> dict[str, LabelledMail]:
    """The account's mail by label. Announces at once what each folder is taken for."""
    account = _parse(url)
    secret = _Secret(settings.imap_token, is_token=True)
    if not secret.text:
        secret = _Secret(settings.imap_password or _ask_password(account), is_token=False)
    with _session(account, secret) as client:
        roles = _folder_roles(client, announce, settings)
        folders: dict[str, dict[str, list[int]]] = {label: {} for label in LABELS}
        # All Mail comes first, as archived mail is the older.
        for name in [name for name, role in roles.items() if role == _ALL_MAIL]:
            others = [other for other, role in roles.items() if role not in (VIEW, _ALL_MAIL)]
            folders["ham"][name] = _only_in(client, name, others)
        for name, role in roles.items():
            if role.label and role != _ALL_MAIL:
                folders[role.label][name] = _uids(client, name, *_LIVE)

    def mail(label: str) -> Iterator[Item]:
        # A session for each label, since the caller reads them by turns.
        with _session(account, secret) as client:
            for name, uids in folders[label].items():
                for uid, seen, raw in _messages(client, name, uids):
                    if seen or not lies_where_we_put_it(raw, label):
                        yield Item(f"{account}/{quote(name)}/;UID={uid}", unwrapped(raw))

    return {
        label: LabelledMail(mail(label), sum(map(len, folders[label].values()))) for label in LABELS
    }


def _parse(url: str) -> _Account:
    # No message repeats the URL, which may hold a password.
    malformed = InputError("--imap takes imaps://USER@HOST[:PORT] or imap://USER@HOST[:PORT]")
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise malformed from None
    if parts.password is not None:
        raise InputError(
            "other accounts can see a password on the command line:"
            " leave it out to be asked, or set MAILFILTER_IMAP_PASSWORD"
        )
    if parts.scheme not in _PORTS or not parts.username or not parts.hostname or parts.path[1:]:
        raise malformed
    if not (user := unquote(parts.username)).isprintable():
        raise malformed
    return _Account(parts.scheme, user, parts.hostname, port or _PORTS[parts.scheme])


def _ask_password(account: _Account) -> str:
    if not sys.stdin.isatty():
        raise InputError(
            "there is no terminal to ask for a password:"
            " set MAILFILTER_IMAP_PASSWORD or MAILFILTER_IMAP_TOKEN"
        )
    return getpass.getpass(f"Password of {account.user} at {account.host}: ")


@contextlib.contextmanager
def _session(account: _Account, secret: _Secret) -> Iterator[IMAPClient]:
    tls = ssl.create_default_context()
    try:
        with IMAPClient(
            account.host,
            account.port,
            ssl=account.scheme == "imaps",
            ssl_context=tls,
            timeout=_TIMEOUT_SECONDS,
        ) as client:
            # Only loopback may go without TLS. Elsewhere a server that lacks it is an error.
            peer = ipaddress.ip_address(client.socket().getpeername()[0])
            if account.scheme == "imap" and not peer.is_loopback:
                client.starttls(tls)
            _log_in(client, account.user, secret)
            yield client
    except LoginError:
        given = "token" if secret.is_token else "password"
        raise InputError(f"{account}: the server refused this user and {given}") from None
    except ssl.SSLCertVerificationError as error:
        hint = "SSL_CERT_FILE can name a certificate to trust"
        raise InputError(f"{account}: {error.verify_message} ({hint})") from None
    except (IMAPClientError, OSError) as error:
        raise InputError(f"{account}: {error}") from None


def _log_in(client: IMAPClient, user: str, secret: _Secret) -> None:
    if secret.is_token:
        token = secret.text.strip()
        if client.has_capability("AUTH=XOAUTH2"):
            client.oauth2_login(user, token)
        elif client.has_capability("AUTH=OAUTHBEARER"):
            client.oauthbearer_login(user, token)
        else:
            raise IMAPClientError("the server takes no OAuth2 token; unset MAILFILTER_IMAP_TOKEN")
    elif (user + secret.text).isascii():
        # imaplib quotes the password, but not the name.
        client.login('"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", user)), secret.text)
    else:  # LOGIN can carry only ASCII
        client.plain_login(user, secret.text)


def _folder_roles(
    client: IMAPClient, announce: Callable[[str], None], settings: Settings
) -> dict[str, Role]:
    listed = _list_folders(client)
    roles = FolderRoles({path: flags for path, (_, flags) in listed.items()}, settings)
    found = {}
    for path, (name, flags) in sorted(listed.items()):
        if not flags & {"\\noselect", "\\nonexistent"}:
            role = roles.role_of(path)
            found[name] = _ALL_MAIL if role == VIEW and "\\all" in flags else role
            announce(found[name].describe(path))
    return found


def _list_folders(client: IMAPClient) -> dict[FolderPath, tuple[str, set[str]]]:
    """The name and lower-cased flags of each of the user's own folders."""
    spaces = client.namespace() if client.has_capability("NAMESPACE") else (None, None, None)
    foreign = tuple(prefix for space in spaces[1:] for prefix, _ in space or () if prefix)
    folders = {}
    for flags, separator, name in client.list_folders():
        if not name.startswith(foreign):
            path = tuple(name.split(separator.decode())) if separator else (name,)
            folders[path] = name, {flag.decode(errors="replace").lower() for flag in flags}
    return folders


def _uids(client: IMAPClient, folder: str, *criteria: str) -> list[int]:
    """Select the folder for reading only, and list its messages, oldest first."""
    count = client.select_folder(folder, readonly=True)[b"EXISTS"]
    uids = set()
    # In ranges, as imaplib refuses an answer of more than a megabyte on one line.
    for first in range(1, count + 1, _SEARCH_MESSAGES):
        last = min(first + _SEARCH_MESSAGES - 1, count)
        uids.update(client.search([f"{first}:{last}", *criteria]))
    return sorted(uids)


def _fetched(
    client: IMAPClient, uids: list[int], *items: str
) -> Iterator[dict[int, dict[bytes, Any]]]:
    for start in range(0, len(uids), _BATCH_MESSAGES):
        yield client.fetch(uids[start : start + _BATCH_MESSAGES], items)


def _only_in(client: IMAPClient, folder: str, others: list[str]) -> list[int]:
    """The messages of a folder that none of the others holds: some servers show junk there too."""
    elsewhere = {mark for other in others for _, mark in _fingerprints(client, other)}
    marks = _fingerprints(client, folder, *_LIVE)
    return sorted(uid for uid, mark in marks if mark not in elsewhere)


def _fingerprints(client: IMAPClient, folder: str, *criteria: str) -> Iterator[tuple[int, int]]:
    for answers in _fetched(client, _uids(client, folder, *criteria), _FINGERPRINT):
        for uid, answer in answers.items():
            # Servers spell the item's name as they like.
            yield uid, hash(tuple(value for key, value in answer.items() if key[:4] == b"BODY"))


def _messages(
    client: IMAPClient, folder: str, uids: list[int]
) -> Iterator[tuple[int, bool, bytes]]:
    """Each message's UID, whether it was seen, and its bytes."""
    client.select_folder(folder, readonly=True)
    for listed in _fetched(client, uids, "FLAGS", "RFC822.SIZE"):
        for batch in _batches(listed):
            bodies = client.fetch(batch, ["BODY.PEEK[]"])
            for uid in batch:
                # A message that was deleted meanwhile has no body.
                if raw := bodies.get(uid, {}).get(b"BODY[]"):
                    yield uid, b"\\Seen" in listed[uid].get(b"FLAGS", ()), raw


def _batches(listed: dict[int, dict[bytes, Any]]) -> Iterator[list[int]]:
    batch: list[int] = []
    size = 0
    for uid in sorted(listed):
        batch.append(uid)
        size += listed[uid].get(b"RFC822.SIZE", 0)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
