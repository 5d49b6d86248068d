"""The facts of a delivery count for what they have come with, and their absence for nothing."""

from mailfilter.mail.reader import read
from mailfilter.mail.sample import Delivery
from mailfilter.service.spam.spamfilter import SpamFilter
from mailfilter.settings import Settings
from mailfilter.store.store import Store
from tests.learning.mail import distinct, novel

GOOD = Delivery(client="192.0.2.1", spf="pass", dmarc="pass", proven="a@office.example")
BAD = Delivery(client="203.0.113.9", spf="fail", dmarc="fail", client_listings=("bl.example=2",))


def evidence(spam_filter, delivery):
    plain = read(novel(1))
    with_facts = plain._replace(delivery=delivery)
    return spam_filter.judge(with_facts.sample).score - spam_filter.judge(plain.sample).score


def teach(spam_filter, label, delivery):
    for seed in range(500, 530):
        spam_filter.correct(read(distinct(label, seed))._replace(delivery=delivery), label)


def test_facts_count_only_once_both_classes_have_come_with_some(site, tmp_path):
    with Store(str(tmp_path / "site.db")) as store:
        spam_filter = SpamFilter(store, Settings())
        teach(spam_filter, "spam", BAD)
        assert evidence(spam_filter, BAD) == evidence(spam_filter, GOOD) == 0
        teach(spam_filter, "ham", GOOD)
        learned = evidence(spam_filter, GOOD), evidence(spam_filter, BAD)
        assert learned[0] < -0.3 and learned[1] > 0.3
        assert evidence(spam_filter, Delivery(client="198.51.100.1")) == 0

        other_worker = SpamFilter(store, Settings())
        assert (evidence(other_worker, GOOD), evidence(other_worker, BAD)) == learned
