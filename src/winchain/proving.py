"""Runs a toolchain's proofs on some targets, and turns their reports into rows."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Literal

from winchain import targets, workflow
from winchain.config.model import Project, Source
from winchain.errors import WinchainError
from winchain.files.disk import last_line
from winchain.flags import Flags
from winchain.lock.workspace import Selection, Workspace
from winchain.plan import StepResult
from winchain.recipes import proving as recipe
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


def selection_for(workspace: Workspace, name: str) -> Selection:
    """Return a project with no source, whose recipe has only the proofs."""
    wanted, pins = workspace.toolchain_pins(name)
    name = PREFIX + wanted.name
    places.prepare(places.work_root(workspace.root))
    empty = places.work(workspace.root, name) / "nothing"
    empty.mkdir(parents=True, exist_ok=True)
    project = Project(wanted.place, f"{recipe.__name__}:RECIPE", wanted.name, Source(wanted.place, path=str(empty)))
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


def rows_on(hosts: Sequence[str], workspace: Workspace, selection: Selection, flags: Flags) -> list[ProofRow]:
    """Run the proofs on each target. Among several, one that cannot be reached becomes a failed row."""
    several, rows = len(hosts) > 1, []
    for host in hosts:
        targets.host(host, workspace)
        try:
            rows += _run(workspace, selection, replace(flags, on=host), f"on-{host}" if several else "")
        except WinchainError as error:
            if not several:
                raise
            rows.append(ProofRow(host, "toolchain", "failed", error.cause, fix=error.fix))
    return rows
