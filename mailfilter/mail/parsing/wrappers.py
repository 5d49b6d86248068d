"""Put back the addresses that mail gateways and redirectors have wrapped in their own."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from mailfilter.mail.parsing.decoding import decode_transfer

_MAX_LAYERS = 4
_REST = r"[^\s\"'<>]"
_GOOGLE = r"google\.(?:com?\.[a-z]{2}|com|[a-z]{2})"
_MICROSOFT_CLOUDS = r"outlook\.com|office365\.us|partner\.outlook\.cn"


def _parameter(names: str) -> str:
    return rf"[?&;](?:{names})=([^&#]++)"


def _from_proofpoint(target: str) -> str:
    return unquote(target.replace("-", "%").replace("_", "/"))


def _from_base64(target: str) -> str:
    letters = unquote(target).replace("-", "+").replace("_", "/")
    return decode_transfer(letters.encode(), "base64").decode(errors="replace")


# How each one's address starts, where in it the target is, and how that is written. The host must
# be the wrapper's own: anybody can put "?url=" and a good name after an address of theirs.
_WRAPPERS: list[tuple[str, str, Callable[[str], str]]] = [
    (rf"safelinks\.protection\.(?:{_MICROSOFT_CLOUDS})[/?]", _parameter("url"), unquote),
    (r"teams\.cdn\.office\.net/evergreen-assets/safelinks/", _parameter("url"), unquote),
    (r"urldefense(?:\.proofpoint)?\.(?:com|us)/v3/", r"/__(.+?)(?:__;|$)", str),
    (r"urldefense(?:\.proofpoint)?\.com/v2/", _parameter("u"), _from_proofpoint),
    (r"urldefense\.proofpoint\.com/v1/", _parameter("u"), unquote),
    (r"linkprotect\.cudasvc\.com/", _parameter("a"), unquote),
    (r"secure-web\.cisco\.com/", r"/(https?%3[Aa].+)", unquote),
    (r"protection\.sophos\.com[/?]", _parameter("u"), _from_base64),
    (r"mimecast(?:protect)?\.com/s/", _parameter("domain"), unquote),
    (r"trendmicro\.com(?::443)?/wis/clicktime/", _parameter("url"), unquote),
    (r"clicktime\.(?:symantec\.com|cloud\.postoffice\.net)/", _parameter("u|U"), unquote),
    (r"protect\.checkpoint\.com/v2/", r"/___(.+?)(?:___\.|$)", str),
    (r"protect2?\.fireeye\.com/", _parameter("u"), unquote),
    (r"linklock\.titanhq\.com/", _parameter("url"), unquote),
    (r"link\.edgepilot\.com/", _parameter("u"), unquote),
    (r"inky\.com/link\?", _parameter("domain"), unquote),
    (r"awstrack\.me/L0/", r"/L0/([^/]++)", unquote),
    (rf"{_GOOGLE}/(?:url|translate)\?", _parameter("q|url|u"), unquote),
    (rf"{_GOOGLE}/amp/", r"/amp/(?:s/)?(.+)", unquote),
    (r"bing\.com/ck/a\?", r"[&;]u=a1([^&#]++)", _from_base64),
    (r"linkedin\.com/(?:redir/redirect|safety/go)/?\?", _parameter("url"), unquote),
    (r"l\.(?:facebook|instagram)\.com/", _parameter("u"), unquote),
    (r"youtube\.com/redirect\?", _parameter("q"), unquote),
]
_STARTS = "|".join(f"{start}()" for start, _, _ in _WRAPPERS)
# Inside quotes, a browser reads an address on over line ends.
_WRAPPED = re.compile(
    rf"https://(?:[\w-]{{1,40}}+\.){{0,3}}?(?:{_STARTS}){_REST}*+(?:(?>(?:\n{_REST}*+){{1,9}})(?=\"))?"
)
_ADDRESS = re.compile(rf"(?>(?i:https?:/{{1,2}}+)?)([\w-]++[.:@]{_REST}*+)")


def has_wrapped(text: str) -> bool:
    return "https:" in text and bool(_WRAPPED.search(text))


def unwrapped(text: str) -> str:
    """Text or HTML. A target ends at a quote or a bracket, so it cannot change the markup."""
    layers = 0
    while layers < _MAX_LAYERS and has_wrapped(text):
        text, layers = _WRAPPED.sub(_target, text), layers + 1
    return text


def _target(wrapped: re.Match[str]) -> str:
    _, place, decode = _WRAPPERS[(wrapped.lastindex or 0) - 1]
    found = re.search(place, wrapped[0].replace("\n", ""))
    if not (address := found and _ADDRESS.match(decode(found[1]))):
        return wrapped[0]
    scheme = "http" if address[0].lower().startswith("http:") else "https"
    return f"{scheme}://{address[1]}"
