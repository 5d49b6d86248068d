"""From an empty database to spam in Junk, by nothing but what users do in their mail programs."""

from mailfilter.store.store import Store
from tests.learning.mail import answer, distinct, header
from tests.stack.installation import installed
from tests.support.daemon import wait_until
from tests.support.mailstack import ALICE, BOB


def test_moves_and_answers_alone_lead_to_spam_in_junk(tmp_path):
    Store(str(tmp_path / "empty.db")).close()
    with installed("milter", tmp_path / "empty.db") as site:
        mail = [((ALICE, BOB)[n % 2], distinct("spam", n), distinct("ham", n)) for n in range(20)]
        for user, spam, ham in mail:
            site.send(spam, [user])
            site.send(ham, [user])
        for user, spam, _ in mail:
            assert site.wait_for_mail(user, spam)[0] == "INBOX"
            site.move(user, spam, "Junk")
        site.wait_for_lessons()
        assert "20 more ham" in site.command("status").stdout
        for user, _, ham in mail:
            site.submit(answer(ham, user), [header(ham, "From")], user)
        wait_until(lambda: site.command_json("status")[0]["mature"])
        for user in (ALICE, BOB):
            assert site.arrival(distinct("spam", 999), user)[0] == "Junk"
            assert site.arrival(distinct("ham", 999), user)[0] == "INBOX"
