"""The one way to list a folder tree. It never enters a link, and a junction is a link.

os.walk, Path.rglob and glob's ** all enter junctions. Projects make those from a build folder into their source, so a
walk that cleans up would delete the user's files.
"""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from winchain.files import stamps


class Entry(NamedTuple):
    name: str  # from the top of the walk, with forward slashes
    path: str
    is_folder: bool  # false for a link to a folder
    is_link: bool
    listed: os.DirEntry[str]


def children(folder: str | Path, prefix: str = "") -> list[Entry]:
    """Return what lies directly in a folder, by name. A folder that is missing is empty."""
    try:
        with os.scandir(folder) as listing:
            found = sorted(listing, key=lambda listed: listed.name)
    except (FileNotFoundError, NotADirectoryError):
        return []
    entries = []
    for listed in found:
        is_link = listed.is_symlink() or (listed.is_dir() and stamps.marks_link(listed.stat(follow_symlinks=False)))
        entries.append(Entry(prefix + listed.name, listed.path, not is_link and listed.is_dir(), is_link, listed))
    return entries


def walk(folder: str | Path, skips: Callable[[Entry], bool] | None = None, prefix: str = "") -> Iterator[Entry]:
    """Yield everything below a folder, each folder before its contents. What `skips` accepts is left out whole."""
    for entry in children(folder, prefix):
        if not (skips and skips(entry)):
            yield entry
            if entry.is_folder:
                yield from walk(entry.path, skips, f"{entry.name}/")


def files(folder: str | Path, *suffixes: str) -> list[Path]:
    """Return the files and links below a folder. With suffixes, only those whose lower-case name ends in one."""
    found = (entry for entry in walk(folder) if not entry.is_folder)
    return [Path(entry.path) for entry in found if entry.name.lower().endswith(suffixes or "")]


def matching(pattern: str) -> list[str]:
    """Return the paths that match a glob pattern, in which ** stands for any folders but no links."""
    before, stars, after = f"{pattern}/".partition("/**/")
    if not stars:
        return sorted(glob.glob(pattern))  # noqa: PTH207
    found: set[str] = set()
    for top in filter(os.path.isdir, glob.glob(before)):  # noqa: PTH207
        below = list(walk(top, lambda entry: entry.listed.name.startswith(".")))
        if not after:
            found.update([top, *(entry.path for entry in below)])
            continue
        for folder in (top, *(entry.path for entry in below if entry.is_folder)):
            found.update(matching(f"{glob.escape(folder)}/{after[:-1]}"))
    return sorted(found)


def remove_empty_folders(folder: str | Path, skips: Callable[[Entry], bool] | None = None) -> None:
    """Remove the folders below this one that hold no file."""
    for entry in reversed(list(walk(folder, skips))):
        if entry.is_folder and not children(entry.path):
            Path(entry.path).rmdir()
