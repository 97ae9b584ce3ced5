"""Puts the release of a project, or of all the cells of its matrix, into dist/PROJECT/package."""

import glob
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from winchain.config.versions import order
from winchain.errors import Refused
from winchain.files.disk import write_text
from winchain.files.ledger import listed
from winchain.files.manifests import LINK
from winchain.flags import Flags
from winchain.lock.workspace import Selection
from winchain.recipes import own_tools
from winchain.releasing import archives
from winchain.releasing.packing import Packer, sums
from winchain.reports import grid
from winchain.store import places, results
from winchain.store.results import Results

FOLDER = "package"


@dataclass(frozen=True)
class _Tested:
    selection: Selection
    kept: Results
    report: Mapping[str, Any]


def _passing_report(selection: Selection, root: Path, kept: Results) -> Mapping[str, Any]:
    """Return the report of a run that speaks for today's inputs, and for the files that are there now."""
    outcome, fix = grid.current_outcome(selection, root, {}), f"Run `winchain test {selection.name}`."
    if outcome.status != "passed":
        why = outcome.reason.partition("\n")[0] or f"Its status is: {outcome.status}."
        raise Refused(f"{selection.name} has not passed its tests on today's inputs. {why}", fix)
    report = outcome.report
    if not report["sha256"]:
        raise Refused(f"{selection.name} makes nothing to package.", "Have it install or keep some files.")
    there = kept.contents(glob.escape(path) for paths in report["artifacts"].values() for path in paths)
    files = {name: content for name, content in there.items() if not content.startswith(LINK)}
    changed = sorted(name for name in {*files, *report["sha256"]} if files.get(name) != report["sha256"].get(name))
    if changed:
        raise Refused(
            f"These files are not as they were tested:{listed(kept.folder, changed)}", f"Move or delete them. {fix}"
        )
    return report


def _without_repeats(parts: Sequence[_Tested]) -> list[_Tested]:
    """Return the parts with only one of those that tested the very same wheel for several Pythons: the oldest."""

    def is_repeat(part: _Tested) -> bool:
        files = part.report["sha256"]
        if not all(name.endswith(".whl") and ("-abi3-" in name or "-none-" in name) for name in files):
            return False
        same = [other for other in parts if other.report["sha256"] == files]
        return part is not min(same, key=lambda other: order(other.report["versions"].get("python", "0")))

    return [part for part in parts if not is_repeat(part)]


def _gather(ready: Mapping[str, Path], folder: Path) -> None:
    """Move the files of all parts, which are given by their names, into one folder with one list of hashes."""
    folder.mkdir()
    makers: dict[str, str] = {}
    for name, part in ready.items():
        for path in archives.files_in(part):
            other = makers.setdefault(path.name.lower(), name)
            if other != name:
                raise Refused(
                    f"Both {other} and {name} make {path.name}, and a release can hold only one.",
                    "Keep only the axes that a wheel's name shows, or give each cell's wheel a version of its own.",
                )
            path.rename(folder / path.name)
    write_text(folder / "SHA256SUMS", "".join(f"{sha256}  {name}\n" for name, sha256 in sums(folder).items()))


def package(name: str, selections: Sequence[Selection], root: Path, flags: Flags) -> list[Path]:
    """Package these results as dist/NAME/package, and return its files. An earlier package stays until this one is whole."""
    with ExitStack() as stack:
        names = dict.fromkeys([name, *(selection.name for selection in selections)])
        held = {each: stack.enter_context(results.held(root, each)) for each in names}
        stack.enter_context(places.using_store())
        parts = [_Tested(each, held[each.name], _passing_report(each, root, held[each.name])) for each in selections]
        kept, ready = held[name], {}
        kept.check([FOLDER])
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="winchain-")))
        for number, part in enumerate(_without_repeats(parts)):
            packer = Packer(part.selection, root, part.kept, part.report, scratch / str(number), flags)
            packer.zip_results()
            packer.pack_wheels()
            packer.zip_symbols()
            packer.describe(own_tools.files_of(part.selection))
            ready[part.selection.name] = packer.ready
        _gather(ready, scratch / FOLDER)
        places.prepare(kept.folder)
        with kept.writing([FOLDER]):
            kept.remove([FOLDER])
            shutil.copytree(scratch / FOLDER, kept.folder / FOLDER, dirs_exist_ok=True)
        return archives.files_in(kept.folder / FOLDER)
