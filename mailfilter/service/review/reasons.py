"""Sum up the clues to a verdict in sentences that its recipient could be sent.

Every clue belongs to one topic, so the topics' shares and the rest add up to the score.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mailfilter.features.deceit import deceptive_links
from mailfilter.mail.sample import Sample
from mailfilter.models.spam.assessment import DELIVERY, FILLER, PERSONAL, Assessment
from mailfilter.models.spam.clues import Clue, word_weights

_MOST_REASONS = 5
_NEGLIGIBLE = 0.005  # of the score
_EXAMPLES = 3


class Reason(NamedTuple):
    kind: str
    sentence: str
    share: float | None  # of the score, positive towards spam; None for what outranks the score


_RULINGS = {
    "allow rule": "{whose} allows mail from {}.",
    "deny rule": "{whose} treats mail from {} as spam.",
    "reply": "It is a reply to mail that you sent.",
    "bounce": "It reports on mail that you sent.",
    "correspondent": "It is proven to come from someone to whom you have written.",
    "rescued sender": "It is proven to come from someone whose mail you took out of Junk.",
    "listed client": "The server that sent it is on the blocklist {}.",
    "trap address": "It was sent to an address that only spammers use.",
    "GTUBE": "It holds GTUBE, the test text that every spam filter calls spam.",
    "released from hold": "An administrator released it from the hold queue.",
    "fault": "The filter could not judge it ({}), so it passed as unsure.",
    "too few labels": "The filter had learned too little to judge, so it called all mail unsure.",
}
_RULE_OWNERS = {
    "user": "A rule of yours",
    "alias": "A rule of the address that it was sent to",
    "domain": "A rule of your domain",
    "": "A site rule",
}
_TOPIC_OF_ZONE = {
    PERSONAL: "own label",
    DELIVERY: "sender",
    FILLER: "filler",
    "subject": "wording",
    "text": "wording",
    "plain part": "wording",
    "hidden text": "hidden text",
    "link": "links",
}
# By how a signal starts. The first that fits counts.
_TOPIC_OF_SIGNAL = {
    "link-text:": "deceptive link",
    "link": "links",
    "qr-code": "links",
    "hidden:": "hidden text",
    "attached:": "attachments",
    "from:": "sender",
    "name:": "sender",
}


def ruling(kind: str, detail: str = "") -> Reason:
    """Of something that had the last word, whatever the score."""
    detail, _, owner = detail.partition(" of the ") if kind.endswith(" rule") else (detail, "", "")
    return Reason(kind, _RULINGS[kind].format(detail, whose=_RULE_OWNERS.get(owner)), None)


def reasons_for(
    sample: Sample, assessment: Assessment, clues: Sequence[Clue], known: Sequence[Reason]
) -> list[Reason]:
    """Rulings first, then the largest shares. Some facts are told however little they weighed."""
    weights: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for (zone, word), weight in word_weights(clues).items():
        weights[_topic(zone, word)][word] += weight
    facts = {
        "own label": assessment.own_label,
        "deceptive link": deceptive_links(sample.view),
        "sender": sample.delivery.proven,
    }
    always = [topic for topic, fact in facts.items() if fact]
    shares = {topic: sum(weights[topic].values(), 0.0) for topic in [*weights, *always]}
    reasons = [
        Reason(topic, _sentence(topic, sample, assessment, weights[topic]), share)
        for topic, share in shares.items()
    ]

    def size(reason: Reason) -> float:
        return float("inf") if reason.share is None else abs(reason.share)

    told = [r for r in [*known, *reasons] if r.kind in always or size(r) > _NEGLIGIBLE]
    told.sort(key=size, reverse=True)
    # A fact may push out a small share, but not the first two.
    chosen = sorted(told, key=lambda r: r not in told[:2] and r.kind not in always)[:_MOST_REASONS]
    return [reason for reason in told if reason in chosen]


def _topic(zone: str, word: str) -> str:
    if zone != "signal":
        return _TOPIC_OF_ZONE.get(zone, "resemblance")
    fitting = (topic for start, topic in _TOPIC_OF_SIGNAL.items() if word.startswith(start))
    return next(fitting, "resemblance")


def _sentence(topic: str, sample: Sample, assessment: Assessment, words: dict[str, float]) -> str:
    share = sum(words.values())
    peers = f"mail that was {'junked' if share > 0 else 'wanted'} here"
    leaning = sorted((w for w in words if words[w] * share > 0), key=lambda w: -abs(words[w]))
    match topic:
        case "own label":
            mail = "mail just like it" if assessment.is_on_copy else "other mail from this sender"
            return f"You marked {mail} as {'spam' if assessment.own_label > 0 else 'wanted'}."
        case "sender":
            counts = abs(share) > _NEGLIGIBLE
            return _about_sender(sample) + (f" Such senders have sent {peers}." if counts else "")
        case "deceptive link" if links := deceptive_links(sample.view):
            return f"A link shows {links[0].shown} but goes to {links[0].host}."
        case "filler":
            return "It is padded with ordinary text. Without that, it is like mail that was junked."
        case "hidden text":
            return "It holds text that is hidden from the reader."
        case "wording":
            examples = _listed(f"“{word}”" for word in leaning if _is_telling(word))
            return f"Its wording{examples and f', such as {examples},'} is like that of {peers}."
        case "links" if "links:none" in words:
            return f"It has no links, like much of the {peers}."
        case "links":
            sites = _listed(w.removeprefix("link:") for w in leaning if w.startswith("link:"))
            return f"Its links{sites and f', to {sites},'} are like those in {peers}."
        case "attachments":
            return f"Its attachments are like those of {peers}."
    return f"In its headers and layout it resembles {peers}."


def _about_sender(sample: Sample) -> str:
    delivery = sample.delivery
    if delivery.proven:
        return f"It is proven to come from {delivery.proven.rpartition('@')[2]}."
    author = sample.view.header("from").rpartition("<")[2].rstrip("> ")[:100]
    if not author:
        return "It names no sender."
    if delivery.client_listings:
        zone = delivery.client_listings[0].partition("=")[0]
        return f"It says it is from {author}, and came from a server that {zone} lists."
    if delivery.dmarc == "fail":
        return f"It says it is from {author}, but fails the checks which that domain asks for."
    return f"It says it is from {author}, which is not proven."


def _is_telling(word: str) -> bool:
    """A number or a short Latin word may weigh much, but tells a reader nothing."""
    return any(map(str.isalpha, word)) and len(word.encode(errors="replace")) > 4


def _listed(items: Iterable[str]) -> str:
    *others, last = list({item.casefold(): item for item in items}.values())[:_EXAMPLES] or [""]
    return f"{', '.join(others)} and {last}" if others else last
