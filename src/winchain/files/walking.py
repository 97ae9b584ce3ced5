"""Lists and hashes the files of a folder that a build could read."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from winchain.files import stamps, traversal
from winchain.files.disk import long_path
from winchain.files.ledger import LITTER
from winchain.files.manifests import sha256_of

BUILD_MARK = "winchain.json"  # in a build folder that lies inside a source
NEVER = frozenset((".git", ".winchain", ".nox", ".venv", "__pycache__", ".pytest_cache"))
_NO_INPUT = {*NEVER, *LITTER, ".hg", ".svn", ".idea", ".vs", ".vscode", "CMakeUserPresets.json"}
_SCRATCH = (".egg-info", ".swo", ".swp", "~")
# A folder that holds one of these is a cache, a virtual environment or a build folder.
_SIGNS = frozenset(("CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "CMakeCache.txt", BUILD_MARK))
NOTHING = "nothing"  # the content of what is not there


def _is_left_out(prefix: str, name: str) -> bool:
    """Return whether a file or folder is no input. A log at the top is most likely this very command's output."""
    is_index = name == "clangd" and prefix.rstrip("/").rpartition("/")[2] == ".cache"
    return name in _NO_INPUT or is_index or name.endswith(_SCRATCH) or (not prefix and name.endswith(".log"))


def may_be_input(name: str) -> bool:
    """Return whether a file may be an input, although git does not track it and no build is known to have read it."""
    prefix = name.rpartition("/")[0]
    return ".cache/clangd/" not in name and not any(_is_left_out(prefix, part) for part in name.split("/"))


class Walk:
    """A walk over a folder that follows links but avoids cycles.

    It skips `own`, which are winchain's files and folders.
    """

    def __init__(self, folder: Path, own: Iterable[Path]) -> None:
        self.folder = folder
        self.own = {str(long_path(path.resolve())) for path in own}
        self.links: dict[str, Path] = {}  # each link, and where it leads
        self.empty_folders: set[str] = set()

    def files(self) -> Iterator[tuple[str, str]]:
        """Yield each file's name and real path."""
        return self._below("", str(long_path(self.folder)), ())

    def at(self, name: str, unless_generated: bool = False) -> dict[str, str]:
        """Return the names and real paths for one file or folder, which may be outside."""
        path = long_path((self.folder / name).resolve())
        if str(path) in self.own or not path.exists():
            return {}
        if not path.is_dir():
            return {name: str(path)}
        return dict(self._below(f"{name}/", str(path), ("",) if unless_generated else ()))

    def _below(self, prefix: str, real: str, above: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        try:
            entries = traversal.children(real)
        except OSError:
            return
        if real in above or (above and not _SIGNS.isdisjoint(entry.name for entry in entries)):
            return
        if prefix and not entries:
            self.empty_folders.add(prefix[:-1])
        for entry in entries:
            path, is_link = entry.path, entry.is_link
            if is_link:
                path = os.path.realpath(path)
            if path in self.own or _is_left_out(prefix, entry.name):
                continue
            if is_link:
                self.links[prefix + entry.name] = Path(os.path.realpath(self.folder / prefix / entry.name))
            if os.path.isdir(path) if is_link else entry.is_folder:  # noqa: PTH112
                yield from self._below(f"{prefix}{entry.name}/", path, (*above, real))
            else:
                yield prefix + entry.name, path


def stamped(path: str, known: Sequence[str] | None = None) -> Sequence[str]:
    """Return a file's stamp and the hash of its content. It is not read again while its stamp is the known one."""
    with suppress(OSError, ValueError):
        facts = os.stat(path)  # noqa: PTH116
        stamp = f"{stamps.stamp(path, facts)} {facts.st_ino}"
        if known and known[0] == stamp:
            return known
        if stat.S_ISREG(facts.st_mode):
            return [stamp, sha256_of(Path(path))[:32] + ("x" if facts.st_mode & stat.S_IXUSR else "")]
    return ["", NOTHING]


def scan(files: Iterable[tuple[str, str]], known: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    return {name: stamped(path, known.get(name)) for name, path in files}


def files_at(root: str, own: Iterable[Path]) -> list[str]:
    """Return the file at this path, or all the files in the folder there."""
    if not Path(root).is_dir():
        return [root]
    return [os.path.normpath(f"{root}/{name}") for name, _ in Walk(Path(root), own).files()]


def differences(old: Mapping[str, str], new: Mapping[str, str]) -> set[str]:
    """Return the names that were added, changed or removed."""
    return {name for name, _ in old.items() ^ new.items()}


def any_older(paths: Iterable[str], moment: float) -> bool:
    """Return whether any of the files bears a date before that moment, allowing for a file system's clock that lags a little."""
    return any(Path(path).is_file() and Path(path).stat().st_mtime < moment - 0.02 for path in paths)
