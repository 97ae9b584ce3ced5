"""Makes the import libraries that NVIDIA's wheels leave out, from the DLLs' own lists of exports."""

from __future__ import annotations

import re
import shutil
import tempfile
from pathlib import Path

from winchain.agent.finishing import pe
from winchain.agent.runner import processes
from winchain.agent.runner.environment import Shell
from winchain.errors import Refusal
from winchain.files.disk import replacing
from winchain.files.locks import FOREVER, exclusive

_VERSIONED = re.compile(r"([A-Za-z_]+?)(64)?_[\d_.]+\.dll")  # cublasLt64_13.dll is linked as cublasLt.lib


def complete(shell: Shell, dlls: Path, folder: Path) -> None:
    for dll in sorted(dlls.glob("*.dll")):
        named = _VERSIONED.fullmatch(dll.name)
        if not named:
            continue
        library = folder / f"{named[1]}.lib"
        if not library.exists():
            with exclusive(folder / ".winchain-making.lock", "", FOREVER):
                if not library.exists():
                    _make(shell, dll, library)


def _make(shell: Shell, dll: Path, library: Path) -> None:
    with tempfile.TemporaryDirectory(dir=library.parent) as draft:
        Path(draft, "exports.def").write_text("\n".join([f"LIBRARY {dll.name}", "EXPORTS", *pe.exports(dll), ""]))
        argv = ["lib", "/nologo", "/Brepro", "/machine:x64", "/def:exports.def", f"/out:{library.name}"]
        code, said = processes.output(argv, shell.env, cwd=Path(draft))
        if code != 0:
            raise Refusal(f"Cannot make {library}: {said}\nCheck the free disk, and that the folder can be written.")
        # A copy inherits the folder's rights. A moved file would keep the private ones of the temporary folder.
        with replacing(library) as copy:
            shutil.copyfile(Path(draft, library.name), copy)
