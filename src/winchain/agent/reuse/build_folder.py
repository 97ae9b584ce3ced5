"""A build folder holds only what builds wrote there. Whatever else turns up is moved out, and never deleted."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from winchain.agent.reuse import ninja
from winchain.files.disk import remove
from winchain.files.ledger import EVERYTHING, Ledger

TEST_TIMES = "Testing/Temporary/CTestCostData.txt"  # with it, CTest starts the longest tests first
_BY_TESTS = "test"  # before the entry of a file that a test wrote


class BuildFolder(Ledger):
    def __init__(self, folder: Path, work: Path) -> None:
        name = folder.relative_to(work) if folder.is_relative_to(work) else folder
        key = hashlib.sha256(os.fsencode(name.as_posix())).hexdigest()[:8]
        super().__init__(folder, work / f"built-{key}.json")
        self._before_tests: dict[str, str] | None = None

    def leaves_out(self, name: str) -> bool:
        return name in ninja.LOGS or name == TEST_TIMES or super().leaves_out(name)

    def _entry(self, name: str, facts: os.stat_result) -> str:
        """Gigabytes are too many to read. Microseconds are what Linux and Wine agree on."""
        return f"|{facts.st_size} {facts.st_mtime_ns // 1000}"

    def set_aside(self, names: Sequence[str]) -> None:
        """What somebody's own call of Ninja made is nobody's work."""
        made = set(ninja.untouched_outputs(self.folder, names))
        for name in made:
            remove(self.folder / name)
        super().set_aside([name for name in names if name not in made])

    def claim(self) -> bool:
        """Leaves only what the last build made. Returns whether all of that is still there."""
        killed = self.recover()
        found = self.scan()
        left = {name for name, facts in found.items() if self.is_ours(name, facts)}
        self.set_aside(sorted(found.keys() - left))
        built = {name for name, entry in (self._saved or {}).items() if not entry.startswith(_BY_TESTS)}
        for name in left - built:
            remove(self.folder / name)
        return not killed and built <= left

    def tests_begin(self) -> None:
        """What is written from now on is gone before the next run, as it is before a clean build."""
        if self._before_tests is None:
            self._before_tests = self.contents()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self.journalled(EVERYTHING):
            try:
                yield
            finally:
                self._record_all()

    def _record_all(self) -> None:
        now = self.contents()
        built = now if self._before_tests is None else self._before_tests
        self.entries = {name: f"|{content}" for name, content in built.items()}
        for name, content in now.items():
            if name not in built:
                self.entries[name] = f"{_BY_TESTS}|{content}"
            elif content != built[name]:  # the next run removes it, and then misses the name that follows
                self.entries[name] = f"{_BY_TESTS}|{content}"
                self.entries[f"{name}/as built"] = f"|{built[name]}"
