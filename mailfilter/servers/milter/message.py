"""Put a message together from the pieces in which an MTA hands it to a milter."""

from mailfilter.mail.stamp import Raw, reserved_among, results_among
from mailfilter.servers.milter.wire import ProtocolError
from mailfilter.servers.spooling import Spool

# Postfix reads the header from its top for each deletion, so their cost to it is quadratic.
_MOST_BYTES_REREAD = 100_000_000
_MAX_RECIPIENTS = 10_000
_RESULTS = b"authentication-results"


class Transaction:
    def __init__(self) -> None:
        self.sender = self.login = self.queue_id = ""
        self.recipients: list[str] = []
        self.absorbed: list[bytes] = []  # recipients to remove, spelled as the MTA did
        # Headers that only we may write, each with its number among those of its name.
        self.forged: list[tuple[bytes, int]] = []
        self._counts: dict[bytes, int] = {}
        self._forgeries = self._header_bytes = 0
        self._spool = Spool()
        self._in_body = False

    @property
    def can_be_cleaned(self) -> bool:
        """Whether the MTA can delete every forged header in good time."""
        return self._forgeries * self._header_bytes <= _MOST_BYTES_REREAD

    def add_recipient(self, recipient: str) -> None:
        if len(self.recipients) >= _MAX_RECIPIENTS:
            raise ProtocolError(f"over {_MAX_RECIPIENTS} recipients")
        self.recipients.append(recipient)

    def add_headers(self, lines: bytes, names: bytes, checker: str) -> None:
        """`checker` is the name in which we write Authentication-Results, or ''."""
        if self._in_body:
            raise ProtocolError("a misplaced header")
        self._spool.write(lines)
        self._header_bytes = self._spool.size
        for name in reserved_among(names):
            self._count(name.lower(), is_forged=True)
        if checker and _RESULTS in names.lower():
            for is_forged in results_among(lines, checker):
                self._count(_RESULTS, is_forged)

    def add_body(self, chunk: bytes) -> None:
        if not self._in_body:
            self._in_body = True
            self._spool.write(b"\r\n")
        self._spool.write(chunk)

    def content(self) -> Raw:
        """Raises OSError if the disk was full."""
        with self._spool:
            return self._spool.content()

    def _count(self, name: bytes, is_forged: bool) -> None:
        self._forgeries += is_forged
        if self.can_be_cleaned:
            self._counts[name] = self._counts.get(name, 0) + 1
            if is_forged:
                self.forged.append((name, self._counts[name]))
