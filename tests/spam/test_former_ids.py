"""Labels and decisions that 0.2.0 stored under ids which some messages no longer have."""

import pytest

import mailfilter
from mailfilter.mail import reader
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.service.uploads import learn_upload
from mailfilter.settings.loading import load_settings
from mailfilter.store.store import Store
from tests.support.mails import message

ANN = "ann@example.test"
HEAD = b"From: a@b.example\nTo: ann@example.test\nSubject: one\nMessage-ID: <1@b>\n"
BODY = b"--a\n\nminutes\n--a--\n--b\n\nprize\n--b--\n"
ORDINARY, ODD = (
    HEAD + b"Content-Type: multipart/mixed; boundary=%b\n\n" % boundary + BODY
    for boundary in (b"a", b"b")
)


@pytest.fixture
def site(tmp_path):
    with mailfilter.open(tmp_path / "site.db") as site:
        yield site


@pytest.fixture
def as_before(monkeypatch):
    """Runs a call with the ids of 0.2.0."""

    def run(call, *arguments):
        identify = reader.identify
        with monkeypatch.context() as patch:
            patch.setattr(
                reader, "identify", lambda top: (identify(top)[1] or identify(top)[0], "")
            )
            return call(*arguments)

    return run


def labels(site):
    return site.status()["labels"]


def stamped(raw, message_id):
    return f"X-Mailfilter-Id: {message_id}\n".encode() + raw


def test_an_old_label_is_found_by_its_message(site, as_before):
    as_before(site.train, [(ODD, "spam")])
    assert site.train([(ODD, "spam")]).known == 1
    assert site.learn(ODD, "ham").id == reader.read(ODD).former_id
    assert labels(site) == {"spam": 0, "ham": 1}
    assert site.forget(ODD).changed and labels(site) == {"spam": 0, "ham": 0}


def test_a_copy_with_an_old_stamp_is_joined_to_its_decision(site, as_before):
    old_id = as_before(site.scan, ODD, [ANN]).id
    assert site.learn(stamped(ODD, old_id), "spam", ANN).id == old_id != reader.read(ODD).id


@pytest.mark.parametrize(
    "other", [ODD, ORDINARY.replace(b"To: ann", b"To: eve")], ids=["MIME", "To"]
)
def test_a_look_alike_touches_no_label_of_the_message_that_it_names(site, other):
    genuine = site.learn(ORDINARY, "ham").id
    forged = stamped(other, genuine)
    assert site.scan(forged, ["eve@example.test"]).id != genuine
    assert not site.forget(forged).changed
    assert site.train([(forged, "spam")]).spam == 1
    assert site.learn(forged, "spam").id != genuine
    assert labels(site) == {"spam": 1, "ham": 1}


def test_an_upload_with_a_stamp_from_other_mail_teaches_nothing(site, tmp_path):
    genuine, db = site.scan(ORDINARY, [ANN]).id, tmp_path / "site.db"
    with Store(str(db)) as store:
        spam_filter = SpamFilter(store, load_settings(db=db))
        assert not learn_upload(spam_filter, stamped(message("spam"), genuine), "spam", ANN)
        assert learn_upload(spam_filter, stamped(HEAD + b"\nrewritten", genuine), "spam", ANN)
