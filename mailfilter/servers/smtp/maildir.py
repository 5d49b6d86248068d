"""A Maildir as the next hop: one file for all recipients, on disk before we say 250."""

import asyncio
import os
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

from mailfilter.errors import SettingsError
from mailfilter.servers.smtp.access import Origin
from mailfilter.service.scanning.replies import NextHopDown


class MaildirHop:
    """It has no state between commands, so it serves as its own Handover."""

    knows_client = False

    def __init__(self, folder: Path, size_limit: int) -> None:
        self._folder = folder
        self._extensions = dict.fromkeys(("8BITMIME", "SMTPUTF8", "ENHANCEDSTATUSCODES"), "")
        self._extensions["SIZE"] = str(size_limit)
        try:
            for name in ("", "tmp", "new", "cur"):
                (folder / name).mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SettingsError(f"cannot make the Maildir {folder}: {error.strerror}") from None

    async def extensions(self) -> Mapping[str, str]:
        return self._extensions

    def delivery(self, origin: Origin) -> Self:
        return self

    async def mail(self, command: str) -> str:
        return "250 2.1.0 Ok"

    async def rcpt(self, command: str) -> str:
        return "250 2.1.5 Ok"

    async def send(self, recipients: Sequence[str], chunks: Iterable[bytes]) -> list[str]:
        name = f"{time.time():.0f}.P{os.getpid()}R{secrets.token_hex(8)}.mailfilter"
        try:
            await asyncio.to_thread(self._store, name, chunks)
        except OSError as error:
            raise NextHopDown(f"Maildir {self._folder}: {error.strerror}") from None
        return [f"250 2.0.0 Stored as {name}"] * len(recipients)

    def close(self) -> None:
        pass

    def _store(self, name: str, chunks: Iterable[bytes]) -> None:
        # mailbox.Maildir would rewrite line ends, and does not sync the folder.
        draft = self._folder / "tmp" / name
        try:
            draft.touch(0o600, exist_ok=False)
            with draft.open("wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            draft.rename(self._folder / "new" / name)
        finally:
            draft.unlink(missing_ok=True)
        folder = os.open(self._folder / "new", os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
