"""Moves the debug symbols of a folder's binaries to another folder."""

import mmap
import os
import shutil
import subprocess
from pathlib import Path

from winchain.agent.finishing import elf, pe, symbols
from winchain.agent.runner import machine
from winchain.agent.runner.environment import Shell
from winchain.components import toolchain
from winchain.errors import Failed
from winchain.lock.workspace import Selection
from winchain.recipes.reproducible import DATE
from winchain.releasing.archives import files_in
from winchain.store import tools
from winchain.terminal import warn


def _place(path: Path, folder: Path, into: Path, name: str) -> Path:
    target = into / path.parent.relative_to(folder) / name
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def take_files(folder: Path, collected: list[Path], into: Path) -> None:
    """Take the files of symbols that were installed, and those that the build kept beside its results."""
    for path in files_in(folder):
        if path.suffix.lower() == ".pdb":
            shutil.move(path, _place(path, folder, into, path.name))
        elif path.suffix.lower() in pe.SUFFIXES and (link := pe.pdb_link(path)):
            for pdb in (pdb for pdb in collected if symbols.belongs_to(pdb, link)):
                shutil.copyfile(pdb, _place(path, folder, into, pdb.name))
        for debug in collected:
            if debug.as_posix().endswith(f"/{path.relative_to(folder).as_posix()}.debug"):
                shutil.copyfile(debug, _place(path, folder, into, debug.name))


def _has_symbols_from(path: Path, gcc: str) -> bool:
    """Return whether a binary has symbols from this GCC, which names itself in them.

    Other makers' libraries stay as they are.
    """
    is_pe = path.suffix.lower() in pe.SUFFIXES
    if path.is_symlink() or not (pe.has_symbol_table(path) if is_pe else elf.is_binary(path)):
        return False
    if pe.has_appended_data(path) if is_pe else elf.appended_data(path):  # objcopy would drop that
        return False
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(f") {gcc}".encode()) >= 0 and (is_pe or content.find(b"\0.symtab\0") >= 0)


def _objcopy(selection: Selection, offline: bool) -> Path | None:
    """Return the locked objcopy, or None if it does not run on this machine."""
    platform, pin = machine.platform(), selection.pins["gcc"]
    if not pin.files_for(platform):
        return None
    machines = toolchain.machines(selection.toolchain, platform)
    (install,) = toolchain.installs({"gcc": pin}, machines)
    folder = toolchain.provided({"gcc": pin}, machines).environment.places["binutils"]
    found = shutil.which("objcopy", path=Shell({"gcc": tools.ensure(install, offline).as_posix()}).expand(folder))
    return Path(found) if found else None


def _run(objcopy: Path, *words: str | Path) -> None:
    env = {**os.environ, "SOURCE_DATE_EPOCH": DATE}
    done = subprocess.run([objcopy, *words], env=env, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise Failed(f"objcopy failed: {done.stderr.strip()}", "Package on the kind of machine that built the result.")


def split_off(folder: Path, selection: Selection, into: Path, offline: bool) -> None:
    """Move the symbols that GCC has left in the folder's binaries."""
    if "gcc" not in selection.pins:
        return
    binaries = [path for path in files_in(folder) if _has_symbols_from(path, selection.pins["gcc"].version)]
    if not binaries:
        return
    objcopy = _objcopy(selection, offline)
    if not objcopy:
        warn("The locked GCC does not run on this machine, so the binaries keep their symbols.")
        return
    for path in binaries:
        debug = _place(path, folder, into, f"{path.name}.debug")
        for words in symbols.splitting(path, debug):
            _run(objcopy, *words)
