"""The state of a source folder of the user's: every file that a build could read there, by content."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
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
from winchain.sources.products import Builder
from winchain.store import places


@dataclass(frozen=True)
class Snapshot:
    files: Mapping[str, str]  # each one's content, by its path from the source
    content: str  # a digest of those, so that one build does not make another's result stale
    products: Mapping[str, str] = field(default_factory=dict)  # the same for the files that builds left
    links: Mapping[str, Path] = field(default_factory=dict)  # each link, and where it leads
    empty_folders: Sequence[str] = ()


@dataclass(frozen=True)
class Scope:
    """What a snapshot covers."""

    folder: Path
    declared: tuple[str, ...]  # the project's `inputs`
    with_neighbours: bool

    @classmethod
    def of(cls, project: Project, root: Path) -> "Scope":
        folder = places.users_folder(project.source.path or "", root)
        return cls(folder, project.declared_inputs, project.recipe in ("wheel", "command"))


class _Scanner:
    def __init__(self, scope: Scope, root: Path) -> None:
        self.scope, self.root = scope, root
        self.file = places.work_root(root) / f"source-{digest(repr(scope))}.json"
        self.memo = read_state(self.file)

    def list_files(self) -> dict[str, str]:
        """Return the names and paths of the inputs.

        A file that git tracks is one, whatever it is called and wherever it is.
        """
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

    def scan(self, ended: Builder | None = None) -> dict[str, Any]:
        """Return the memo for the folder as it is now. What has changed since a run began may be that run's work."""
        listed, known = self.list_files(), self.memo.get("files", {})
        files = walking.scan(listed.items(), known)
        untracked = {name: content for name, (_, content) in files.items() if name not in self.tracked}
        earlier = self.memo.get("products", {})
        products = {name for name in earlier if untracked.get(name) == earlier[name]}
        for work, writes in self.memo.get("running", {}).items():
            builder = Builder(Path(work), writes)
            until = math.inf if ended and ended.work == builder.work else builder.last_sign_of_life()
            differing = (name for name in untracked if name not in known or known[name][1] != untracked[name])
            written = [name for name in differing if files[name][0] and Path(listed[name]).stat().st_mtime <= until]
            new = [name for name in written if name not in known or name in earlier]
            products |= builder.recognised(self.scope.folder, new, written)
        return {**self.memo, "files": files, "products": {name: untracked[name] for name in sorted(products)}}

    def save(self, memo: dict[str, Any]) -> None:
        if memo != self.memo:
            write_text(self.file, json.dumps(memo))
            self.memo = memo

    def snapshot(self, memo: Mapping[str, Any]) -> Snapshot:
        products = memo["products"]
        files = {name: content for name, (_, content) in memo["files"].items() if name not in products}
        return Snapshot(files, digest(files, length=16), products, self.walk.links, sorted(self.walk.empty_folders))


def look(scope: Scope, root: Path) -> Snapshot:
    """Return the folder's state, and write nothing."""
    scanner = _Scanner(scope, root)
    return scanner.snapshot(scanner.scan())


def _update(scope: Scope, root: Path, begins: Builder | None = None, ends: Builder | None = None) -> Snapshot:
    """Scan the source, and record that a run begins or ends.

    The next run then knows the products of one that was killed.
    """
    with exclusive(places.work_root(root) / f"source-{digest(repr(scope))}.lock", "", FOREVER):
        scanner = _Scanner(scope, root)
        memo = scanner.scan(ends)
        running = {
            work: writes for work, writes in memo.get("running", {}).items() if not ends or work != str(ends.work)
        }
        scanner.save({**memo, "running": running | ({str(begins.work): list(begins.writes)} if begins else {})})
        return scanner.snapshot(memo)


@contextmanager
def building(scope: Scope, root: Path, builder: Builder | None) -> Iterator[tuple[Snapshot, bool]]:
    """Give the folder's state, and whether the products that this builder last saw have changed since."""
    before = _update(scope, root, begins=builder)
    if not builder:
        yield before, False
        return
    record = builder.work / "products.json"
    try:
        yield before, not read_state(record).items() <= before.products.items()
    finally:
        with suppress(OSError):
            products = _update(scope, root, ends=builder).products
            if products or record.exists():
                write_text(record, json.dumps(products))
