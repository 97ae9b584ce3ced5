"""The folders in dist/, which winchain shares with the user."""

import glob
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from winchain import terminal
from winchain.files.disk import read_state, rename, write_text
from winchain.files.ledger import LITTER, Ledger
from winchain.files.locks import exclusive
from winchain.plan import COMPILE_COMMANDS
from winchain.store import places

REPORT = "report.json"
_MATRIX_PAGE = b"<title>Toolchain matrix</title>"


class Results(Ledger):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        if self.is_new:
            self.record(self._from_another_machine())

    def leaves_out(self, name: str) -> bool:
        """Return whether a name is ignored.

        That includes the folder of each host in a run on several, which has its own ledger.
        """
        of_a_host = re.fullmatch("on-[^/]+", name) and places.is_marked(self.folder / name)
        return bool(of_a_host) or super().leaves_out(name)

    def _from_another_machine(self) -> list[str]:
        """Return the files that the report vouches for.

        They are winchain's, although CI systems copy results without the hidden ledger.
        """
        report = read_state(self.folder / REPORT)
        hashes, steps = report.get("sha256"), str(report.get("steps"))
        if self.present(["index.html"]) and _MATRIX_PAGE in (self.folder / "index.html").read_bytes():
            return ["index.html"]
        if "format_version" not in report or not isinstance(hashes, dict):
            return []
        names = [
            REPORT,
            *self.present([COMPILE_COMMANDS[0]]),
            *(name for name in self.present(["logs/*.log", "tests/*.xml"]) if repr(name) in steps),
        ]
        return names + [
            name for name, content in self.contents(map(glob.escape, hashes)).items() if content == hashes[name]
        ]

    def check(self, patterns: Iterable[str]) -> None:
        self.recover()
        in_the_way = self.others(patterns)
        for name in in_the_way:
            if name in self.entries and _is_corrupt(self.folder / name):
                self._rename_damaged(name)
        super().check(map(glob.escape, in_the_way))

    def _rename_damaged(self, name: str) -> None:
        numbered = (self.folder / f"{Path(name).name}.damaged-{number}" for number in count(1))
        aside = next(path for path in numbered if not path.exists())
        rename(self.folder / name, aside)
        del self.entries[name]
        terminal.warn(f"{self.folder / name} is damaged. It is now {aside.name}, and is made again.")

    def write(self, name: str, text: str) -> None:
        places.prepare(self.folder)
        with self.writing([name]):
            write_text(self.folder / name, text)

    def withdraw_report(self) -> None:
        """Remove the last report, so that it cannot pass for this run's."""
        self.check([REPORT])
        if self.entries:
            self.save()
        self.remove([REPORT])

    def discard(self) -> list[str]:
        """Remove all of winchain's files, and return what is left."""
        self.recover()
        self.remove()
        left = self.present()
        if left:
            self.save()  # a changed file is still told from a file that was never ours
            return left
        for path in [self.file, *(path for name in LITTER for path in self.folder.glob(name))]:
            path.unlink(missing_ok=True)
        places.remove_if_unused(self.folder)
        return []


def _is_corrupt(path: Path) -> bool:
    """Return whether a changed file is corrupt, and not edited.

    Any change to a report counts, as it then no longer says what ran.
    """
    if path.is_symlink():
        return False
    if path.name == REPORT or not path.stat().st_size:
        return True
    if path.suffix != ".whl":
        return False
    try:
        with zipfile.ZipFile(path) as wheel:
            return wheel.testzip() is not None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OSError):
        return True


@contextmanager
def held(root: Path, name: str, subfolder: str = "") -> Iterator[Results]:
    """Yield a project's results, to one command at a time."""
    folder = places.results(root, name) / subfolder
    busy = f"Another run is using {folder}.\nWait for it to end, or cancel it."
    with places.using_work(root), exclusive(places.work(root, name) / f"results{subfolder}.lock", busy):
        yield Results(folder)


@contextmanager
def reserved(root: Path, name: str, subfolder: str = "") -> Iterator[Results]:
    """Yield a project's results for a run, after removing the last run's report."""
    with held(root, name, subfolder) as results:
        results.withdraw_report()
        yield results
