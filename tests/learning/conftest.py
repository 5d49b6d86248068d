import shutil
from contextlib import ExitStack

import pytest

import mailfilter
from tests.support.mails import message


@pytest.fixture(scope="package")
def trained(tmp_path_factory):
    db = tmp_path_factory.mktemp("trained") / "site.db"
    with mailfilter.open(db) as site:
        site.train((message(k, seed), k) for seed in range(100) for k in ("spam", "ham"))
    return db


@pytest.fixture
def open_site(trained, tmp_path):
    """Opens one database, trained on 100 messages of each class, with any settings."""
    db = shutil.copy(trained, tmp_path / "site.db")
    with ExitStack() as opened:
        yield lambda **settings: opened.enter_context(mailfilter.open(db, **settings))


@pytest.fixture
def site(open_site):
    return open_site()


@pytest.fixture
def empty(tmp_path):
    with mailfilter.open(tmp_path / "empty.db") as site:
        yield site
