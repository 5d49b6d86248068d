import bz2
import gzip
import lzma
import mailbox
import os
import random
import shutil

import pytest

from mailfilter.compressing import zstd
from mailfilter.errors import InputError
from mailfilter.mail.inputs import mbox, packing
from mailfilter.mail.inputs.folders import LabelledMail
from mailfilter.mail.inputs.interleaving import interleaved
from mailfilter.mail.inputs.sources import (
    Item,
    arrival_time,
    estimate_size,
    read_index,
    read_source,
)
from mailfilter.mail.reader import read
from tests.support.mails import message

MAIL = [
    message("ham", seed, extra="From here on\n>From there").replace(b"\r", b"") for seed in range(3)
]
COMPRESSORS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd.compress,
}


def ids(items):
    return [read(item.raw).id for item in items]


def write_mbox(path, messages):
    box = mailbox.mbox(path)
    for raw in messages:
        box.add(raw)
    box.close()
    return path.read_bytes()


@pytest.mark.parametrize(
    "saved",
    [
        bytes,
        lambda data: data.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf\n".__add__,
        *COMPRESSORS.values(),
        lambda data: zstd.compress(data[:500]) + zstd.compress(data[500:]),
    ],
    ids=["plain", "crlf", "bom", *COMPRESSORS, "two frames"],
)
def test_an_mbox_gives_its_messages_however_it_was_saved(tmp_path, saved):
    (tmp_path / "box").write_bytes(saved(write_mbox(tmp_path / "clean", MAIL)))
    items = list(read_source(str(tmp_path / "box")))
    assert ids(items) == [read(raw).id for raw in MAIL]
    assert [item.source for item in items] == [f"{tmp_path}/box#{n}" for n in (1, 2, 3)]


def test_an_mbox_splits_the_same_wherever_its_blocks_end(tmp_path, monkeypatch):
    draw = random.Random(1)
    mail = [
        message("ham", n, words=draw.randrange(400), extra="From x").replace(b"\r", b"")
        for n in range(60)
    ]
    write_mbox(tmp_path / "box", mail)
    monkeypatch.setattr(mbox, "_MAX_IN_MEMORY", 1500)
    for block in (101, 640, 1009, 4096):
        monkeypatch.setattr(packing, "BLOCK", block)
        assert [item.raw[:].rstrip() for item in read_source(str(tmp_path / "box"))] == [
            raw.rstrip() for raw in mail
        ]


def test_a_sentence_that_starts_with_from_splits_nothing(tmp_path):
    body = b"Subject: a\n\nHello\n\nFrom 9:00 to 10:30 we meet\n\nFrom all of us\nNote: this\n"
    (tmp_path / "one").write_bytes(b"From ann Mon Jan  4 10:00:00 2027\n" + body)
    assert list(read_source(str(tmp_path / "one"))) == [Item(str(tmp_path / "one"), body)]


def test_mail_saved_on_a_mac_reads_as_any_other(tmp_path):
    (tmp_path / "1.emlx").write_bytes(b"%d   \n%s<?xml?><plist/>" % (len(MAIL[0]), MAIL[0]))
    (tmp_path / "2.eml").write_bytes(MAIL[1].replace(b"\n", b"\r"))
    assert [item.raw for item in read_source(str(tmp_path))] == MAIL[:2]


def test_a_maildir_gives_neither_its_subfolders_nor_unfinished_files(tmp_path):
    box = mailbox.Maildir(tmp_path / "box")
    box.add(MAIL[0])
    box.add_folder("Junk").add(MAIL[1])
    (tmp_path / "box/tmp/half").write_bytes(MAIL[2])
    (tmp_path / "box/dovecot-uidlist").write_text("3 V1")
    assert ids(read_source(str(tmp_path / "box"))) == [read(MAIL[0]).id]


def test_a_folder_is_read_by_name_with_its_subfolders(tmp_path):
    (tmp_path / "a").mkdir()
    for name, raw in zip(["a/1.eml", "b.EML", "courier-notice"], MAIL, strict=True):
        (tmp_path / name).write_bytes(raw)
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    (tmp_path / "Inbox.msf").write_text("// <!-- <mdb:mork:z")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [item.raw for item in read_source(str(tmp_path))] == MAIL


@pytest.mark.parametrize(
    "text",
    ["spam a b\nham c\n", '\ufeffSPAM\t"a b"\r\n\r\n# note\r\nHam  c \r\n', "spam,a b\n,\nham;c"],
)
def test_an_index_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "a b").write_bytes(MAIL[0])
    (tmp_path / "c").write_bytes(gzip.compress(MAIL[1]))
    (tmp_path / "index").write_bytes(text.encode())
    assert list(read_index(tmp_path / "index")) == [("spam", "a b", MAIL[0]), ("ham", "c", MAIL[1])]


def test_a_file_that_is_moved_away_while_its_folder_is_read_is_passed_over(tmp_path):
    for name, raw in zip("abc", MAIL, strict=True):
        (tmp_path / name).write_bytes(raw)
    items = read_source(str(tmp_path))
    assert next(items).raw == MAIL[0]
    (tmp_path / "b").unlink()
    assert [item.raw for item in items] == [MAIL[2]]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_does_not_pass_for_one_message(tmp_path, kind):
    (tmp_path / "mail").mkdir()
    (tmp_path / "mail/1.eml").write_bytes(MAIL[0])
    archive = shutil.make_archive(str(tmp_path / "packed"), kind, tmp_path / "mail")
    with pytest.raises(InputError, match="unpack it"):
        list(read_source(archive))


def test_bad_sources_are_named(tmp_path):
    (tmp_path / "index").write_text("spam a\njunk b\n")
    with pytest.raises(InputError, match=r"index:2: expected 'spam PATH'"):
        read_index(tmp_path / "index")
    (tmp_path / "index").write_text("spam gone\n")
    with pytest.raises(InputError, match=r"lists .*gone: No such file"):
        list(read_index(tmp_path / "index"))


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_a_damaged_file_is_named_and_not_read_in_part(tmp_path, kind):
    whole = COMPRESSORS[kind](MAIL[0])
    for damaged in (whole[:-20], whole[:12] + whole[:11:-1]):
        (tmp_path / "cut").write_bytes(damaged)
        with pytest.raises(InputError, match=f"cut: damaged {kind}"):
            list(read_source(str(tmp_path / "cut")))


def test_unequal_classes_are_mixed_evenly(tmp_path):
    write_mbox(tmp_path / "box", MAIL * 3)
    assert estimate_size(str(tmp_path / "box")) == 9

    def order(expected_spam):
        spam = LabelledMail(iter([Item("", b"")] * 2), expected_spam)
        ham = LabelledMail(iter([Item("", b"")] * 6), 6)
        return "".join(entry.label[0] for entry in interleaved({"spam": spam, "ham": ham}))

    assert order(2) == "hshhhshh"
    assert order(0) == "shshhhhh"  # as from a pipe


def test_arrival_is_the_newest_received_line_and_not_the_senders_date():
    date = b"Date: Thu, 1 Jan 1970 00:00:05 +0000\n\n"
    assert arrival_time(b"Received: by a; 1 Jan 1970 01:01:00 +0100\n" + date) == 60
    assert arrival_time(b"Received: garbled\n" + date) == 5
    assert arrival_time(b"Date: never\n\n") is None
