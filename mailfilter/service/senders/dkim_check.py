"""Verify DKIM signatures (RFC 6376), by dkimpy, with bounded work for each message."""

import asyncio
import base64
import re
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, NamedTuple

import dkim
from dkim.util import parse_tag_value

from mailfilter.mail.raw_header import RawHeader
from mailfilter.mail.stamp import Raw, chunks_of
from mailfilter.service.senders.body_hash import body_hash
from mailfilter.service.senders.names import domain_name, domain_of, organisation
from mailfilter.service.senders.resolver import Lookups
from mailfilter.service.senders.stub import DnsFault

Tags = dict[bytes, bytes]

_MOST_VERIFIED, _MOST_READ = 5, 30  # signatures
_MOST_FIELDS = 1000
_MOST_SIGNED_NAMES = 300
_LONGEST_SIGNATURE, _LONGEST_KEY = 8000, 2000  # bytes
_LARGEST_EXPONENT = 1 << 64
_INLINE_BYTES = 128 << 10
_PADDING = re.compile(rb"\s{100}")  # on which dkimpy's patterns take quadratic time
_LINE_END = re.compile(rb"\r?\n")
_SELECTOR = re.compile(r"[\w.-]{1,200}", re.ASCII)
# For large mail. Not the loop's own pool, which corrections can fill while they wait.
_threads = ThreadPoolExecutor(2, "dkim")


class Signature(NamedTuple):
    result: str  # pass, fail, policy, temperror or permerror
    domain: str = ""
    selector: str = ""
    # Anybody can add text to a message whose signature covers only the start of the body.
    covers_body: bool = False


class _Claim(NamedTuple):
    field: tuple[bytes, bytes]
    tags: Tags
    domain: str
    selector: str


async def check_dkim(lookups: Lookups, raw: Raw, header: RawHeader) -> list[Signature]:
    """Those of the author's own domain go first, so that others cannot crowd them out."""
    fields = [field for field in header.fields if field[0].rstrip().lower() == b"dkim-signature"]
    if not fields:
        return []
    claims = list(filter(None, map(_claim, fields[:_MOST_READ])))
    if not claims or not header.is_sound or len(header.fields) > _MOST_FIELDS:
        return [Signature("permerror")]
    own = organisation(domain_of(header.sole_author))
    claims.sort(key=lambda claim: organisation(claim.domain) != own)
    checks = [_check(lookups, raw, header, claim) for claim in claims[:_MOST_VERIFIED]]
    return await asyncio.gather(*checks)


def _claim(field: tuple[bytes, bytes]) -> _Claim | None:
    if len(field[1]) > _LONGEST_SIGNATURE or _PADDING.search(field[1]):
        return None
    try:
        tags = parse_tag_value(field[1])
        dkim.validate_signature_fields(tags)
        domain, selector = domain_name(tags[b"d"].decode()), tags[b"s"].decode()
    except Exception:  # dkimpy lets malformed input raise all sorts
        return None
    return (
        _Claim(field, tags, domain, selector) if domain and _SELECTOR.fullmatch(selector) else None
    )


async def _check(lookups: Lookups, raw: Raw, header: RawHeader, claim: _Claim) -> Signature:
    signature = Signature("permerror", claim.domain, claim.selector)
    if claim.tags[b"a"] == b"rsa-sha1":  # RFC 8301
        return signature._replace(result="policy")
    try:
        records = await lookups.ask(f"{claim.selector}._domainkey.{claim.domain}", "TXT")
    except DnsFault:
        return signature._replace(result="temperror")
    try:
        key = next(record for record in records if "p=" in record.replace(" ", ""))
        if len(raw) <= _INLINE_BYTES:
            holds, covers_body = _verify(raw, header, claim, key)
        else:
            async with asyncio.timeout_at(lookups.deadline):
                job = _threads.submit(_verify, raw, header, claim, key)
                holds, covers_body = await asyncio.wrap_future(job)
    except TimeoutError:
        return signature._replace(result="temperror")
    except Exception:  # no key, or one that dkimpy or we cannot use
        return signature
    return signature._replace(result="pass" if holds else "fail", covers_body=covers_body)


def _verify(raw: Raw, header: RawHeader, claim: _Claim, key: str) -> tuple[bool, bool]:
    """Whether it holds, and whether it covers the whole body."""
    tags = claim.tags
    names = _listed(tags[b"h"])
    if b"from" not in names or len(names) > _MOST_SIGNED_NAMES:
        raise ValueError("From is not signed, or too much else is")
    verifier = dkim.DKIM()
    verifier.pk, verifier.keysize, verifier.ktag, verifier.seqtlsrpt = _public_key(key)
    _check_use(parse_tag_value(key.encode()), tags, verifier.ktag)
    relaxed = tags.get(b"c", b"").endswith(b"/relaxed")
    length = int(tags[b"l"]) if b"l" in tags else None
    body = body_hash(chunks_of(raw, header.body_start, len(raw)), relaxed, length)
    if body.digest != base64.b64decode(tags[b"bh"]):
        return False, False
    wanted = set(names)
    signed = [field for field in header.fields if field[0].rstrip().lower() in wanted]
    verifier.headers = list(map(_as_on_the_wire, signed))
    # Without this tag, dkimpy leaves the body alone.
    rest = {name: value for name, value in tags.items() if name != b"bh"}
    holds = verifier.verify_sig_process(rest, names, _as_on_the_wire(claim.field), None)
    return bool(holds), body.is_whole


@lru_cache(maxsize=512)
def _public_key(record: str) -> tuple[Any, int, bytes, bool]:
    if len(record) > _LONGEST_KEY:
        raise ValueError("an oversized key")
    key, bits, kind, is_for_reports = dkim.evaluate_pk("", record)
    if kind == b"rsa" and key["publicExponent"] > _LARGEST_EXPONENT:
        raise ValueError("an oversized exponent")
    return key, bits, kind, is_for_reports


def _check_use(key: Tags, tags: Tags, kind: bytes) -> None:
    """The limits that a key sets on its use (RFC 6376, 3.6.1), which dkimpy overlooks."""
    identity_domain = tags.get(b"i", tags[b"d"]).rpartition(b"@")[2]
    if (
        tags[b"a"] != kind + b"-sha256"
        or b"sha256" not in _listed(key.get(b"h", b"sha256"))
        or not {b"*", b"email"} & set(_listed(key.get(b"s", b"*")))
        or (b"s" in _listed(key.get(b"t", b"")) and identity_domain.lower() != tags[b"d"].lower())
    ):
        raise ValueError("the key is not for this signature")


def _listed(value: bytes) -> list[bytes]:
    return [item.strip() for item in value.lower().split(b":")]


def _as_on_the_wire(field: tuple[bytes, bytes]) -> tuple[bytes, bytes]:
    return field[0], _LINE_END.sub(b"\r\n", field[1] + b"\n")
