"""Whatever several workers and threads do at once, they and a fresh one hold the same model."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import mailfilter
from tests.learning.mail import ANN, BOB, CAT, answer, distinct, header, novel
from tests.support.postgresql import Server

LABELS, OWNERS = ("spam", "ham"), ("", ANN, BOB, CAT)
MAIL = [distinct(k, seed) for seed in range(500, 520) for k in LABELS] + [*map(novel, range(10))]


@pytest.fixture
def db(request, tmp_path):
    if request.param == "SQLite":
        yield tmp_path / "site.db"
    else:
        with Server() as server:
            yield server.new_database()


def live(site, owner, seed):
    """Returns the owner's labels as they should then be."""
    draw, given, user = random.Random(seed), {}, owner or ANN
    for _ in range(80):
        raw, label, act = draw.choice(MAIL), draw.choice(LABELS), draw.random()
        if act < 0.35:
            site.learn(raw, label, owner)
            given[raw] = label
        elif act < 0.45:
            site.forget(raw, owner)
            given.pop(raw, None)
        elif act < 0.55 and raw not in given:
            site.train([(raw, label)], owner)
            given[raw] = label
        elif act < 0.9:
            site.scan(raw, [user])
            if act < 0.65:
                site.scan(answer(raw, user), [header(raw, "From")], sender=user, login=user)
        else:
            site.settle(time.time())
    return given


@pytest.mark.parametrize(
    ("db", "trainer"), [("SQLite", ""), ("SQLite", ANN), ("PostgreSQL", "")], indirect=["db"]
)
def test_no_label_is_lost_and_no_worker_differs(db, trainer):
    with mailfilter.open(db) as first, mailfilter.open(db) as second:
        first.train(((distinct(k, seed), k) for seed in range(30) for k in LABELS), trainer)
        with ThreadPoolExecutor(4) as pool:
            given = list(pool.map(live, [first, second] * 2, OWNERS, range(4)))
        with mailfilter.open(db) as fresh:
            for raw in MAIL:
                for owner in OWNERS:
                    assert len({site.classify(raw, owner) for site in (first, second, fresh)}) == 1
            labels = [label for each in given for label in each.values()]
            assert fresh.status()["labels"] == {k: 30 + labels.count(k) for k in LABELS}
        for user, labelled in zip(OWNERS[1:], given[1:], strict=True):
            assert {raw: first.classify(raw, user).verdict for raw in labelled} == labelled
