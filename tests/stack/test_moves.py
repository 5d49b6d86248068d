"""Which moves Dovecot's Sieve recipe turns into lessons."""

import itertools
import re

import pytest

from mailfilter.mail.inputs.folders import JUNK_NAMES, TRASH_NAMES
from tests.stack.installation import make_folders
from tests.support.mails import message
from tests.support.mailstack import ALICE, REPOSITORY, MailStack

ODD_NAMES = """
namespace inbox {
  mailbox Rubbish {
    auto = create
    special_use = \\Junk
  }
  mailbox Gone {
    auto = create
    special_use = \\Trash
  }
}
"""
seeds = itertools.count()


@pytest.fixture(scope="module")
def stack():
    with MailStack() as stack:
        make_folders(stack)
        stack.start_dovecot(ODD_NAMES)
        yield stack


def take_lessons(stack):
    files = list(stack.path("/var/spool/mailfilter").iterdir())
    lessons = [file.read_bytes().split(b"\0")[1:] for file in files]
    for file in files:
        file.unlink()
    return lessons


def append(stack, folder, user=ALICE, stamp=b""):
    raw = stamp + message("spam", next(seeds))
    with stack.imap(user) as client:
        if not client.folder_exists(folder):
            client.create_folder(folder)
        client.append(folder, raw)
    return raw


@pytest.mark.parametrize(
    ("origin", "target", "label"),
    [
        ("INBOX", "Junk", "spam"),
        ("INBOX", "Junk/2026", "spam"),
        ("INBOX", "SPAM", "spam"),
        ("INBOX", "Courrier indésirable", "spam"),
        ("INBOX", "Rubbish", "spam"),
        ("Trash", "Junk", "spam"),
        ("Junk", "INBOX", "ham"),
        ("Junk/2026", "Work/Plans", "ham"),
        ("Rubbish", "Junkyard", "ham"),
        ("Junk", "Trash", None),
        ("Junk", "Trash/Old", None),
        ("Junk", "Deleted Items", None),
        ("Junk", "Gelöschte Elemente", None),
        ("Junk", "Gone", None),
        ("Junk", "Junk/2026", None),
        ("Junk", "Archive/Spam", None),
        ("INBOX", "Trash", None),
        ("INBOX", "Junkyard", None),
        ("Trash", "INBOX", None),
    ],
)
def test_what_a_move_teaches(stack, origin, target, label):
    raw = append(stack, origin)
    stack.move(ALICE, raw, target)
    assert take_lessons(stack) == ([[label.encode(), ALICE.encode(), b"", raw]] if label else [])
    assert stack.wait_for_mail(ALICE, raw)[0] == target
    assert "Error" not in stack.log("dovecot")


def test_our_own_filing_and_a_migration_teach_nothing(stack):
    raw = b"X-Mailfilter-Verdict: spam\r\n" + message("spam", "filed")
    stack.deliver(raw)
    assert stack.wait_for_mail(ALICE, raw)[0] in ("Junk", "Rubbish")
    append(stack, "Junk")
    assert take_lessons(stack) == []


@pytest.mark.parametrize(
    ("folder", "label"),
    [("Junk", b"uploaded-spam"), ("INBOX", b"uploaded-ham"), ("Trash", None), ("Old/Spam", None)],
)
def test_an_upload_with_our_stamp_is_put_to_the_daemon(stack, folder, label):
    append(stack, folder, stamp=b"X-Mailfilter-Id: 0123\r\n")
    assert [lesson[0] for lesson in take_lessons(stack)] == ([label] if label else [])


def test_a_move_of_many_messages_teaches_each(stack):
    raws = [append(stack, "INBOX", "many@example.test") for _ in range(10)]
    with stack.imap("many@example.test") as client:
        client.select_folder("INBOX")
        client.move(client.search(), "Junk")
    assert sorted(lesson[3] for lesson in take_lessons(stack)) == sorted(raws)


@pytest.mark.parametrize(("variable", "names"), [("junk", JUNK_NAMES), ("trash", TRASH_NAMES)])
def test_sieve_and_train_know_the_same_folder_names(variable, names):
    script = (REPOSITORY / "contrib/dovecot/feedback.sieve").read_text()
    [listed] = re.findall(f'set "{variable}_names" "([^"]*)"', script)
    assert set(re.findall(r"(?<=\|)[^|\n]+(?=\|)", listed)) == set(map(str.strip, names.split("|")))
