"""The stored forms of a sample and of an example, each in a checksummed Zstandard frame."""

import json
from typing import Any

from mailfilter.compressing import compressed, zstd
from mailfilter.mail.sample import Delivery, Sample
from mailfilter.mail.view import View
from mailfilter.store.database import damaged

_FIELD_BREAK, _DELIVERY_BREAK = b"\xff", b"\xfe"  # never a part of UTF-8


def stored_sample(sample: Sample) -> bytes:
    """The view is not JSON, whose escaping would slow every scan."""
    data = _FIELD_BREAK.join([field.encode(errors="replace") for field in sample.view])
    if any(sample.delivery):
        known = {name: fact for name, fact in sample.delivery._asdict().items() if fact}
        data += _DELIVERY_BREAK + json.dumps(known).encode()
    return compressed(data)


def loaded_sample(stored: bytes) -> Sample:
    fields, _, facts = decompressed(stored).partition(_DELIVERY_BREAK)
    view = View(*map(bytes.decode, fields.split(_FIELD_BREAK)))
    if not facts:
        return Sample(view)
    known: dict[str, Any] = {
        name: tuple(fact) if isinstance(fact, list) else fact
        for name, fact in json.loads(facts).items()
    }
    return Sample(view, Delivery(**known))


def encode(record: Any) -> bytes:
    return compressed(json.dumps(record, separators=(",", ":")).encode())


def decode(data: bytes) -> Any:
    return json.loads(decompressed(data))


def decompressed(data: bytes) -> bytes:
    try:
        return zstd.decompress(data)
    except (zstd.ZstdError, TypeError) as error:
        raise damaged("a stored message", error) from None


def storable(text: str) -> str:
    """Text for a TEXT column, which takes neither NUL nor bytes that were not UTF-8."""
    return text.encode(errors="replace").decode().replace("\0", "")
