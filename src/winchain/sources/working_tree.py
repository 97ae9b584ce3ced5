"""A project's source on this machine, and the files that belong to it."""

import os
from pathlib import Path

from winchain.config.model import Source
from winchain.files import traversal
from winchain.files.stamps import is_link
from winchain.store import git, places


def user_folder(source: Source, root: Path) -> Path:
    assert source.path is not None
    folder = places.users_folder(source.path, root)
    if not folder.is_dir():
        raise source.place.refuse(f"{folder} is not a folder.", "Correct the path.")
    return folder


def _listed(folder: Path, *flags: str) -> list[str] | None:
    listed = git.ask(folder, "ls-files", "-z", *flags)
    return None if listed is None else listed.split("\0")[:-1]


def tracked(folder: Path) -> set[str]:
    return set(_listed(folder, "--recurse-submodules") or ())


def not_ignored(folder: Path) -> set[str] | None:
    """Return the files that git tracks or would track, or None if it knows of none there."""
    listed = _listed(folder, "--cached", "--others", "--exclude-standard")
    if not listed:
        return None
    names = set()
    for name in (name.rstrip("/") for name in listed):
        path = f"{folder}/{name}"  # pathlib would triple the time for a large tree
        if os.path.isdir(path) and not is_link(path):  # noqa: PTH112
            inner = not_ignored(Path(path)) if Path(path, ".git").exists() else None  # a submodule
            names |= {f"{name}/{each}" for each in inner or whole(Path(path))}
        else:
            names.add(name)
    return names


def repository_of(folder: Path) -> Path:
    """Return the top of the nearest repository around a folder, or the folder itself if there is none."""
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)


def surroundings(folder: Path, root: Path) -> Path:
    """Return the top of the user's own folders around a source: its repository, or the folder of toolchains.toml."""
    repository = repository_of(folder)
    return root if repository.is_relative_to(root) else repository


def whole(folder: Path, only_git: bool = False) -> list[str]:
    """Return all the files below a folder, and each empty folder with a slash after it, because git needs its empty refs/."""
    entries = list(traversal.walk(folder))
    parents = {entry.name.rpartition("/")[0] for entry in entries}
    found = [f"{entry.name}/" if entry.is_folder else entry.name for entry in entries if entry.name not in parents]
    return sorted(name for name in found if not only_git or ".git" in name.split("/"))


def commit_of(folder: Path, root: Path) -> str | None:
    """Return the commit of a working tree, with -dirty after it when files differ from it."""
    results = [f":(exclude,literal){root / 'dist'}"] if root.is_relative_to(folder) else []
    status = git.ask(folder, "status", "--porcelain=v2", "--branch", "-unormal", "--", ".", *results)
    if not status:
        return None
    lines = status.splitlines()
    commit = lines[0].split()[-1]
    if not git.is_commit(commit):
        return None
    return f"{commit}-dirty" if any(not line.startswith("#") for line in lines) else commit
