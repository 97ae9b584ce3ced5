"""A copy of a source to build in, for build systems that write into their source.

It holds the inputs and nothing else, so a build can neither change the user's folder nor read what is no input.
"""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from winchain.files.disk import long_path, remove, write_text


def _repository(source: Path, limit: Path) -> Path | None:
    """Return the top of the source's git working tree. One at or above `limit` belongs to something else."""
    for folder in (source, *source.parents):
        if folder == limit:
            return None
        if (folder / ".git").exists():
            return folder
    return None


def place(source: Path, names: Iterable[str], folder: Path, limit: Path) -> Path:
    """Return where the source goes inside a copy: deep enough to leave room for ../NAME and for the repository's top."""
    repository = _repository(source, limit)
    depth = len(source.relative_to(repository).parts) if repository else 0
    depth = max([depth, *(name.count("../") for name in names)])
    return folder.joinpath(*source.parts[len(source.parts) - depth :])


def make(source: Path, names: Iterable[str], folder: Path, limit: Path, env: Mapping[str, str]) -> Path:
    """Copy the named files, and return the source's place in the copy.

    Names that are not relative to the source are ignored.
    """
    names = [name for name in names if not Path(name).root and ".git" not in name.split("/")]
    copy = place(source, names, folder, limit)
    remove(folder)
    copy.mkdir(parents=True)
    for name in names:
        original = long_path(Path(os.path.normpath(source / name)))
        target = long_path(Path(os.path.normpath(copy / name)))
        if original.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(original, target)  # make goes by the dates
        elif original.is_dir():  # a link, or an empty folder
            shutil.copytree(original, target, ignore_dangling_symlinks=True, dirs_exist_ok=True)
    repository = _repository(source, limit)
    git = shutil.which("git", path=env.get("PATH"))
    if repository and git:
        top = Path(os.path.normpath(copy / os.path.relpath(repository, source)))
        _share_history(git, repository, top, env)
    return copy


def _share_history(git: str, repository: Path, top: Path, env: Mapping[str, str]) -> None:
    """Make the copy a linked working tree that the repository does not know of.

    https://git-scm.com/docs/gitrepository-layout
    """

    def ask(folder: Path, *words: str, given: bytes = b"") -> bytes:
        return subprocess.run([git, *words], cwd=folder, env=env, input=given, capture_output=True, check=False).stdout

    folders = os.fsdecode(ask(repository, "rev-parse", "--git-dir", "--git-common-dir")).splitlines()
    if len(folders) != 2:
        return
    own, common = (repository / name for name in folders)
    write_text(top / ".git/commondir", f"{common.as_posix()}\n")
    for path in (own / "HEAD", own / "index", *own.glob("sharedindex.*")):
        if path.is_file():
            shutil.copyfile(path, top / ".git" / path.name)
    # What was not copied, or was copied through a link, must not make the version say that the tree is dirty.
    absent = ask(top, "diff-files", "--name-only", "-z", "--diff-filter=DT").split(b"\0")
    there = [name for name in absent if name and os.path.lexists(repository / os.fsdecode(name))]
    ask(top, "update-index", "--assume-unchanged", "-z", "--stdin", given=b"".join(name + b"\0" for name in there))
