"""matrix: lists the cells."""

from winchain import words
from winchain.commands import Outcome
from winchain.errors import Refused, suggest
from winchain.lock import matrix
from winchain.lock.workspace import Workspace


def listing(project: str | None) -> Outcome:
    workspace = Workspace.open()
    names = list(workspace.config.matrices)
    if project and project not in names:
        raise Refused(f'There is no matrix "{project}".', suggest(project, names))
    include, excluded = [], []
    for name in [project] if project else names:
        for cell in workspace.cells(name):
            versions = {axis: cell.pins[axis].version for axis in cell.versions}
            include.append({"session": f"test-{cell.name}", "project": name, "versions": versions})
        for each in matrix.combinations(workspace.config, name):
            if reason := workspace.lock.matrices[name].cells[each.label].excluded:
                excluded.append({"project": name, "versions": each.versions, "reason": reason})
    words.say(words.table([(str(it["session"]), str(it["versions"])) for it in include]))
    return {"include": include, "excluded": excluded}, 0
