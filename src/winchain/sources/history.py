"""Asks git how the user's files were committed, and whether they have changed since."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from winchain.config.pins import digest
from winchain.config.text import NAME
from winchain.files.walking import may_be_input
from winchain.sources import working_tree
from winchain.store import git


def head(folder: Path) -> str:
    return (git.ask(folder, "rev-parse", "--verify", "HEAD") or "").strip()


def state(folder: Path) -> str:
    """Return a digest of all that `git describe --dirty` and the like can tell: the commit, the branch and the tags."""
    lines = (git.ask(folder, "status", "--porcelain=v2", "--branch", "-uno") or "").splitlines()
    is_dirty = any(not line.startswith("#") for line in lines)
    return digest(lines[:2], is_dirty, git.ask(folder, "for-each-ref", "refs/tags"), length=16)


def _folder(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def _tree(cwd: Path, revision: str, path: Path, root: Path) -> list[str]:
    """Return git's listing of a path at a revision, without toolchains.toml, whose settings are compared one by one."""
    listed = git.ask(cwd, "--literal-pathspecs", "ls-tree", "-rz", revision, "--", str(path)) or ""
    own = (root / NAME).resolve()
    return [line for line in listed.split("\0") if line and cwd / line.partition("\t")[2] != own]


def _is_dirty(path: Path, root: Path) -> bool:
    """Return whether a path differs from the last commit, or git cannot tell."""
    own = [f":(exclude,literal){file}" for file in (root / NAME, root / "dist") if file.is_relative_to(path)]
    status = git.ask(_folder(path), "status", "--porcelain", "-z", "-uall", "--", f":(literal){path}", *own)
    if status is None:
        return True
    untracked = [line[3:] for line in status.split("\0") if line.startswith("??")]
    return status.count("\0") > len(untracked) or any(map(may_be_input, untracked))


def committed(paths: Sequence[Path], root: Path) -> str | None:
    """Return a digest of git's names for these files, or None if they are edited.

    It is the same with any line ends or submodules.
    """
    trees = [_tree(_folder(path), "HEAD", path, root) for path in paths]
    if paths and all(trees) and not any(_is_dirty(path, root) for path in paths):
        return digest(trees, length=16)
    return None


@dataclass(frozen=True)
class ChangesSinceRevision:
    """Tells which paths have changed since a commit of the repository that holds toolchains.toml."""

    root: Path
    commit: str
    _answers: dict[Path, bool] = field(default_factory=dict)

    def touch(self, path: Path) -> bool:
        if path not in self._answers and path.is_relative_to(working_tree.surroundings(self.root, self.root)):
            then, now = (_tree(self.root, revision, path, self.root) for revision in (self.commit, "HEAD"))
            self._answers[path] = then != now or _is_dirty(path, self.root)
        return self._answers.get(path, False)

    def may_touch(self, path: Path) -> bool:
        """Return whether a path has changed, or is missing from the commit.

        An empty folder is not missing, as git keeps none.
        """
        if path.is_dir() and not any(path.iterdir()):
            return self.touch(path)
        return self.touch(path) or not _tree(self.root, self.commit, path, self.root)
