"""Finds which of the toolchain's shared libraries some binaries need, and under which licences."""

from __future__ import annotations

import fnmatch
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from winchain.agent import BadResult
from winchain.agent.finishing import pe
from winchain.agent.runner import processes
from winchain.agent.runner.environment import Shell
from winchain.files import traversal
from winchain.files.disk import read_state
from winchain.plan import NEEDS_LICENCES, Runtime

# Visual C++'s runtime has to be at least as new as every toolset whose code uses it.
_VISUAL_CXX = re.compile(r"(vcruntime|msvcp|vcomp|concrt)140.*")


@dataclass(frozen=True, eq=False)  # each is a key of its own
class Library:
    path: Path
    runtime: Runtime


def is_visual_cxx(name: str) -> bool:
    return bool(_VISUAL_CXX.fullmatch(name))


def offered(shell: Shell, runtimes: Sequence[Runtime], pattern: str = "*.[dD][lL][lL]") -> dict[str, Library]:
    """Return the toolchain's shared libraries by name. The names of DLLs are in lower case."""
    found: dict[str, Library] = {}
    for runtime in runtimes:
        paths = (Path(name) for folder in runtime.folders for name in shell.glob(f"{folder}/{pattern}"))
        for path in paths:
            name = path.name.lower() if path.suffix.lower() == ".dll" else path.name
            if runtime.names and not any(fnmatch.fnmatch(name, wanted) for wanted in runtime.names):
                continue
            if not (name.endswith(".dll") or path.is_file()):  # a folder or a broken link may have .so in its name
                continue
            other = found.setdefault(name, Library(path, runtime))
            if other.path != path and is_visual_cxx(name) and pe.linker_version(path) > pe.linker_version(other.path):
                found[name] = Library(path, runtime)
    return found


def chosen(libraries: dict[str, Library], bundles: str) -> dict[str, Library]:
    allowed = {"none": (), "usual": (False,), "all": (False, True)}[bundles]
    return {name: library for name, library in libraries.items() if library.runtime.large in allowed}


def needed_by(
    binaries: Iterable[Path], libraries: dict[str, Library], imports: Callable[[Path], list[str]]
) -> dict[str, Library]:
    """Return the libraries that the binaries load, directly or through other libraries."""
    found: dict[str, Library] = {}
    names = [name for binary in binaries for name in imports(binary)]
    for name in names:
        if name in libraries and name not in found:
            found[name] = library = libraries[name]
            names += imports(library.path)
            for loader, loaded in library.runtime.loads.items():
                if fnmatch.fnmatch(name, loader):
                    names += (other for pattern in loaded.split() for other in fnmatch.filter(libraries, pattern))
    return found


def copy(shell: Shell, library: Library, target: Path) -> Path:
    """Copy a library without its symbols, and return the copy."""
    shutil.copyfile(library.path, target)
    if library.runtime.has_symbols and shell.get("STRIP"):
        code, said = processes.output([shell.get("STRIP"), "--strip-unneeded", str(target)], shell.env)
        if code != 0:
            raise BadResult(f"could not strip {target}: {said}\nCheck the free disk")
    return target


def licences(shell: Shell, libraries: Iterable[Library]) -> dict[str, Path]:
    """Return the licence texts of these libraries, each under the name OWNER/FILE."""
    found, libraries = {}, list(libraries)
    for runtime in dict.fromkeys(library.runtime for library in libraries):
        texts = (Path(name) for pattern in runtime.licences for name in shell.glob(pattern))
        for text in filter(Path.is_file, texts):
            found[_licence_name(text, runtime.name)] = text
    for folder in _of_packages([library.path.resolve() for library in libraries]):
        owner = folder.name.rsplit("-", 2)[0]
        found |= {f"{owner}/{path.relative_to(folder).as_posix()}": path for path in traversal.files(folder)}
    return found


def _licence_name(text: Path, runtime: str) -> str:
    """Return a licence text's name in a result. It includes folders, because several texts may have one file name."""
    folders = text.parent.parts
    if text.name == "copyright":  # vcpkg has one for each port
        return f"{folders[-1]}/{text.name}"
    if NEEDS_LICENCES in folders:  # a needed project's have such names already
        return text.as_posix().rpartition(f"/{NEEDS_LICENCES}/")[2]
    packages = [folder.rsplit("-", 1)[0] for folder in folders[-3:] if folder.endswith(".dist-info")]
    if "doc" in folders[-4:]:
        packages = list(folders[len(folders) - folders[::-1].index("doc") :])
    return "/".join([runtime, *(name for name in packages if name != runtime), text.name])


def _of_packages(files: Sequence[Path]) -> Iterator[Path]:
    """Yield the licence folders of the conda packages that hold the files."""
    for prefix in {parent for file in files for parent in list(file.parents)[:4] if (parent / "conda-meta").is_dir()}:
        names = {file.relative_to(prefix).as_posix() for file in files if file.is_relative_to(prefix)}
        for record in prefix.glob("conda-meta/*.json"):
            if not names.isdisjoint(read_state(record).get("files", ())):
                yield prefix / "licenses" / record.stem
