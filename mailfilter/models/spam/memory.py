"""Remember labelled messages, so as to know their near-copies and their senders' later mail."""

import hashlib
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from mailfilter.arrays import Array
from mailfilter.features.fingerprints import SIZE, fingerprint, similarities
from mailfilter.mail.sample import Delivery, Sample
from mailfilter.models.spam.labels import Mark, Proof, Remembered

_TEXT_COMPARED = 6000
_SHORT_TEXT = 200
_SAME_MESSAGE = 0.95
_ADDRESS = re.compile(r"[^\s<>\"',;:()]+@[^\s<>\"',;:()]+")
_EXTENSION = re.compile(r"(?<=.)\+[^@]*")
# One layout, for a single label and for all at once.
_FACTS = struct.Struct("=qdbb")
_COLUMNS = np.dtype([("sender", "i8"), ("corrected_at", "f8"), ("y", "i1"), ("proof", "i1")])


def mark_of(sample: Sample, user: str) -> Mark:
    view = sample.view
    text = (view.text or view.alternative or view.hidden)[:_TEXT_COMPARED]
    if len(text) < _SHORT_TEXT:
        text = f"{text} {view.links[:_TEXT_COMPARED]} {view.attachments}"
    return author_mark(sample, user)._replace(fingerprint=fingerprint(f"{view.subject} {text}"))


def author_mark(sample: Sample, user: str) -> Mark:
    """Without the fingerprint, which takes most of the time."""
    view, delivery = sample
    # The address that was checked: a comment or an encoded word can spell another in the view.
    named = delivery.authors or _ADDRESS.findall(
        view.header("from")[-320:].lower().rpartition("<")[2]
    )
    author = _EXTENSION.sub("", delivery.proven or next(iter(named), ""))
    # Spam often claims to be from its own recipient.
    digest = hashlib.blake2b(author.encode(errors="replace"), digest_size=6).digest()
    return Mark(0 if author in ("", user) else int.from_bytes(digest), _proof(delivery), b"")


def _proof(delivery: Delivery) -> Proof:
    if delivery.proven:
        return Proof.PROVEN
    if delivery.looks_forged:
        return Proof.FAILED
    return Proof.UNPROVEN if delivery.dmarc else Proof.UNCHECKED


class Match(NamedTuple):
    label: Remembered
    similarity: float
    is_near_copy: bool  # or else it only has the same sender


class Memory:
    """The latest labels, oldest first. When it is full, corrections go last.

    They are packed, in a quarter of the room, since a worker holds those of all users.
    """

    def __init__(self, capacity: int, labels: Iterable[Remembered] = ()) -> None:
        self._capacity = capacity
        self._keys: list[str] = []
        self._owners: list[str] = []
        self._facts, self._fingerprints = bytearray(), bytearray()
        for label in list(labels)[-capacity:]:
            self._append(label)

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, label: Remembered) -> None:
        self.remove(label.key, label.owner)
        self._append(label)
        if len(self) > self._capacity:
            self._delete(int(np.argmax(self._column("corrected_at") == 0)))

    def remove(self, key: str, owner: str) -> None:
        with suppress(ValueError):
            at = self._keys.index(key)
            while self._owners[at] != owner:
                at = self._keys.index(key, at + 1)
            self._delete(at)

    def matches(self, mark: Mark, near_copy: float) -> list[Match]:
        """Labels on near-copies and on mail from the same sender, newest first."""
        places, shares = self._alike(mark, near_copy)
        return list(self._matches_at(places, shares, near_copy))

    def recall(self, mark: Mark, near_copy: float) -> Match | None:
        """The label that decides for its owner: on this very text, or else the latest.

        A correction goes before bulk labels, which may be on much older mail.
        """
        places, shares = self._alike(mark, near_copy)
        if not len(places):
            return None
        order = np.lexsort((self._column("corrected_at")[places] == 0, shares < _SAME_MESSAGE))
        matches = self._matches_at(places[order], shares[order], near_copy)
        return next((match for match in matches if _holds(match.label, mark)), None)

    def last_correction(self, mark: Mark) -> Remembered | None:
        """Of those on mail from the same sender."""
        if not mark.sender:
            return None
        places = np.flatnonzero(self._column("sender") == mark.sender)[::-1]
        alike = map(self._label, places[self._column("corrected_at")[places] > 0])
        return next((label for label in alike if _holds(label, mark)), None)

    def as_json(self) -> list[Any]:
        labels = map(self._label, range(len(self)))
        return [[key, owner, y, mark.as_json()] for key, owner, y, mark, _ in labels]

    @classmethod
    def from_json(cls, capacity: int, stored: list[Any]) -> "Memory":
        labels = (Remembered(key, owner, y, Mark.from_json(m)) for key, owner, y, m in stored)
        return cls(capacity, labels)

    def _alike(self, mark: Mark, near_copy: float) -> tuple[Array, Array]:
        """The places of the matches, newest first, and their similarities."""
        shares = similarities(mark.fingerprint, self._fingerprints)
        found = shares >= near_copy
        if mark.sender:
            found |= self._column("sender") == mark.sender
        places = found.nonzero()[0][::-1]
        return places, shares[places].astype(float)

    def _matches_at(self, places: Array, shares: Array, near_copy: float) -> Iterator[Match]:
        for at, share in zip(places.tolist(), shares.tolist(), strict=True):
            yield Match(self._label(at), share, share >= near_copy)

    def _column(self, name: str) -> Array:
        return np.frombuffer(self._facts, _COLUMNS)[name]

    def _label(self, at: int) -> Remembered:
        sender, corrected_at, y, proof = _FACTS.unpack_from(self._facts, at * _FACTS.size)
        mark = Mark(sender, Proof(proof), bytes(self._fingerprints[at * SIZE : (at + 1) * SIZE]))
        return Remembered(self._keys[at], self._owners[at], y, mark, corrected_at)

    def _append(self, label: Remembered) -> None:
        key, owner, y, mark, corrected_at = label
        self._keys.append(key)
        self._owners.append(owner)
        self._facts += _FACTS.pack(mark.sender, corrected_at, y, mark.proof)
        self._fingerprints += mark.fingerprint

    def _delete(self, at: int) -> None:
        del self._keys[at], self._owners[at]
        del self._facts[at * _FACTS.size : (at + 1) * _FACTS.size]
        del self._fingerprints[at * SIZE : (at + 1) * SIZE]


def _holds(label: Remembered, mark: Mark) -> bool:
    """A forger gains nothing by a rescue, and a junked forgery does not harm the true sender."""
    then, now, same_sender = label.mark.proof, mark.proof, label.mark.sender == mark.sender
    if label.y > 0:
        return not (same_sender and now is Proof.PROVEN and then in (Proof.UNPROVEN, Proof.FAILED))
    if then is Proof.PROVEN and now is not Proof.UNCHECKED:
        return same_sender and now is Proof.PROVEN
    return now is not Proof.FAILED or then is Proof.FAILED
