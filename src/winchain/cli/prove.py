"""The command prove, which compiles, links and runs a tiny program for each part of a toolchain."""

import os
from pathlib import Path

from winchain import proving, targets, terminal
from winchain.cli import Outcome, console
from winchain.flags import Flags
from winchain.lock.workspace import Workspace


def prove(toolchain: str, *, flags: Flags) -> Outcome:
    workspace = Workspace.open()
    selection = proving.selection_for(workspace, toolchain)
    hosts = targets.listed(flags.on or "") or [targets.default(selection)]
    several, rows = len(hosts) > 1, proving.rows_on(hosts, workspace, selection, flags)
    lines = [(row.on, row.name, "built, not run" if row.status == "built" else row.status, row.detail) for row in rows]
    terminal.say(f"\nToolchain {selection.toolchain.name} on {', '.join(hosts)}")
    terminal.say(terminal.table((line if several else line[1:] for line in lines), "  "))
    failed = [row for row in rows if row.status == "failed"]
    for row in failed:
        log = row.log and f"Log: {row.log.removeprefix(str(Path.cwd()) + os.sep)}"
        terminal.say(f"\n{row.name} failed on {row.on}." + "".join(f"\n  {line}" for line in (row.fix, log) if line))
        console.annotate(f"prove {row.name}", row.detail)
    return {"toolchain": selection.toolchain.name, "proofs": rows}, int(bool(failed))
