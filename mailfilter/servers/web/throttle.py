"""Limit how many tokens a client may try. Each worker counts for itself."""

import math
from time import monotonic

_WINDOW_SECONDS = 60
_GUESSES_A_CLIENT = 10
_GUESSES_IN_ALL = 1000  # for a guesser with many addresses, and to bound the memory


class Throttle:
    """The same wrong token counts once, so that a script with a stale one locks nobody out."""

    def __init__(self) -> None:
        self._guesses: dict[tuple[str, str], float] = {}  # by client and guess, oldest first

    def note_wrong(self, client: str, guess: str) -> None:
        self._guesses.setdefault((client, guess), monotonic())

    def seconds_to_wait(self, client: str) -> int:
        start = monotonic() - _WINDOW_SECONDS
        self._guesses = {key: at for key, at in self._guesses.items() if at > start}
        own = [at for (who, _), at in self._guesses.items() if who == client]
        for times, most in ((own, _GUESSES_A_CLIENT), (self._guesses.values(), _GUESSES_IN_ALL)):
            if len(times) >= most:
                return math.ceil(min(times) - start)
        return 0
