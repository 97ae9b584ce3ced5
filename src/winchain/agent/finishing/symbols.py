"""Finds the PDB files that belong to some binaries, wherever the linker left them."""

from __future__ import annotations

import mmap
import shutil
from pathlib import Path

from winchain.agent.finishing import pe
from winchain.files import traversal


def belongs_to(pdb: Path, link: pe.PdbLink) -> bool:
    """Many files may have its name, and only one the identifier of that link."""
    if pdb.name.lower() != link.name.lower() or not pdb.stat().st_size:
        return False
    with pdb.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(link.guid) >= 0


def collect(binaries: Path, build: Path, into: Path) -> None:
    """Each into a folder named for its identifier, because two programs may have one name."""
    found = traversal.files(build, ".pdb")
    for binary in traversal.files(binaries) if found else ():
        if binary.suffix.lower() in pe.SUFFIXES and (link := pe.pdb_link(binary)):
            pdb = next((pdb for pdb in found if belongs_to(pdb, link)), None)
            if pdb:
                (into / link.guid.hex()).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(pdb, into / link.guid.hex() / pdb.name)
