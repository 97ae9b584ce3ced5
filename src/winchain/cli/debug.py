"""The command debug, which builds a project and starts one of its tests under a debugger."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace

from winchain import targets, terminal, workflow
from winchain.cli import Outcome, build
from winchain.errors import Refused
from winchain.flags import Flags
from winchain.lock.workspace import Workspace
from winchain.plan import DebugRequest
from winchain.recipes import debug_info


def debug(project: str, test: str | None = None, settings: bool = False, *, flags: Flags) -> Outcome:
    workspace = Workspace.open()
    selection = workspace.select(project)
    target = flags.on or targets.default(selection)
    if target not in ("local", "wine"):
        raise Refused(
            f"A debugger needs this machine's terminal, and {project} builds on {target}.",
            "Use --on local or --on wine, or run this command on that machine.",
        )
    setting = debug_info.setting_for_debugging(selection.project, flags)
    if setting:
        flags = replace(flags, set=[*(flags.set or ()), setting])
    with redirect_stdout(sys.stderr):
        if setting:
            terminal.say(f"Building with --set {setting}, so that the debugger has lines and variables.")
        report = workflow.run_named("build", project, flags, None)
        if report.exit_code:
            build.show(report)
            return report, report.exit_code
    workspace = Workspace.open()  # the build may have completed the lock
    code = workflow.shell(workspace, workspace.select(project), flags, DebugRequest(test or "", settings))
    return {"exit_code": code}, code
