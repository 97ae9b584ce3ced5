"""The state of a source folder of the user's: every file that a build could read there, by content."""

import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from winchain.config.model import Project
from winchain.config.pins import digest
from winchain.files import walking
from winchain.files.disk import read_state, write_text
from winchain.files.locks import FOREVER, exclusive
from winchain.sources import neighbours, working_tree
from winchain.store import places


@dataclass(frozen=True)
class Snapshot:
    files: Mapping[str, str]  # each one's content, by its path from the source
    content: str  # a digest without the files that builds left, so that one build does not outdate another's result
    with_products: str
    products: Collection[str] = ()
    links: Mapping[str, Path] = field(default_factory=dict)  # each link, and where it leads


@dataclass(frozen=True)
class Scope:
    """What a snapshot covers."""

    folder: Path
    declared: tuple[str, ...]  # the project's `inputs`
    with_neighbours: bool

    @classmethod
    def of(cls, project: Project, root: Path) -> "Scope":
        folder = places.users_folder(project.source.path or "", root)
        return cls(folder, project.declared_inputs, project.recipe == "wheel")


class _Scanner:
    def __init__(self, scope: Scope, root: Path) -> None:
        self.scope, self.root = scope, root
        self.file = places.work_root(root) / f"source-{digest(repr(scope))}.json"
        self.memo = read_state(self.file)

    def list_files(self) -> dict[str, str]:
        """Names and paths. A file that git tracks is an input, whatever it is called and wherever it is."""
        folder, own = self.scope.folder, places.own_files(self.root)
        self.walk = walking.Walk(folder, own)
        found = dict(self.walk.files())
        self.tracked = working_tree.tracked(folder)
        for name in self.tracked - found.keys():
            if (folder / name).is_file() and not any(map((folder / name).is_relative_to, own)):
                found[name] = str(folder / name)
        for name in self.scope.declared:
            found |= self.walk.at(name)
        if self.scope.with_neighbours:
            found |= neighbours.named_in(found, self.walk, working_tree.surroundings(folder, self.root))
        return found

    def scan(self, listed: Mapping[str, str]) -> dict[str, Any]:
        files = walking.scan(listed.items(), self.memo.get("files", {}))
        products = {
            name: content
            for name, content in self.memo.get("products", {}).items()
            if name in files and files[name][1] == content and name not in self.tracked
        }
        return {"files": files, "products": products}

    def save(self, memo: dict[str, Any]) -> None:
        if memo != self.memo:
            write_text(self.file, json.dumps(memo))
            self.memo = memo

    def snapshot(self, memo: Mapping[str, Any]) -> Snapshot:
        files = {name: content for name, (_, content) in memo["files"].items()}
        everything = digest(files, length=16)
        own = {name: content for name, content in files.items() if name not in memo["products"]}
        content = digest(own, length=16) if memo["products"] else everything
        return Snapshot(files, content, everything, set(memo["products"]), self.walk.links)


def look(scope: Scope, root: Path) -> Snapshot:
    """Writes nothing."""
    scanner = _Scanner(scope, root)
    return scanner.snapshot(scanner.scan(scanner.list_files()))


@contextmanager
def building(scope: Scope, root: Path, makes_files: bool) -> Iterator[Snapshot]:
    """With `makes_files`, a file that appears during the block is a product, until somebody else changes it."""
    lock = places.work_root(root) / f"source-{digest(repr(scope))}.lock"
    with exclusive(lock, "", FOREVER):
        scanner = _Scanner(scope, root)
        before = scanner.scan(scanner.list_files())
        scanner.save(before)
    try:
        yield scanner.snapshot(before)
    finally:
        if makes_files:
            with suppress(OSError), exclusive(lock, "", FOREVER):
                _note_products(scanner, before)


def _note_products(scanner: _Scanner, before: Mapping[str, Any]) -> None:
    made = {
        name: path
        for name, path in scanner.walk.files()
        if name not in scanner.tracked and (name not in before["files"] or name in before["products"])
    }
    if made:
        scanner.memo = read_state(scanner.file)  # another run may have written it
        files = walking.scan(made.items(), scanner.memo["files"])
        products = {name: content for name, (_, content) in files.items()}
        scanner.save({"files": scanner.memo["files"] | files, "products": scanner.memo["products"] | products})


@dataclass(frozen=True)
class Luggage:
    """What a container or a host gets of a source: its inputs, without those that git ignores."""

    names: list[str]  # files, and links that stay inside
    linked: dict[str, str]  # the names and paths of files that a link leads out to
    content: str  # a digest
    left_out: list[str]


def luggage(snapshot: Snapshot, scope: Scope) -> Luggage:
    """An ignored file may hold a secret, so it travels only if the project's `inputs` names it."""
    folder, allowed = scope.folder, working_tree.not_ignored(scope.folder)
    declared = tuple(f"{name}/" for name in scope.declared)
    names, linked, sent, left_out = set(), {}, {}, []
    for name, content in snapshot.files.items():
        link = _first_link(name, snapshot.links) if snapshot.links else None
        if name.startswith("../"):
            continue
        if allowed is not None and (link or name) not in allowed and not f"{name}/".startswith(declared):
            left_out.append(name)
            continue
        if name not in snapshot.products:
            sent[name] = content
        if link and content != walking.NOTHING and _leaves(folder, link, snapshot.links[link]):
            linked[name] = os.path.realpath(folder / name)
        elif os.path.lexists(f"{folder}/{name}") or link:
            names.add(link or name)
    return Luggage(sorted(names), linked, digest(sent, length=16), left_out)


def _first_link(name: str, links: Mapping[str, Path]) -> str | None:
    parts = name.split("/")
    starts = ("/".join(parts[: count + 1]) for count in range(len(parts)))
    return next((start for start in starts if start in links), None)


def _leaves(folder: Path, link: str, target: Path) -> bool:
    return not target.is_relative_to(folder) or (folder / link).readlink().is_absolute()
