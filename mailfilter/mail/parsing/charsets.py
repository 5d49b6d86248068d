"""Choose the codec for some text as a browser would: by its mark, its label, or its looks."""

import codecs
import io
import re
from contextlib import suppress
from encodings import normalize_encoding
from encodings.aliases import aliases
from functools import lru_cache
from itertools import islice

import webencodings

ESCAPE = 0x1B  # the one sign that text in ISO-2022 is not ASCII

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_ANY_MARK = tuple(_MARKS)
_WIDE = ("utf-16", "utf-32")
# Senders use the larger sets under the names of the smaller.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949", "shift_jis": "cp932"}
_SUPERSETS |= {"iso2022_jp": "iso2022_jp_ext", "iso2022_jp_2": "iso2022_jp_ext"}
# Programs write these when they do not know, whatever the bytes are.
_SAYS_NOTHING = ("", "ascii", "us-ascii", "ansi_x3.4-1968")
_PYTHON_NAMES = {name: name for name in [*aliases.values(), "cp874"]} | aliases
_WINDOWS_NAME = re.compile(r"^(?:x_)?(?:(?:windows|ms|cp)_?(?=\d))?")
_META = re.compile(
    rb"<(?:meta\s[^<>]{0,200}?charset|\?xml\s[^<>]{0,40}?encoding)\s*+=[\s\"']*+([\w.:-]{1,40})",
    re.IGNORECASE,
)
_SHIFTS = b"+AGE- ~{0!~} \\ \x1b$B0! \x1b$)C\x0e0!"  # of UTF-7, HZ and ISO-2022
_META_SPAN = 8192
_SAMPLE_LINES, _SAMPLE_BYTES = 30, 32_000


def decode_text(data: bytes, label: str) -> str:
    return decode_as(data, codec_for(data, label))


def decode_as(data: bytes, codec: str) -> str:
    if data.isascii() and keeps_ascii(codec):  # most mail, for which a table would be far slower
        return data.decode()
    text = data.decode(codec, "replace")
    # UTF-7 alone can spell half a character, which nothing could store.
    return text.encode(errors="replace").decode() if codec == "utf-7" else text


def codec_for(data: bytes, label: str, is_html: bool = False) -> str:
    if data.startswith(_ANY_MARK):
        return next(codec for mark, codec in _MARKS.items() if data.startswith(mark))
    if declared := codec_named(label[:40]):
        return declared
    if data.isascii() and ESCAPE not in data:
        return "utf-8"
    if is_html and (meta := _META.search(data, 0, _META_SPAN)):
        declared = codec_named(meta[1].decode())
    # A page whose label could be read as ASCII is not in a wide encoding.
    return declared if declared and not declared.startswith(_WIDE) else _detected(data)


def decode_header(data: bytes, body_codec: str, may_be_cut: bool = False) -> str:
    """Raw bytes in a header are UTF-8 if they can be, and otherwise written as the body is."""
    if ESCAPE in data:
        return data.decode("iso2022_jp_ext", "replace")
    with suppress(UnicodeDecodeError):
        return codecs.utf_8_decode(data, "strict", not may_be_cut)[0]
    # The bytes are not UTF-8, and the others use none above 127.
    is_unfit = body_codec.startswith(("utf", "iso2022", "hz"))
    return data.decode(_detected(data) if is_unfit else body_codec, "replace")


@lru_cache(maxsize=256)
def codec_named(label: str) -> str:
    """Python's name for a charset, or '' if the label tells nothing."""
    label = label.strip(" \"'").lower()
    if label in _SAYS_NOTHING or not label.isascii():
        return ""
    found = webencodings.lookup(label)
    # These two are no codecs. Browsers refuse the first's charsets, but mail programs show them.
    if found and found.name not in ("replacement", "x-user-defined"):
        name: str = found.codec_info.name
    else:
        name = _python_codec(normalize_encoding(label))
    return _SUPERSETS.get(name, name)


@lru_cache(maxsize=256)
def keeps_ascii(codec: str) -> bool:
    """Whether bytes below 128 always stand for themselves."""
    return _SHIFTS.decode(codec or "ascii", "replace") == _SHIFTS.decode()


def _python_codec(name: str) -> str:
    known = _PYTHON_NAMES.get(name) or _PYTHON_NAMES.get(_WINDOWS_NAME.sub("cp", name))
    try:
        codec = codecs.lookup(known or _PYTHON_NAMES[name.removeprefix("x_")]).name
        # Python also knows "hex" and EBCDIC, under which a mail program shows the bytes as ASCII.
        return codec if b"Az 09".decode(codec, "replace") == "Az 09" or "32" in codec else ""
    except LookupError:
        return ""


def _detected(data: bytes) -> str:
    """By Firefox's detector. Lines of ASCII would tell it nothing, and take most of its time."""
    from chardetng_py import EncodingDetector

    lines = (line for line in io.BytesIO(data) if not line.isascii())
    telling = b"".join(islice(lines, _SAMPLE_LINES))
    detector = EncodingDetector()
    detector.feed((telling or data)[:_SAMPLE_BYTES], last=False)
    return codec_named(detector.guess(tld=None, allow_utf8=True)) or "utf-8"
