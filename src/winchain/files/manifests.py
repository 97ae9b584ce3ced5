"""Lists what a folder holds.

A manifest maps each name to its SHA-256, with an x after it for a program. A link's entry is its target
after an arrow, and an empty folder's name ends in a slash.
"""

from __future__ import annotations

import hashlib
import json
import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path

from winchain.files import stamps, traversal
from winchain.files.disk import blocks, long_path, read_state, write_text

Manifest = dict[str, str]
LINK = "->"
ATTACHED = ".winchain"  # in a target's copy of a source: the folders that were sent along with it


def sha256_of(path: Path) -> str:
    hasher = hashlib.sha256()
    for block in blocks(path):
        hasher.update(block)
    return hasher.hexdigest()


def fingerprint(manifest: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def save(manifest: Mapping[str, str], path: Path) -> str:
    """Write a manifest, and return its fingerprint, which is also the file's SHA-256."""
    write_text(path, text := json.dumps(manifest, sort_keys=True))
    return hashlib.sha256(text.encode()).hexdigest()


def everything(folder: Path) -> list[str]:
    """Return the names of the files and links below a folder."""
    return sorted(entry.name for entry in traversal.walk(long_path(folder)) if not entry.is_folder)


def attached_files(attached: Mapping[str, Path]) -> dict[str, str]:
    """Return the paths of the files in some folders, by the names that they get below ATTACHED."""
    return {
        f"{ATTACHED}/{title}/{name}": str(long_path(folder) / name)
        for title, folder in attached.items()
        for name in everything(folder)
        if "__pycache__" not in name
    }


def is_file(stamp: str) -> bool:
    return stamp[:1].isdigit()


class Listing:
    """The manifest of some names in a folder.

    A file is read when its entry is needed, and again only if its stamp changes.
    """

    def __init__(self, folder: Path, names: Iterable[str], memo: Path, elsewhere: Mapping[str, str] = {}) -> None:
        """List the names. `elsewhere` adds more of them, with the paths of their files."""
        self._elsewhere = elsewhere
        self._base, self._memo = f"{long_path(folder)}{os.sep}", memo
        self._remembered = read_state(memo)
        self.stamps: dict[str, str] = {}  # a file's size, dates and mode; for anything else, its entry
        self.entries: Manifest = {}  # those that are known so far
        for name in (*names, *self._elsewhere):
            facts = os.lstat(self.path(name))
            if stat.S_ISREG(facts.st_mode):
                stamp = self.stamps[name] = f"{stamps.stamp(self.path(name), facts)} {facts.st_mode} "
                before = self._remembered.get(name, "")
                if before.startswith(stamp):
                    self.entries[name] = before[len(stamp) :]
            elif stamps.marks_link(facts):
                self.stamps[name] = self.entries[name] = LINK + Path(self.path(name)).readlink().as_posix()
            elif stat.S_ISDIR(facts.st_mode):
                self.stamps[name] = self.entries[name] = "folder"

    def path(self, name: str) -> str:
        # pathlib would triple the time for a large tree
        return self._elsewhere.get(name) or self._base + name.replace("/", os.sep)

    def learn(self, name: str, sha256: str) -> None:
        self.entries[name] = sha256 + ("x" if runs(self.stamps[name]) else "")

    def entry(self, name: str) -> str:
        if name not in self.entries:
            self.learn(name, sha256_of(Path(self.path(name))))
        return self.entries[name]

    def manifest(self) -> Manifest:
        """Return all the entries, and remember them for the next listing."""
        manifest = {name: self.entry(name) for name in self.stamps}
        seen = {name: stamp + manifest[name] for name, stamp in self.stamps.items() if is_file(stamp)}
        if seen != self._remembered:
            write_text(self._memo, json.dumps(seen))
        return manifest


def runs(stamp: str) -> bool:
    return bool(int(stamp.split()[3]) & stat.S_IXUSR)
