"""Keeps a build folder free of files that no build wrote. It moves those out, and never deletes them."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from winchain.agent.reuse import ninja
from winchain.files.disk import remove
from winchain.files.ledger import EVERYTHING, Found, Ledger
from winchain.files.stamps import FileFacts

TEST_TIMES = "Testing/Temporary/CTestCostData.txt"  # with it, CTest starts the longest tests first
TEST_LOGS = ("Testing/Temporary/", "meson-logs/", "meson/meson-logs/")
_BY_TESTS = "test"  # before the entry of a file that a test wrote
_TESTING = "/tests have begun"  # an entry that names no file


class BuildFolder(Ledger):
    def __init__(self, folder: Path, work: Path) -> None:
        name = folder.relative_to(work) if folder.is_relative_to(work) else folder
        key = hashlib.sha256(os.fsencode(name.as_posix())).hexdigest()[:8]
        super().__init__(folder, work / f"built-{key}.json")
        self._before_tests: dict[str, str] | None = None
        self.has_adopted = False  # `claim` found files of a build by hand

    def leaves_out(self, name: str) -> bool:
        return name.rpartition("/")[2] in ninja.LOGS or name == TEST_TIMES or super().leaves_out(name)

    def _entry(self, name: str, facts: FileFacts) -> str:
        """Return a file's size and time, as gigabytes are too many to hash.

        Linux and Wine agree only down to microseconds.
        """
        return f"|{facts.stat.st_size} {facts.stat.st_mtime_ns // 1000}"

    def ninja_folders(self) -> list[Path]:
        """Return the folders in which Ninja is known to build, apart from those inside another."""
        tops = sorted(name.removesuffix("build.ninja") for name in self.entries if f"/{name}".endswith("/build.ninja"))
        return [self.folder / top for top in tops if not any(top != other and top.startswith(other) for other in tops)]

    def _outputs_of_ninja(self, names: Sequence[str]) -> set[str]:
        found: set[str] = set()
        for folder in self.ninja_folders():
            prefix = "".join(f"{part}/" for part in folder.relative_to(self.folder).parts)
            inside = (name.removeprefix(prefix) for name in names if name.startswith(prefix))
            found |= {prefix + name for name in ninja.untouched_outputs(folder, inside)}
        return found

    def set_aside(self, names: Sequence[str]) -> None:
        """Delete the outputs of a manual Ninja run and the logs of a manual test run, and set other files aside."""
        outputs = self._outputs_of_ninja(names) if names else set()
        if outputs:
            self.warn(
                f"Ninja made {len(outputs):,} files in {self.folder} with settings that winchain does not know, so they "
                "are made again.\nWhat `winchain run PROJECT -- ninja` builds is kept."
            )
        discarded = outputs | {name for name in names if name.startswith(TEST_LOGS)}
        for name in discarded:
            remove(self.folder / name)
        super().set_aside([name for name in names if name not in discarded])

    def _recover_from_kill(self) -> None:
        """Repair the record after a killed run, so that the steps which it had finished stay valid."""
        built = dict(self.entries)
        if not self.recover():
            return
        found = self.scan()
        self.entries = {name: entry for name, entry in self.entries.items() if name in found}
        if _TESTING in built:
            self._record_all({name: entry[1:] for name, entry in built.items() if name != _TESTING})
        # After a loss of power, a file can be empty although Ninja had finished it.
        for name in self._outputs_of_ninja([name for name in found if name.endswith((".o", ".obj"))]):
            if not found[name].stat.st_size:
                remove(self.folder / name)
                del self.entries[name]
        self.save()

    def _adopt(self, found: Found, periods: Sequence[Sequence[float]]) -> bool:
        names = [name for name in found if any(start <= found[name].stat.st_mtime <= end for start, end in periods)]
        self.record(names)
        return bool(names)

    def claim(self, by_hand: Sequence[Sequence[float]] = ()) -> str | None:
        """Leave only what builds made, also those by hand in these periods. Return the name of one that is missing."""
        self._recover_from_kill()
        found = self.scan()
        self.has_adopted = self._adopt(found, by_hand)
        left = {name for name, facts in found.items() if self.is_ours(name, facts)}
        self.set_aside(sorted(found.keys() - left))
        built = {name for name, entry in self.entries.items() if not entry.startswith(_BY_TESTS)}
        lost = (built | {name for name, entry in (self._saved or {}).items() if not entry.startswith(_BY_TESTS)}) - left
        for name in left - built:
            remove(self.folder / name)
        return min((name.removesuffix("/as built") for name in lost if not name.startswith(TEST_LOGS)), default=None)

    def tests_begin(self) -> None:
        """Record the folder's files, so that whatever the tests write is removed before the next run."""
        if self._before_tests is None:
            self._before_tests = self.contents()
            self.entries = {**{name: f"|{content}" for name, content in self._before_tests.items()}, _TESTING: ""}
            self.save()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self.journalled(EVERYTHING):
            try:
                yield
            finally:
                self._record_all(self._before_tests)

    def _record_all(self, before_tests: dict[str, str] | None) -> None:
        now = self.contents()
        built = now if before_tests is None else before_tests
        self.entries = {name: f"|{content}" for name, content in built.items()}
        for name, content in now.items():
            if content != built.get(name):
                self.entries[name] = f"{_BY_TESTS}|{content}"
            if content != built.get(name, content):  # record a name that no file has, so that the next run rebuilds
                self.entries[f"{name}/as built"] = f"|{built[name]}"
