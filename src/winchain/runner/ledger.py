"""Which files of a folder winchain wrote, and what they held. It replaces and removes no others.

Files are named by glob patterns below the folder. A pattern that matches a folder stands for all that is in it,
and the empty pattern for everything.
"""

from __future__ import annotations

import glob
import hashlib
import os
import stat
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from . import Refusal
from .files import read_state, remove, unlimited, write_json
from .manifests import LINK, sha256_of

NAME = ".winchain-files.json"
EVERYTHING = ("",)
LITTER = frozenset((".DS_Store", "Thumbs.db", "desktop.ini"))  # what file managers leave in folders that they show


def listed(folder: Path, names: Sequence[str]) -> str:
    more = f"\n  and {len(names) - 10} more" if len(names) > 10 else ""
    return "".join(f"\n  {folder / name}" for name in names[:10]) + more


class Ledger:
    def __init__(self, folder: Path, file: Path | None = None) -> None:
        self.folder, self.file = folder, file or folder / NAME
        self._base = str(unlimited(folder))
        self.reload()

    def reload(self) -> None:
        """Also for after another process has had the folder."""
        saved = read_state(self.file)
        files = saved.get("files")
        self.is_new = not isinstance(files, dict)
        self.entries: dict[str, str] = dict(files) if isinstance(files, dict) else {}
        self._saved: Mapping[str, object] = saved
        if unfinished := saved.get("writing"):  # a kill came; nothing of the user's was there before it
            self.record(self.present(unfinished))

    def leaves_out(self, name: str) -> bool:
        """Whether a file or folder is none of this ledger's business."""
        return name in (NAME, ".gitignore") or name.rpartition("/")[2] in LITTER

    def present(self, patterns: Iterable[str] = EVERYTHING) -> list[str]:
        """Files and links."""
        names = (name for pattern in patterns for top in self._matches(pattern) for name in self._below(top))
        return sorted(set(names))

    def _matches(self, pattern: str) -> list[str]:
        if not pattern:
            return [""] if self.folder.is_dir() else []
        found = glob.glob(f"{glob.escape(str(self.folder))}/{pattern}", recursive=True)  # noqa: PTH207
        return [Path(path).relative_to(self.folder).as_posix() for path in found]

    def _below(self, name: str) -> Iterator[str]:
        path = self._path(name)
        if name and self.leaves_out(name):
            return
        if name and not stat.S_ISDIR(os.lstat(path).st_mode):
            yield name
            return
        for inner in os.listdir(path):  # noqa: PTH208
            yield from self._below(f"{name}/{inner}" if name else inner)

    def _path(self, name: str) -> str:
        """As text, because pathlib would triple the time for a large tree."""
        return f"{self._base}{os.sep}{name.replace('/', os.sep)}"

    def _entry(self, name: str) -> str:
        """A link's target, or a hash. The size and dates before it spare reading an untouched file again."""
        facts = os.lstat(path := self._path(name))
        if stat.S_ISLNK(facts.st_mode):
            return f"|{LINK}{os.readlink(path)}"  # noqa: PTH115
        if not stat.S_ISREG(facts.st_mode):
            return "|special"
        stamp, known = f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}|", self.entries.get(name, "")
        return stamp + (known[-64:] if f" {stamp}" in f" {known}" else sha256_of(Path(path)))

    def content(self, name: str) -> str:
        return self._entry(name).partition("|")[2]

    def is_ours(self, name: str) -> bool:
        return name in self.entries and self.content(name) == self.entries[name].partition("|")[2]

    def ours(self, patterns: Iterable[str] = EVERYTHING) -> list[str]:
        return [name for name in self.present(patterns) if self.is_ours(name)]

    def others(self, patterns: Iterable[str] = EVERYTHING) -> list[str]:
        """Those that somebody else made or changed."""
        return [name for name in self.present(patterns) if not self.is_ours(name)]

    def check(self, patterns: Iterable[str]) -> None:
        if names := self.others(patterns):
            raise Refusal(
                f"winchain needs to replace these files, but you added or changed them:{listed(self.folder, names)}\n"
                "Move or delete them, and run the command again."
            )

    def record(self, names: Iterable[str]) -> None:
        self.entries.update({name: self._entry(name) for name in names})

    def save(self, writing: Sequence[str] = ()) -> None:
        state: dict[str, object] = {"files": dict(sorted(self.entries.items()))}
        if writing:
            state["writing"] = list(writing)
        if state != self._saved:
            write_json(self.file, state)
            self._saved = state

    @contextmanager
    def writing(
        self, patterns: Sequence[str], anywhere: bool = False, finish: Callable[[list[Path]], object] = len
    ) -> Iterator[None]:
        """Refuses if somebody else's file is in the way, and records what the block writes.

        With `anywhere`, the block may also rewrite any recorded file and make new ones. `finish` gets the
        files that it wrote, before they are recorded.
        """
        if anywhere:
            patterns = [*patterns, *map(glob.escape, self.entries)]
        self.check(patterns)
        theirs = set(self.others()) if anywhere else set()
        self.save(writing=patterns)
        try:
            yield
        finally:
            names = [name for name in self.present(EVERYTHING if anywhere else patterns) if name not in theirs]
            try:
                finish([self.folder / name for name in names if not self.is_ours(name)])
            finally:
                self.record(name for name in names if os.path.lexists(self._path(name)))
                self.entries = {name: it for name, it in self.entries.items() if os.path.lexists(self._path(name))}
                with suppress(OSError):  # on a full disk, the next run finds the patterns and does this
                    self.save()

    def remove(self, patterns: Iterable[str] = EVERYTHING, but: Container[Path] = ()) -> None:
        """Our files, and the folders that are empty without them."""
        for pattern in patterns:
            for name in (name for name in self.ours([pattern]) if self.folder / name not in but):
                remove(Path(self._path(name)))
                self.entries.pop(name, None)
            for top in self._matches(pattern):
                for folder, _, _ in os.walk(self._path(top), topdown=False):
                    if Path(folder) != Path(self._base):
                        with suppress(OSError):
                            Path(folder).rmdir()


class Private(Ledger):
    """For a folder on a target, which holds nothing of the user's."""

    def check(self, patterns: Iterable[str]) -> None:
        pass

    def others(self, patterns: Iterable[str] = EVERYTHING) -> list[str]:
        return []

    def ours(self, patterns: Iterable[str] = EVERYTHING) -> list[str]:
        return self.present(patterns)

    def record(self, names: Iterable[str]) -> None:
        pass

    def save(self, writing: Sequence[str] = ()) -> None:
        pass


class Committed(Ledger):
    """For text files under version control, whose dates and line ends differ from clone to clone."""

    def _entry(self, name: str) -> str:
        if (path := self.folder / name).is_symlink():
            return super()._entry(name)
        return "|" + hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
