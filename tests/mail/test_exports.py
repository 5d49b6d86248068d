"""Mail as Thunderbird, Gmail and SpamAssassin leave it. The files in exports/ are model-written."""

import gzip
import re
import shutil
from pathlib import Path

import pytest

from mailfilter.evaluation.spam.old_filters import read_stamps
from mailfilter.mail.inputs.document_sources import read_documents, read_examples
from mailfilter.mail.inputs.sources import read_source
from mailfilter.mail.reader import read
from mailfilter.service.feedback_mail import learn_forwarded
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings import Settings
from mailfilter.store.store import Store
from tests.support.command import run, run_json
from tests.support.mails import message

EXPORTS = Path(__file__).parent / "exports"
TAKEOUT = EXPORTS / "gmail-takeout.mbox"
WRAPPER = (EXPORTS / "report-safe-wrapper.eml").read_bytes()
ORIGINAL = re.search(rb"(?s)Received: from mx.watch.*save\.\n", WRAPPER)[0]


@pytest.fixture
def db(tmp_path):
    return ["--db", tmp_path / "db"]


def learned(db, *arguments, **options):
    (result,) = run_json(*db, "train", *arguments, **options)
    return result["labels"]["spam"], result["labels"]["ham"]


def write_mbox(path, *raws):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(b"From - Mon Dec 07 10:00:00 2026\n%s\n" % raw for raw in raws))
    return path


def labelled(labels, raw):
    return b"X-GM-THRID: 1\r\nX-Gmail-Labels: %s\r\n%s" % (labels.encode(), raw)


def wrapped(original, report=b"This looks like spam.", kind=b"message/rfc822"):
    shell = WRAPPER.replace(b"message/rfc822", kind).replace(ORIGINAL, original)
    return re.sub(rb"The filter on.*", lambda _: report, shell)


def test_thunderbirds_deleted_copies_teach_nothing(db):
    ham, spam = EXPORTS / "thunderbird-deleted.mbox", EXPORTS / "thunderbird-deleted-junk.mbox"
    shown = run(*db, "train", "--ham", ham, "--spam", spam).output
    assert "Learned 2 spam and 2 ham." in shown
    assert "Left out 2: marked as deleted" in shown
    assert [line["source"] for line in run_json(*db, "classify", ham)] == [f"{ham}#1", f"{ham}#3"]
    assert [line["changed"] for line in run_json(*db, "feedback", "forget", ham)] == [True, True]


@pytest.mark.parametrize(
    ("above", "below", "is_kept"),
    [
        ("X-Account-Key: account1\nX-UIDL: 7\nX-Mozilla-Status: 100B\n", "", False),
        ("X-Mozilla-Status: 0001\r\nX-Mozilla-Status2: 10200000\r\n", "", False),
        ("X-Mozilla-Status: 8001\nX-Mozilla-Status2: 10000000\n", "", True),
        ("X-Mozilla-Status: 0000\n", "X-Mozilla-Status: 0008\n", True),
        ("", "Status: RO\nX-Status: AD\n", False),
        ("", "Status: RO\nX-Status: F\n", True),
        ("", "X-Evolution: 0000002a-0012\n", False),
        ("", "X-Evolution: 00000022-0010\n", True),
        ("", "X-IMAP: 1798900174 0000000007\n", False),
        ("", "\nX-Status: D\nX-Mozilla-Status: 0008\n", True),
    ],
)
def test_each_programs_mark_for_deleted_mail_is_honoured(tmp_path, above, below, is_kept):
    raw = f"{above}Received: by mx\nSubject: note\n{below}\ntext\n".encode()
    assert len(list(read_source(str(write_mbox(tmp_path / "box", raw))))) == is_kept


def test_a_piped_message_is_judged_whatever_its_sender_marked(db):
    raw = b"From a Mon Dec 07 10:00:00 2026\nX-Mozilla-Status: 0008\n" + message("spam")
    assert len(run_json(*db, "classify", stdin=raw)) == 1


def test_a_maildirs_trashed_files_are_left_out(tmp_path, db):
    (tmp_path / "box/cur").mkdir(parents=True)
    (tmp_path / "box/cur/1.T:2,S").write_bytes(message("ham"))
    (tmp_path / "box/cur/2:2,ST").write_bytes(message("spam"))
    assert learned(db, "--ham", tmp_path / "box") == (0, 1)


@pytest.fixture
def thunderbird(tmp_path):
    """5 ham and 3 spam, among all else that a profile holds."""
    profile = tmp_path / "home/.thunderbird/x1.default"
    folders = {
        "Mail/Local Folders/Inbox": [message("ham", 0)],
        "Mail/Local Folders/Inbox.sbd/Plans": [message("ham", 1), message("ham", 2)],
        "Mail/Local Folders/Junk": [message("spam", 0)],
        "Mail/Local Folders/Junk.sbd/2026": [message("spam", 1)],
        "Mail/Local Folders/Trash": [message("spam", 7)],
        "Mail/Local Folders/Unsent Messages": [],
        "ImapMail/imap.example.org/INBOX": [message("ham", 3)],
        "ImapMail/imap.example.org/[Gmail].sbd/Spam": [message("spam", 2)],
        "ImapMail/imap.example.org/Drafts": [message("ham", 7)],
    }
    for name, raws in folders.items():
        write_mbox(profile / name, *(b"X-Mozilla-Status: 0001\n" + raw for raw in raws))
    write_mbox(profile / "Mail/Local Folders/nstmp", message("spam", 8))
    write_mbox(profile / "Mail/Local Folders/Inbox.mozmsgs/1.wdseml", message("spam", 9))
    write_mbox(profile / "Mail/pop.example.org/Inbox/cur/1.eml", message("ham", 4))
    others = ["../profiles.ini", "prefs.js", "logins.json", "Mail/Local Folders/filterlog.html"]
    indexes = [*folders, "ImapMail/imap.example.org", "Mail/pop.example.org/Inbox"]
    for name in (*others, *(f"{index}.msf" for index in indexes)):
        (profile / name).write_text("name: value\n")
    return profile


@pytest.mark.parametrize("level", [".", "..", "../.."])
def test_a_thunderbird_profile_teaches_by_its_folders(thunderbird, db, level):
    assert learned(db, "--mailbox", thunderbird / level) == (3, 5)


def test_a_profile_given_as_one_class_gives_only_that(thunderbird, db):
    assert learned(db, "--ham", thunderbird) == (0, 5)
    assert learned(db, "--spam", thunderbird / "Mail/Local Folders") == (2, 5)
    assert len(run_json(*db, "feedback", "spam", thunderbird)) == 3
    assert len(run_json(*db, "classify", thunderbird)) == 10


def test_one_of_thunderbirds_folders_keeps_its_meaning(thunderbird, db):
    assert learned(db, "--mailbox", thunderbird / "Mail/Local Folders/Junk.sbd/2026") == (1, 0)
    assert learned(db, "--spam", thunderbird / "Mail/Local Folders/Inbox.sbd") == (3, 0)


def test_thunderbirds_folders_are_categories(thunderbird):
    examples = read_examples(str(thunderbird / "Mail/Local Folders"), print, Settings())
    assert [example.labels for example in examples] == [("Inbox",), *[("Inbox/Plans",)] * 2]
    assert len(list(read_documents(str(thunderbird)))) == 10


@pytest.mark.parametrize("named", ["Takeout", "Takeout/Mail/All mail.mbox", "packed.mbox.gz"])
def test_a_gmail_export_teaches_by_its_labels(tmp_path, db, named):
    (tmp_path / "Takeout/Mail").mkdir(parents=True)
    shutil.copy(TAKEOUT, tmp_path / "Takeout/Mail/All mail.mbox")
    (tmp_path / "packed.mbox.gz").write_bytes(gzip.compress(TAKEOUT.read_bytes()))
    (result,) = run_json(*db, "train", "--mailbox", tmp_path / named)
    assert (result["ham"], result["spam"], result["skipped"]) == (2, 1, 1)


def test_a_gmail_export_given_as_one_class_gives_only_that(db):
    assert learned(db, "--ham", "-", stdin=TAKEOUT.read_bytes()) == (0, 2)
    assert learned(db, "--ham", TAKEOUT, "--spam", TAKEOUT) == (1, 2)
    assert len(run_json(*db, "feedback", "ham", TAKEOUT)) == 2


@pytest.mark.parametrize(
    ("labels", "counts"),
    [
        ("=?UTF-8?Q?Ge=C3=B6ffnet,Papierkorb?=", (0, 0)),
        ("=?UTF-8?B?0KHQv9Cw0Lw=?=", (1, 0)),
        ("Category Promotions,\r\n Spam", (1, 0)),
        ('Inbox,"Eggs, Spam"', (0, 1)),
        ("Drafts", (0, 0)),
        ("Chat", (0, 0)),
        ("", (0, 1)),
    ],
)
def test_gmails_labels_are_read_in_every_spelling(tmp_path, db, labels, counts):
    box = write_mbox(
        tmp_path / "a.mbox", labelled(labels, message("ham")), labelled("Sent", message("ham", 1))
    )
    assert learned(db, "--mailbox", box) == (counts[0], counts[1] + 1)


def test_what_a_person_picked_out_or_a_sender_wrote_is_no_label(tmp_path, db):
    picked = [labelled("Inbox,Adverts", message("spam", seed)) for seed in range(3)]
    assert learned(db, "--spam", write_mbox(tmp_path / "Adverts.mbox", *picked[:2])) == (2, 0)
    assert learned(db, "--spam", write_mbox(tmp_path / "missed", picked[2])) == (3, 0)
    forged = [b"Received: by mx\n" + labelled("Inbox", message("spam", seed)) for seed in (3, 4)]
    assert learned(db, "--spam", write_mbox(tmp_path / "junk", *forged)) == (5, 0)


def test_gmails_own_labels_are_no_categories(tmp_path):
    states = ["Inbox,Opened,Orders", "Inbox,Category Updates", "Archived", "Trash,Orders", "Sent"]
    box = write_mbox(tmp_path / "a.mbox", *(labelled(state, message("ham")) for state in states))
    examples = read_examples(str(box), print, Settings())
    assert [example.labels for example in examples] == [("Orders",), ("INBOX",)]


@pytest.mark.parametrize(
    "raw",
    [
        WRAPPER,
        WRAPPER.replace(b"\n", b"\r\n"),
        wrapped(ORIGINAL, kind=b"text/plain"),
        wrapped(WRAPPER.replace(b"zz9", b"inner")),
    ],
    ids=["as it is", "crlf", "report_safe 2", "twice"],
)
@pytest.mark.parametrize("option", ["--spam", "--index", "--mailbox"])
def test_training_learns_the_original_inside_spamassassins_report(tmp_path, db, raw, option):
    (tmp_path / "box/.Junk/cur").mkdir(parents=True)
    (file := tmp_path / "box/.Junk/cur/1:2,S").write_bytes(raw)
    (tmp_path / "index").write_text(f"spam {file}\n")
    source = {"--spam": file, "--index": tmp_path / "index", "--mailbox": tmp_path / "box"}[option]
    run(*db, "train", option, source)
    assert run_json(*db, "train", "--spam", "-", stdin=ORIGINAL)[0]["known"] == 1
    (item,) = read_source(str(file))
    assert read(item.raw).view.headers == read(ORIGINAL).view.headers
    assert read_stamps(item.raw)["X-Spam-Flag"].verdict == "spam"


def test_a_forwarded_report_teaches_its_original(db):
    note = b"Content-Type: message/rfc822\n\n" + WRAPPER
    with Store(str(db[1])) as store:
        assert learn_forwarded(spam := SpamFilter(store, Settings()), note, "spam", "ann") == 1
        assert spam.label_of(read(ORIGINAL).id, "ann") == "spam"


def test_mail_that_arrives_as_a_report_gains_nothing_by_it(tmp_path, db):
    for label in ("spam", "ham"):
        write_mbox(tmp_path / label, *(message(label, seed) for seed in range(25)))
    run(*db, "train", "--spam", tmp_path / "spam", "--ham", tmp_path / "ham")
    lure = message("spam", 99, words=300).partition(b"\r\n\r\n")[2]
    forged = wrapped(message("ham", 99, words=5), report=lure)
    assert run_json(*db, "classify", stdin=message("ham", 99, words=5))[0]["verdict"] != "spam"
    assert [line["verdict"] for line in run_json(*db, "classify", stdin=forged)] == ["spam"]
    delivered = run(*db, "filter", stdin=forged).stdout_bytes
    assert b"X-Mailfilter-Verdict: spam" in delivered
    delivered = b"X-Spam-Flag: YES\n" + delivered
    assert run_json(*db, "feedback", "spam", stdin=delivered)[0]["id"] == read(forged).id


def test_an_archive_among_the_mail_is_left_out_and_counted(tmp_path, db):
    (tmp_path / "mail").mkdir()
    (tmp_path / "mail/1.eml").write_bytes(message("ham"))
    shutil.copy(EXPORTS / "maildir-compressed.tar.gz", tmp_path / "mail")
    result = run(*db, "classify", tmp_path / "mail")
    assert result.stdout.count("\n") == 1
    assert "Left out 1: an archive" in result.stderr


def test_thunderbirds_second_file_for_a_folder_has_that_folders_role(db, tmp_path):
    for number, name in enumerate(["INBOX", "INBOX-1", "Junk-1", "Trash-2", "Plans-1"]):
        write_mbox(tmp_path / "account" / name, message("ham", number))
    assert learned(db, "--mailbox", tmp_path / "account") == (1, 3)


def test_junk_and_trash_kept_as_plain_files_are_not_ham(db, tmp_path):
    for number, name in enumerate(["Inbox", "Projects", "Junk Email", "Deleted Items"]):
        (tmp_path / "export" / name).mkdir(parents=True)
        (tmp_path / "export" / name / "1.eml").write_bytes(message("ham", number))
    assert learned(db, "--ham", tmp_path / "export") == (0, 2)


def test_takeouts_own_pages_are_not_mail(db, tmp_path):
    mail = tmp_path / "Takeout" / "Mail"
    (mail / "User Settings").mkdir(parents=True)
    (mail / "User Settings" / "Filters.json").write_text('{"filter": []}')
    (mail.parent / "archive_browser.html").write_text("<html>Your archive")
    shutil.copy(TAKEOUT, mail)
    assert learned(db, "--ham", mail.parent) == (0, 2)
