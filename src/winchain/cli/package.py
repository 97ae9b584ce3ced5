"""The command package, which makes the files of a release."""

from winchain import terminal
from winchain.cli import Outcome
from winchain.errors import Refused
from winchain.flags import Flags
from winchain.lock.workspace import Workspace
from winchain.releasing import package as packaging
from winchain.reports.job_lists import cells


def package(project: str, matrix: bool = False, *, flags: Flags) -> Outcome:
    workspace = Workspace.open()
    selections = list(workspace.cells(cells.matrices(workspace, project)[0])) if matrix else [workspace.select(project)]
    if not selections:
        raise Refused(f"Every cell of {project} is left out.", f"`winchain matrix {project}` says why.")
    if not matrix and project in workspace.config.matrices:
        terminal.warn(f"This leaves out the cells of {project}'s matrix. --matrix packages those.")
    files = packaging.package(project, selections, workspace.root, flags)
    terminal.say(f"Wrote {files[0].parent}:")
    terminal.say(terminal.table([(path.name, terminal.size(path.stat().st_size)) for path in files], "  "))
    return {"folder": str(files[0].parent), "files": [path.name for path in files]}, 0
