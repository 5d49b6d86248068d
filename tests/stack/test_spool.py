"""The feedback spool, written by the real hook under other accounts."""

import os
import stat
import threading
import time

import pytest

from mailfilter.errors import StoreError
from mailfilter.mail.reader import read
from mailfilter.service import feedback_spool
from mailfilter.service.feedback_spool import FeedbackSpool
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings import Settings
from mailfilter.store.store import Store
from tests.stack.installation import run_as
from tests.support.command import run, run_json
from tests.support.mails import message, write_folders
from tests.support.mailstack import ALICE, BOB, MailStack

RAW = message("spam")


class Site:
    def __init__(self, stack, **settings):
        self.settings = Settings(
            db=str(stack.path("db")),
            feedback_spool=str(stack.path("/var/spool/mailfilter")),
            **settings,
        )
        self.hook = stack.install("contrib/dovecot/mailfilter-feedback", "hook", 0o755)
        self.spool = FeedbackSpool(self.settings)
        self.spool.prepare()
        self.filter = SpamFilter(Store(self.settings.db), self.settings)

    def teach(self, *arguments, raw=RAW, account="mail"):
        """As Dovecot runs the hook: with no environment and a strict umask."""
        run_as(account, [self.hook, *arguments], input=raw, env={}, umask=0o077, check=True)

    def drain(self):
        learned = 0
        while self.spool.pending():
            learned += self.spool.drain(self.filter)
        return learned

    def label(self, user, raw=RAW):
        return self.filter.label_of(read(raw).id, user)


@pytest.fixture
def stack():
    with MailStack() as stack:
        yield stack


@pytest.fixture
def site(stack):
    return Site(stack, login_domain="example.test")


def test_a_lesson_is_learned_once_and_then_gone(site):
    site.teach("spam", "Alice")
    assert (site.drain(), site.drain()) == (1, 0)
    assert site.label(ALICE) == "spam"
    assert list(site.spool.folder.iterdir()) == []


def test_the_hook_syncs_the_whole_lesson_and_minds_no_failure_to(stack, site):
    tools = stack.make_folder("/tools", "mail")
    stack.write("/tools/sync", f'#!/bin/sh\ncp "$1" {tools}\nexit 1\n', 0o755)
    site.hook.write_text(site.hook.read_text().replace("PATH=", f"PATH={tools}:"))
    site.teach("spam", ALICE)
    [lesson] = site.spool.pending()
    assert (tools / lesson.name).read_bytes() == lesson.read_bytes()


def test_others_can_neither_list_nor_read_nor_remove_a_lesson(site):
    site.teach("spam", ALICE)
    [lesson] = site.spool.pending()
    for command in (["ls", site.spool.folder], ["cat", lesson], ["rm", "-f", lesson]):
        assert run_as("nobody", command, capture_output=True).returncode != 0
    status = lesson.stat()
    assert (status.st_gid, stat.S_IMODE(status.st_mode)) == (os.getegid(), 0o640)


def test_the_last_lesson_wins_with_several_workers(site):
    raws = [message("spam", seed) for seed in range(6)]
    for label in ("spam", "ham", "spam", "ham"):
        for raw in raws:
            site.teach(label, ALICE, raw=raw)
    counts = []
    workers = [threading.Thread(target=lambda: counts.append(site.drain())) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert sum(counts) == 24
    assert {site.label(ALICE, raw) for raw in raws} == {"ham"}


def test_a_bulk_move_holds_up_nobody_else_and_keeps_its_own_order(site, monkeypatch):
    monkeypatch.setattr(feedback_spool, "_TURN_SECONDS", 0)  # one lesson a turn
    raws = [message("spam", seed) for seed in range(8)]
    for raw in raws:
        site.teach("spam", ALICE, raw=raw)
    site.spool.drain(site.filter)
    site.teach("spam", BOB)
    site.teach("ham", "BOB")
    site.spool.drain(site.filter)
    assert site.label(BOB) == "spam"
    site.spool.drain(site.filter)
    assert site.label(BOB) == "ham"
    site.spool.drain(site.filter)
    assert [site.label(ALICE, raw) for raw in raws] == ["spam"] * 2 + [None] * 6


def test_an_ordinary_account_speaks_only_for_itself(stack, site):
    site.teach("spam", ALICE, account="nobody")
    site.teach("ham", "nobody", account="nobody")
    assert site.drain() == 1
    assert (site.label(ALICE), site.label("nobody@example.test")) == (None, "ham")

    restarted = Site(stack, spool_accounts=("nobody",))
    assert restarted.drain() == 1
    assert restarted.label(ALICE) == "spam"


def test_files_that_are_no_lessons_hold_nothing_up(stack, site):
    folder = site.spool.folder
    for label in ("spam", "ham"):
        site.teach(label, BOB)
    borrowed, linked = (p.rename(stack.path(p.name)) for p in site.spool.pending())
    (folder / "symbolic.lesson").symlink_to(borrowed)
    (folder / "hard.lesson").hardlink_to(linked)
    os.mkfifo(folder / "pipe.lesson")
    (folder / "folder.lesson/inside").mkdir(parents=True)
    (folder / "empty.lesson").touch()
    (folder / "new\nline.lesson").write_bytes(b"\xff\0" * 10)
    with (folder / "huge.lesson").open("wb") as file:
        file.truncate(1 << 40)
    site.teach("maybe", BOB)
    site.teach("spam", " ")
    site.teach("spam", "long" * 700)
    site.teach("spam", BOB, raw=b"")
    site.teach("spam", ALICE)

    assert site.drain() == 1
    assert (site.label(ALICE), site.label(BOB)) == ("spam", None)
    assert len(site.spool.set_aside()) == 11
    assert borrowed.exists()


def test_a_category_lesson_reaches_its_model_and_a_stray_folder_is_dropped(stack, site):
    write_folders(stack.path("topics"), 5)
    run("--db", site.settings.db, "category", "train", "topics", stack.path("topics"))
    site.teach("ham", ALICE, "topics")
    site.teach("Holidays", ALICE, "topics")
    assert site.drain() == 1
    assert list(site.spool.folder.iterdir()) == []
    assert site.label(ALICE) is None
    stack.path("mail.eml").write_bytes(RAW)
    predict = ["category", "predict", "topics", stack.path("mail.eml")]
    assert run_json("--db", site.settings.db, *predict)[0]["labels"] == ["ham"]


def test_a_lesson_outlasts_a_database_that_cannot_be_written(site):
    site.teach("spam", ALICE)
    site.filter.store.database.execute("PRAGMA query_only = ON")
    with pytest.raises(StoreError):
        site.drain()
    site.filter.store.database.execute("PRAGMA query_only = OFF")
    assert site.drain() == 1


def test_leftovers_expire_but_waiting_lessons_never_do(site):
    site.teach("maybe", ALICE)
    site.drain()
    (site.spool.folder / "abandoned").touch()
    site.teach("spam", ALICE)
    for path in site.spool.folder.iterdir():
        os.utime(path, (0, time.time() - 15 * 86_400))
    (site.spool.folder / "being written").touch()
    assert site.drain() == 1
    assert [path.name for path in site.spool.folder.iterdir()] == ["being written"]


def test_erasing_a_user_takes_all_their_lessons_and_no_others(site):
    site.teach("maybe", ALICE)
    site.drain()
    site.teach("spam", "alice")
    site.teach("spam", BOB)
    assert site.spool.erase_user(ALICE) == 2
    assert site.drain() == 1
    assert (site.label(ALICE), site.label(BOB)) == (None, "spam")
