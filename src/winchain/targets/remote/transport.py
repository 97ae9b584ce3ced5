"""What the job protocol needs of a connection: to run a command, with its input and output as bytes."""

import io
import json
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from winchain.agent.jobs.main import REFUSED
from winchain.config.model import Host
from winchain.errors import Failed, Refused, Unreachable
from winchain.targets.remote.silence import seconds_from
from winchain.terminal import warn

T = TypeVar("T")
Write = Callable[[bytes], object]
PATIENCE = 1800


class ConnectionBroken(Unreachable):
    """Says that the connection failed, and may work again."""


def request_line(**request: object) -> bytes:
    return json.dumps(request, default=vars).encode() + b"\n"


def blocks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            yield block


class Transport:
    is_slow = False  # so much that compressing pays
    uploads = False  # PowerShell has to get its input as a file

    def __init__(self, name: str, host: Host, root: Path) -> None:
        self.name, self.host, self.root = name, host, root
        self._patience = seconds_from("WINCHAIN_RECONNECT_SECONDS", PATIENCE)
        self._last_answer: float | None = None

    def user(self) -> str:
        """Return the name of the account on the host."""
        raise NotImplementedError

    def has_powershell(self) -> bool:
        """Return whether the host has PowerShell. Otherwise it has a POSIX shell."""
        raise NotImplementedError

    def run(self, argv: list[str], folder: str | None, blocks: Iterable[bytes], write: Write) -> tuple[int, str]:
        """Run a command once, and return its exit code and standard error. This may raise ConnectionBroken."""
        raise NotImplementedError

    def upload(self, blocks: Iterable[bytes]) -> str:
        """Try once to make a new file on the host, and return its path. Only a transport with `uploads` can."""
        raise NotImplementedError

    def output(self, argv: list[str], blocks: Iterable[bytes]) -> tuple[int, str, bytes]:
        """Run a command like `run`, and also return its standard output."""
        said = io.BytesIO()
        return *self.run(argv, None, blocks, said.write), said.getvalue()

    def close(self) -> None:
        """Close the connection. The next command opens a new one."""
        raise NotImplementedError

    def abandon(self) -> None:
        """Drop a connection that no longer answers."""
        self.close()

    def answered(self) -> None:
        self._last_answer = time.monotonic()

    def broke(self, where: str, cause: str) -> ConnectionBroken:
        return ConnectionBroken(
            f"The connection to {where} broke: {cause}.",
            f"A job that had started keeps running. Run the command again, or see `winchain jobs --on {self.name}`.",
        )

    def with_retries(self, action: Callable[[], T]) -> T:
        """Repeat an action until the host answers again. The action must be safe to repeat."""
        wait, since = 0.0, 0.0
        while True:
            try:
                return action()
            except ConnectionBroken as error:
                # The clock starts at the first failure after an answer, so a laptop's sleep does not count.
                if self._last_answer and self._last_answer > since:
                    since, wait = time.monotonic(), 0.0
                if not self._last_answer or time.monotonic() - since > self._patience:
                    raise
                if not wait:
                    warn(f"{self.name}: {error.cause} Reconnecting.")
                self.abandon()
                time.sleep(wait)
                wait = min(max(wait * 2, 0.1), 15)

    def check(self, code: int, errors: str) -> None:
        """Raise the error that a command's exit code and messages stand for, if any."""
        if code and any(sign in errors for sign in ("UnauthorizedAccess", "Permission denied", "Access is denied")):
            raise Refused(f"{self.name}: {errors}", 'Give the user that right, or the host another root = "...".')
        if code == REFUSED:
            raise Refused(f"{self.name}: {errors}")
        if code:
            raise Failed(
                f"A command on {self.name} ended with exit code {code}. {errors}", "Run `winchain doctor` there."
            )
