"""Fingerprints what a run read besides its source: files and folders elsewhere, and the repository's history."""

import json
import os
from collections import ChainMap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from winchain.agent.reuse.inputs import HISTORY
from winchain.config.pins import digest
from winchain.files import stamps, walking
from winchain.files.disk import read_state, write_text
from winchain.lock.workspace import Selection
from winchain.sources import history, working_tree
from winchain.store import git, places

_READ, _COMMITTED = "read ", "committed "  # before a path from the folder of toolchains.toml


def _name(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root) if path.anchor == root.anchor else path).as_posix()


def _source(selection: Selection, root: Path) -> Path:
    return places.source(root, selection.name, selection.project.source.path)


class _Contents:
    def __init__(self, selection: Selection, root: Path) -> None:
        self.root = root
        self.file = places.work(root, selection.name) / "reads.json"
        self.known = read_state(self.file)
        self.stamps: dict[str, Sequence[str]] = {}

    def files(self, path: Path) -> dict[str, Sequence[str]]:
        paths = walking.files_at(str(path), places.own_files(self.root))
        found = walking.scan(zip(paths, paths, strict=True), ChainMap(self.stamps, self.known))
        self.stamps |= found
        return found

    def of(self, path: Path) -> str:
        return digest({name: content for name, (_, content) in self.files(path).items()}, length=16)


def _was_edited(path: Path, since: float, source: Path) -> bool:
    """Return whether the user changed a file during the run.

    What a build writes into its source, or beside tracked files, is no edit.
    """
    if not path.is_file() or path.is_relative_to(source):
        return False
    if stamps.changed(path, path.stat()) <= since * 1e9:
        return False
    return not git.holds(path.parent) or path.name in working_tree.tracked(path.parent)


def fingerprints(read: Sequence[str], selection: Selection, root: Path, started: float, commits: str) -> dict[str, str]:
    """Return the fingerprints of what a run read, for its report.

    `commits` is the state of the history when the run began.
    """
    source, contents, found = _source(selection, root), _Contents(selection, root), {}
    for path in (Path(name) for name in read if name != HISTORY):
        if path.is_relative_to(places.work_root(root)):
            continue
        was_edited = any(_was_edited(Path(file), started, source) for file in contents.files(path))
        found[_READ + _name(path, root)] = "edited during the run" if was_edited else contents.of(path)
        if selection.versions and path.is_relative_to(working_tree.surroundings(root, root)):
            found[_COMMITTED + _name(path, root)] = history.committed([path], root) or contents.of(path)
    if contents.stamps != contents.known:
        write_text(contents.file, json.dumps(contents.stamps))
    if HISTORY in read and selection.project.source.path:
        found[_READ + HISTORY] = commits
        found[_COMMITTED + HISTORY] = history.head(source)
    return found


def difference(recorded: Mapping[str, Any], selection: Selection, root: Path, here: bool) -> str | None:
    """Return the first thing that has changed since a report with these fingerprints, or None."""
    prefix, contents = _READ if here else _COMMITTED, _Contents(selection, root)
    for part in (part for part in recorded if part.startswith(prefix)):
        name = part.removeprefix(prefix)
        if name == HISTORY:
            source = _source(selection, root)
            if recorded[part] != (history.state(source) if here else history.head(source)):
                return "the commit or the tags"
            continue
        path = Path(os.path.normpath(root / name))
        today = None if here else history.committed([path], root)
        if recorded[part] != (today or contents.of(path)):
            return name
    return None


def changed_since(recorded: Mapping[str, Any], changes: history.ChangesSinceRevision) -> bool:
    names = [part.removeprefix(_READ) for part in recorded if part.startswith(_READ)]
    if HISTORY in names and changes.commit != history.head(changes.root):
        return True
    return any(changes.touch(Path(os.path.normpath(changes.root / name))) for name in names if name != HISTORY)


def undeclared(read: Sequence[str], selection: Selection, root: Path) -> str | None:
    """Return a file that was read but is missing from the project's `inputs`, which --changed-since trusts, or None."""
    if selection.project.inputs is None or not selection.project.source.path:
        return None
    source, top = _source(selection, root), working_tree.surroundings(root, root)
    allowed = [source, *((source / name).resolve() for name in selection.project.declared_inputs)]
    for path in (Path(name) for name in read if name != HISTORY):
        if path.is_relative_to(top) and not any(map(path.is_relative_to, allowed)):
            return _name(path, source)
    return None
