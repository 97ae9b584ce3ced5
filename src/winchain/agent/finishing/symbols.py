"""Finds the PDB files that belong to some binaries, wherever the linker left them."""

from __future__ import annotations

import mmap
import shutil
from collections.abc import Iterable
from pathlib import Path

from winchain.agent.finishing import pe
from winchain.files import traversal


def belongs_to(pdb: Path, link: pe.PdbLink) -> bool:
    """Many files may have its name, and only one the identifier of that link."""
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
