"""OpenSSH's client as a transport. The user's keys, agent, jump hosts and known hosts apply as they do to `ssh`."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO

from winchain.errors import Refused, WinchainError
from winchain.quoting import cmd_text, powershell_text
from winchain.targets.remote import sftp
from winchain.targets.remote.silence import SilenceTimer
from winchain.targets.remote.transport import ConnectionBroken, Transport, Write

_OPTIONS = {
    "BatchMode": "yes",
    "StrictHostKeyChecking": "yes",
    "ConnectTimeout": "20",
    "ServerAliveInterval": "15",
    "ClearAllForwardings": "yes",
    "RemoteCommand": "none",
}
_OWN_FAILURE = 255  # ssh's exit code, when it is not the command's
_MARK = "winchain-begins"  # what comes before it is a profile's or a banner's
_LONGEST_SOCKET = 80  # ssh adds 17 characters, and macOS allows 104


def _for_sh(argv: list[str], folder: str | None) -> str:
    return f"echo {_MARK} && cd {shlex.quote(folder or '.')} && exec {shlex.join(argv)}"


def _for_cmd(argv: list[str], folder: str | None) -> str:
    return f"echo {_MARK}&& cd /d {cmd_text(folder or '.')}&& {' '.join(map(cmd_text, argv))}"


def _for_powershell(argv: list[str], folder: str | None) -> str:
    """Return a command for PowerShell.

    The program ends its statement, and so gets the shell's own input and output, byte for byte.
    """
    program = "(Get-Process -Id $PID).Path" if argv[0] == "powershell" else f"({powershell_text('./' + argv[0])})"
    words = " ".join(f"({powershell_text(word)})" for word in argv[1:])
    enter = f"Set-Location -LiteralPath ({powershell_text(folder or '.')})"
    return f"$ErrorActionPreference = 'Stop'; echo {_MARK}; {enter}; & {program} {words}; exit $LASTEXITCODE"


class Ssh(Transport):
    # Windows PowerShell 5.1 can wait for ever on the pipe that OpenSSH for Windows gives it (PowerShell/Win32-OpenSSH#1314).
    uploads = True
    _sockets: Path | None = None

    @cached_property
    def _options(self) -> list[str]:
        """Return the options that ssh and sftp both take."""
        options = [f"-o{name}={value}" for name, value in _OPTIONS.items()]
        if self.host.ssh_config:
            path = self.root / Path(self.host.ssh_config).expanduser()
            if not path.is_file():
                raise (self.host.place / "ssh-config").refuse(f"{path} is not a file.", "Correct the path.")
            options += ["-F", str(path.absolute())]
        return options

    @cached_property
    def _argv(self) -> list[str]:
        """Return ssh's command line, without the address and the remote command."""
        program = shutil.which("ssh")
        if not program:
            raise Refused(f"{self.name} is an SSH host, and there is no ssh on PATH.", "Install OpenSSH's client.")
        return [program, "-T", *self._options, *(("-l", self.host.user) if self.host.user else ())]

    @cached_property
    def _sftp(self) -> sftp.Sftp:
        return sftp.Sftp(self.name, lambda: self._execute(f"echo {_MARK}", (), io.BytesIO().write))

    def upload(self, blocks: Iterable[bytes]) -> str:
        quoted_user = self.user().replace("\\", "\\\\")  # ssh reads an option like a line of its configuration
        options = [*self._options, *self._sharing(), "-S", self._argv[0], f'-oUser="{quoted_user}"']
        try:
            path = self._sftp.send(options, self._address, blocks)
        except sftp.ConnectionLost as lost:
            raise self._explain(str(lost)) from None
        self.answered()
        return path

    @property
    def _address(self) -> str:
        address = self.host.ssh or ""
        return f"ssh://{address}" if re.fullmatch(r"[^:]+:\d+", address) else address

    @cached_property
    def _settings(self) -> dict[str, str]:
        argv = [*self._argv, "-G", "--", self._address]
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode:
            raise Refused(f"ssh cannot read its settings for {self.name}: {done.stderr.strip()}", "Correct them.")
        return {key: value for key, _, value in (line.partition(" ") for line in done.stdout.splitlines())}

    def user(self) -> str:
        return self._settings["user"]

    def _sharing(self) -> list[str]:
        """Return the options that send all commands over one connection, unless the user has their own, or this is
        Windows, which cannot.
        """
        if sys.platform == "win32" or "controlpath" in self._settings:
            return []
        self._sockets = self._sockets or Path(tempfile.mkdtemp(prefix="winchain-"))
        if not re.fullmatch(rf"[\w/.-]{{1,{_LONGEST_SOCKET}}}", socket := str(self._sockets / "s")):
            return []
        return ["-oControlMaster=auto", "-oControlPersist=30", f"-oControlPath={socket}"]

    def close(self) -> None:
        if self._sockets:
            if any(self._sockets.iterdir()):
                argv = [*self._argv, *self._sharing(), "-O", "exit", "--", self._address]
                subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False)
            shutil.rmtree(self._sockets, ignore_errors=True)
            self._sockets = None

    @cached_property
    def _command_writer(self) -> Callable[[list[str], str | None], str]:
        """Return the function that writes a command for the host's shell.

        Only cmd expands %OS%, and only PowerShell echoes each word on a line.
        """
        said: list[bytes] = []
        code, errors = self.with_retries(lambda: self._execute(f"echo {_MARK} %OS% end", (), said.append, marked=False))
        for pattern, spell in ((r" %OS% end", _for_sh), (r" \w+ end", _for_cmd), (r"\s+%OS%\s+end", _for_powershell)):
            if re.search(_MARK + pattern, b"".join(said).decode(errors="replace")):
                return spell
        raise Refused(
            f"{self.name} does not run commands: echo ended with exit code {code}. {errors}",
            "Give the account sh, cmd or PowerShell as its shell, and no forced command.",
        )

    def has_powershell(self) -> bool:
        return self._command_writer is not _for_sh

    def run(self, argv: list[str], folder: str | None, blocks: Iterable[bytes], write: Write) -> tuple[int, str]:
        return self._execute(self._command_writer(argv, folder), blocks, write)

    def _execute(self, command: str, blocks: Iterable[bytes], write: Write, marked: bool = True) -> tuple[int, str]:
        argv = [*self._argv, *self._sharing(), "--", self._address, command]
        with tempfile.TemporaryFile() as errors, ThreadPoolExecutor(2) as helpers:
            # In a session of its own, so that not even a jump host's ssh can ask at the terminal.
            process = subprocess.Popen(
                argv,
                2**20,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
                pipesize=2**20,
            )
            assert process.stdin and process.stdout
            silence = SilenceTimer(self.name)
            fed = helpers.submit(_feed, process.stdin, blocks, silence)
            gave_up = helpers.submit(_watch, process, errors, silence, ended := threading.Event())
            try:
                while marked and (line := process.stdout.readline()) and not line.rstrip().endswith(_MARK.encode()):
                    pass
                while block := process.stdout.read1(2**20):  # type: ignore[attr-defined]
                    write(block)
                    silence.end()
                    self.answered()
                code = process.wait()
            finally:
                ended.set()
                process.kill()
                process.wait()
                process.stdout.close()
            fed.result()
            if gave_up.result():
                raise silence.failure()
            errors.seek(0)
            said = errors.read()[-4000:].decode(errors="replace").strip()
        if code == _OWN_FAILURE or code < 0:
            raise self._explain(said)
        self.answered()
        return code, said

    def _explain(self, said: str) -> WinchainError:
        where, lines = f"{self.name} ({self.host.ssh})", said.splitlines() or ["ssh was ended"]
        by_hand = f"`ssh {f'-F {self.host.ssh_config} ' if self.host.ssh_config else ''}{self._address}`"
        changed = re.search(r"Host key for .* has changed|REMOTE HOST IDENTIFICATION HAS CHANGED", said)
        if changed:
            return Refused(
                f"The host key of {where} has changed, or that of a jump host has. ({changed[0]})",
                f"Ask its administrator why. If the new key is right, {by_hand} says how to replace the old one.",
            )
        if "Host key verification failed" in said:
            return Refused(
                f"The host key of {where} is unknown, or that of a jump host is.",
                f"Connect once with {by_hand}, and check the fingerprint before you accept it.",
            )
        denied = re.search(r".*Permission denied \(.*|.*Too many authentication failures.*", said)
        if denied:
            return Refused(
                f"{where} did not accept a key: {denied[0].strip()}",
                f"winchain asks for no password. Add your key with `ssh-add`, until {by_hand} asks for none either.",
            )
        cause = lines[-1].strip().rstrip(".")
        if self._last_answer:
            return self.broke(where, cause)
        return ConnectionBroken(
            f"No SSH server answers at {where}: {cause}.", f"Check the name and the firewall with {by_hand}."
        )


def _watch(process: subprocess.Popen[bytes], errors: IO[bytes], silence: SilenceTimer, ended: threading.Event) -> bool:
    """End a command that is silent for too long, and return whether that happened.

    Heartbeats come on standard error.
    """
    size = 0
    while not ended.wait(0.5):
        if size != (size := os.fstat(errors.fileno()).st_size):
            silence.end()
        if silence.is_too_long:
            process.kill()
            return True
    return False


def _feed(stream: IO[bytes], blocks: Iterable[bytes], silence: SilenceTimer) -> None:
    """Write a command's input. If the command ends before its input does, its exit code says why."""
    try:
        for block in blocks:
            try:
                stream.write(block)
                silence.end()
            except OSError:
                return
    finally:
        with suppress(OSError):
            stream.close()
