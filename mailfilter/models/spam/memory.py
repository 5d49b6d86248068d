"""Remember labelled messages, so as to know their near-copies and their senders' later mail."""

import hashlib
import re
from collections.abc import Iterable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from mailfilter.features.fingerprints import SIZE, fingerprint, similarities
from mailfilter.mail.sample import Delivery, Sample

_TEXT_COMPARED = 6000
_SHORT_TEXT = 200
_SAME_MESSAGE = 0.95
_ADDRESS = re.compile(r"[^\s<>\"',;:()]+@[^\s<>\"',;:()]+")
_EXTENSION = re.compile(r"(?<=.)\+[^@]*")


class Proof(IntEnum):
    """What is known of whether a message is from its author. Stored by number."""

    UNCHECKED = 0
    PROVEN = 1
    UNPROVEN = 2
    FAILED = 3


class Mark(NamedTuple):
    sender: int  # a hash of the author's address; 0 if there is none
    proof: Proof
    fingerprint: bytes

    def as_json(self) -> list[Any]:
        return [self.sender, int(self.proof), self.fingerprint.hex()]

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Mark":
        return cls(stored[0], Proof(stored[1]), bytes.fromhex(stored[2]))


def mark_of(sample: Sample, user: str) -> Mark:
    view = sample.view
    text = (view.text or view.alternative or view.hidden)[:_TEXT_COMPARED]
    if len(text) < _SHORT_TEXT:
        text = f"{text} {view.links[:_TEXT_COMPARED]} {view.attachments}"
    return author_mark(sample, user)._replace(fingerprint=fingerprint(f"{view.subject} {text}"))


def author_mark(sample: Sample, user: str) -> Mark:
    """Without the fingerprint, which takes most of the time."""
    view, delivery = sample
    named = _ADDRESS.findall(view.header("from")[-320:].lower().rpartition("<")[2])
    author = _EXTENSION.sub("", delivery.proven or next(iter(named), ""))
    # Spam often claims to be from its own recipient.
    digest = hashlib.blake2b(author.encode(errors="replace"), digest_size=6).digest()
    return Mark(0 if author in ("", user) else int.from_bytes(digest), _proof(delivery), b"")


def _proof(delivery: Delivery) -> Proof:
    if delivery.proven:
        return Proof.PROVEN
    if {delivery.dmarc, delivery.spf} & {"fail", "softfail"}:
        return Proof.FAILED
    return Proof.UNPROVEN if delivery.dmarc else Proof.UNCHECKED


class Remembered(NamedTuple):
    key: str
    owner: str
    y: int
    mark: Mark
    corrected_at: float = 0.0  # 0 for any label but a correction


class Match(NamedTuple):
    label: Remembered
    similarity: float
    is_near_copy: bool  # or else it only has the same sender


class Memory:
    """The latest labels, oldest first. When it is full, corrections go last."""

    def __init__(self, capacity: int, labels: Iterable[Remembered] = ()) -> None:
        self._capacity = capacity
        self._labels = list(labels)[-capacity:]
        self._senders = [label.mark.sender for label in self._labels]
        self._fingerprints = bytearray(b"".join(label.mark.fingerprint for label in self._labels))
        self._known = {label[:2] for label in self._labels}

    def __len__(self) -> int:
        return len(self._labels)

    def add(self, label: Remembered) -> None:
        self.remove(label.key, label.owner)
        self._known.add(label[:2])
        self._labels.append(label)
        self._senders.append(label.mark.sender)
        self._fingerprints += label.mark.fingerprint
        if len(self._labels) > self._capacity:
            oldest = next((each for each in self._labels if not each.corrected_at), self._labels[0])
            self.remove(oldest.key, oldest.owner)

    def remove(self, key: str, owner: str) -> None:
        if (key, owner) in self._known:
            self._known.remove((key, owner))
            at = next(n for n, label in enumerate(self._labels) if label[:2] == (key, owner))
            del self._labels[at], self._senders[at], self._fingerprints[at * SIZE : (at + 1) * SIZE]

    def matches(self, mark: Mark, near_copy: float) -> list[Match]:
        """Labels on near-copies and on mail from the same sender, newest first."""
        shares = similarities(mark.fingerprint, self._fingerprints)
        found = shares >= near_copy
        if mark.sender and mark.sender in self._senders:
            found |= np.array(self._senders) == mark.sender
        return [
            Match(self._labels[at], share, share >= near_copy)
            for at in reversed(np.flatnonzero(found).tolist())
            for share in [float(shares[at])]
        ]

    def recall(self, mark: Mark, near_copy: float) -> Match | None:
        """The label that decides for its owner: on this very text, or else the latest.

        A correction goes before bulk labels, which may be on much older mail.
        """
        return max(
            (match for match in self.matches(mark, near_copy) if _holds(match.label, mark)),
            key=lambda match: (match.similarity >= _SAME_MESSAGE, match.label.corrected_at > 0),
            default=None,
        )

    def last_correction(self, mark: Mark) -> Remembered | None:
        """Of those on mail from the same sender."""
        if not mark.sender or mark.sender not in self._senders:
            return None
        alike = (label for label in reversed(self._labels) if label.mark.sender == mark.sender)
        return next((label for label in alike if label.corrected_at and _holds(label, mark)), None)

    def as_json(self) -> list[Any]:
        return [[key, owner, y, mark.as_json()] for key, owner, y, mark, _ in self._labels]

    @classmethod
    def from_json(cls, capacity: int, stored: list[Any]) -> "Memory":
        labels = (Remembered(key, owner, y, Mark.from_json(m)) for key, owner, y, m in stored)
        return cls(capacity, labels)


def _holds(label: Remembered, mark: Mark) -> bool:
    """A forger gains nothing by a rescue, and a junked forgery does not harm the true sender."""
    then, now, same_sender = label.mark.proof, mark.proof, label.mark.sender == mark.sender
    if label.y > 0:
        return not (same_sender and now is Proof.PROVEN and then in (Proof.UNPROVEN, Proof.FAILED))
    if then is Proof.PROVEN and now is not Proof.UNCHECKED:
        return same_sender and now is Proof.PROVEN
    return now is not Proof.FAILED or then is Proof.FAILED
