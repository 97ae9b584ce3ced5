"""Prepares a host that has PowerShell: its facts, and what it needs before it can run a job."""

import base64
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

from winchain import store, terminal
from winchain.components.facts import MachineFacts
from winchain.config.pins import File, Pin, digest
from winchain.files.manifests import sha256_of
from winchain.quoting import powershell_text
from winchain.store import places, trees
from winchain.store.tools import ToolInstall
from winchain.targets.installing import descriptions, facts
from winchain.targets.remote.transport import Transport, blocks_of, request_line
from winchain.toolchain.description import Machines

# Reads a script from the first line of its input, which has no limit of 8,191 characters.
# Progress is turned off before any module loads: 5.1 would write it to standard error, as XML.
_LOADER = (
    "$ProgressPreference='SilentlyContinue';$ErrorActionPreference='Stop';"
    "try{$i=<input>;$m=New-Object IO.MemoryStream;"
    "while(($b=$i.ReadByte()) -gt 10){$m.WriteByte($b)};"
    "$r=[Text.Encoding]::UTF8.GetString($m.ToArray())|ConvertFrom-Json;"
    "& ([ScriptBlock]::Create($r.script)) $r.given $i}"
    "catch{$e=$_.Exception.GetBaseException();$t=[Text.Encoding]::UTF8.GetBytes($e.GetType().Name+': '+$e.Message);"
    "$o=[Console]::OpenStandardError();$o.Write($t,0,$t.Length);exit 1}"
    "finally{if($i){$i.Dispose()}}"
)
_STANDARD_INPUT = "[Console]::OpenStandardInput()"
_UPLOADED_INPUT = "[IO.FileStream]::new(({}),'Open','Read','None',65536,[IO.FileOptions]::DeleteOnClose)"
# Writes the files that follow the request, each under its name only when it is whole.
# An equal file stays, because another run may be reading it, and Move-Item deletes before it moves.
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
    try { [IO.File]::Move("$path.$PID", $path) }
    catch {
        if ((Get-FileHash -LiteralPath $path).Hash -eq $file.sha256) { [IO.File]::Delete("$path.$PID") }
        else { Move-Item -LiteralPath "$path.$PID" -Destination $path -Force }
    }
}
"""
_INSTALL = """
param($given)
$words = @($given.argv | Select-Object -Skip 1)
Set-Location -LiteralPath $given.root
& $given.argv[0] @words
exit $LASTEXITCODE
"""


def _loader(source: str) -> list[str]:
    encoded = base64.b64encode(_LOADER.replace("<input>", source).encode("utf-16-le")).decode()
    return ["powershell", "-NoProfile", "-NonInteractive", "-InputFormat", "None", "-EncodedCommand", encoded]


class WithPowerShell:
    downloads_itself = True  # all but Python, with install.ps1

    def __init__(self, transport: Transport) -> None:
        self.transport = transport

    def _run(self, script: str, given: Mapping[str, object], content: Callable[[], Iterable[bytes]] = tuple) -> bytes:
        request = request_line(script=script, given=given)
        code, errors, output = self.transport.with_retries(lambda: self._attempt(chain([request], content())))
        if code not in (0, descriptions.RESTART):
            terminal.to_screen(output)
            self.transport.check(code, errors)
        return output

    def _attempt(self, blocks: Iterable[bytes]) -> tuple[int, str, bytes]:
        if not self.transport.uploads:
            return self.transport.output(_loader(_STANDARD_INPUT), blocks)
        path = self.transport.upload(blocks)
        return self.transport.output(_loader(_UPLOADED_INPUT.format(powershell_text(path))), ())

    def facts(self, everything: bool) -> MachineFacts:
        return facts.from_json(self._run(facts.script(), {"root": self.transport.host.root, "everything": everything}))

    def place(self, there: MachineFacts, made: Mapping[str, bytes], stored: Mapping[str, Path] = {}) -> None:
        """Put files below the host's root. They are given by their content, or by their path on this machine."""
        with tempfile.TemporaryDirectory() as folder:
            for name, content in made.items():
                Path(folder, name).write_bytes(content)
            files = {name: Path(folder, name) for name in made} | dict(stored)
            listed = [
                {"path": name, "size": path.stat().st_size, "sha256": sha256_of(path)} for name, path in files.items()
            ]
            given = {"root": there.root, "files": listed}
            self._run(_RECEIVE, given, lambda: chain.from_iterable(map(blocks_of, files.values())))

    def install_from_store(
        self, there: MachineFacts, install: ToolInstall, pins: Mapping[str, Pin], machines: Machines, offline: bool
    ) -> None:
        """Install a component on the host, from this machine's store."""
        if not install.tree:
            self._install(there, install, store.downloads.fetch(install.files, offline), pins, machines, offline)
            return
        trees.verify(install.tree, install.name)
        with tempfile.TemporaryDirectory(dir=places.cache()) as folder:
            packed = trees.pack(install.tree, Path(folder, f"{install.name}.zip"), install.renames)
            file = File(url=packed.as_uri(), sha256=sha256_of(packed))
            self._install(there, replace(install, files=(file,)), [packed], pins, machines, offline)

    def _install(
        self,
        there: MachineFacts,
        install: ToolInstall,
        paths: list[Path],
        pins: Mapping[str, Pin],
        machines: Machines,
        offline: bool,
    ) -> None:
        unpackers = []
        if install.kind == "conda" and machines.on_windows:
            unpackers = [descriptions.MICROMAMBA, *([] if there.vc_runtime else [descriptions.VC_RUNTIME])]
        files, paths = [*install.files, *unpackers], [*paths, *store.downloads.fetch(unpackers, offline)]
        script, description = descriptions.script(), descriptions.of_install(install, pins, machines)
        made = {f"install-{digest(script)}.ps1": script.encode(), f"{install.folder}.json": description.encode()}
        names = (f"downloads/{(file.sha256 or '')[:16]}/{file.filename}" for file in files)
        self.place(there, made, dict(zip(names, paths, strict=True)))
        terminal.to_screen(
            self._run(_INSTALL, {"root": there.root, "argv": descriptions.command(there.powershell, *made)})
        )
