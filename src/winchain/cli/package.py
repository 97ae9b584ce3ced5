"""package: the files of a release."""

from winchain import terminal
from winchain.cli import Outcome, inventory
from winchain.flags import Flags
from winchain.lock.workspace import Workspace
from winchain.releasing import package as packaging


def package(project: str, *, flags: Flags) -> Outcome:
    workspace = Workspace.open()
    selection = workspace.select(project)
    files = packaging.package(selection, workspace.root, inventory.repair_tools(selection), flags)
    terminal.say(f"Wrote {files[0].parent}:")
    terminal.say(terminal.table([(path.name, terminal.size(path.stat().st_size)) for path in files], "  "))
    return {"folder": str(files[0].parent), "files": [path.name for path in files]}, 0
