"""The command prove, which compiles, links and runs a tiny program for each part of a toolchain."""

import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Literal

from winchain import targets, terminal, workflow
from winchain.cli import Outcome, console
from winchain.config.model import Project, Source
from winchain.errors import WinchainError
from winchain.files.disk import last_line
from winchain.flags import Flags
from winchain.lock.workspace import Selection, Workspace
from winchain.plan import StepResult
from winchain.recipes import proving
from winchain.reports.report import Report
from winchain.store import places

PREFIX = "prove."  # no project's name has a dot


@dataclass(frozen=True)
class ProofRow:
    on: str
    name: str
    status: Literal["passed", "failed", "built", "skipped"]  # built: but not run; skipped: not even built
    detail: str
    cause: str | None = None
    fix: str | None = None
    log: str | None = None


def _selection(workspace: Workspace, name: str) -> Selection:
    """Return a project with no source, whose recipe has only the proofs."""
    wanted, pins = workspace.toolchain_pins(name)
    name = PREFIX + wanted.name
    places.prepare(places.work_root(workspace.root))
    empty = places.work(workspace.root, name) / "nothing"
    empty.mkdir(parents=True, exist_ok=True)
    project = Project(wanted.place, f"{proving.__name__}:RECIPE", wanted.name, Source(wanted.place, path=str(empty)))
    return Selection(name, name, project, wanted, pins, None, {})


def _row(report: Report, name: str, steps: list[StepResult]) -> ProofRow:
    last, logs = steps[-1], [Path(report.folder, step.log) for step in steps if step.log]
    if last.status == "passed":
        return ProofRow(report.on, name, "passed", last_line(logs[-1]), log=str(logs[-1]))
    if last.status == "skipped" and len(steps) == 1:
        return ProofRow(report.on, name, "skipped", last.reason)
    if last.status == "skipped":
        loaded = f"{last_line(logs[-1])}. " if steps[-2].name.endswith("-load") else ""
        return ProofRow(report.on, name, "built", loaded + last.reason, log=str(logs[-1]))
    from winchain.checks.diagnose.scan import scan_file  # re2 is slow to load

    found = scan_file(logs[-1])
    for finding in found.findings[:1]:
        return ProofRow(
            report.on,
            name,
            "failed",
            f"{finding.explanation} {finding.line}",
            finding.cause,
            finding.fix,
            str(logs[-1]),
        )
    detail = found.first_error.line if found.first_error else f"{last.name} {last.reason}."
    return ProofRow(report.on, name, "failed", detail, log=str(logs[-1]))


def _rows(report: Report) -> Iterator[ProofRow]:
    for difference in report.drift:
        yield ProofRow(report.on, "toolchain", "failed", difference, fix="Run `winchain provision`.")
    proofs = [step for step in report.steps if step.name.startswith("prove-")]
    for name, steps in groupby(proofs, lambda step: step.name.removeprefix("prove-").rpartition("-")[0]):
        yield _row(report, name, list(steps))
    if report.status != "passed" and all(step.status != "failed" for step in proofs):
        cause, _, fix = report.reason.partition("\n")
        yield ProofRow(report.on, "toolchain", "failed", cause, fix=fix)


def _run(workspace: Workspace, selection: Selection, flags: Flags, subfolder: str) -> list[ProofRow]:
    """Run the proofs, and return their rows.

    A wrong version becomes a failed row, so that the other proofs still run.
    """
    with redirect_stdout(sys.stderr):  # the compilers' output
        report = workflow.run_selection("configure", workspace, selection, replace(flags, allow_drift=True), subfolder)
    if report.status == "cancelled":
        raise KeyboardInterrupt
    return list(_rows(report))


def prove(toolchain: str, *, flags: Flags) -> Outcome:
    workspace = Workspace.open()
    selection = _selection(workspace, toolchain)
    hosts = targets.listed(flags.on or "") or [targets.default(selection)]
    several, rows = len(hosts) > 1, []
    for host in hosts:
        targets.host(host, workspace)
        try:
            rows += _run(workspace, selection, replace(flags, on=host), f"on-{host}" if several else "")
        except WinchainError as error:
            if not several:
                raise
            rows.append(ProofRow(host, "toolchain", "failed", error.cause, fix=error.fix))
    lines = [(row.on, row.name, "built, not run" if row.status == "built" else row.status, row.detail) for row in rows]
    terminal.say(f"\nToolchain {selection.toolchain.name} on {', '.join(hosts)}")
    terminal.say(terminal.table((line if several else line[1:] for line in lines), "  "))
    failed = [row for row in rows if row.status == "failed"]
    for row in failed:
        log = row.log and f"Log: {row.log.removeprefix(str(Path.cwd()) + os.sep)}"
        terminal.say(f"\n{row.name} failed on {row.on}." + "".join(f"\n  {line}" for line in (row.fix, log) if line))
        console.annotate(f"prove {row.name}", row.detail)
    return {"toolchain": selection.toolchain.name, "proofs": rows}, int(bool(failed))
