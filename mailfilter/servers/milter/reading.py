"""Cut the bytes that an MTA sends into packets.

Headers come one a packet, each after a packet of macros. They are most of all packets, so compiled
code gathers each run of them into one item.
"""

import struct
from typing import NamedTuple

import numpy as np

from mailfilter.arrays import Bytes
from mailfilter.jit import jit_lean
from mailfilter.servers.milter.wire import HEADER, MACROS, MAX_PACKET, ProtocolError

_COLON, _SPACE, _CR, _LF = b": \r\n"
_HEADER_STARTS = (b"L", b"DL")
# The macros of the connection, HELO and body steps hold no login, and no queue id that is new.
_SPECIAL_STARTS = (*_HEADER_STARTS, b"DC", b"DH", b"DB")
_length_at = struct.Struct("!I").unpack_from


class Headers(NamedTuple):
    lines: bytes  # as in a message
    names: bytes  # each followed by NUL


class PacketReader:
    def __init__(self) -> None:
        self.unfinished = bytearray()
        self._needed = 0
        self.adds_space = True  # after a header's colon, where the MTA has taken one away

    def feed(self, data: bytes) -> list[bytes | Headers]:
        """The packets that are now whole, each led by its command. Needless macros are left out."""
        if self.unfinished:
            self.unfinished += data
            if len(self.unfinished) < self._needed:
                return []
            data = bytes(self.unfinished)
        packets: list[bytes | Headers] = []
        start, size, self._needed = 0, len(data), 4
        while start + 4 <= size:
            (length,) = _length_at(data, start)
            if not 0 < length <= MAX_PACKET:
                raise ProtocolError(f"a packet of {length} bytes")
            end = start + 4 + length
            if end > size:
                self._needed = end - start
                break
            packet = data[start + 4 : end]
            if not packet.startswith(_SPECIAL_STARTS):
                packets.append(packet)
            elif packet.startswith(_HEADER_STARTS):
                headers, end = _run_of_headers(data, start, self.adds_space)
                if end == start:
                    raise ProtocolError("a malformed header")
                if headers.names:
                    packets.append(headers)
            start = end
        self.unfinished[:] = data[start:]
        return packets


def _run_of_headers(data: bytes, start: int, adds_space: bool) -> tuple[Headers, int]:
    room = len(data) - start
    out = np.empty(2 * room, np.uint8)
    end, lines, names = _gather(np.frombuffer(data, np.uint8), start, out, int(adds_space))
    return Headers(bytes(out.data[:lines]), bytes(out.data[room:names])), end


@jit_lean
def _gather(data: Bytes, at: int, out: Bytes, spaces: int) -> tuple[int, int, int]:
    """Write lines to the first half of `out`, and names to the second; where all three end.

    It stops before the first packet that is not a whole, sound header or a header's macros.
    """
    lines, names = 0, len(out) // 2
    while at + 4 < len(data):
        length = 0
        for byte in data[at : at + 4]:
            length = length << 8 | byte
        packet = data[at + 4 : at + 4 + length]
        if length < 2 or length > min(MAX_PACKET, len(packet)):
            break
        if packet[0] == HEADER:
            nuls = 0
            for i in range(length):
                nuls += packet[i] == 0
            if nuls != 2 or packet[-1]:
                break
            colon = 0
            while packet[1 + colon]:
                out[lines + colon] = out[names + colon] = packet[1 + colon]
                colon += 1
            out[names + colon], out[lines + colon], out[lines + colon + 1] = 0, _COLON, _SPACE
            value, line = packet[colon + 2 : -1], out[lines + colon + 1 + spaces :]
            for i in range(len(value)):
                line[i] = value[i]
            line[len(value)], line[len(value) + 1] = _CR, _LF
            lines, names = lines + length + spaces, names + colon + 1
        elif packet[0] != MACROS or packet[1] != HEADER:
            break
        at += 4 + length
    return at, lines, names


_run_of_headers(b"", 0, True)  # loads the compiled code before the first message
