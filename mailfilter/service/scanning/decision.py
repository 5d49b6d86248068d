"""What a transport tells the service about a message, and what it is told back."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from mailfilter.mail.sample import Sample
from mailfilter.mail.stamp import Header
from mailfilter.store.decision_row import Outcome

# "absorb": the message was a correction sent to a feedback address; accept it, deliver nothing.
Action = Literal["deliver", "hold", "reject", "absorb"]

# In place of a verdict, for outgoing mail.
UNFILTERED = "unfiltered"


class Envelope(NamedTuple):
    position: str  # proxy, lmtp, milter, spamd, filter, web or api
    sender: str = ""
    recipients: tuple[str, ...] = ()
    client: str = ""  # the IP address of the client, where known
    login: str = ""  # only when the MTA vouches for it
    queue_id: str = ""
    # The client's greeting. None where it is only a queue of the site's, or there is no client.
    hello: str | None = None


class Override(NamedTuple):
    """Something that outranks the model's verdict."""

    # GTUBE, allow rule, deny rule, listed client; or the sender's tie to the user: reply, bounce,
    # correspondent (the user has written to them) or rescued sender
    kind: str
    verdict: str
    detail: str = ""  # the rule's pattern, the list's zone or the sender's address
    action: Action | None = None  # if it has one of its own

    def __str__(self) -> str:
        return f"{self.kind} {self.detail}".rstrip()


class Fate(NamedTuple):
    """What became of a message after its verdict, as far as its transport can know."""

    outcome: Outcome
    answer: str = ""  # the SMTP reply that the sender got, or what else went wrong


# The MTA, or whoever else asked for the verdict, has the message, and we cannot know more.
ACCEPTED = Fate("accepted")


@dataclass(slots=True)
class Findings:
    """What category and extraction models say of a message, by model name."""

    user: str = ""  # whose own models may be asked; '' for the site's alone
    categories: dict[str, list[str]] = field(default_factory=dict)
    fields: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    headers: list[Header] = field(default_factory=list)


@dataclass(slots=True)
class Decision:
    id: str
    sample: Sample
    user: str  # whose verdict this is; '' for the site's
    verdict: str  # spam, ham, unsure, or UNFILTERED
    score: float
    probability: float
    action: Action
    reason: str  # why the model's word was not the last: a rule, a fault, a login; or ''
    # For `stamp`. None means that the message must pass untouched, as in shadow mode.
    headers: list[Header] | None
    findings: Findings
    points: float = 0.0  # the verdict on SpamAssassin's scale
    override: Override | None = None
    is_wanted: bool = False  # by a rule or a tie of one recipient at least
    fate: Fate = ACCEPTED
    assessment: bytes = b""  # packed; empty if the model gave none

    def annotate(self, findings: Findings) -> None:
        self.findings = findings
        self.add_headers(findings.headers)

    def add_headers(self, headers: list[Header]) -> None:
        if self.headers is not None:
            self.headers += headers
