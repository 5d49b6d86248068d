"""Tell Dovecot's Sieve, at delivery, one user's own verdict on a message.

contrib/dovecot/mailfilter-verdict sends the login and the stamped id, verdict and action, each
ended by NUL. The answer is `VERDICT|X-SPAM-STATUS`, or nothing if the stamp should stand.

Dovecot asks under the account that owns the mailbox, so every account may connect. As in the
spool, the account decides for whom it may speak. Nothing can be taught here.
"""

import logging
import socket
import struct

from mailfilter.errors import SettingsError
from mailfilter.servers.conversation import Conversation
from mailfilter.servers.listening import Gate, Listener
from mailfilter.service.scanning.delivery import Stamp, verdict_at_delivery
from mailfilter.service.scanning.headers import spam_status
from mailfilter.service.scanning.scanner import Scanner
from mailfilter.service.users import vouched_user

_WORDS = 1 + len(Stamp._fields)
_MAX_QUESTION_BYTES = 1024
_PATIENCE_SECONDS = 2
_CREDENTIALS = struct.Struct("iII")  # process, user and group

_log = logging.getLogger(__name__)


async def start_sieve(sock: socket.socket, scanner: Scanner) -> Listener:
    if sock.family != socket.AF_UNIX:
        raise SettingsError("sieve must be unix:PATH, as only such a socket tells who is asking")
    gate = Gate(lambda: scanner.settings, patience=_PATIENCE_SECONDS)
    await gate.open(sock, lambda: Sieve(gate, scanner))
    return gate


class Sieve(Conversation):
    position = "sieve"
    _question = b""

    def data_received(self, data: bytes) -> None:
        self._question += data
        if len(self._question) > _MAX_QUESTION_BYTES:
            self.drop("its question is too long")
        elif self._question.count(0) >= _WORDS:
            self.transport.pause_reading()
            login, *stamp = self._question.decode(errors="replace").split("\0")[:_WORDS]
            self.begin(self._answer(login, Stamp(*stamp)))

    async def _answer(self, login: str, stamp: Stamp) -> None:
        try:
            user = vouched_user(login, self._account(), self.scanner.settings)
            if user and (own := await verdict_at_delivery(self.scanner, stamp, user)):
                self.write(f"{own.name}|{spam_status(*own)}".encode())
        except Exception as error:
            _log.warning("a message keeps its verdict at delivery: %r", str(error))
        self.transport.close()

    def _account(self) -> int:
        sock = self.transport.get_extra_info("socket")
        packed = sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        return int(_CREDENTIALS.unpack(packed)[1])
