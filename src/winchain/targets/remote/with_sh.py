"""Prepares a Linux host. It needs sh, tar and flock, and no network: all comes from this machine's store."""

import io
import shlex
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from winchain import store
from winchain.components.facts import MachineFacts
from winchain.config.pins import Pin
from winchain.plan import INSTALLED
from winchain.store import tools
from winchain.store.tools import ToolInstall
from winchain.targets.installing import descriptions, facts
from winchain.targets.remote.transport import Transport, blocks_of
from winchain.toolchain.description import Machines

# Unpacks its input into a draft, and runs the script that came with it. A cut-off input changes nothing.
_RECEIVE = (
    'set -e; mkdir -p "$1/tools"; cd "$1"; draft=$(mktemp -d incoming.XXXXXX); trap "rm -rf $draft" EXIT; '
    'tar -xmof - -C "$draft" || exit 1; flock tools/install.lock sh -e "$draft/run.sh" "$PWD/$draft"'
)
_INSTALL = """\
tool="$PWD/tools/"{folder}
[ -e "$tool/{mark}" ] && exit
rm -rf "$tool"
{command}
echo {version} >"$tool/{mark}"
"""
_MOVE = 'mv "$1/tool" "$tool"'
_CREATE = """\
{ echo @EXPLICIT; printf '%s\\n' "$1"/packages/*; } >"$1/packages.txt"
"$1/micromamba" create --yes --quiet --no-pyc --no-rc --offline --always-copy \\
    --root-prefix "$1/mamba" --prefix "$tool" --file "$1/packages.txt" >&2
mkdir -p "$tool/licenses"
find "$1/mamba" -type d -path '*/info/licenses' | while IFS= read -r texts; do
    cp -R "$texts" "$tool/licenses/$(basename "${texts%/info/licenses}")"
done"""


def _with_mode(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Return the member as a program if it comes from Windows, which does not record which files are programs."""
    return member.replace(mode=0o755) if sys.platform == "win32" else member


class WithSh:
    downloads_itself = False

    def __init__(self, transport: Transport) -> None:
        self.transport = transport

    def _run(self, argv: list[str], blocks: Callable[[], Iterable[bytes]]) -> bytes:
        code, errors, output = self.transport.with_retries(lambda: self.transport.output(["sh", *argv], blocks()))
        self.transport.check(code, errors)
        return output

    def facts(self, everything: bool) -> MachineFacts:
        argv = ["-s", "--", self.transport.host.root or "winchain", "everything" if everything else ""]
        return facts.from_lines(self._run(argv, lambda: [facts.script("facts.sh").encode()]))

    def _send(self, there: MachineFacts, script: str, made: Mapping[str, bytes], stored: Mapping[str, Path]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            with tarfile.open(bundle := Path(folder, "bundle.tar"), "w") as tar:
                for name, path in stored.items():
                    tar.add(path, name, filter=_with_mode)
                for name, content in {**made, "run.sh": script.encode()}.items():  # the script last
                    member = tarfile.TarInfo(name)
                    member.size, member.mode = len(content), 0o755
                    tar.addfile(member, io.BytesIO(content))
            self._run(["-c", _RECEIVE, "sh", there.root], lambda: blocks_of(bundle))

    def place(self, there: MachineFacts, made: Mapping[str, bytes]) -> None:
        """Put files into the host's root."""
        self._send(there, "".join(f'mv "$1/"{shlex.quote(name)} .\n' for name in made), made, {})

    def install_from_store(
        self, there: MachineFacts, install: ToolInstall, pins: Mapping[str, Pin], machines: Machines, offline: bool
    ) -> None:
        """Install a component on the host, from this machine's store.

        Conda packages have to be unpacked at their final path.
        """
        made = {}
        if install.kind == "conda":
            package, *paths = store.downloads.fetch(
                [descriptions.MICROMAMBA_PACKAGES[machines.platform], *install.files], offline
            )
            with tarfile.open(package) as tar:
                program = tar.extractfile("bin/micromamba")
                assert program
                made["micromamba"] = program.read()
            command, stored = _CREATE, {f"packages/{path.name}": path for path in paths}
        else:
            command, stored = _MOVE, {"tool": tools.ensure(install, offline)}
        quoted = {"folder": shlex.quote(install.folder), "version": shlex.quote(install.version)}
        self._send(there, _INSTALL.format(command=command, mark=INSTALLED, **quoted), made, stored)
