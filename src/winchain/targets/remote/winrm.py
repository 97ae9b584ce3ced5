"""WinRM as a transport."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import requests
from winrm import exceptions
from winrm.protocol import Protocol

from winchain.config.model import Host
from winchain.errors import Refused, WinchainError
from winchain.store.network import reason
from winchain.targets.remote import winrm_login as login
from winchain.targets.remote.silence import SilenceTimer
from winchain.targets.remote.transport import ConnectionBroken, Transport, Write

# An envelope holds 153,600 bytes. Its headers take under 2,400, and base64 makes 4 bytes of 3.
CHUNK = (153_600 - 2_400) // 4 * 3
_ACCESS_DENIED = (5, 0x80070005)
_BROKEN = (
    requests.RequestException,
    exceptions.WinRMError,
    exceptions.WinRMTransportError,
    exceptions.WinRMOperationTimeoutError,
)


class WinRM(Transport):
    is_slow = True

    def __init__(self, name: str, host: Host, root: Path) -> None:
        super().__init__(name, host, root)
        self._protocol: Protocol | None = None
        self._shells: dict[str | None, str] = {}
        self._abandoned: list[str] = []

    def user(self) -> str:
        return self.host.user or "certificate"

    def has_powershell(self) -> bool:
        return True

    def abandon(self) -> None:
        self._abandoned += self._shells.values()
        self._shells.clear()
        if self._protocol:
            self._protocol.transport.close_session()
        self._protocol = None

    def _explain(self, error: Exception) -> WinchainError:
        where, user = f"{self.name} ({login.endpoint(self.host)})", self.host.user or "the certificate"
        if isinstance(error, exceptions.InvalidCredentialsError):
            return Refused(
                f"{where} rejected the credentials of {user}.",
                f"Check the password ({login.variable(self.name)} or the keyring), and that the host allows {self.host.auth}.",
            )
        if isinstance(error, requests.exceptions.SSLError) and "CERTIFICATE_VERIFY_FAILED" in str(error).upper():
            return Refused(
                f"The certificate of {where} is not trusted, or is for another name.",
                'Give the host ca = "its-authority.pem", and use the name that is in the certificate.',
            )
        fault = isinstance(error, exceptions.WSManFaultError) and error.wsman_fault_code in _ACCESS_DENIED
        if fault or getattr(error, "code", None) == 403:
            return Refused(
                f"{user} may log in to {where}, but lacks the right to open a shell.",
                "Make the user an administrator there, or grant Read and Execute with `winrm configSDDL default`.",
            )
        cause = getattr(error, "reason", None) or reason(error)
        if self._last_answer:
            return self.broke(where, cause)
        return ConnectionBroken(
            f"No WinRM service answers at {where}: {cause}.",
            "Check the name and the firewall. On the host, `winrm quickconfig -transport:https` opens port 5986.",
        )

    def run(self, argv: list[str], folder: str | None, blocks: Iterable[bytes], write: Write) -> tuple[int, str]:
        """Run a command once. WinRM may hand `argv` to cmd.exe, so it must hold no text of the user's."""
        try:
            return self._run(argv, folder, blocks, write)
        except _BROKEN as error:
            raise self._explain(error) from None

    def _run(self, argv: list[str], folder: str | None, blocks: Iterable[bytes], write: Write) -> tuple[int, str]:
        protocol = self._protocol = self._protocol or login.client(self.name, self.host, self.root)
        if folder not in self._shells:
            self._shells[folder] = protocol.open_shell(working_directory=folder, codepage=65001)
            if not self._last_answer:
                self.answered()
            self._close(protocol, self._abandoned)
        shell = self._shells[folder]
        command = protocol.run_command(shell, argv[0], argv[1:], console_mode_stdin=False)
        refusal = self._send(protocol, shell, command, blocks)
        errors, done, silence = b"", False, SilenceTimer(self.name)
        while not done:
            if silence.is_too_long:
                with suppress(*_BROKEN):
                    protocol.cleanup_command(shell, command)
                raise silence.failure()
            try:
                output, error, code, done = protocol.get_command_output_raw(shell, command)
            except exceptions.WinRMOperationTimeoutError:  # the command was silent for 20 seconds
                if refusal:  # so it has not ended, and waits for the rest of its input
                    raise refusal from None
            else:
                write(output)
                errors = (errors + error)[-4000:]
                if output or error:
                    silence.end()
            self.answered()
        with suppress(*_BROKEN):
            protocol.cleanup_command(shell, command)
        return code, errors.decode(errors="replace").strip()

    def _send(self, protocol: Protocol, shell: str, command: str, blocks: Iterable[bytes]) -> Exception | None:
        """Send a command's input, and return the fault if the host refuses it, as it does once the command has ended
        (ansible/ansible#69595).
        """
        pending = b""
        try:
            for block in blocks:
                pending += block
                while len(pending) > CHUNK:
                    protocol.send_command_input(shell, command, pending[:CHUNK])
                    pending = pending[CHUNK:]
                    self.answered()
            protocol.send_command_input(shell, command, pending, end=True)
        except exceptions.WSManFaultError as fault:
            return fault
        return None

    def _close(self, protocol: Protocol, shells: list[str]) -> None:
        while shells:
            with suppress(*_BROKEN):
                protocol.close_shell(shells.pop(), close_session=False)

    def close(self) -> None:
        """Close the shells. A user may have only so many, and WinRM keeps a forgotten one for hours."""
        if self._protocol:
            self._close(self._protocol, list(self._shells.values()))
        self._shells.clear()
        self.abandon()
