"""Chooses the files of a user's source that a container or a host gets."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from winchain.config.pins import digest
from winchain.files import walking
from winchain.sources import neighbours, working_tree
from winchain.sources.snapshots import Scope, Snapshot
from winchain.store import places

_BUILD_DESCRIPTIONS = ("CMakeLists.txt", ".cmake", "meson.build")


@dataclass(frozen=True)
class Upload:
    """The inputs, without those that git ignores. Names start at the source, and some may start with ../."""

    names: list[str]  # files, empty folders, and links that stay inside
    linked: dict[str, str]  # the names and paths of files that a link leads out to
    content: str  # a digest
    left_out: list[str]
    source_in_copy: str  # the source's own folder, below the top of what is sent


def beside(snapshot: Snapshot, scope: Scope, root: Path) -> dict[str, str]:
    """Return the content of the neighbours that a build description names. Here, a build itself shows what it reads."""
    if scope.with_neighbours:
        return {}
    descriptions = {name: f"{scope.folder}/{name}" for name in snapshot.files if name.endswith(_BUILD_DESCRIPTIONS)}
    walk, top = walking.Walk(scope.folder, places.own_files(root)), working_tree.surroundings(scope.folder, root)
    named = neighbours.named_in(descriptions, walk, top, only_after_dots=True)
    return {name: walking.stamped(path)[1] for name, path in named.items()}


def _allowed_outside(names: list[str], folder: Path, root: Path) -> set[str]:
    """Return those that lie among the user's own folders, and that git does not ignore."""
    paths, allowed = {name: Path(os.path.normpath(folder / name)) for name in names}, set()
    for top in (working_tree.repository_of(folder), working_tree.surroundings(folder, root)):  # the nearest decides
        inside = {
            name: paths.pop(name).relative_to(top).as_posix() for name in [*paths] if paths[name].is_relative_to(top)
        }
        wanted = working_tree.not_ignored(top) if inside else None
        allowed |= {name for name in inside if wanted is None or inside[name] in wanted}
    return allowed


def choose(snapshot: Snapshot, scope: Scope, root: Path) -> Upload:
    """Return the files to send.

    One that git ignores may hold a secret, so it goes only if the project's `inputs` names it.
    """
    folder, allowed = scope.folder, working_tree.not_ignored(scope.folder)
    files = {**beside(snapshot, scope, root), **snapshot.files, **snapshot.products}
    outside = _allowed_outside([name for name in files if name.startswith("../")], folder, root)
    declared = tuple(f"{name}/" for name in scope.declared)
    names, linked, sent, left_out = {f"{name}/" for name in snapshot.empty_folders}, {}, {}, []
    for name, content in files.items():
        link = _first_link(name, snapshot.links) if snapshot.links else None
        may_travel = name in outside if name.startswith("../") else allowed is None or (link or name) in allowed
        if not (may_travel or f"{name}/".startswith(declared)):
            left_out += [] if name in snapshot.products else [name]
            continue
        if name not in snapshot.products:
            sent[name] = content
        if link and content != walking.NOTHING and _leaves(folder, link, snapshot.links[link]):
            linked[name] = os.path.realpath(folder / name)
        elif os.path.lexists(f"{folder}/{name}") or link:
            names.add(link or name)
    depth = max((name.count("../") for name in sent), default=0)
    place = "/".join(folder.parts[len(folder.parts) - depth :])
    return Upload(sorted(names), linked, digest(sent, length=16), left_out, place)


def _first_link(name: str, links: Mapping[str, Path]) -> str | None:
    parts = name.split("/")
    starts = ("/".join(parts[: count + 1]) for count in range(len(parts)))
    return next((start for start in starts if start in links), None)


def _leaves(folder: Path, link: str, target: Path) -> bool:
    return not target.is_relative_to(folder) or (folder / link).readlink().is_absolute()
