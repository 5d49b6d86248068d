"""Sum up the clues to a verdict in sentences that its recipient could be sent.

Every clue belongs to one topic, so the topics' shares and the rest add up to the score.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mailfilter.features.deceit import deceptive_links
from mailfilter.mail.sample import Sample
from mailfilter.models.spam.clues import Clue, word_weights

MOST_REASONS = 5
_NEGLIGIBLE = 0.005  # of the score
_EXAMPLES = 3


class Reason(NamedTuple):
    kind: str
    sentence: str
    share: float | None  # of the score, positive towards spam; None for what outranks the score


_OVERRIDES = {
    "allow rule": "A rule always allows mail from {detail}.",
    "deny rule": "A rule always treats mail from {detail} as spam.",
    "reply": "It is a reply to mail that you sent.",
    "bounce": "It reports on mail that you sent.",
    "correspondent": "It is proven to come from someone to whom you have written.",
    "rescued sender": "It is proven to come from someone whose mail you took out of Junk.",
    "listed client": "The server that sent it is on the blocklist {detail}.",
}
_TOPIC_OF_ZONE = {
    "personal": "own labels",
    "sender": "sender",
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
_SENTENCES = {
    "own labels": "You have marked this message, or mail like it, as {label}.",
    "wording": "Its wording{examples} is like that of {peers}.",
    "hidden text": "It holds text that is hidden from the reader.",
    "links": "Its links{examples} are like those in {peers}.",
    "no links": "It has no links, like much of the {peers}.",
    "attachments": "Its attachments are like those of {peers}.",
    "resemblance": "In its headers and layout it resembles {peers}.",
}


def ruling(kind: str, detail: str) -> Reason:
    """For the override of this kind."""
    sentence = _OVERRIDES.get(kind, "It was decided by: {kind} {detail}.")
    return Reason(kind, sentence.format(kind=kind, detail=detail), None)


def weighed(sample: Sample, clues: Sequence[Clue], most: int) -> list[Reason]:
    """The strongest first. A deceptive link and a proven sender are told whatever they weigh."""
    weights: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for (zone, word), weight in word_weights(clues).items():
        weights[_topic(zone, word)][word] += weight
    facts = {"deceptive link": deceptive_links(sample.view), "sender": sample.delivery.proven}
    told = [topic for topic, fact in facts.items() if fact]
    shares = {topic: sum(weights[topic].values(), 0.0) for topic in [*weights, *told]}
    ranked = sorted(shares, key=lambda topic: -abs(shares[topic]))
    told += [topic for topic in ranked if topic not in told and abs(shares[topic]) > _NEGLIGIBLE]
    return [
        Reason(topic, _sentence(topic, sample, weights[topic]), shares[topic])
        for topic in ranked
        if topic in told[:most]
    ]


def _topic(zone: str, word: str) -> str:
    if zone != "signal":
        return _TOPIC_OF_ZONE.get(zone, "resemblance")
    fitting = (topic for start, topic in _TOPIC_OF_SIGNAL.items() if word.startswith(start))
    return next(fitting, "resemblance")


def _sentence(topic: str, sample: Sample, weights: dict[str, float]) -> str:
    is_spammy = sum(weights.values()) > 0
    peers = "mail that was junked here" if is_spammy else "mail that was wanted here"
    strongest = sorted(weights, key=weights.__getitem__, reverse=is_spammy)
    leaning = [word for word in strongest if weights[word] and (weights[word] > 0) == is_spammy]
    examples = ""
    if topic == "sender":
        counts = abs(sum(weights.values())) > _NEGLIGIBLE
        return _about_sender(sample) + (f" Senders like it have sent {peers}." if counts else "")
    if topic == "deceptive link":
        link = deceptive_links(sample.view)[0]
        return f"A link shows {link.shown} but goes to {link.host}."
    if topic == "wording" and (words := _listed(f"“{w}”" for w in leaning if _is_telling(w))):
        examples = f", such as {words},"
    if topic == "links":
        if sites := _listed(w.removeprefix("link:") for w in leaning if w.startswith("link:")):
            examples = f", to {sites},"
        elif "links:none" in weights:
            topic = "no links"
    label = "spam" if is_spammy else "wanted"
    return _SENTENCES[topic].format(peers=peers, examples=examples, label=label)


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
