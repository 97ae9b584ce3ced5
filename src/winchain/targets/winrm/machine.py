"""What winchain asks of a host. PowerShell serves until the locked Python is there, and then the runner."""

import gzip
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from winchain import words
from winchain.config.model import Host
from winchain.errors import Failed, Refused
from winchain.installing import descriptions
from winchain.installing.facts import Facts, script
from winchain.runner import manifests, remote
from winchain.targets import shipping
from winchain.targets.winrm.connection import CHUNK, POWERSHELL, Connection, request_line

# Writes the files that follow the request, each under its name only when it is whole.
_RECEIVE = """
param($given, $stream)
$buffer = New-Object byte[] 65536
foreach ($file in $given.files) {
    $path = [IO.Path]::Combine($given.root, $file.path)
    [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($path)) | Out-Null
    $draft = [IO.File]::Create("$path.$PID")
    try {
        while ($draft.Length -lt $file.size) {
            $count = $stream.Read($buffer, 0, [Math]::Min([long]65536, $file.size - $draft.Length))
            if ($count -eq 0) { break }
            $draft.Write($buffer, 0, $count)
        }
    }
    finally { $draft.Dispose() }
    if ((Get-FileHash -LiteralPath "$path.$PID").Hash -ne $file.sha256) {
        [IO.File]::Delete("$path.$PID")
        throw "$path arrived damaged."
    }
    Move-Item -LiteralPath "$path.$PID" -Destination $path -Force
}
"""
_INSTALL = """
param($given)
$words = @($given.argv | Select-Object -Skip 1)
Set-Location -LiteralPath $given.root
& $given.argv[0] @words
exit $LASTEXITCODE
"""


def _read(path: Path, offset: int = 0) -> Iterator[bytes]:
    with path.open("rb") as stream:
        stream.seek(offset)
        while block := stream.read(CHUNK):
            yield block


class Machine:
    def __init__(self, name: str, host: Host, root: Path) -> None:
        self.name, self.host = name, host
        self.connection = Connection(name, host, root)
        self._facts: Facts | None = None
        self.python = ""  # relative to the root

    def facts(self, everything: bool = False) -> Facts:
        if everything or not self._facts:
            output: list[bytes] = []
            self._powershell(
                script(),
                {"root": self.host.root, "everything": everything},
                output.append,
                restart=output.clear,
            )
            self._facts = Facts.from_json(b"".join(output))
        return self._facts

    def _check(self, code: int, errors: str) -> None:
        if "UnauthorizedAccess" in errors or "Permission denied" in errors or "Access is denied" in errors:
            raise Refused(f"{self.name}: {errors}", 'Give the user that right, or the host another root = "...".')
        if code == remote.REFUSED:
            raise Refused(f"{self.name}: {errors}")
        if code:
            raise Failed(
                f"A command on {self.name} ended with exit code {code}. {errors}",
                "Run `invoke doctor` there.",
            )

    def _powershell(
        self,
        text: str,
        given: Mapping[str, object],
        write: Callable[[bytes], object],
        content: Callable[[], Iterable[bytes]] = tuple,
        restart: Callable[[], object] = bool,
    ) -> None:
        def attempt() -> tuple[int, str]:
            restart()
            return self.connection.run(
                POWERSHELL, None, chain([request_line(script=text, given=given)], content()), write
            )

        code, errors = self.connection.patiently(attempt)
        self._check(0 if code == descriptions.RESTART else code, errors)

    def place(self, files: Mapping[str, Path]) -> None:
        """Files below the root, before there is a Python."""
        listed = [
            {"path": name, "size": path.stat().st_size, "sha256": manifests.sha256_of(path)}
            for name, path in files.items()
        ]
        given = {"root": self.facts().root, "files": listed}
        self._powershell(_RECEIVE, given, words.to_screen, lambda: chain.from_iterable(map(_read, files.values())))

    def install(self, script_name: str, description_name: str) -> None:
        argv = descriptions.command(self.facts().powershell, script_name, description_name)
        self._powershell(_INSTALL, {"root": self.facts().root, "argv": argv}, words.to_screen)

    def _call(self, write: Callable[[bytes], object], content: Iterable[bytes] = (), **request: object) -> None:
        """One attempt."""
        program = self.python.replace("/", "\\") if self.facts().platform.startswith("win") else self.python
        blocks = chain([request_line(**request)], content)
        self._check(*self.connection.run([program, "-I", shipping.runner()[0]], self.facts().root, blocks, write))

    def _bytes(self, **request: object) -> bytes:
        output: list[bytes] = []
        self._call(output.append, **request)  # type: ignore[arg-type]
        return b"".join(output)

    def ask(self, verb: str, **request: object) -> Any:
        return json.loads(self.connection.patiently(lambda: self._bytes(do=verb, **request)))

    def manifest(self, work: str, known: Mapping[str, str]) -> Mapping[str, str]:
        packed = self.connection.patiently(
            lambda: self._bytes(do="manifest", work=work, known=manifests.fingerprint(known))
        )
        found: Mapping[str, str] | None = json.loads(gzip.decompress(packed))
        return known if found is None else found

    def upload(self, path: Path, folder: str) -> str:
        """Resumes where the host's copy ends, and returns its name there."""
        facts = {"size": path.stat().st_size, "sha256": manifests.sha256_of(path)}
        name = f"{folder}/inbox-{str(facts['sha256'])[:16]}"

        def attempt() -> bool:
            if (offset := json.loads(self._bytes(do="size", path=name, **facts))) < facts["size"]:
                self._call(bytes, _read(path, offset), do="put", path=name, offset=offset)
                return False
            return True

        if not any(self.connection.patiently(attempt) for _ in range(4)):
            raise Failed(f"The upload to {self.name} keeps arriving damaged.", "Check the host's disk.")
        return name

    def stream(self, write: Callable[[bytes], object], **request: object) -> None:
        """For `get` and `follow`: each byte is written once, however often the connection breaks."""
        offset = 0

        def counted(block: bytes) -> None:
            nonlocal offset
            write(block)
            offset += len(block)

        self.connection.patiently(lambda: self._call(counted, (), offset=offset, **request))

    def download(self, facts: Mapping[str, Any], into: Path) -> None:
        into.parent.mkdir(parents=True, exist_ok=True)
        with into.open("wb") as stream:
            self.stream(stream.write, do="get", path=facts["path"])
        if manifests.sha256_of(into) != facts["sha256"]:
            raise Failed(f"The results from {self.name} arrived damaged.", "Run the command again.")
