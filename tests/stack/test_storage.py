"""Dovecot's compressed, encrypted and dbox storage, in every command that takes a source."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest

from mailfilter.errors import InputError
from mailfilter.mail.inputs.sources import read_source
from mailfilter.mail.reader import read
from tests.support import needs
from tests.support.command import run, run_json
from tests.support.mails import message
from tests.support.mailstack import MailStack

ROOT = Path(__file__).parents[2]
# The large one takes several of LZ4's chunks and of our blocks.
LARGE = message("ham", 1, extra=random.Random(1).randbytes(300_000).hex("\n", 30))
MAIL = {"INBOX": [message("ham", 0), LARGE], "Junk": [message("spam", 0), message("spam", 1)]}
MAGIC = {"gz": b"\x1f\x8b", "bz2": b"BZh", "zstd": b"\x28\xb5", "lz4": b"Dovecot-LZ4"}


@pytest.fixture(scope="module")
def stack():
    with MailStack() as stack:
        stack.start_dovecot()
        yield stack


def doveadm(stack, settings, *arguments, stdin=b""):
    options = [word for setting in settings for word in ("-o", setting)]
    command = [needs.program("doveadm"), "-c", stack.path("/etc/dovecot/dovecot.conf"), *options]
    subprocess.run([*command, *arguments], input=stdin, check=True)


def stored(stack, user, *settings):
    for folder, raws in MAIL.items():
        for raw in raws:
            doveadm(stack, settings, "save", "-u", user, "-m", folder, stdin=raw)
    return stack.maildir(user).parent


def unpacked(name, folder):
    shutil.unpack_archive(ROOT / f"tests/mail/exports/{name}.tar.gz", folder)
    return folder / "Maildir"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    db = ["--db", tmp_path_factory.mktemp("models") / "db"]
    maildir = unpacked("maildir-compressed", db[1].parent)
    shutil.copytree(maildir / ".Junk", maildir / ".Offers")
    run(*db, "category", "train", "folders", maildir)
    run(*db, "extract", "train", "orders", ROOT / "docs/orders/marked.csv")
    return db


def assert_every_command_refuses(db, account, cause):
    for command in (
        ["train", "--mailbox", account],
        ["train", "--ham", account],
        ["classify", account],
        ["explain", account],
        ["feedback", "spam", account],
        ["evaluate", "online", "--mailbox", account],
        ["category", "train", "other", account],
        ["category", "predict", "folders", account],
        ["extract", "predict", "orders", account],
    ):
        error = run(*db, *command, status=1).stderr.splitlines()[-1]
        assert cause in error and "--imap" in error, command
    assert run_json(*db, "status")[0]["labels"] == {"spam": 0, "ham": 0}


@pytest.mark.parametrize("kind", MAGIC)
def test_compressed_mail_reads_as_it_was_delivered(stack, tmp_path, kind):
    home = stored(stack, kind, "mail_plugins=zlib", f"plugin/zlib_save={kind}")
    files = sorted(home.glob("Maildir/new/*"), key=lambda file: file.stat().st_size)
    assert [file.read_bytes().startswith(MAGIC[kind]) for file in files] == [True, True]
    ids = [line["id"] for line in run_json("--db", tmp_path / "db", "classify", *files)]
    assert ids == [read(raw).id for raw in MAIL["INBOX"]]
    (result,) = run_json("--db", tmp_path / "db", "train", "--mailbox", home)
    assert result["labels"] == {"spam": 2, "ham": 2}
    (tmp_path / "cut").write_bytes(files[1].read_bytes()[:-1000])
    with pytest.raises(InputError, match="damaged"):
        list(read_source(str(tmp_path / "cut")))


def test_an_lz4_maildir_serves_every_kind_of_model(tmp_path, models):
    maildir = unpacked("maildir-compressed", tmp_path)
    (result,) = run_json("--db", tmp_path / "db", "train", "--mailbox", maildir)
    assert result["labels"] == {"spam": 2, "ham": 2}
    assert len(run_json(*models, "category", "predict", "folders", maildir)) == 4
    assert len(run_json(*models, "extract", "predict", "orders", maildir)) == 2


def test_encrypted_mail_is_refused_by_name(tmp_path, models):
    assert_every_command_refuses(models, unpacked("maildir-encrypted", tmp_path), "mail_crypt")


@pytest.mark.parametrize("kind", ["mdbox", "sdbox"])
def test_dbox_is_refused_by_name_with_a_way_round_that_works(stack, tmp_path, models, kind):
    location = f"mail_location={kind}:~/{kind}"
    home = stored(stack, kind, location)
    for named in (home, home / kind):
        assert_every_command_refuses(models, named, kind)
    assert kind in run(*models, "classify", next(home.rglob("[mu].1")), status=1).stderr
    doveadm(stack, [location], "backup", "-u", kind, f"maildir:{home}/copy")
    (result,) = run_json("--db", tmp_path / "db", "train", "--mailbox", home / "copy")
    assert result["labels"] == {"spam": 2, "ham": 2}


def test_among_several_mailboxes_one_that_is_encrypted_is_named_and_passed_over(tmp_path):
    unpacked("maildir-encrypted", tmp_path / "vmail/ann")
    unpacked("maildir-compressed", tmp_path / "vmail/bob")
    shown = run("--db", tmp_path / "db", "train", "--mailbox", tmp_path / "vmail").output
    assert shown.count("mail_crypt") == 1
    assert "Learned 2 spam and 2 ham." in shown
    assert "Left out 4: could not be read." in shown
