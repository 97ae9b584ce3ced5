"""Records which files of a folder winchain wrote, and what they held, so that it replaces and removes no others.

Files are named by glob patterns below the folder. A pattern that matches a folder stands for all that is in it,
and the empty pattern for everything.
"""

from __future__ import annotations

import glob
import hashlib
import json
import os
import shutil
import stat
import sys
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from winchain.errors import Refusal
from winchain.files import stamps, traversal
from winchain.files.disk import long_path, read_state, remove, write_json, write_text
from winchain.files.manifests import LINK, sha256_of
from winchain.files.stamps import FileFacts

NAME = ".winchain-files.json"
KEPT = "kept"  # the folder for files that were in the way, and may be somebody's
EVERYTHING = ("",)
LITTER = frozenset((".DS_Store", "Thumbs.db", "desktop.ini"))  # what file managers leave in folders that they show
_BEAT_SECONDS = 0.1

Found = dict[str, FileFacts]


def listed(folder: Path, names: Sequence[str]) -> str:
    more = f"\n  and {len(names) - 10} more" if len(names) > 10 else ""
    return "".join(f"\n  {folder / name}" for name in names[:10]) + more


def last_change(facts: FileFacts) -> int:
    """Return when a file last changed, even if it is a copy that bears the date of its original."""
    return max(facts.stat.st_mtime_ns, facts.stat.st_ctime_ns)


def _warn(text: str) -> None:
    print(f"warning: {text}", file=sys.stderr, flush=True)


class Ledger:
    def __init__(self, folder: Path, file: Path | None = None) -> None:
        self.folder = folder
        self.file = file or folder / NAME
        self.kept = self.file.parent / KEPT
        self.warn: Callable[[str], object] = _warn
        self._base = str(long_path(folder))
        self._journal = self.file.with_suffix(".writing")
        self._is_writing = False
        self._hashed: dict[str, str] = {}  # the entries of files that were read, whether or not they are recorded
        self.reload()

    def reload(self) -> None:
        """Read the record from disk. Call this again after another process has used the folder."""
        files = read_state(self.file).get("files")
        self.is_new = not isinstance(files, dict)
        self._saved = files
        self.entries: dict[str, str] = dict(files) if isinstance(files, dict) else {}

    def save(self) -> None:
        if self.entries != self._saved:
            self._write()
            self._saved = dict(self.entries)

    def _write(self) -> None:
        write_text(self.file, json.dumps({"files": self.entries}))

    def leaves_out(self, name: str) -> bool:
        """Return whether this ledger ignores a file or folder."""
        return name == ".gitignore" or name.startswith(".winchain-files.") or name.rpartition("/")[2] in LITTER

    def scan(self, patterns: Iterable[str] = EVERYTHING) -> Found:
        """Return the files and links that match the patterns."""
        found: Found = {}
        for name in {name for pattern in patterns for name in self._matches(pattern)}:
            if name and self.leaves_out(name):
                continue
            if self._is_folder(name):
                below = traversal.walk(self._path(name), lambda entry: self.leaves_out(entry.name), name and f"{name}/")
                files = {entry.name: entry.listed for entry in below if not entry.is_folder}
                found.update(zip(files, stamps.facts_of(list(files.values())), strict=True))
            else:
                found[name] = self._facts(name)
        return found

    def _is_folder(self, name: str) -> bool:
        """Return whether a name is a folder to enter.

        The ledger's own may be reached through a link, but no link inside it counts.
        """
        return not name or (Path(self._path(name)).is_dir() and not stamps.is_link(self._path(name)))

    def _matches(self, pattern: str) -> list[str]:
        if not pattern:
            return [""] if self.folder.is_dir() else []
        found = traversal.matching(f"{glob.escape(str(self.folder))}/{pattern}")
        return ["/".join(Path(path).relative_to(self.folder).parts) for path in found]

    def _path(self, name: str) -> str:
        """Return a name's path as text, because pathlib would triple the time for a large tree."""
        return f"{self._base}{os.sep}{name.replace('/', os.sep)}"

    def _facts(self, name: str) -> FileFacts:
        return FileFacts(os.lstat(self._path(name)))

    def _entry(self, name: str, facts: FileFacts) -> str:
        """Return a file's entry: a link's target, or a hash.

        The size and dates before it spare reading an untouched file again.
        """
        if stamps.marks_link(facts.stat):
            return f"|{LINK}{os.readlink(self._path(name))}"  # noqa: PTH115
        if not stat.S_ISREG(facts.stat.st_mode):
            return "|special"
        stamp, known = f"{stamps.stamp(self._path(name), *facts)}|", self.entries.get(name, "")
        if f" {stamp}" in f" {known}":
            return stamp + known[-64:]
        if not self._hashed.get(name, "").startswith(stamp):
            self._hashed[name] = stamp + sha256_of(Path(self._path(name)))
        return self._hashed[name]

    def content(self, name: str, facts: FileFacts | None = None) -> str:
        return self._entry(name, facts or self._facts(name)).partition("|")[2]

    def contents(self, patterns: Iterable[str] = EVERYTHING) -> dict[str, str]:
        found = self.scan(patterns)
        return {name: self.content(name, found[name]) for name in sorted(found)}

    def is_ours(self, name: str, facts: FileFacts | None = None) -> bool:
        return name in self.entries and self.content(name, facts) == self.entries[name].partition("|")[2]

    def present(self, patterns: Iterable[str] = EVERYTHING) -> list[str]:
        return sorted(self.scan(patterns))

    def ours(self, patterns: Iterable[str] = EVERYTHING) -> list[str]:
        return sorted(name for name, facts in self.scan(patterns).items() if self.is_ours(name, facts))

    def others(self, patterns: Iterable[str] = EVERYTHING) -> list[str]:
        """Return the files that someone other than winchain made or changed."""
        return sorted(name for name, facts in self.scan(patterns).items() if not self.is_ours(name, facts))

    def check(self, patterns: Iterable[str]) -> None:
        self.recover()
        names = self.others(patterns)
        if names:
            raise Refusal(
                f"winchain needs to replace these files, but you added or changed them:{listed(self.folder, names)}\n"
                "Move or delete them, and run the command again."
            )

    def record(self, names: Iterable[str]) -> None:
        self.entries.update({name: self._entry(name, self._facts(name)) for name in names})

    @contextmanager
    def journalled(self, patterns: Sequence[str]) -> Iterator[None]:
        """Keep a journal while a block writes these files and saves the ledger.

        After a kill, the journal's date tells when that came.
        """
        write_json(self._journal, {"patterns": patterns})
        ended = threading.Event()

        def beat() -> None:
            while not ended.wait(_BEAT_SECONDS):
                with suppress(OSError):
                    os.utime(self._journal)

        threading.Thread(target=beat, daemon=True).start()
        self._is_writing = True
        try:
            yield
        finally:
            self._is_writing = False
            ended.set()
            with suppress(OSError):  # on a full disk the note stays, and the next run does this
                os.utime(self._journal)
                self.save()
                remove(self._journal)

    def recover(self) -> bool:
        """Repair the ledger after a kill, and return whether there was one.

        Files from before it are winchain's, and later ones are set aside.
        """
        if self._is_writing or not self._journal.exists():
            return False
        killed = self._journal.stat().st_mtime_ns
        found = self.scan(read_state(self._journal).get("patterns", ()))
        self.record(name for name, facts in found.items() if last_change(facts) <= killed)
        self.record(name for name in found if name.endswith(".log") and name.startswith("logs/"))  # written to the last
        self.set_aside(sorted(name for name, facts in found.items() if not self.is_ours(name, facts)))
        self.save()
        remove(self._journal)
        return True

    def set_aside(self, names: Sequence[str]) -> None:
        if not names:
            return
        numbered = (self.kept / str(number) for number in count(1))
        place = next(path for path in numbered if not path.exists())
        for name in names:
            target = long_path(place / name)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self._path(name), target)
            self.entries.pop(name, None)
        self.warn(f"These files may be yours. They were in {self.folder}, and are now:{listed(place, names)}")

    @contextmanager
    def writing(
        self, patterns: Sequence[str], anywhere: bool = False, finish: Callable[[list[Path]], object] = len
    ) -> Iterator[None]:
        """Refuse if someone else's file is in the way, and record what the block writes.

        With `anywhere`, the block may also rewrite any recorded file and make new ones. `finish` gets the
        files that it wrote, before they are recorded.
        """
        if anywhere:
            patterns = [*patterns, *map(glob.escape, self.entries)]
        self.check(patterns)
        theirs = set(self.others()) if anywhere else set()
        watched = EVERYTHING if anywhere else patterns
        before = self.scan(watched)
        with self.journalled(patterns):
            try:
                yield
            finally:
                try:
                    finish([self.folder / name for name in self.others(watched) if name not in theirs])
                finally:
                    after = self.scan(watched)
                    self.entries |= {name: self._entry(name, after[name]) for name in after.keys() - theirs}
                    for name in before.keys() - after.keys():
                        self.entries.pop(name, None)

    def remove(self, patterns: Iterable[str] = EVERYTHING, but: Container[Path] = ()) -> None:
        """Remove the files that winchain wrote, and the folders that are then empty."""
        for pattern in patterns:
            for name, facts in self.scan([pattern]).items():
                if self.folder / name not in but and self.is_ours(name, facts):
                    remove(Path(self._path(name)))
                    self.entries.pop(name, None)
            for top in filter(self._is_folder, self._matches(pattern)):
                with suppress(OSError):
                    traversal.remove_empty_folders(self._path(top))
                    if top:
                        Path(self._path(top)).rmdir()


class PrivateLedger(Ledger):
    """A ledger that takes every file for winchain's.

    It serves the results on a target, which are copied from there at once.
    """

    def check(self, patterns: Iterable[str]) -> None:
        pass

    def is_ours(self, name: str, facts: FileFacts | None = None) -> bool:
        return True

    @contextmanager
    def writing(
        self, patterns: Sequence[str], anywhere: bool = False, finish: Callable[[list[Path]], object] = len
    ) -> Iterator[None]:
        try:
            yield
        finally:
            finish([self.folder / name for name in self.present(EVERYTHING if anywhere else patterns)])


class Committed(Ledger):
    """A ledger for text files under version control, whose dates and line ends differ from clone to clone."""

    def _write(self) -> None:
        write_json(self.file, {"files": dict(sorted(self.entries.items()))})

    def _entry(self, name: str, facts: FileFacts) -> str:
        if stamps.marks_link(facts.stat):
            return super()._entry(name, facts)
        return "|" + hashlib.sha256((self.folder / name).read_bytes().replace(b"\r\n", b"\n")).hexdigest()
