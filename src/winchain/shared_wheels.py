"""Lets the cells of a matrix that differ only in their Python share one wheel for the stable ABI.

The wheel is built in a run of its own, with the oldest Python that gives such a wheel, and each cell then tests it.
"""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from winchain import terminal
from winchain.components.python import abi_version
from winchain.config.versions import order
from winchain.files.disk import remove
from winchain.files.locks import FOREVER, exclusive
from winchain.flags import Flags
from winchain.lock.workspace import Selection, Workspace
from winchain.plan import SYMBOLS
from winchain.reports.report import Report
from winchain.sources import attaching, holding, stable_abi
from winchain.store import places

_SUFFIX = ".wheel"  # of the run that builds it


def _minor(cell: Selection) -> int:
    return order(cell.pins["python"].version).minor


def _builders(workspace: Workspace, cell: Selection, flags: Flags) -> list[Selection]:
    """Return the runs that may give the cell its wheel, oldest Python first. The last is with its own Python."""
    is_plain = not (cell.variant_of or cell.transient or flags.source or flags.dry_run or flags.reproduce)
    if not (is_plain and cell.project.recipe == "wheel" and "python" in cell.versions) or cell.name.endswith(_SUFFIX):
        return []
    others = {**cell.versions, "python": ""}
    alike = [each for each in workspace.cells(cell.project_name) if {**each.versions, "python": ""} == others]
    alike = [each for each in alike if not abi_version(each.pins["python"]).endswith("t")]  # those have no stable ABI
    if len(alike) < 2 or cell.name not in (each.name for each in alike):
        return []
    with places.using_work(workspace.root), holding.held(cell, workspace.root, flags) as source:
        assert source.folder
        floor = stable_abi.oldest_python(source.folder / str(cell.project.options.get("subdir") or ""))
    if floor is None or _minor(cell) < floor:
        return []
    older = sorted((each for each in alike if floor <= _minor(each) < _minor(cell)), key=_minor)
    return [replace(each, name=each.name + _SUFFIX) for each in (*older, cell)]


def _copy_results(report: Report, target: Path) -> None:
    remove(target)
    for name in ("wheels", SYMBOLS):
        if Path(report.folder, name).is_dir():
            shutil.copytree(Path(report.folder, name), target / name)


def provide(
    workspace: Workspace, cell: Selection, flags: Flags, subfolder: str, build: Callable[[Selection], Report]
) -> Report | None:
    """Have the cell's wheel built, if the cell can share it, and return the report of that build."""
    root, builders = workspace.root, _builders(workspace, cell, flags)
    for builder in builders:
        terminal.say(f"The wheel may serve several Pythons, so {builder.name} builds it.")
        with places.using_work(root), exclusive(places.work(root, builder.name) / "sharing.lock", "", FOREVER):
            report = build(builder)
            if report.exit_code:
                return report
            if builder is builders[-1] or all("-abi3-" in name for name in report.sha256):
                _copy_results(report, attaching.copy_of(cell, root, subfolder))
                return report
    return None
