"""What the users of a simulated site do with the mail that a filter has sorted for them.

Each message goes to one user, into Junk if the filter calls it spam and else into the inbox. The
habits are assumptions, not observations.
"""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from email.utils import parseaddr
from functools import partial
from typing import NamedTuple, Protocol

from mailfilter.evaluation.spam.corpus import Mail

LOSS_PRICE = 10  # of losing a share of the good mail, against missing that share of the spam

_DRAGGED_AFTER, _DRAGGED = 0.45, 30
_SETTLE_EVERY = 20


class Habits(NamedTuple):
    users: int = 20
    movers: int = 6  # users who move mail at all
    diligence: float = 0.7  # the share of the filter's mistakes that they move
    slips: float = 0.01  # the share of the good mail in their inbox that they junk
    answers: float = 0.05  # the share of the good mail in their inbox that all users answer
    delay: int = 20  # messages that come before they do
    day: int = 100  # messages

    def describe(self) -> str:
        return (
            f"{self.movers} of {self.users} users move mail, {self.delay} messages after it came:"
            f" {self.diligence:.0%} of the mistakes, and {self.slips:.0%} of their good mail to"
            f" Junk. Once, one of them drags the last {_DRAGGED} messages of Junk to the archive."
            f" All answer {self.answers:.0%} of their good mail. A day is {self.day} messages."
        )


class Filter(Protocol):
    def train(self, mails: Sequence[Mail]) -> None: ...

    def junks(self, mail: Mail, user: str) -> bool: ...

    def move(self, mail: Mail, label: str, user: str) -> None: ...

    def send(self, raw: bytes, user: str, recipient: str) -> None: ...

    def settle(self, before: float) -> None: ...


class Mistakes(NamedTuple):
    lost: float  # the share of good mail that went to Junk
    missed: float  # the share of spam that did not

    @classmethod
    def among(cls, results: Iterable[tuple[str, bool]]) -> "Mistakes":
        """From each message's class, and whether it was junked."""
        junked: dict[str, list[bool]] = {"ham": [], "spam": []}
        for label, is_junked in results:
            junked[label].append(is_junked)
        ham, spam = junked["ham"], junked["spam"]
        return cls(sum(ham) / max(len(ham), 1), spam.count(False) / max(len(spam), 1))

    @property
    def cost(self) -> float:
        return 100 * (self.missed + LOSS_PRICE * self.lost)


def simulate(
    judge: Filter,
    mails: Sequence[Mail],
    start: int,
    habits: Habits,
    seed: int,
    progress: Callable[[Sequence[Mail]], Iterable[Mail]] = iter,
) -> Mistakes:
    """The first `start` messages are sorted mail. Only the second half of all is counted.

    Good mail from a sender whom its recipient has junked is left out: that user asked for it.
    """
    draw = random.Random(seed)
    if start:
        judge.train(mails[:start])
    due: dict[int, list[Callable[[], None]]] = defaultdict(list)
    clock: dict[int, float] = {}
    unwanted: set[tuple[str, str]] = set()
    careless_junk: list[Mail] = []
    results = []
    for now, mail in enumerate(progress(mails[start:]), start):
        number, moving, answering = draw.randrange(habits.users), draw.random(), draw.random()
        user, author = _user(number), parseaddr(mail.view.header("from")[-320:])[1].lower()
        clock[now] = time.time()
        junked = judge.junks(mail, user)
        if now >= len(mails) // 2 and (mail.label == "spam" or (user, author) not in unwanted):
            results.append((mail.label, junked))

        later, is_mover = due[now + habits.delay], number < habits.movers
        good_in_inbox = mail.label == "ham" and not junked
        if is_mover and junked != (mail.label == "spam") and moving < habits.diligence:
            later.append(partial(judge.move, mail, mail.label, user))
        elif is_mover and good_in_inbox and moving < habits.slips:
            later.append(partial(judge.move, mail, "spam", user))
            unwanted |= {(user, author)} if author else set()
        elif good_in_inbox and author and answering < habits.answers:
            later.append(partial(judge.send, _answer(mail, user, author, now), user, author))
        elif is_mover and number == 0 and junked:
            careless_junk.append(mail)

        if now == int(_DRAGGED_AFTER * len(mails)):
            for dragged in careless_junk[-_DRAGGED:]:
                judge.move(dragged, "ham", _user(0))
        for act in due.pop(now, []):
            act()
        if now % _SETTLE_EVERY == 0 and now - habits.day in clock:
            judge.settle(clock[now - habits.day])
    return Mistakes.among(results)


def _user(number: int) -> str:
    return f"user{number}@site.test"


def _answer(mail: Mail, user: str, author: str, number: int) -> bytes:
    return (
        f"From: {user}\nTo: {author}\nSubject: Re: your message\n"
        f"In-Reply-To: {mail.view.header('message-id')}\n"
        f"Message-ID: <answer-{number}@site.test>\n\nThank you.\n"
    ).encode(errors="replace")
