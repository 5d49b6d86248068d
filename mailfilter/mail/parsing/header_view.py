"""Choose the headers that belong in a view, so that bulky ones cannot crowd out the rest."""

import re

import numpy as np

from mailfilter.arrays import Array, Bytes
from mailfilter.jit import jit_lean
from mailfilter.mail.parsing.charsets import ESCAPE, decode_header
from mailfilter.mail.parsing.decoding import decode_words
from mailfilter.mail.parsing.names import extend, is_in, key_set, keys, name_key
from mailfilter.mail.parsing.scratch import scratch
from mailfilter.mail.parsing.searching import copy, find, next_between

# What a reader sees, and what says most about the sender. Only the first of each is kept.
_LEADING = "subject from reply-to to cc sender date message-id"
# Verdicts, ours and other filters': a model would learn to copy them. As below, a name also
# stands for those that continue it after a dash.
_VERDICTS = """x-mailfilter x-bogosity x-crm114 x-amavis x-pyzor x-razor x-dcc x-barracuda
    x-proofpoint x-mimecast x-sophos x-ironport x-forefront x-cmae x-cnfs x-cm-analysis x-vade x-vr
    x-pmx x-tm-as x-kmail x-imunify x-assp x-text-classification x-popfile x-osbf x-ui x-rocket
    x-quarantine x-scanned x-sa-exim x-canit x-getmail-filter x-yahoofilteredbulk x-icl-score
    x-apple-action x-apple-movetofolder x-me-vscategory x-me-vsscore x-message-status"""
# Results of sender checks, which anybody can write. Ours reach the model through `Delivery`.
_CHECKS = """authentication-results received-spf x-authentication-results
    x-original-authentication-results x-spf x-dkim x-dmarc"""
_VERDICT_WORDS = (b"spam", b"junk", b"viru", b"scan", b"phis")  # anywhere in a name
# What delivery and mail stores add or drop, so that a stored copy reads as the original did.
# Our Sieve script adds List-Owner to spam, to stop vacation replies.
_DELIVERY = """return-path delivered-to delivery-date envelope-to status lines content-length bcc
    resent-bcc x-original-to x-delivered-to x-envelope x-resolved-to x-status x-keywords x-uid
    x-uidl x-imap x-imapbase x-label x-mozilla x-mozilla-status2 x-evolution x-gmail x-gm
    x-account-key x-folder x-origin x-filename x-getmail x-fetchmail x-apparently-to x-sieve
    x-thunderbird x-tuid x-offlineimap x-mailbox-line
    x-delivery list-owner"""
# Signatures and providers' bookkeeping: kilobytes that say nothing.
_BULK = """arc autocrypt face x-face thread-index x-ms-exchange x-ms-office365 x-microsoft x-google
    x-ms-traffictypediagnostic x-ms-publictraffictype x-ms-userlastlogontime x-ymail x-ymailisg
    x-ymailosg x-sonic x-eopattributedmessage x-eoptenantattributedmessage x-incomingheadercount
    x-incomingtopheadermarker x-message-info x-message-delivery x-exchange x-received"""

_MAX_FOLLOWING = 6000  # bytes of the headers that are neither leading nor Received
_MAX_RECEIVED = 12
_MAX_NAME = 76
_LENGTH, _LEADING_LENGTH, _RECEIVED_LENGTH = 200, 500, 300
_ENCODED_LENGTH = 4000  # of a value that is cut again once decoded

_LEADING_KEYS = keys(_LEADING)
_LEFT_OUT = key_set(f"{_VERDICTS} {_CHECKS} {_DELIVERY} {_BULK}".split())
_WORD_KEYS = tuple(int.from_bytes(word) for word in _VERDICT_WORDS)
_RECEIVED = name_key("received")
_SIGNATURES = name_key("dkim-signature"), name_key("domainkey-signature")
_BY_LMTP, _ENCODED, _SIGNER, _QUEUE_ID, _TWO_SPACES = (
    np.frombuffer(text, np.uint8) for text in (b" with LMTP", b"=?", b"d=", b" id ", b"  ")
)
_LF, _SPACE, _COLON, _DASH, _SEMICOLON = b"\n :-;"

_LINE_ROOM = _MAX_NAME + _ENCODED_LENGTH + 4
_FOLLOWING_START = len(_LEADING_KEYS) * _LINE_ROOM

_BRACKETED = (
    r"[\[{*]++ ?(?i:(?:possible |probable |likely )?(?:spam|junk))\b[^\]}*\n]{0,12}[\]}*]++"
)
_SUBJECT_TAG = re.compile(f"subject: ((?:{_BRACKETED}:? ?|SPAM: )+)")


def header_view(lines: bytes, body_codec: str = "utf-8") -> str:
    """From the lines of a `Block`."""
    length, is_encoded = _choose(lines, scratch.array, np.empty((_MAX_RECEIVED, 3), np.int64))
    chosen = scratch.written[:length].tobytes()
    text = chosen.decode("utf-8", "replace")
    if "\ufffd" in text or "\x1b" in text:
        text = "\n".join([_as_text(raw, body_codec) for raw in chosen.split(b"\n")])
    if is_encoded:
        text = "\n".join([_decoded(line) if "=?" in line else line for line in text.split("\n")])
    tag = _SUBJECT_TAG.match(text, max(text.find("subject: "), 0))
    return text[: tag.start(1)] + text[tag.end() :] if tag else text


def _as_text(line: bytes, body_codec: str) -> str:
    if line.isascii() and ESCAPE not in line:
        return line.decode()
    name, _, value = line.partition(b": ")
    text = decode_header(value, body_codec, may_be_cut=len(value) >= _LENGTH - 1)
    return f"{name.decode()}: {text}".replace("\x1b", " ").replace("\n", " ")


def _decoded(line: str) -> str:
    name, _, value = line.partition(": ")
    return f"{name}: {decode_words(value)[:_LEADING_LENGTH]}"


@jit_lean
def _write(lines: bytes, span: tuple[int, int, int], length: int, out: Bytes, cursor: int) -> int:
    """Copy a line (start, value, end), with runs of spaces made one and the value cut."""
    start, at, end = span
    space = next_between(lines, start, len(lines), _SPACE, _SPACE)
    value = cursor = copy(lines, start, space + 1, out, cursor)
    if end - at > length and find(lines, _ENCODED, at, at + length) >= 0:
        length = _ENCODED_LENGTH
    while at < end and cursor < value + length:
        if lines[at] == _SPACE and out[cursor - 1] == _SPACE:
            at += 1
            continue
        stop = min(end, at + value + length - cursor)
        spaces = find(lines, _TWO_SPACES, at, stop)
        stop = stop if spaces < 0 else spaces + 1
        at, cursor = stop, copy(lines, at, stop, out, cursor)
    cursor -= out[cursor - 1] == _SPACE and cursor > value
    out[cursor] = _LF
    return cursor + 1


@jit_lean
def _signer(lines: bytes, value: int, end: int) -> tuple[int, int]:
    """The span of a signature's d= tag."""
    start = value
    for at in range(value, end + 1):
        if at == end or lines[at] == _SEMICOLON:
            if find(lines, _SIGNER, start, min(start + 2, at)) == start:
                return start, at
            start = at + 1
        elif at == start and lines[at] == _SPACE:
            start += 1
    return end, end


@jit_lean
def _undated(lines: bytes, value: int, end: int) -> int:
    """Where a Received line ends without its id and time, which say nothing about later mail."""
    found = find(lines, _QUEUE_ID, value, end)
    if found >= 0:
        return found
    for at in range(end - 1, value, -1):
        if lines[at] == _SEMICOLON:
            return at
    return end


@jit_lean
def _choose(lines: bytes, out: Bytes, received: Array) -> tuple[int, bool]:
    """Write the view; its length, and whether it may hold an encoded word.

    `received` is room for the spans of the last such lines.
    """
    at = leading = leading_seen = hops = 0
    following = _FOLLOWING_START
    while at < len(lines):
        start, key, last_four, left_out = at, 0, 0, False
        while lines[at] != _COLON:
            byte = lines[at]
            left_out |= byte == _DASH and at > start + 1 and is_in(_LEFT_OUT, key)
            key = extend(key, byte)
            last_four = (last_four << 8 | byte) & 0xFFFFFFFF
            left_out |= last_four in _WORD_KEYS
            at += 1
        value = at + 2
        end = next_between(lines, value, len(lines), _LF, _LF)
        at = end + 1
        if value - start > _MAX_NAME:  # first, since a long name can be made to match any key
            continue
        if key == _RECEIVED:
            # The mail store adds such a line.
            if find(lines, _BY_LMTP, value, end) < 0:
                span = received[hops % _MAX_RECEIVED]
                span[0], span[1], span[2] = start, value, end
                hops += 1
        elif key in _LEADING_KEYS:
            for number in range(len(_LEADING_KEYS)):
                if key == _LEADING_KEYS[number] and not leading_seen >> number & 1:
                    leading_seen |= 1 << number
                    leading = _write(lines, (start, value, end), _LEADING_LENGTH, out, leading)
        elif left_out or is_in(_LEFT_OUT, key):
            continue
        elif following < _FOLLOWING_START + _MAX_FOLLOWING:
            if key in _SIGNATURES:
                value, end = _signer(lines, value, end)
            following = _write(lines, (start, value, end), _LENGTH, out, following)
    # From the bottom up: the lines on top were added on the way, and differ by position.
    for hop in range(hops - 1, max(hops - _MAX_RECEIVED, 0) - 1, -1):
        start, value, end = received[hop % _MAX_RECEIVED]
        following = _write(
            lines, (start, value, _undated(lines, value, end)), _RECEIVED_LENGTH, out, following
        )
    length = copy(out, _FOLLOWING_START, following, out, leading)
    return length, find(out, _ENCODED, 0, length) >= 0
