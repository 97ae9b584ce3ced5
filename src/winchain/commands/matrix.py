"""matrix: lists the cells."""

from typing import Any

from winchain import words
from winchain.commands import Outcome
from winchain.errors import Refused, suggest
from winchain.lock import matrix
from winchain.lock.workspace import Workspace


def _versions(cell: dict[str, Any]) -> str:
    return ", ".join(f"{name} {version}" for name, version in cell["versions"].items())


def listing(project: str | None) -> Outcome:
    workspace = Workspace.open()
    names = list(workspace.config.matrices)
    if project and project not in names:
        raise Refused(f'There is no matrix "{project}".', suggest(project, names))
    include: list[dict[str, Any]] = []
    excluded: list[dict[str, Any]] = []
    for name in [project] if project else names:
        for cell in workspace.cells(name):
            versions = {axis: cell.pins[axis].version for axis in cell.versions}
            include.append({"session": f"test-{cell.name}", "project": name, "versions": versions})
        for each in matrix.combinations(workspace.config, name):
            if reason := workspace.lock.matrices[name].cells[each.label].excluded:
                excluded.append({"project": name, "versions": each.versions, "reason": reason})
    rows = [(it["session"], _versions(it), "") for it in include]
    rows += [(f"({it['project']}: left out)", _versions(it), it["reason"]) for it in excluded]
    words.say(words.table(rows) if rows else "toolchains.toml has no [matrix.PROJECT] table.")
    return {"include": include, "excluded": excluded}, 0
