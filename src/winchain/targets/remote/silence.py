"""The limit on how long a host may say nothing. A keep-alive only shows that its server is there."""

import os
import time

from winchain.errors import Failed, Refused

VARIABLE = "WINCHAIN_SILENCE_SECONDS"
_LONGEST = 900  # unpacking a compiler on a slow disk takes minutes


def seconds_from(variable: str, default: float) -> float:
    given = os.environ.get(variable) or default
    try:
        return float(given)
    except ValueError:
        raise Refused(f"{variable} is {given!r}.", "Set it to a number, such as 600.") from None


class SilenceTimer:
    """Measures how long one command has been silent."""

    def __init__(self, host: str) -> None:
        self.host, self.limit = host, seconds_from(VARIABLE, _LONGEST)
        self.end()

    def end(self) -> None:
        self._since = time.monotonic()

    @property
    def is_too_long(self) -> bool:
        return time.monotonic() - self._since > self.limit

    @property
    def heartbeat(self) -> float:
        """Return the seconds between the signs of life that a silent command has to give."""
        return min(self.limit / 4, 15)

    def failure(self) -> Failed:
        return Failed(
            f"A command on {self.host} has neither answered nor taken input for {self.limit:g} seconds.",
            f"Look for a stuck program or a full disk there, and run this again. For a very slow host, raise {VARIABLE}.",
        )
