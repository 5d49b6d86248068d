import dataclasses
import shutil

import pytest

from tests.scan.site import Site, trained_database
from tests.senders.world import FAILING, FRIENDLY, RECORDS, US
from tests.support.dns import NameServer
from tests.support.mailstack import ALICE


@pytest.fixture(scope="session")
def name_server():
    with NameServer(RECORDS, FAILING) as server:
        yield server


@pytest.fixture(scope="session")
def trained_db(tmp_path_factory):
    return trained_database(tmp_path_factory.mktemp("trained"))


class VerifyingSite(Site):
    def receive(self, raw, sender, client=FRIENDLY, to=(ALICE,), hello="mx.friend.example"):
        return self.scan(raw, sender=sender, client=client, recipients=tuple(to), hello=hello)

    def submit(self, raw, to, user=ALICE, **envelope):
        self.scan(raw, **{"sender": user, "login": user, "recipients": tuple(to)} | envelope)
        return raw


@pytest.fixture
def site(name_server, trained_db, tmp_path):
    with VerifyingSite(shutil.copy(trained_db, tmp_path)) as site:
        site.defaults = dataclasses.replace(
            site.defaults, verify_senders=True, dns_servers=(name_server.address,), hostname=US
        )
        site.set()
        yield site
