"""Names the folders that winchain uses on this machine."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

import platformdirs

from winchain.config.pins import digest
from winchain.config.text import NAME
from winchain.files.locks import shared

MARK = "# Made by winchain.\n*\n"
IN_USE = "winchain-in-use.lock"


def cache() -> Path:
    chosen = os.environ.get("WINCHAIN_CACHE")
    if chosen:
        return Path(chosen).absolute()
    if sys.platform == "win32" and "windowsapps" in sys.base_prefix.lower():
        # What the Microsoft Store's Python writes below AppData, no other program can see (tox-dev/platformdirs#90).
        return Path.home() / ".cache/winchain"
    return platformdirs.user_cache_path("winchain", appauthor=False, opinion=False)


def tools() -> Path:
    return cache() / "tools"


def work_root(root: Path) -> Path:
    """Return the folder in which the projects of one toolchains.toml are built.

    On Windows it is short, for MAX_PATH.
    """
    chosen = os.environ.get("WINCHAIN_WORK")
    if chosen:
        return Path(chosen).absolute() / digest(str(root), length=6)
    if sys.platform == "win32":
        return Path(os.environ.get("SYSTEMDRIVE", "C:") + "/wc") / digest(str(root), length=6)
    return root / ".winchain"


def short(name: str) -> str:
    """Return a folder name of at most 20 characters for a project or a matrix cell."""
    return name if len(name) <= 20 else f"{name[:13]}-{digest(name, length=6)}"


def work(root: Path, name: str) -> Path:
    return work_root(root) / short(name)


def results(root: Path, name: str) -> Path:
    return root / "dist" / name


def users_folder(path: str, root: Path) -> Path:
    return (root / Path(path.replace("\\", "/")).expanduser()).resolve()


def source(root: Path, name: str, path: str | None) -> Path:
    """Return a project's source: the user's folder at `path`, or else its checkout."""
    return users_folder(path, root) if path else work(root, name) / "src"


def own_files(root: Path) -> list[Path]:
    """Return winchain's own files and folders, which may lie inside a source but are no part of it."""
    return [root / "dist", root / NAME, work_root(root), cache()]


def prepare(folder: Path) -> None:
    """Make a folder that git ignores. In one that holds the user's files, git goes on seeing them."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        (folder / ".gitignore").write_text(MARK)


def is_marked(folder: Path) -> bool:
    return (folder / ".gitignore").is_file() and (folder / ".gitignore").read_text(errors="replace") == MARK


def remove_if_unused(folder: Path) -> None:
    """Remove a folder of winchain's if it holds nothing but its mark."""
    if is_marked(folder) and len(list(folder.iterdir())) == 1:
        (folder / ".gitignore").unlink()
    with suppress(OSError):
        folder.rmdir()


def using_store() -> AbstractContextManager[None]:
    """Keep `clean --store` out for the length of a block. A store that cannot be written needs no lock."""
    lock = cache() / IN_USE
    return nullcontext() if lock.parent.exists() and not os.access(lock.parent, os.W_OK) else shared(lock)


def using_work(root: Path) -> AbstractContextManager[None]:
    """Make the work folder, and keep `clean` out for the length of a block."""
    if sys.platform == "win32" and not os.environ.get("WINCHAIN_WORK"):
        # Every user may write in a folder at the top of a drive, and in all that inherits its rights.
        work_root(root).mkdir(0o700, parents=True, exist_ok=True)
    prepare(work_root(root))
    return shared(work_root(root) / IN_USE)
