"""Sends one file to the login folder of an SSH host, with OpenSSH's sftp."""

import re
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from winchain.errors import Failed, Refused
from winchain.targets.remote.silence import SilenceTimer

_SLOWEST = 20_000  # bytes in a second. sftp tells a script nothing of its progress, so the time is limited as a whole


class ConnectionLost(Exception):
    """Says that the connection was lost, in ssh's own words."""


def _destination(address: str) -> str:
    """Return the address in sftp's form. It would take whatever follows a colon for a path."""
    if address.startswith("ssh://"):
        return address.replace("ssh://", "sftp://", 1)
    user, at, host = address.rpartition("@")
    return f"{user}{at}[{host}]" if ":" in host else address


def _folder_in(said: bytes) -> str | None:
    """Return the login folder in sftp's output.

    OpenSSH for Windows writes /C:/Users/me, and characters outside the locale come in octal.
    """
    found = re.search(rb"Remote working directory: /(?=[A-Za-z]:)|Remote working directory: ", said)
    if not found:
        return None
    line = said[found.end() :].splitlines()[0]
    return re.sub(rb"\\([0-3][0-7]{2})", lambda octal: bytes([int(octal[1], 8)]), line).decode(errors="replace")


class Sftp:
    def __init__(self, host: str, check_connection: Callable[[], object]) -> None:
        """`check_connection` raises an error unless the host runs a command. That tells a broken network from broken SFTP."""
        self.host = host
        self._check_connection = check_connection
        self._unfinished: list[str] = []

    def send(self, options: Sequence[str], address: str, blocks: Iterable[bytes]) -> str:
        """Upload a file, and return its path on the host. What an earlier attempt left there is removed."""
        program = shutil.which("sftp")
        if not program:
            raise Refused(f"{self.host} gets files by SFTP, and there is no sftp on PATH.", "Install OpenSSH's client.")
        name = f"winchain-{secrets.token_hex(8)}.in"
        batch = "".join(f"-rm {old}\n" for old in self._unfinished) + f"pwd\nput {name}\n"
        self._unfinished.append(name)
        with tempfile.TemporaryDirectory() as folder:
            with Path(folder, name).open("wb") as stream:
                stream.writelines(blocks)
            Path(folder, "batch").write_bytes(batch.encode())
            words = [*options, "-b", "batch", "--", _destination(address)]
            code, said, errors = self._run([program, *words], folder, name)
            if not _folder_in(said):  # a shared connection does not pass on why a session was refused
                self._check_connection()
                code, said, errors = self._run([program, "-oControlPath=none", *words], folder, name)
        there = _folder_in(said)
        if not code and there:
            self._unfinished.clear()
            return f"{there.rstrip('/')}/{name}"
        if not there:
            self._check_connection()
            raise Refused(
                f"{self.host} has no working SFTP: {errors}",
                "Give its sshd_config the line `Subsystem sftp sftp-server.exe`, and keep the shell's profile silent.",
            )
        if re.search(r"^(dest open|write remote|remote open|Couldn't write)", errors, re.M):
            raise Failed(
                f"Cannot write to {there} on {self.host}: {errors}", "Check that folder's rights and free disk."
            )
        raise ConnectionLost(errors)

    def _run(self, argv: list[str], folder: str, name: str) -> tuple[int, bytes, str]:
        """Run sftp, and return its exit code and output.

        That goes into files, because a shared connection would keep a pipe open.
        """
        silence = SilenceTimer(self.host)
        limit = silence.limit + Path(folder, name).stat().st_size / _SLOWEST
        with tempfile.TemporaryFile() as said, tempfile.TemporaryFile() as errors:
            try:
                code = subprocess.call(
                    argv,
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=said,
                    stderr=errors,
                    timeout=limit,
                    start_new_session=True,
                )
            except subprocess.TimeoutExpired:
                raise silence.failure() from None
            said.seek(0)
            errors.seek(0)
            return code, said.read(), errors.read()[-4000:].decode(errors="replace").strip()
