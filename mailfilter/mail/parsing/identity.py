"""A message's id, which is the same before and after delivery.

Labels are stored under it, so its definition never changes. The first half covers the subject
and the body, the second the other headers that the author wrote. Both ignore white space,
and the body's ">" too, since line ends, refolding and mbox quoting change those.
"""

import hashlib
import re

import numpy as np

from mailfilter.arrays import Bytes
from mailfilter.jit import jit
from mailfilter.mail.parsing.parts import Part
from mailfilter.mail.stamp import release

_HALF = 12
_ID = re.compile(r"[0-9a-f]{24}")
_CHUNK = 1 << 18
_QUOTE_MARK = ord(">")


def identify(message: Part) -> str:
    header, raw = message.header, np.frombuffer(message.raw, np.uint8)
    content = hashlib.sha256(_squeezed(header.subject) + b"\n")
    kept = np.empty(min(message.size, _CHUNK), np.uint8)
    for start in range(header.body, message.end, _CHUNK):
        content.update(kept[: _significant(raw[start : start + _CHUNK], kept)].data)
        release(message.raw)
    first_half = content.hexdigest()[:_HALF]
    # An MTA behind us may add a missing Date or Message-ID, or complete an address. The id that
    # we stamped then still holds; a forged one fits no other content than its own.
    if header.stamped_id.startswith(first_half) and _ID.fullmatch(header.stamped_id):
        return header.stamped_id
    written = f"{header.author}\n{header.to}\n{header.date}\n{header.message_id}"
    return first_half + hashlib.sha256(_squeezed(written)).hexdigest()[:_HALF]


def _squeezed(value: str) -> bytes:
    return value.encode("latin-1").decode(errors="replace").replace(" ", "").encode()


@jit
def _significant(data: Bytes, kept: Bytes) -> int:
    count = 0
    for byte in data:
        kept[np.uint64(count)] = byte
        count += (byte > 32) & (byte != _QUOTE_MARK)
    return count
