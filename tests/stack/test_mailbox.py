"""`train --mailbox`: what each folder and each message is taken for."""

import os

import pytest

from mailfilter.errors import InputError
from mailfilter.mail.inputs import accounts
from mailfilter.mail.inputs.folders import FolderRoles
from mailfilter.mail.inputs.mailbox import read_mailbox
from mailfilter.settings import Settings
from tests.support import needs
from tests.support.command import run, run_json
from tests.support.mails import message


def put(folder, name, raw=b"Subject: note\n\ntext\n"):
    for part in ("cur", "new", "tmp"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(raw)


def taught(root, **settings):
    """The label of each file by its name without flags, and the lines announced."""
    lines = []
    mail = read_mailbox(str(root), lines.append, Settings(**settings))
    names = {
        item.source.rpartition("/")[2].partition(":")[0]: label
        for label, items in mail.items()
        for item in items
    }
    return names, lines


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("INBOX", "ham"),
        ("Sent", "ham"),
        ("Junkyard", "ham"),
        ("Work/Spam filters", "ham"),
        ("junk", "spam"),
        ("Junk e-Mail", "spam"),
        ("INBOX/Spam/2026", "spam"),
        ("[Gmail]/Spam", "spam"),
        ("СПАМ", "spam"),
        ("Courrier inde\u0301sirable", "spam"),
        ("Projects/Spam", None),
        ("Trash/Junk", None),
        ("Old account/Trash", None),
        ("Deleted Items/Plans", None),
        ("Entwürfe", None),
    ],
)
def test_a_folder_is_known_by_its_name(name, label):
    assert FolderRoles({}, Settings()).role_of(tuple(name.split("/"))).label == label


def test_settings_have_the_last_word():
    settings = Settings(junk_folders=("projects/spam",), skip_folders=("Junk/Unchecked", "Sent"))
    roles = FolderRoles({}, settings)
    paths = [("Projects", "Spam", "2026"), ("Junk", "Unchecked"), ("Junk",), ("INBOX", "Sent")]
    assert [roles.role_of(path).label for path in paths] == ["spam", None, "spam", None]


@pytest.mark.parametrize(
    "spelled",
    [lambda parts: "." + ".".join(parts), lambda parts: ".INBOX." + ".".join(parts), "/".join],
    ids=["Maildir++", "with a prefix", "fs"],
)
def test_every_layout_gives_the_same_labels(tmp_path, spelled):
    folders = {
        "junk": ["Junk"],
        "old-junk": ["Junk", "2026"],
        "russian": ["&BCEEPwQwBDw-"],
        "french": ["Courrier indésirable"],
        "deleted": ["Gel&APY-schte Elemente"],
        "draft": ["Drafts", "Ideas"],
        "plans": ["R&D-1", "Plans"],
    }
    put(tmp_path, "new/inbox")
    put(tmp_path, "tmp/unfinished")
    (tmp_path / "dovecot-uidlist").write_text("3 V1 N1\n")
    for file, parts in folders.items():
        put(tmp_path / spelled(parts), f"cur/{file}:2,S")
    names, lines = taught(tmp_path)
    spam = dict.fromkeys(["junk", "old-junk", "russian", "french"], "spam")
    assert names == spam | {"inbox": "ham", "plans": "ham"}
    shown = {line.removeprefix("INBOX/") for line in lines}
    assert {"Спам: spam (junk)", "Gelöschte Elemente: skipped (trash)", "R&D-1/Plans: ham"} < shown


def test_special_use_comes_from_dovecots_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", needs.program("doveconf").rpartition("/")[0])
    monkeypatch.setenv("CONFIG_FILE", str(tmp_path / "dovecot.conf"))
    (tmp_path / "dovecot.conf").write_text(
        'namespace inbox {\n mailbox Kept {\n auto = create\n }\n mailbox "Not wanted" {\n'
        " auto = create\n special_use = \\Junk\n }\n"
        " mailbox Gone {\n special_use = \\Trash\n }\n}\n"
    )
    for folder in ("Kept", "Not wanted", "Not wanted.Old", "Gone"):
        put(tmp_path / f".{folder}", f"new/{folder}")
    assert taught(tmp_path)[0] == {"Kept": "ham", "Not wanted": "spam", "Not wanted.Old": "spam"}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_unread_mail_that_lies_where_our_verdict_put_it_teaches_nothing(tmp_path, newline):
    for verdict in ("spam", "ham", "unsure"):
        raw = f"To: a\nX-Mailfilter-Verdict: {verdict}\n\ntext\n".replace("\n", newline).encode()
        for name, folder in (("inbox", tmp_path), ("junk", tmp_path / ".Junk")):
            put(folder, f"new/new {verdict} in {name}", raw)
            put(folder, f"cur/listed {verdict} in {name}:2,F", raw)
            put(folder, f"cur/read {verdict} in {name}:2,RS", raw)
    quoting = "To: a\n\nX-Mailfilter-Verdict: ham\n".replace("\n", newline).encode()
    put(tmp_path, "new/quoting in inbox", quoting)
    moved = ["spam in inbox", "ham in junk", "unsure in junk"]
    left = ["spam in junk", "ham in inbox", "unsure in inbox"]
    assert set(taught(tmp_path)[0]) == {
        "quoting in inbox",
        *(f"{state} {case}" for state in ("new", "listed", "read") for case in moved),
        *(f"read {case}" for case in left),
    }


def test_leftovers_are_no_mail(tmp_path):
    for name in ("cur/kept:2,S", "cur/moved away:2,ST", "cur/draft:2,DS", "cur/.hidden"):
        put(tmp_path, name)
    put(tmp_path, "cur/empty:2,S", b"")
    os.mkfifo(tmp_path / "cur/pipe")
    (tmp_path / ".Loop").symlink_to(tmp_path)
    assert taught(tmp_path)[0] == {"kept": "ham"}


def test_a_home_folder_or_a_subfolder_alone_keeps_its_meaning(tmp_path):
    put(tmp_path / "Maildir", "new/good")
    put(tmp_path / "Maildir/.Junk", "new/bad")
    assert taught(tmp_path)[0] == {"good": "ham", "bad": "spam"}
    assert taught(tmp_path / "Maildir/.Junk")[0] == {"bad": "spam"}


@pytest.mark.parametrize("store", ["", "Maildir", ".maildir", "mail/Maildir"])
def test_every_mailbox_below_a_folder_teaches_by_its_own_folders(tmp_path, store):
    for user in ("a.example/ann", "a.example/spam", "b.example/bob", "b.example/eve"):
        name = user.partition("/")[2]
        put(tmp_path / user / store, f"new/{name}")
        put(tmp_path / user / store / ".Junk", f"new/{name}s junk")
        put(tmp_path / user / store / ".Trash", f"new/{name}s trash")
    (tmp_path / "b.example/site/new").mkdir(parents=True)
    (tmp_path / "b.example/site/new/page").write_text("no mail")
    (tmp_path / "b.example/site/index").write_text("no mail")
    (tmp_path / "b.example/again").symlink_to(tmp_path)
    names, lines = taught(tmp_path, skip_folders=("b.example/eve",))
    assert names == {"ann": "ham", "anns junk": "spam", "bob": "ham", "bobs junk": "spam"}
    assert len(lines) == 4
    assert lines[0].endswith(": 1 ham and 1 spam")
    assert "perhaps junk" in lines[1]


def test_mboxes_and_maildirs_without_an_inbox_at_the_top_are_accounts_too(tmp_path):
    put(tmp_path / "ann/Mail/INBOX", "new/good")
    put(tmp_path / "ann/Mail/Junk", "new/bad")
    for name in ("bob/mail/Spam", "bob/mail/Work/Plans", "bob/mail/Trash", "cy/Junk.mbox/mbox"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"From a Mon Jan  4 10:00:00 2027\nTo: b\n\ntext\n")
    names = {"good": "ham", "bad": "spam", "Spam": "spam", "Plans": "ham", "mbox": "spam"}
    assert taught(tmp_path)[0] == names


def test_the_systems_mail_folder_holds_inboxes(tmp_path, monkeypatch):
    monkeypatch.setattr(accounts, "_INBOX_FOLDERS", [tmp_path])
    for name in ("ann", "bob"):
        (tmp_path / name).write_bytes(b"From a Mon Jan  4 10:00:00 2027\nTo: b\n\ntext\n")
    (tmp_path / "ann.lock").write_text("0")
    assert taught(tmp_path)[0] == {"ann": "ham", "bob": "ham"}
    assert taught(tmp_path / "ann") == ({"ann": "ham"}, ["INBOX: ham"])


def test_what_is_no_maildir_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a Maildir"):
        taught(tmp_path)
    with pytest.raises(InputError, match="no such folder"):
        taught(tmp_path / "missing")
    (tmp_path / "takeout.zip").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match="unpack it"):
        taught(tmp_path / "takeout.zip")


def test_train_prints_the_mapping_and_is_safe_to_repeat(tmp_path):
    for seed in range(3):
        put(tmp_path / "mail", f"cur/{seed}:2,S", message("ham", seed))
        put(tmp_path / "mail/.Spam", f"new/{seed}", message("spam", seed))
        put(tmp_path / "mail/.Trash", f"cur/{seed}:2,S", message("spam", seed + 3))
    for _ in range(2):
        shown = run("--db", tmp_path / "db", "train", "--mailbox", tmp_path / "mail").output
        assert "INBOX: ham\nSpam: spam (junk)\nTrash: skipped (trash)\n" in shown
        assert run_json("--db", tmp_path / "db", "status")[0]["labels"] == {"spam": 3, "ham": 3}
