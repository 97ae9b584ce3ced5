"""configure, build and test; and shell and run, which only enter a build's environment."""

import os
import sys
from pathlib import Path

from winchain import targets, workflow
from winchain.cli import SUBFOLDER, Command, Outcome, command, console, parallel, words_after_dashes
from winchain.errors import Refused
from winchain.flags import HELP, Flags
from winchain.lock.workspace import Workspace
from winchain.recipes import variants
from winchain.reports import summary
from winchain.reports.report import BAD, Report
from winchain.store import results
from winchain.words import duration, say, table, without_secrets


def show(report: Report) -> None:
    say(summary.dry_run(report) if report.plan else summary.summary(report))
    if report.reason:
        print(f"{'error' if report.exit_code else 'skipped'}: {without_secrets(report.reason)}", file=sys.stderr)
    if report.exit_code:
        causes = (f"{it['line']}\n{it['explanation']}\n{it['fix']}" for it in report.findings[:1])
        console.annotate(
            f"{report.phase} {report.project}",
            "\n".join([report.reason, *(list(causes) or [report.first_error or ""])]),
        )


def perform(phase: str, project: str, flags: Flags, root: Path | None = None) -> Outcome:
    if "," in (flags.on or ""):
        return _on_several(phase, project, Workspace.open(root), flags)
    report = workflow.run_named(phase, project, flags, root, os.environ.get(SUBFOLDER, ""))
    show(report)
    return report, report.exit_code


def _on_several(phase: str, project: str, workspace: Workspace, flags: Flags) -> Outcome:
    selection = variants.of(workspace, workspace.select(project), flags)
    if not flags.dry_run:
        with results.reserved(workspace.root, selection.name):  # withdraws the report of an earlier run on one target
            pass
    hosts = targets.listed(flags.on or "")
    runs = [parallel.Run(phase, project, [host], f"on-{host}") for host in hosts]
    reports = parallel.run_all(workspace, runs, flags, lambda _, host: host)
    rows = [
        (
            it["on"],
            it["status"],
            duration(it.get("seconds", 0)),
            it["reason"].partition("\n")[0] or it["folder"],
        )
        for it in reports
    ]
    say(f"\n{phase} {project}\n{table(rows, '  ')}")
    bad = [it for it in reports if it["status"] in BAD or (it["status"] == "skipped" and it["tests_required"])]
    for it in bad:
        console.annotate(f"{phase} {project} on {it['on']}", it["reason"])
    return {"runs": reports}, int(bool(bad))


def _phase(phase: str, doc: str) -> Command:
    def work(project: str, *, flags: Flags) -> Outcome:
        return perform(phase, project, flags)

    work.__doc__ = doc
    return command(f"project {' '.join(HELP)}", many=("set",), project="a project or a matrix cell")(work)


configure = _phase("configure", "Configure a project.")
build = _phase("build", "Configure and build a project.")
test = _phase("test", "Build a project, and run its tests.")


_IN_ITS_ENVIRONMENT = "project on source offline allow-drift accept-licenses json set toolchain"


@command(_IN_ITS_ENVIRONMENT, many=("set",), project="a project or a matrix cell")
def shell(project: str, *, flags: Flags) -> Outcome:
    """Open a prompt in a project's source, with its environment active."""
    workspace = Workspace.open()
    return {}, workflow.shell(workspace, workspace.select(project), flags)


@command(_IN_ITS_ENVIRONMENT, many=("set",), project="a project or a matrix cell")
def run(project: str, *, flags: Flags) -> Outcome:
    """Run the command after -- in a project's environment, and exit with its code."""
    if not (argv := words_after_dashes()):
        raise Refused(
            "There is no command to run.", f"Put it after --, as in: winchain run {project} -- cmake --version"
        )
    if "," in (flags.on or ""):
        raise Refused("run gives one exit code, so it takes one target.", "Name one with --on.")
    workspace = Workspace.open()
    code = workflow.shell(workspace, workspace.select(project), flags, argv)
    return {"exit_code": code}, code
