"""Read what SMTP peers say: paths, XCLIENT and XFORWARD attributes, and replies.

Text is str with undecodable bytes as surrogates, so that it can be passed on as it came.
Malformed input raises ValueError. Nothing that is returned holds a line end of the peer's.
"""

import re
from collections.abc import Collection, Mapping

from mailfilter.service.networks import address_of

UNAVAILABLE = "[UNAVAILABLE]"
TEMPUNAVAIL = "[TEMPUNAVAIL]"

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_PATH = re.compile(r'\s*+(?:<((?>(?:"(?>(?:[^"\\]|\\.)*)"|[^">])*))>|(\S++))')
_ROUTED = re.compile(r'(?:@[^:"]*:)?(?:"((?>(?:[^"\\]|\\.)*))")?(.*)', re.DOTALL)
_DOT_STRING = re.compile(r'(?!\.|.*\.\.)[^\x00- "(),:;<>@\[\\\]]+(?<!\.)')
_SIZE = re.compile(r" SIZE=([0-9]{1,20})(?= [^>]*$|$)", re.IGNORECASE)
_NOT_IN_NAME = re.compile(r"[^\w.:\[\]-]", re.ASCII)
_HEX_ESCAPE = re.compile(rb"\+([0-9A-Fa-f]{2})")
_NOT_XTEXT = re.compile(rb"[^!-*,-<>-~]")
_REPLY = re.compile(rb"(?>(?:[2-5][0-9]{2}-.*+\n)*)(?:([2-5][0-9]{2}(?: .*+|\r)?\n)|(.*+\n))?")
_NO_STATUS = re.compile(r"^([245])\d\d(?![ -]\1\.\d+\.\d+\b)(?:[ -]|\b)", re.MULTILINE)
_COMMAND_LENGTH = 510


def to_wire(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def readable(text: str) -> str:
    """For logs and the database, which take no surrogates."""
    return text if text.isascii() else to_wire(text).decode(errors="replace")


def parse_path(keyword: str, argument: str) -> str:
    """The address in "FROM:<...> PARAMETERS" or "TO:<...>", exactly as written.

    Lenient, since whether an address is good is for the next hop to say.
    """
    path = _PATH.match(argument, len(keyword))
    if not path or argument[: len(keyword)].upper() != keyword or _CONTROL.search(argument):
        raise ValueError(f"{keyword}<address> expected")
    return path[2] or path[1]


def mailbox(address: str) -> str:
    """Without a source route or needless quotes, which change no mailbox (RFC 5321, 4.1.2)."""
    if not address.startswith(("@", '"')):
        return address
    parts = _ROUTED.match(address)
    assert parts
    if parts[1] is None:
        return parts[2] or address
    local = re.sub(r"\\(.)", r"\1", parts[1])
    if not _DOT_STRING.fullmatch(local):
        local = '"' + re.sub(r'["\\]', r"\\\g<0>", local) + '"'
    return local + parts[2]


def declared_size(argument: str) -> int:
    """MAIL's SIZE parameter, or 0."""
    size = _SIZE.search(argument)
    return int(size[1]) if size else 0


def parse_name(argument: str) -> str:
    """The name given in HELO, EHLO or LHLO, made too plain to spoil our XCLIENT."""
    if not argument.strip() or _CONTROL.search(argument):
        raise ValueError("host name expected")
    return _NOT_IN_NAME.sub("?", argument.split()[0][:255])


def parse_attributes(argument: str, names: Collection[str]) -> dict[str, str]:
    """NAME=xtext pairs, decoded, with ADDR as a plain IP address or UNAVAILABLE."""
    attributes = {}
    for pair in argument.split() or [""]:
        name, equals, xtext = pair.partition("=")
        decoded = _HEX_ESCAPE.sub(lambda escape: bytes([int(escape[1], 16)]), to_wire(xtext))
        value = decoded.decode(errors="replace")
        is_fit = len(value.encode()) <= 255 and not _CONTROL.search(value)
        if not (name.upper() in names and equals and is_fit):
            raise ValueError("bad attribute")
        is_mark = value.upper() in (UNAVAILABLE, TEMPUNAVAIL)
        attributes[name.upper()] = value.upper() if is_mark else value
    if address := known(attributes, "ADDR"):
        attributes["ADDR"] = plain_address(address.lower().removeprefix("ipv6:"))
    return attributes


def check_xclient(attributes: Mapping[str, str]) -> None:
    """One bad value would make the next hop refuse them all, and so take us for the client."""
    for port in (known(attributes, "PORT"), known(attributes, "DESTPORT")):
        if port and not (port.isascii() and port.isdigit() and int(port) < 1 << 16):
            raise ValueError("bad port")
    if address := known(attributes, "DESTADDR"):
        plain_address(address.lower().removeprefix("ipv6:"))


def plain_address(address: str) -> str:
    return str(address_of(address))


def known(attributes: Mapping[str, str], name: str) -> str:
    value = attributes.get(name, "")
    return "" if value in (UNAVAILABLE, TEMPUNAVAIL) else value


def attribute_commands(verb: str, attributes: Mapping[str, str], offered: str) -> list[str]:
    """As few commands as hold the attributes that the next hop `offered` to take.

    NAME and ADDR share the last: once Postfix has taken either, it may take no further XCLIENT.
    """
    commands: list[str] = []
    names = offered.upper().split()
    order = dict.fromkeys(["ADDR", "NAME", *reversed(list(attributes))])
    for name in (name for name in order if name in attributes and name in names):
        value = attributes[name] or UNAVAILABLE
        if value == TEMPUNAVAIL and verb != "XCLIENT":
            value = UNAVAILABLE
        elif name == "ADDR" and ":" in value:
            value = f"IPV6:{value}"
        xtext = _NOT_XTEXT.sub(lambda byte: b"+%02X" % ord(byte[0]), to_wire(value)).decode()
        if commands and len(f"{verb} {name}={xtext} {commands[0]}") <= _COMMAND_LENGTH:
            commands[0] = f"{name}={xtext} {commands[0]}"
        else:
            commands.insert(0, f"{name}={xtext}")
    return [f"{verb} {pairs}" for pairs in commands]


def take_reply(buffer: bytearray) -> str | None:
    """Remove the first reply from the buffer, if it is whole. Its lines are joined by CRLF."""
    match = _REPLY.match(buffer)
    assert match
    if match[2]:
        raise ValueError(f"{match[2][:80]!r} is no SMTP reply")
    if not match[1]:
        return None
    *earlier, last = lines = match[0].decode(errors="surrogateescape")[:-1].split("\n")
    # We go by the first line's code, and most clients by the last.
    if earlier and any(line[:3] != last[:3] for line in earlier):
        raise ValueError("the lines of one reply have different codes")
    del buffer[: match.end()]
    return "\r\n".join(_CONTROL.sub("?", line.rstrip("\r")) for line in lines)


def with_statuses(reply: str) -> str:
    """Give each line that has no enhanced status code the vaguest of its class."""
    return _NO_STATUS.sub(lambda start: f"{start[0]:4}{start[1]}.0.0 ", reply)


def parse_extensions(reply: str) -> dict[str, str]:
    """Each keyword of an EHLO reply, with its parameters."""
    offers = (line[4:].partition(" ") for line in reply.split("\r\n")[1:])
    return {keyword.upper(): parameters for keyword, _, parameters in offers}


def is_positive(reply: str) -> bool:
    return reply.startswith("2")
