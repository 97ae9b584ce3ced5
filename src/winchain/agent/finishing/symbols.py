"""Debug symbols: finds the PDB files that belong to some binaries, and takes GCC's out of a binary."""

from __future__ import annotations

import mmap
import shutil
from collections.abc import Iterable
from pathlib import Path

from winchain.agent.finishing import pe
from winchain.files import traversal
from winchain.files.disk import holds


def belongs_to(pdb: Path, link: pe.PdbLink) -> bool:
    """Return whether this PDB is the one that a binary names.

    Many may have its name, but only one has its identifier.
    """
    if pdb.name.lower() != link.name.lower() or not pdb.stat().st_size:
        return False
    with pdb.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(link.guid) >= 0


def collect(binaries: Iterable[Path], build_folders: Iterable[Path], into: Path) -> None:
    """Copy each into a folder named for its identifier, because two programs may have one name."""
    binaries = [path for path in binaries if path.suffix.lower() in pe.SUFFIXES and path.is_file()]
    links = list(filter(None, map(pe.pdb_link, binaries)))
    found = [pdb for folder in build_folders for pdb in traversal.files(folder, ".pdb")] if links else []
    for link in links:
        pdb = next((pdb for pdb in found if belongs_to(pdb, link)), None)
        if pdb:
            (into / link.guid.hex()).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(pdb, into / link.guid.hex() / pdb.name)


def has_dwarf(path: Path) -> bool:
    return holds(path, [b"\0.debug_info\0"], starts=(b"MZ", b"\x7fELF"))


def splitting(binary: Path, debug: Path) -> list[list[str]]:
    """Return the arguments of the calls of objcopy that move a binary's symbols into another file.

    https://sourceware.org/gdb/current/onlinedocs/gdb.html/Separate-Debug-Files.html
    """
    return [
        ["--only-keep-debug", str(binary), str(debug)],
        ["--strip-all", f"--add-gnu-debuglink={debug}", str(binary)],
    ]
