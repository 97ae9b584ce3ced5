"""Components that need no installer, unpacked into the store."""

import os
import shutil
import stat
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from winchain import store, terminal
from winchain.config.pins import File, digest
from winchain.errors import Refused
from winchain.files import manifests, traversal
from winchain.files.disk import long_path, read_state, remove, update, write_json
from winchain.files.locks import FOREVER, exclusive
from winchain.plan import INSTALLED, Probe
from winchain.store import archives, git, places, trees

_SIZES = ".winchain-sizes.json"


@dataclass(frozen=True)
class ToolInstall:
    """How one pin gets onto a machine. Both the store and install.ps1 carry this out."""

    name: str
    version: str
    kind: Literal["conda", "archives", "files", "installer", "git"]
    files: tuple[File, ...] = ()
    renames: tuple[tuple[str, str], ...] = ()  # archives: patterns and replacements for members' names
    arguments: tuple[str, ...] = ()  # installer: its arguments; git: the address and the commit
    logs: tuple[str, ...] = ()  # installer: patterns of the logs to show on failure
    probes: tuple[Probe, ...] = ()
    displaces: str = ""  # installer: a pattern for the names of installed programs that it would remove
    commands: tuple[tuple[str, ...], ...] = ()  # run by install.ps1 afterwards
    shared: bool = False  # installer: found wherever the vendor's installer put it, whoever ran that
    layout: tuple[str, ...] = ()  # installer: the parts that it fetches, of which a mirror can hold a copy
    longest_folder: int = 0  # installer: it refuses a longer path, for itself and for that copy
    companions: tuple[str, ...] = ()  # programs that builds need, besides those that the probes run
    for_windows: bool = False  # its programs and packages are those of Windows, whichever machine unpacks them
    holds: tuple[str, ...] = ()  # archives: patterns for files without which it is not whole
    made: tuple[tuple[str, str], ...] = ()  # archives: the names and texts of files to add
    tree: trees.ToolFolder | None = None  # archives: a folder of the user's, in their place

    @property
    def folder(self) -> str:
        origins = [self.tree.digest] if self.tree else [file.sha256 or file.url for file in self.files]
        facts = [self.kind, origins, self.renames, self.arguments]
        content = digest(*facts)
        return f"{self.name}-{self.version[:16]}-{content}"

    def check_length(self, folder: str, fix: str) -> None:
        if 0 < self.longest_folder < len(folder):
            raise Refused(
                f"The installer of {self.name} takes a path of {self.longest_folder} characters at most, "
                f"and {folder} has {len(folder)}.",
                fix,
            )

    @property
    def programs(self) -> list[str]:
        """Return the programs in the component's own folder, as paths with placeholders."""
        named = [*(probe.argv[0] for probe in self.probes if probe.argv), *self.companions]
        return [path for path in named if path.startswith(f"@{{{self.name}}}/")]


def is_intact(install: ToolInstall) -> bool:
    """Return whether a component is installed, and each of its programs and libraries still has its size."""
    folder, exe = places.tools() / install.folder, ".exe" if install.for_windows or sys.platform == "win32" else ""
    named = (folder / path.partition("/")[2].replace("@{exe}", exe) for path in install.programs)
    if not ((folder / INSTALLED).exists() and all(path.is_file() for path in named)):
        return False
    base, sizes = long_path(folder), read_state(folder / _SIZES)
    try:  # pathlib would double the time
        return all(os.stat(f"{base}{os.sep}{name}").st_size == sizes[name] for name in sizes)  # noqa: PTH116
    except OSError:
        return False


def _sizes(folder: Path) -> dict[str, int]:
    """Return the sizes of the programs and libraries. Other files are left out, because every run checks these."""
    base = long_path(folder)
    found = {path: path.stat() for path in traversal.files(base) if path.is_file()}
    return {
        str(path.relative_to(base)): facts.st_size
        for path, facts in found.items()
        if facts.st_mode & stat.S_IXUSR or path.suffix in (".exe", ".dll", ".so", ".whl")
    }


def ensure(install: ToolInstall, offline: bool) -> Path:
    folder = places.tools() / install.folder
    if install.tree:
        trees.verify(install.tree, install.name)
    if is_intact(install):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with places.using_store(), exclusive(Path(f"{folder}.lock"), "", FOREVER):
        if is_intact(install):
            return folder
        if (folder / INSTALLED).exists():
            terminal.warn(f"{install.name} {install.version} in the store is damaged, and is installed again.")
            (folder / INSTALLED).unlink()
        try:
            _unpack(install, folder, offline)
            write_json(folder / _SIZES, _sizes(folder))
            (folder / INSTALLED).write_text(install.version)
        except Exception:
            remove(folder)
            raise
    return folder


def _unpack(install: ToolInstall, folder: Path, offline: bool) -> None:
    known = sum(file.size or 0 for file in install.files)
    terminal.say(f"Installing {install.name} {install.version}" + (f" ({terminal.size(known)})" if known else ""))
    paths = store.downloads.fetch(install.files, offline)
    remove(folder)  # what a killed install left; conda packages cannot be moved into place afterwards
    folder.mkdir()
    if install.kind == "conda":
        store.channels.install(paths, folder, install.for_windows)
    elif install.kind == "git":
        git.checkout(install.arguments[0], install.arguments[1], folder, offline)
    elif install.kind == "files":
        for path in paths:
            shutil.copyfile(path, folder / path.name)
    elif install.tree:
        trees.copy(install.tree, folder, install.renames)
    else:
        for path in paths:
            archives.unpack(path, folder, install.renames)
    for name, text in install.made:
        update(folder / name, text)
    missing = trees.lacking(manifests.everything(folder), install.holds) if install.holds else []
    if missing:
        raise Refused(
            f"The files of {install.name} {install.version} lack {missing[0]}. Nothing was installed.",
            "Delete its pin, and run `winchain lock`.",
        )
