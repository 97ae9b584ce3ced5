"""Where things live on this machine."""

import os
import sys
from pathlib import Path

from winchain.config.pins import digest

MARK = "# Made by winchain.\n*\n"


def cache() -> Path:
    if chosen := os.environ.get("WINCHAIN_CACHE"):
        return Path(chosen).absolute()
    import platformdirs

    return platformdirs.user_cache_path("winchain", appauthor=False, opinion=False)


def tools() -> Path:
    return cache() / "tools"


def work_root(root: Path) -> Path:
    """Where the projects of one toolchains.toml are built. On Windows it is short, for MAX_PATH."""
    if chosen := os.environ.get("WINCHAIN_WORK"):
        return Path(chosen).absolute() / digest(str(root), length=6)
    if sys.platform == "win32":
        return Path(os.environ.get("SYSTEMDRIVE", "C:") + "/wc") / digest(str(root), length=6)
    return root / ".winchain"


def short(name: str) -> str:
    """A folder name of at most 20 characters for a project or a matrix cell."""
    return name if len(name) <= 20 else f"{name[:13]}-{digest(name, length=6)}"


def work(root: Path, name: str) -> Path:
    return work_root(root) / short(name)


def prepare(folder: Path) -> None:
    """Make a folder of winchain's own, which git then ignores."""
    if not (folder / ".gitignore").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text(MARK)


def is_ours(folder: Path) -> bool:
    return (folder / ".gitignore").is_file() and (folder / ".gitignore").read_text(errors="replace") == MARK
