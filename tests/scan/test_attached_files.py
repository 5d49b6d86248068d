"""What attachments say reaches each model, and opening them holds up no other mail."""

import asyncio
import random
import threading

import mailfilter
from mailfilter.mail.attachments.opener import Opener
from mailfilter.service.scanning.decision import Envelope
from tests.scan.site import SPAM
from tests.support.attachments import pdf, with_files, writing
from tests.support.mails import TOPICS
from tests.support.milter import Mta


def in_a_pdf(*lines):
    return with_files(("application/pdf", "file.pdf", pdf(writing(*lines))))


def about(label, seed):
    return in_a_pdf(" ".join(random.Random(seed).sample(TOPICS[label], 10)))


def test_spam_and_category_models_learn_from_the_words_of_a_pdf(tmp_path):
    examples = [(about(label, seed), label) for seed in range(10) for label in TOPICS]
    with mailfilter.open(tmp_path / "site.db") as site:
        site.train(examples)
        site.train_category("topic", examples)
        spam, ham = (site.classify(about(label, 99)).score for label in ("spam", "ham"))
        assert spam > 0 > ham
        for label in TOPICS:
            assert list(site.category("topic").predict(about(label, 99))) == [label]


def test_an_extraction_model_finds_a_field_in_a_pdf(tmp_path):
    def invoice(number):
        return in_a_pdf(f"Invoice number INV-{number}", f"Total due {number % 97}.50 EUR")

    with mailfilter.open(tmp_path / "site.db") as site:
        marked = [(invoice(n), {"number": f"INV-{n}"}) for n in range(4000, 4800, 100)]
        site.train_extraction("invoices", marked)
        assert [field.text for field in site.extraction("invoices").predict(invoice(7351))] == [
            "INV-7351"
        ]


def test_the_milter_judges_by_a_small_pdf_and_goes_on(site):
    with Mta(site.milter) as mta:
        answers = [mta.send(raw) for raw in (about("spam", 1), about("ham", 1), SPAM)]
    spam, ham, _ = (float(answer.headers["X-Mailfilter-Score"]) for answer in answers)
    assert spam > ham and answers[2].headers["X-Mailfilter-Verdict"] == "spam"


def test_a_flood_of_stuck_files_holds_up_no_other_mail(site, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(Opener, "findings", lambda *_: release.wait(60) and [])

    async def flood():
        def scan(raw):
            return asyncio.ensure_future(site.scanner.scan(raw, Envelope("milter")))

        stuck = [scan(about("ham", seed)) for seed in range(4)]
        others = await asyncio.gather(*map(scan, [SPAM, SPAM + b"x " * 100_000, about("ham", 9)]))
        assert not any(task.done() for task in stuck)
        release.set()
        return [*others, *await asyncio.gather(*stuck)]

    decisions = site.wait(flood())
    assert decisions[0].verdict == "spam" and all(decision.id for decision in decisions)
    assert decisions[2].sample.view.text == "See attached."
