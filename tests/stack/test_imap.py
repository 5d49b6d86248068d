"""`train --imap` against a real Dovecot."""

import base64
import hmac
import ipaddress
import json
import time
from urllib.parse import quote

import pytest
import trustme
from imapclient import IMAPClient

from mailfilter.mail.inputs.imap import read_imap
from mailfilter.settings import Settings
from tests.support.command import run, run_json
from tests.support.mails import message
from tests.support.mailstack import PASSWORD, MailStack

FILED = b"X-Mailfilter-Verdict: spam\r\n"
# Folder, message, flags and what it should teach.
ACCOUNT = [
    ("INBOX", message("ham", 0), [], "ham"),
    ("INBOX", message("spam", 0), ["\\Seen", "\\Deleted"], None),
    ("Büro/2026", message("ham", 1), ["\\Seen"], "ham"),
    ("2025", message("ham", 2), [], "ham"),
    ("Junk", FILED + message("spam", 1), ["\\Seen"], "spam"),
    ("Junk", FILED + message("spam", 2), [], None),
    ("Rubbish/Old", message("spam", 3), [], "spam"),
    ("Спам", message("spam", 4), [], "spam"),
    ("Trash", message("spam", 5), [], None),
]
KEY = b"what signs the tokens"
WITH_PASSWORD = {"MAILFILTER_IMAP_PASSWORD": PASSWORD}


@pytest.fixture(scope="module")
def stack():
    with MailStack() as stack:
        authority = trustme.CA()
        authority.cert_pem.write_to_path(stack.path("authority.pem"))
        chain = stack.path("chain.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(chain)
        # Dovecot checks tokens itself, against a key in this folder.
        stack.write("/etc/dovecot/keys/default/HS256/default", base64.b64encode(KEY).decode())
        oauth2 = stack.write(
            "/etc/dovecot/oauth2.conf",
            "introspection_mode = local\nusername_attribute = sub\n"
            f"local_validation_key_dict = fs:posix:prefix={stack.path('/etc/dovecot/keys')}/\n",
        )
        stack.start_dovecot(
            "auth_username_chars =\nauth_mechanisms = plain xoauth2 oauthbearer\n"
            "passdb {\n driver = oauth2\n mechanisms = xoauth2 oauthbearer\n"
            f" args = {oauth2}\n}}\n"
            'namespace inbox {\n mailbox "[Gmail]/All Mail" {\n special_use = \\All\n }\n}\n'
            f"ssl = yes\nssl_cert = <{chain}\nssl_key = <{chain}\n"
            f"service imap-login {{\n inet_listener imaps {{\n port = {stack.port(993)}\n }}\n}}\n"
            "namespace inbox {\n mailbox Rubbish {\n auto = create\n special_use = \\Junk\n }\n}\n"
        )
        with stack.imap() as client:
            for folder, raw, flags, _ in ACCOUNT:
                if not client.folder_exists(folder):
                    client.create_folder(folder)
                client.append(folder, raw, flags)
        yield stack


def url(stack, scheme="imap", user="alice@example.test"):
    return f"{scheme}://{user}@127.0.0.1:{stack.port(993 if scheme == 'imaps' else 143)}"


def test_an_account_teaches_by_its_folders_and_stays_as_it_was(stack):
    def files():
        return sorted(str(path) for path in stack.maildir().rglob("*,S=*"))

    before, lines = files(), []
    mail = read_imap(url(stack), lines.append, Settings(imap_password=PASSWORD))
    read = {item.raw: label for label, items in mail.items() for item in items}
    assert read == {raw: label for _, raw, _, label in ACCOUNT if label}
    assert {"Büro/2026: ham", "Rubbish/Old: spam (junk)", "Trash: skipped (trash)"} < set(lines)
    assert len(before) == len(ACCOUNT)
    assert files() == before


def test_a_folder_larger_than_a_batch_comes_whole_and_in_order(stack):
    raws = [message("ham", seed, words=10) for seed in range(450)]
    with stack.imap("many@example.test") as client:
        client.multiappend("INBOX", raws)
    mail = read_imap(
        url(stack, user="many%40example.test"), print, Settings(imap_password=PASSWORD)
    )
    assert [item.raw for item in mail["ham"]] == raws


def test_all_mail_gives_what_no_other_folder_holds(stack):
    held = {"INBOX": message("ham", 0), "Junk": message("spam", 0), "Trash": message("spam", 1)}
    archived = message("ham", 1)
    with stack.imap("gmail@example.test") as client:
        client.create_folder("[Gmail]/All Mail")
        client.multiappend("[Gmail]/All Mail", [*held.values(), archived])
        client.append("[Gmail]/All Mail", message("ham", 2), ["\\Draft"])
        for folder, raw in held.items():
            client.append(folder, raw)
    mail = read_imap(url(stack, user="gmail@example.test"), print, Settings(imap_password=PASSWORD))
    assert [item.raw for item in mail["ham"]] == [archived, held["INBOX"]]
    assert [item.raw for item in mail["spam"]] == [held["Junk"]]


@pytest.mark.parametrize("user", ["ann lee", "office\\ann", 'ann "a" (lee)', "änn lee"])
def test_a_user_name_may_hold_any_printable_character(stack, user):
    with IMAPClient("127.0.0.1", stack.port(143), ssl=False) as client:
        client.plain_login(user, PASSWORD)
        client.append("INBOX", message("ham", extra=user))
    for spelled in (user, quote(user)):
        mail = read_imap(url(stack, user=spelled), print, Settings(imap_password=PASSWORD))
        assert [item.raw for item in mail["ham"]] == [message("ham", extra=user)]


def token(key):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    claims = {"sub": "alice@example.test", "exp": int(time.time()) + 600}
    parts = ({"alg": "HS256", "typ": "JWT"}, claims)
    signed = b".".join(encoded(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + encoded(hmac.digest(key, signed, "sha256"))).decode()


@pytest.mark.parametrize("lacking", ["AUTH=XOAUTH2", "AUTH=OAUTHBEARER"])
def test_a_token_serves_in_place_of_a_password(stack, tmp_path, monkeypatch, lacking):
    has = IMAPClient.has_capability
    monkeypatch.setattr(IMAPClient, "has_capability", lambda s, c: c != lacking and has(s, c))
    train = ["--db", tmp_path / "db", "train", "--imap", url(stack)]
    shown = run(*train, env={"MAILFILTER_IMAP_TOKEN": (wrong := token(b"other"))}, status=1).output
    assert "refused this user and token" in shown
    assert wrong not in shown
    (result,) = run_json(*train, env={"MAILFILTER_IMAP_TOKEN": token(KEY)})
    assert result["labels"] == {"spam": 3, "ham": 3}


@pytest.mark.parametrize("scheme", ["imaps", "imap"])
def test_beyond_loopback_the_certificate_is_verified(stack, tmp_path, monkeypatch, scheme):
    monkeypatch.setattr(ipaddress.IPv4Address, "is_loopback", False)
    train = ["--db", tmp_path / "db", "train", "--imap", url(stack, scheme)]
    assert "SSL_CERT_FILE" in run(*train, env=WITH_PASSWORD, status=1).stderr
    run(*train, env=WITH_PASSWORD | {"SSL_CERT_FILE": str(stack.path("authority.pem"))})
    assert run_json("--db", tmp_path / "db", "status")[0]["labels"] == {"spam": 3, "ham": 3}


@pytest.mark.parametrize(
    ("user", "password", "cause"),
    [
        ("alice:hunter2", "", "password on the command line"),
        ("alice", "hunter2", "refused this user and password"),
        ("alice", "hunter2é", "refused this user and password"),
        ("alice", "", "MAILFILTER_IMAP_PASSWORD"),
        ("", "hunter2", "imaps://USER@HOST"),
    ],
)
def test_a_failed_login_names_its_cause_and_no_password(stack, tmp_path, user, password, cause):
    train = ["--db", tmp_path / "db", "train", "--imap", url(stack, user=user)]
    shown = run(*train, env={"MAILFILTER_IMAP_PASSWORD": password}, status=1).output
    assert cause in shown
    assert "hunter2" not in shown
    assert shown.count("\n") == 1
