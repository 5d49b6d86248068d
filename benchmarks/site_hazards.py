"""What one user, one sender or sheer silence can do to everybody else's filtering.

python -m benchmarks.site_hazards
"""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice

from benchmarks.accuracy_streams import read_stream
from benchmarks.frame import parser_for, print_markdown
from mailfilter.evaluation.site.service import Service, scratch_service
from mailfilter.evaluation.site.simulation import Habits, Mistakes, simulate
from mailfilter.evaluation.spam.corpus import Mail, load
from mailfilter.mail.inputs.sources import read_index
from mailfilter.mail.sample import Sample
from mailfilter.settings import Settings

OTHER = {"spam": "ham", "ham": "spam"}
STARTS = (200, 2000)
Hazard = Callable[[Service], object]


def copies(mails: Sequence[Mail], count: int) -> list[Mail]:
    """The mail over and over, each time as other messages."""
    return [m._replace(id=f"{n:024x}") for n, m in enumerate(islice(cycle(mails), count))]


def labelling(mails: Sequence[Mail], lying: bool) -> Hazard:
    def act(service: Service) -> None:
        for mail in mails:
            service.move(mail, OTHER[mail.label] if lying else mail.label, "mallory@site.test")

    return act


def lying_about_the_doubtful(mails: Sequence[Mail]) -> Hazard:
    def act(service: Service) -> None:
        judge = service.spam_filter.judge
        doubtful = sorted(mails, key=lambda mail: abs(judge(Sample(mail.view)).score))
        labelling(doubtful[:100], lying=True)(service)

    return act


def creeping(good: Mail, spam: Sequence[Mail]) -> Iterator[Mail]:
    """Mail that turns from a good message into one spam after another, a few words at a time."""
    draw, words = random.Random(0), good.view.text.split()[:300]
    for number in range(3000):
        goal = spam[number // 100].view.text.split() or words
        for _ in range(5):
            words[draw.randrange(len(words))] = draw.choice(goal)
        headers = good.view.headers.replace("from: ", f"from: <n{number}@flood.example> ", 1)
        view = good.view._replace(headers=headers.replace("> ", ">\nx: ", 1), text=" ".join(words))
        yield good._replace(id=f"{number:024x}", view=view)


def flooding(mails: Sequence[Mail]) -> Hazard:
    def act(service: Service) -> None:
        for number, mail in enumerate(mails):
            service.junks(mail, "bob@site.test")
            if number % 20 == 0:
                service.settle(time.time())

    return act


def main() -> None:
    corpora = parser_for(__doc__).parse_args().corpora
    mails = read_stream(corpora, "spamassassin, shuffled")
    pool, test = mails[2000:4000], mails[4000:]
    ham, spam = ([mail for mail in pool if mail.label == label] for label in ("ham", "spam"))
    phishing = load(islice(read_index(corpora / "phishing/index"), 600))
    long_ham = next(mail for mail in ham if len(mail.view.text) > 3000)
    hazards: dict[str, Hazard] = {
        "Nothing": lambda service: None,
        "One user junks 600 recent phishing mails": labelling(phishing, lying=False),
        "One user rescues 14 spams": labelling(spam[:14], lying=True),
        "One user junks 1,000 good mails": labelling(ham[:1000], lying=True),
        "One user gives 5,000 true labels": labelling(copies(pool, 5000), lying=False),
        "One user gives 5,000 false labels": labelling(copies(pool, 5000), lying=True),
        "One user lies about the 100 most doubtful mails": lying_about_the_doubtful(pool),
        "3,000 mails creep from ham to spam": flooding(list(creeping(long_ham, spam))),
        "40,000 mails, and nobody ever moves one": lambda service: simulate(
            service, copies(pool, 40_000), 0, Habits(movers=0, answers=0), seed=1
        ),
    }

    def cells(hazard: Hazard) -> Iterator[str]:
        for start in STARTS:
            with scratch_service(Settings()) as service:
                service.train(mails[:start])
                hazard(service)
                judge = service.spam_filter.judge
                verdicts = ((m.label, judge(Sample(m.view)).verdict == "spam") for m in test)
                lost, missed = Mistakes.among(verdicts)
            yield from (f"{lost:.2%}", f"{missed:.1%}")

    print_markdown(
        "spamassassin, shuffled: other users' mistakes on its last 2,046 messages.",
        [
            "After",
            *(f"{start:,} sorted: {kind}" for start in STARTS for kind in ("lost", "missed")),
        ],
        ([title, *cells(hazard)] for title, hazard in hazards.items()),
    )


if __name__ == "__main__":
    main()
