"""The MTA's side of the milter protocol, sending the packets that Postfix 3.7 sends."""

import re
import socket
import struct
from typing import NamedTuple

from mailfilter.servers.addresses import Address

_SKIP = {b"H": 0x2, b"N": 0x40, b"T": 0x200}
_NO_REPLY = {b"C": 0x1000, b"H": 0x2000, b"M": 0x4000, b"R": 0x8000, b"T": 0x10000}
_NO_REPLY |= {b"L": 0x80, b"N": 0x40000, b"B": 0x80000}
_FIELD = re.compile(rb"([!-9;-~]+)[ \t]*: ?(.*(?:\n[ \t].*)*)\n")
_CHUNK = 65535
_EXACT_HEADERS = 0x100000


def connect(address):
    """A socket to HOST:PORT or unix:PATH."""
    host, port, path = Address.parse(address)
    sock = socket.socket(socket.AF_UNIX if path else socket.AF_INET)
    sock.settimeout(120)
    sock.connect(path or (host, port))
    return sock


def packet(command, *words, data=b""):
    data += b"".join(word + b"\0" for word in words)
    return struct.pack("!I", len(data) + 1) + command + data


def steps_of(raw):
    """The header and body steps of a message, as (command, data)."""
    text = raw.replace(b"\r\n", b"\n")
    position = text.find(b"\n") + 1 if text.startswith(b"From ") else 0
    steps = []
    while field := _FIELD.match(text, position):
        steps.append((b"L", b"%b\0%b\0" % (field[1], field[2].partition(b"\0")[0])))
        position = field.end()
    body = text[position:].removeprefix(b"\n").replace(b"\n", b"\r\n")
    chunks = [(b"B", body[start : start + _CHUNK]) for start in range(0, len(body), _CHUNK)]
    return [*steps, (b"N", b""), *chunks]


class Answer(NamedTuple):
    """The packets that follow the end of a message, as (command, data); the last one decides."""

    packets: list

    @property
    def fate(self):
        command, data = self.packets[-1]
        return {b"a": "accept", b"d": "discard"}.get(command) or data.rstrip(b"\0").decode()

    @property
    def headers(self):
        inserted = (data[4:-1].decode() for command, data in self.packets if command == b"i")
        pairs = (field.split("\0") for field in inserted)
        return {name: value.removeprefix(" ") for name, value in pairs}

    def all(self, wanted):
        return [data for command, data in self.packets if command == wanted]


class Mta:
    def __init__(self, address, client="192.0.2.1", version=6, steps=0x1FFFFF):
        self.sock = connect(address)
        self._stream = self.sock.makefile("rb")
        self._unsent = [packet(b"O", data=struct.pack("!III", version, 0x1FF, steps))]
        self.version, self.actions, self.flags = struct.unpack("!III", self._receive()[1])
        family = b"6" if ":" in client else b"4"
        self._unsent.append(packet(b"D", b"Cj", b"mx.example.test", b"v", b"Postfix"))
        self._step(b"C", b"client.example\0%b\0\x19%b\0" % (family, client.encode()))
        self._step(b"H", b"client.example\0")

    def send(self, raw, sender="bob@office.example", to=("alice@example.test",), login=""):
        """The Answer. Refused recipients are left in `refused`, with their replies."""
        self.open(sender, to, login)
        return self.finish(steps_of(raw))

    def open(self, sender="bob@office.example", to=("alice@example.test",), login=""):
        auth = [b"{auth_authen}", login.encode()] if login else []
        self._unsent.append(packet(b"D", b"M{mail_addr}", sender.encode(), *auth))
        self._step(b"M", f"<{sender}>\0SIZE=1000\0".encode())
        self.refused = {}
        for address in to:
            self._unsent.append(packet(b"D", b"R{rcpt_addr}", address.encode()))
            if reply := self._step(b"R", f"<{address}>\0".encode()):
                self.refused[address] = reply
        self._step(b"T", b"")
        self.flush()  # as smtpd does when it hands the connection to cleanup

    def finish(self, steps):
        for command, data in [*steps, (b"E", b"")]:
            self._unsent.append(packet(b"D", data=command + b"i\x004F2A1\0"))
            if command == b"L" and self.flags & _EXACT_HEADERS:
                data = data.replace(b"\0", b"\0 ", 1)
            self._step(command, data)
        packets = [self._receive()]
        while packets[-1][0] not in b"acdrty":
            packets.append(self._receive())
        self.abort()
        return Answer(packets)

    def abort(self):
        self._unsent.append(packet(b"A"))
        self.flush()

    def flush(self):
        self.sock.sendall(b"".join(self._unsent))
        self._unsent.clear()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.sock, self._stream:
            self.sock.sendall(packet(b"Q"))

    def _step(self, command, data):
        """The text of a refusal, or ''."""
        if self.flags & _SKIP.get(command, 0):
            return ""
        self._unsent.append(packet(command, data=data))
        if command == b"E" or self.flags & _NO_REPLY[command]:
            return ""
        return self._receive()[1].rstrip(b"\0").decode()

    def _receive(self):
        if self._unsent:
            self.flush()
        length = self._stream.read(4)
        if len(length) < 4:
            raise ConnectionError("the milter hung up")
        data = self._stream.read(int.from_bytes(length))
        return data[:1], data[1:]
