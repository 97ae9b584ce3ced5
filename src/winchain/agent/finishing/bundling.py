"""Makes a folder of results stand on its own: its binaries get the libraries that they load, with their licences."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from winchain.agent.finishing import builder_paths, elf, pe, runtimes
from winchain.agent.finishing.runtimes import Library
from winchain.agent.runner.environment import Shell
from winchain.files import traversal
from winchain.files.disk import read_state, remove, write_json
from winchain.plan import PADDING, Runtime
from winchain.plan.actions import FinishFiles

_LINUX_FOLDER = "lib"


def _stamp(path: Path) -> str:
    try:
        facts = path.stat()
    except OSError:
        return ""
    return f"{facts.st_size} {facts.st_mtime_ns}"


def _use_locked_runtime(path: Path, libraries: Mapping[str, Library]) -> None:
    """Replace a DLL of the Visual C++ runtime with the locked one. A project may have installed the machine's."""
    name = path.name.lower()
    if runtimes.is_visual_cxx(name) and name in libraries:
        remove(path)
        shutil.copyfile(libraries[name].path, path)


class Bundle:
    """Bundles libraries with a folder of results or, given `singles`, with some of its files.

    The copies stay between builds.
    """

    def __init__(self, shell: Shell, folder: Path, finish: FinishFiles, singles: Sequence[Path] = ()) -> None:
        self.shell, self.folder, self.finish, self.singles = shell, folder, finish, singles
        key = hashlib.sha256(os.fsencode(f"{folder} {finish.pattern}")).hexdigest()[:8]
        self._memo = Path(shell.places["work"], f"bundled-{key}.json")
        self._known = read_state(self._memo)

    def copies(self) -> list[Path]:
        """Return the libraries that the last build copied, and that are unchanged."""
        known = self._known.get("copies", {})
        return [self.folder / name for name in known if _stamp(self.folder / name) == known[name]]

    def own_files(self) -> list[Path]:
        copies = set(self.copies())
        return [path for path in self.singles or traversal.files(self.folder) if path not in copies]

    def fill(self, own: Sequence[Path], available: Sequence[Runtime]) -> list[str]:
        """Add the libraries that the binaries among `own` need, and return their names."""
        bundles = self.finish.bundling
        if self.finish.for_linux:
            return self._fill_for_linux(own, available, bundles)
        libraries = runtimes.chosen(runtimes.offered(self.shell, available), bundles)
        binaries = [path for path in own if path.suffix.lower() in pe.SUFFIXES]
        for path in binaries:
            _use_locked_runtime(path, libraries)
        there = {path.name.lower() for path in binaries}
        absent = {name: library for name, library in libraries.items() if name not in there}
        wanted: dict[Path, Library] = {}
        for folder in sorted({path.parent for path in binaries}):
            needed = runtimes.needed_by([path for path in binaries if path.parent == folder], absent, pe.imports)
            wanted |= {folder / library.path.name: library for library in needed.values()}
        self._remember(wanted, self._copy(wanted))
        return sorted({path.name for path in wanted})

    def _fill_for_linux(self, own: Sequence[Path], available: Sequence[Runtime], bundles: str) -> list[str]:
        patchelf = elf.Patchelf(self.shell)
        binaries = list(filter(elf.is_binary, own))
        there = {path.name: path.parent for path in reversed(own) if ".so" in path.name}
        uninstalled = Runtime("project", ["@{build}/**"])
        libraries = runtimes.chosen(runtimes.offered(self.shell, [*available, uninstalled], "*.so*"), bundles)
        absent = {name: library for name, library in libraries.items() if name not in there}
        needed = runtimes.needed_by(binaries, absent, patchelf.needed)
        wanted = {self.folder / _LINUX_FOLDER / name: library for name, library in needed.items()}
        copied = self._copy(wanted)
        there |= {path.name: path.parent for path in wanted}
        for binary in (*binaries, *(path for path in copied if path in wanted)):
            folders = [there[name] for name in patchelf.needed(binary) if name in there]
            self._set_search_path(patchelf, binary, folders)
        self._remember(wanted, copied)
        return sorted(needed)

    def _set_search_path(self, patchelf: elf.Patchelf, binary: Path, folders: Iterable[Path]) -> None:
        """Point a binary's search path at these folders, and remove this machine's folders from it."""
        old, new = patchelf.search_path(binary), []
        ours = [self.shell.places[name] for name in ("source", "work", "out", "tools")]
        ours += builder_paths.folders(self.shell)
        for entry in old:
            if Path(entry).is_relative_to(self.folder):
                folders = [*folders, Path(entry)]
            elif not (entry.startswith(PADDING) or any(map(Path(entry).is_relative_to, ours))):
                new.append(entry)
        for folder in folders:
            new.append(f"$ORIGIN/{os.path.relpath(folder, binary.parent)}".removesuffix("/."))
        if set(new) != set(old):
            patchelf.set_search_path(binary, new)

    def _key(self, wanted: Mapping[Path, Library]) -> list[str]:
        return sorted(f"{path} {library.path} {_stamp(library.path)}" for path, library in wanted.items())

    def _copy(self, wanted: Mapping[Path, Library]) -> list[Path]:
        """Copy the libraries and their licences, unless they are there already. Return the new files."""
        if self._known.get("key") == self._key(wanted) and len(self.copies()) == len(self._known["copies"]):
            return []
        for old in self.copies():
            remove(old)
        self._known = {}
        sources = {path: library.path for path, library in wanted.items()}
        for name, text in runtimes.licences(self.shell, wanted.values()).items():
            if not (self.folder / "licenses" / name).exists():
                sources[self.folder / "licenses" / name] = text
        for path, source in sources.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            if path in wanted:
                runtimes.copy(self.shell, wanted[path], path)
            else:
                shutil.copyfile(source, path)
        return list(sources)

    def _remember(self, wanted: Mapping[Path, Library], copied: Sequence[Path]) -> None:
        if not self._known:
            copies = {path.relative_to(self.folder).as_posix(): _stamp(path) for path in copied}
            self._known = {"key": self._key(wanted), "copies": copies}
            write_json(self._memo, self._known)
