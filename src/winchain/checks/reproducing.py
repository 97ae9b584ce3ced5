"""Builds a second time in other folders for --reproduce, and finds what differs from the first build."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from winchain import cleaning, terminal
from winchain.agent.actions import source_copy
from winchain.agent.reuse.inputs import HISTORY
from winchain.config.model import Source
from winchain.files import walking
from winchain.files.disk import remove
from winchain.files.ledger import listed
from winchain.lock.workspace import Selection
from winchain.reports.report import Report
from winchain.sources import snapshots, uploads, working_tree
from winchain.store import places
from winchain.store.results import Results


@contextmanager
def elsewhere(selection: Selection, root: Path, first: Report, is_here: bool) -> Iterator[Selection]:
    """Yield the same project with another source folder, build folder and folder for results."""
    twin = replace(selection, name=f"{selection.name}.again")
    work = places.work(root, twin.name)
    if selection.project.source.path:
        scope = snapshots.Scope.of(selection.project, root)
        state = snapshots.look(scope, root)
        if is_here:
            names = [*state.files, *state.empty_folders, *uploads.beside(state, scope, root)]
            names += _read_nearby(first, scope.folder, root)
        else:  # in the copy, git may no longer know what it ignores
            sent = uploads.choose(state, scope, root)
            names = [*sent.names, *sent.linked]
        copy = source_copy.make(scope.folder, names, work / "copy", work, os.environ)
        source = Source(selection.project.source.place, path=str(copy))
        twin = replace(twin, project=replace(selection.project, source=source))
    try:
        yield twin
    finally:
        remove(work / "copy")
        list(cleaning.work_folder(work))


def _read_nearby(report: Report, source: Path, root: Path) -> list[str]:
    """Return the files near the source that a build read, named from the source."""
    top = working_tree.surroundings(source, root).parent
    reads = (Path(name) for name in report.reads if name != HISTORY)
    near = (read for read in reads if read.is_relative_to(top))
    paths = (path for read in near for path in walking.files_at(str(read), places.own_files(root)))
    return [Path(os.path.relpath(path, source)).as_posix() for path in paths]


def _members_that_differ(one: Path, other: Path) -> list[str]:
    if not (one.suffix == ".whl" and one.is_file() and other.is_file()):
        return []
    with zipfile.ZipFile(one) as first, zipfile.ZipFile(other) as second:
        listings = [{(member.filename, member.CRC) for member in wheel.infolist()} for wheel in (first, second)]
    return sorted({name for name, _ in listings[0] ^ listings[1] if not name.endswith("/RECORD")})


def compared(first: Report, second: Report) -> Report:
    """Return the first report with the verdict. The second build's results are kept only if they differ."""
    names = []
    for name in sorted(walking.differences(first.sha256, second.sha256)):
        members = _members_that_differ(Path(first.folder, name), Path(second.folder, name))
        if not name.endswith(".pdb"):  # Microsoft's linker never writes the same one twice
            names += [f"{name}/{member}" for member in members] or [name]
    if second.exit_code:
        reason = f"The second build failed. Its logs are in {second.folder}.\n{second.reason}"
    elif names:
        reason = f"These differ between two builds:{listed(Path(), names)}\nThe second build's are in {second.folder}."
    elif not first.sha256:
        reason = "The build has no artifacts to compare.\nGive the project install() rules, or the option `artifacts`."
    else:
        Results(Path(second.folder)).discard()
        terminal.say(f"Two builds in different folders gave the same {len(first.sha256):,} files.")
        return first
    report = replace(first, status="failed", reason=reason)
    report.save()
    return report
