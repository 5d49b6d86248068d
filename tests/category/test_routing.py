from email.header import decode_header, make_header

import pytest

from mailfilter.errors import InputError
from mailfilter.mail.inputs.document_sources import message_document
from mailfilter.mail.reader import read, read_view
from mailfilter.models.category.dataset import Dataset
from mailfilter.models.category.recipe import Recipe
from mailfilter.service.categories import (
    category_names,
    corrected_labels,
    fit,
    give_feedback,
    take_back,
)
from mailfilter.service.scanning.category_router import CategoryRouter
from mailfilter.service.scanning.decision import Findings
from mailfilter.settings import Settings
from mailfilter.store.store import Store
from tests.category.tickets import PARKING, documents, mail, text, write_mail
from tests.support.command import run, run_json
from tests.support.daemon import Daemon, wait_until
from tests.support.mailstack import ALICE, MailStack
from tests.support.sink import Sink


@pytest.fixture
def store(desk, db):
    with Store(str(db)) as store:
        yield store


def headers(router, content, user=""):
    router.annotate(read_view(mail(content)), findings := Findings(user=user))
    return dict(findings.headers)


def test_the_router_abstains_when_unsure_and_follows_a_correction_at_once(store):
    router = CategoryRouter(store, Settings(category_models=("desk",)))
    assert headers(router, text("billing", seed=99))["X-Mailfilter-Category-desk"] == "billing"
    assert headers(router, PARKING) == {}
    label = "Büro/" + "Parkplätze " * 9 + "=?"
    give_feedback(store, Settings(), "desk", label, read(mail(PARKING)))
    value = headers(router, PARKING)["X-Mailfilter-Category-desk"]
    assert value.isascii()
    assert value.isprintable()
    assert str(make_header(decode_header(value))) == label


def test_a_correction_that_is_taken_back_leaves_no_trace(store, desk):
    before, message = run_json("category", "predict", "desk", desk), read(mail(PARKING))
    give_feedback(store, Settings(), "desk", "parking", message)
    assert corrected_labels(store, "desk", message) == ("parking",)
    take_back(store, "desk", message)
    assert corrected_labels(store, "desk", message) == ()
    assert "parking" not in category_names(store, "desk")
    assert run_json("category", "predict", "desk", desk) == before


def test_a_message_that_was_just_filed_counts_as_the_newest_mail():
    older = [d._replace(arrival=float(day)) for day, d in enumerate(documents())]
    filed = message_document(read(mail(PARKING)))._replace(labels=("parking",))
    lessons = [filed, *older]
    assert Dataset.of(lessons, Recipe()).emphasis()[0] == 1


def test_a_user_cannot_add_a_category_to_a_shared_model(store):
    with pytest.raises(InputError, match="not a category"):
        give_feedback(store, Settings(), "desk", "Private", read(mail(PARKING)), ALICE)
    give_feedback(store, Settings(), "desk", "INBOX.it.network", read(mail(PARKING)), ALICE)
    assert len(category_names(store, "desk")) == 4


@pytest.mark.parametrize("folder", ["Rubbish", "INBOX.Rubbish.Old", "Lists/python.org"])
def test_a_move_into_a_folder_that_the_settings_rule_out_makes_no_category(store, folder):
    own = f"desk:{ALICE}"
    fit(store, own, documents(), Recipe())
    settings = Settings(junk_folders=("Rubbish",), skip_folders=("Lists/python.org",))
    with pytest.raises(InputError, match="not a category"):
        give_feedback(store, settings, "desk", folder, read(mail(PARKING)), ALICE)
    give_feedback(store, Settings(), "desk", folder, read(mail(PARKING)), ALICE)
    assert folder in category_names(store, own)


def test_a_damaged_or_missing_model_affects_neither_delivery_nor_other_models(store, db):
    store.catalog.save("category", "damaged", {}, b"not a model")
    raw = mail(text("travel", seed=99))
    models = ["damaged", "missing", "desk"]
    with (
        Sink() as sink,
        Daemon(db, "listen", upstream=sink.address, workers=1, category_models=models) as daemon,
    ):
        assert daemon.send(b"X-Mailfilter-Category-desk: forged\r\n" + raw)[0] == 250
        daemon.wait_for("category model damaged failed")
    (delivered,) = sink.delivered
    assert b"X-Mailfilter-Category-desk: travel\r\n" in delivered.data
    assert b"forged" not in delivered.data
    assert delivered.data.endswith(raw)


def test_the_sieve_recipe_files_into_existing_folders_and_learns_from_moves(db, tmp_path):
    for folder, topic in ((".Büro.Trips", "travel"), (".Gone", "billing"), ("", "it/network")):
        write_mail(tmp_path / "Maildir" / folder / "cur", topic, 15)
    run("category", "train", "folders", tmp_path / "Maildir", "--user", ALICE)
    with MailStack() as stack:
        spool = stack.make_folder("/var/spool/mailfilter", mode=0o3733)
        for script in ("file-by-category.sieve", "learn-category.sieve"):
            stack.install(
                f"contrib/dovecot/categories/{script}", f"/etc/dovecot/mailfilter/{script}"
            )
        stack.start_dovecot(stack.localised("contrib/dovecot/categories/dovecot-2.3.conf"))
        with stack.imap() as client:
            separator = client.list_folders()[0][1].decode()
            client.create_folder(trips := f"Büro{separator}Trips")
        settings = {"category_models": "folders", "feedback_spool": spool, "workers": 1}
        with Daemon(db, "lmtp", upstream=f"lmtp:127.0.0.1:{stack.port(24)}", **settings) as daemon:

            def folder_of(raw, user=ALICE):
                daemon.send(raw, to=[user], listener="lmtp")
                return stack.wait_for_mail(user, raw)[0]

            assert folder_of(mail(text("travel", seed=99))) == trips
            bill = mail(text("billing", seed=99), sender="bills@far.example")
            other = mail(text("travel", seed=98))
            assert folder_of(bill) == "INBOX"
            assert folder_of(other, "bob@example.test") == "INBOX"
            assert b"Category" not in stack.wait_for_mail("bob@example.test", other)[2]
            assert folder_of(mail(PARKING)) == "INBOX"
            stack.move(ALICE, bill, "Junk")
            stack.move(ALICE, mail(PARKING), "Parking")
            wait_until(lambda: "Parking" in run_json("category", "list")[0]["categories"])
            assert folder_of(mail(PARKING + " again", seed=1)) == "Parking"
    assert "Junk" not in run_json("category", "list")[0]["categories"]
