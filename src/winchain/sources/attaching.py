"""Folders that a build needs besides its source and its toolchain: other projects' results, and a recipe's tools.

A container or a host gets them along with the source.
"""

import filecmp
import shutil
from collections.abc import Iterable
from pathlib import Path

from winchain.files import manifests
from winchain.files.disk import remove
from winchain.lock.workspace import Selection
from winchain.plan import NEEDS_LICENCES
from winchain.store import places
from winchain.store.tools import ToolInstall


def placeholder(project: str) -> str:
    return f"need-{project}"


def copy_of(need: Selection, root: Path, subfolder: str = "") -> Path:
    """Return the folder in which other projects find this one's result."""
    return places.work(root, need.name) / f"result{subfolder}"


def folders(selection: Selection, root: Path, helpers: Iterable[ToolInstall], subfolder: str = "") -> dict[str, Path]:
    """Return the folders to attach to a run, by their placeholders."""
    results = {placeholder(need.project_name): copy_of(need, root, subfolder) for need in selection.needs()}
    if selection.shares_wheel:
        results[placeholder(selection.project_name)] = copy_of(selection, root, subfolder)
    return results | {helper.name: places.tools() / helper.folder for helper in helpers}


def copy_result(need: Selection, root: Path, result: Path, copy: Path) -> None:
    """Copy a needed project's result, with its own licence and those of the libraries that came with it."""
    source = places.source(root, need.name, need.project.source.path)
    wanted = {name: result / name for name in manifests.everything(result)}
    for name in manifests.everything(result / "licenses"):
        wanted[f"{NEEDS_LICENCES}/{name}"] = result / "licenses" / name
    for text in source.glob("*"):
        if text.name.upper().startswith(("LICEN", "COPYING", "COPYRIGHT", "NOTICE")):
            names = [text.name] if text.is_file() else [f"{text.name}/{name}" for name in manifests.everything(text)]
            wanted |= {f"{NEEDS_LICENCES}/{need.project_name}/{name}": (source / name).resolve() for name in names}
    for name in set(manifests.everything(copy)) - set(wanted):
        remove(copy / name)
    filecmp.clear_cache()
    for name, original in wanted.items():
        target = copy / name
        if original.is_symlink() or not (target.is_file() and filecmp.cmp(original, target, shallow=False)):
            remove(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original, target, follow_symlinks=False)
