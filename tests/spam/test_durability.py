"""What was acknowledged is kept, whoever else writes and whenever the process dies."""

import json
import os
import random
import signal
import subprocess
import sys
import threading
import time

import pytest

import mailfilter
from mailfilter.errors import StoreError
from mailfilter.mail.reader import read
from mailfilter.store.store import Store
from mailfilter.store.weights import Weights
from tests.support.command import COMMAND
from tests.support.mails import message

PROBES = [message(label, 9999) for label in ("spam", "ham")]
# Small batches, so that a kill often lands inside a commit. Each line acknowledges 20 labels.
TRAINER = """
import sys, mailfilter
from mailfilter.service.spam import bulk
from mailfilter.service.spam import training
from tests.support.mails import message
training._BATCH_SECONDS, bulk._CHUNK_MESSAGES = 0.001, 4
with mailfilter.open(sys.argv[1]) as site:
    for start in range(int(sys.argv[2]), 10**6, 10):
        site.train((message(k, n), k) for n in range(start, start + 10) for k in ("spam", "ham"))
        print(start, flush=True)
"""


def scores(site):
    return [site.judge(raw)["score"] for raw in PROBES]


def assert_whole(site, acknowledged):
    """The labels are there, and the stored weights are exactly those of the journal."""
    with Store(str(site.db)) as store:
        assert store.database.query("PRAGMA integrity_check") == [("ok",)]
        assert acknowledged <= {entry.id for entry in store.journal.entries()}
    stored = scores(site)
    site.run("retrain")
    assert scores(site) == stored


def killed_soon(command, draw):
    """The lines that it printed before a kill -9 at a random moment after its first."""
    env = os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=env) as process:
        first = process.stdout.readline()
        time.sleep(draw.uniform(0, 0.25))
        process.kill()
        output = first + process.stdout.read()
    assert first and process.returncode == -signal.SIGKILL
    return output.split(b"\n")[:-1]


def write_mail(folder, label, seeds):
    folder.mkdir()
    for seed in seeds:
        (folder / str(seed)).write_bytes(message(label, seed))
    return folder


def test_kill_9_during_feedback_loses_no_acknowledged_label(site):
    draw, acknowledged = random.Random(1), set()
    for turn in range(1, 5):
        folder = write_mail(site.folder / str(turn), "spam", range(turn * 1000, turn * 1000 + 500))
        lines = killed_soon([*COMMAND, "--db", site.db, "feedback", "spam", folder, "--json"], draw)
        acknowledged |= {json.loads(line)["id"] for line in lines}
        assert_whole(site, acknowledged)


def test_kill_9_during_training_loses_no_acknowledged_label(site):
    draw, acknowledged = random.Random(2), set()
    for turn in range(1, 5):
        for line in killed_soon([sys.executable, "-c", TRAINER, site.db, turn * 10_000], draw):
            acknowledged |= {read(message("ham", int(line) + n)).id for n in range(10)}
        assert_whole(site, acknowledged)


def test_writers_at_once_lose_nothing(site):
    commands = [
        ["feedback", "spam", write_mail(site.folder / "a", "spam", range(100, 160))],
        ["feedback", "ham", write_mail(site.folder / "b", "ham", range(100, 160))],
        ["train", "--ham", write_mail(site.folder / "c", "ham", range(130, 700))],
    ]
    writers = [subprocess.Popen([*COMMAND, "--db", site.db, *words]) for words in commands]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert site.json("status")[0]["labels"] == {"spam": 100, "ham": 640}
    assert_whole(site, set())


def test_a_correction_in_the_middle_of_training_is_kept_and_not_kept_waiting(site):
    disputed = message("ham", 105)

    def mail():
        yield from ((message("ham", seed), "ham") for seed in range(100, 350))
        site.feedback("spam", disputed)

    with mailfilter.open(site.db) as api:
        assert api.train(mail())[:4] == (0, 249, 0, 1)
        assert [api.classify(raw).score for raw in PROBES] == scores(site)
    assert_whole(site, set())


def test_threads_that_learn_and_classify_agree_with_the_store(site):
    with mailfilter.open(site.db) as api:

        def work(label):
            for seed in range(100, 115):
                api.learn(message(label, seed), label)
                api.classify(PROBES[0])

        threads = [threading.Thread(target=work, args=[label]) for label in ("spam", "ham")]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert [api.classify(raw).score for raw in PROBES] == scores(site)
    assert_whole(site, {read(message("ham", 114)).id, read(message("spam", 114)).id})


def test_a_failed_write_leaves_neither_label_nor_weights(site, monkeypatch):
    def full(*_):
        raise StoreError("database or disk is full")

    with mailfilter.open(site.db) as api:
        before = api.classify(PROBES[1])
        monkeypatch.setattr(Weights, "append_delta", full)
        with pytest.raises(StoreError):
            api.learn(PROBES[1], "spam")
        assert api.classify(PROBES[1]) == before and api.status()["corrections"] == 0
