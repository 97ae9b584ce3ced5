"""The commands configure, build and test, and also shell and run, which only enter a build's environment."""

import os
import sys
from pathlib import Path

from winchain import scheduling, targets, workflow
from winchain.cli import Outcome, console, words_after_dashes
from winchain.errors import Refused
from winchain.flags import Flags
from winchain.lock.workspace import Workspace
from winchain.recipes import variants
from winchain.reports import summary
from winchain.reports.report import BAD, Report
from winchain.store import results
from winchain.terminal import duration, for_user, say, table


def show(report: Report) -> None:
    say(summary.dry_run(report) if report.plan else summary.summary(report))
    if report.reason:
        print(f"{'error' if report.exit_code else 'skipped'}: {for_user(report.reason)}", file=sys.stderr)
    if report.exit_code:
        causes = (f"{finding['line']}\n{finding['explanation']}\n{finding['fix']}" for finding in report.findings[:1])
        console.annotate(
            f"{report.phase} {report.project}",
            "\n".join([report.reason, *(list(causes) or [report.first_error or ""])]),
        )


def perform(phase: str, project: str, flags: Flags, root: Path | None = None) -> Outcome:
    if "," in (flags.on or ""):
        return _on_several(phase, project, Workspace.open(root), flags)
    report = workflow.run_named(phase, project, flags, root, os.environ.get(scheduling.SUBFOLDER, ""))
    show(report)
    return report, report.exit_code


def _on_several(phase: str, project: str, workspace: Workspace, flags: Flags) -> Outcome:
    selection = variants.of(workspace, workspace.select(project), flags)
    if not flags.dry_run:
        with results.reserved(workspace.root, selection.name):  # withdraws the report of an earlier run on one target
            pass
    hosts = targets.listed(flags.on or "")
    runs = [scheduling.QueuedRun(phase, project, [host], f"on-{host}") for host in hosts]
    reports = scheduling.run_all(workspace, runs, flags, lambda _, host: host)
    rows = [
        (
            report["on"],
            report["status"],
            duration(report.get("seconds", 0)),
            report["reason"].partition("\n")[0] or report["folder"],
        )
        for report in reports
    ]
    say(f"\n{phase} {project}\n{table(rows, '  ')}")
    bad = [
        report
        for report in reports
        if report["status"] in BAD or (report["status"] == "skipped" and report["tests_required"])
    ]
    for finding in bad:
        console.annotate(f"{phase} {project} on {finding['on']}", finding["reason"])
    return {"runs": reports}, int(bool(bad))


def configure(project: str, *, flags: Flags) -> Outcome:
    return perform("configure", project, flags)


def build(project: str, *, flags: Flags) -> Outcome:
    return perform("build", project, flags)


def test(project: str, *, flags: Flags) -> Outcome:
    return perform("test", project, flags)


def shell(project: str, *, flags: Flags) -> Outcome:
    workspace = Workspace.open()
    return {}, workflow.shell(workspace, workspace.select(project), flags)


def run(project: str, *, flags: Flags) -> Outcome:
    argv = words_after_dashes()
    if not argv:
        raise Refused(
            "There is no command to run.", f"Put it after --, as in `winchain run {project} -- cmake --version`."
        )
    if "," in (flags.on or ""):
        raise Refused("run gives one exit code, so it takes one target.", "Name one with --on.")
    workspace = Workspace.open()
    code = workflow.shell(workspace, workspace.select(project), flags, argv)
    return {"exit_code": code}, code
