"""One report for a matrix, merged from its cells' report.json files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from winchain.files.disk import read_state
from winchain.lock import matrix
from winchain.lock.workspace import Selection, Workspace
from winchain.plan import StepResult
from winchain.reports.report import BAD, FORMAT_VERSION
from winchain.sources.inputs import ProjectInputs
from winchain.sources.snapshots import Scope, Snapshot
from winchain.store import places
from winchain.store.results import REPORT
from winchain.terminal import duration, table


@dataclass(frozen=True)
class Outcome:
    """The standing of one cell.

    `status` is its report's, or one of: left out, not run, unreadable, stale and incomplete.
    """

    name: str
    axes: Mapping[str, str]
    status: str
    report: Mapping[str, Any] = field(default_factory=dict)
    reason: str = ""

    @property
    def finding(self) -> Mapping[str, str]:
        return next(iter(self.report.get("findings", ())), {})

    @property
    def text(self) -> str:
        took = duration(self.report["seconds"]) if self.report.get("seconds") else ""
        return ", ".join(filter(None, (self.status, took, self.finding.get("cause"))))

    @property
    def explanation(self) -> list[str]:
        if self.finding:
            return [self.finding["line"], self.finding["explanation"], f"Fix: {self.finding['fix']}"]
        return [line for line in (self.reason, self.report.get("first_error")) if line and self.status != "passed"]


@dataclass(frozen=True)
class Grid:
    project: str
    outcomes: Sequence[Outcome]

    def layout(self) -> tuple[list[str], dict[str, list[Outcome]]]:
        """Return the table's columns, which are the values of the last axis, and its rows."""
        *down, across = self.outcomes[0].axes
        rows: dict[str, list[Outcome]] = {}
        for outcome in self.outcomes:
            rows.setdefault(", ".join(f"{axis} {outcome.axes[axis]}" for axis in down), []).append(outcome)
        return [f"{across} {outcome.axes[across]}" for outcome in next(iter(rows.values()))], rows

    def cells(self) -> list[list[str]]:
        columns, rows = self.layout()
        return [[self.project, *columns], *([title, *(outcome.text for outcome in row)] for title, row in rows.items())]


def collect(workspace: Workspace, project: str) -> Grid:
    selections = {cell.name: cell for cell in workspace.cells(project)}
    outcomes, seen = [], dict[Scope, Snapshot]()
    for cell in matrix.combinations(workspace.config, project):
        name = f"{project}-{cell.label}"
        if name in selections:
            outcomes.append(current_outcome(selections[name], workspace.root, seen))
        else:
            reason = workspace.lock.matrices[project].cells[cell.label].excluded or ""
            outcomes.append(Outcome(name, cell.versions, "left out", reason=reason))
    return Grid(project, outcomes)


def current_outcome(selection: Selection, root: Path, seen: dict[Scope, Snapshot]) -> Outcome:
    """Return what the last run's report says about today's inputs."""
    name, axes = selection.name, selection.versions
    path = places.results(root, name) / REPORT
    if not path.exists():
        return Outcome(name, axes, "not run")
    if not _is_whole(report := read_state(path)):
        return Outcome(name, axes, "unreadable", reason=f"{path} is not a whole report.")
    if change := _change(report, ProjectInputs.today(selection, root, seen)):
        return Outcome(name, axes, "stale", reason=f"Changed since it ran: {change}.")
    if report["status"] not in BAD and (lack := _why_incomplete(report)):
        return Outcome(name, axes, "incomplete", report, lack)
    return Outcome(name, axes, report["status"], report, report["reason"])


def _is_whole(report: Mapping[str, Any]) -> bool:
    kinds = {"phase": str, "reason": str, "seconds": int | float, "steps": list, "findings": list, "slowest": list}
    try:
        steps = list(map(StepResult.from_json, report["steps"]))
        explained = all({"cause", "line", "explanation", "fix"} <= set(finding) for finding in report["findings"])
        typed = all(isinstance(report[key], kind) for key, kind in kinds.items())
    except (KeyError, TypeError):
        return False
    known = report.get("status") in (*BAD, "passed", "skipped") and isinstance(report.get("fingerprints", {}), dict)
    known = known and report.get("format_version", FORMAT_VERSION) == FORMAT_VERSION
    return known and explained and typed and all(isinstance(step.seconds, int | float) for step in steps)


def _change(report: Mapping[str, Any], today: ProjectInputs) -> str | None:
    """Return what has changed since the report, or None. A run that was refused early has no inputs to compare."""
    if report["status"] in BAD and not report["steps"]:
        return None
    return today.difference(report.get("fingerprints", {}), report.get("pins"))


def _why_incomplete(report: Mapping[str, Any]) -> str | None:
    """Return why a run that passed does not count for the whole cell, or None."""
    if report["phase"] != "test":
        return f"Its last run was a {report['phase']}, without the tests."
    if report.get("rerun_failed"):
        return "Its last run had --rerun-failed."
    if report.get("filter"):
        return f"Its last run had --filter {report['filter']}."
    return f"Its last run did not use the locked toolchain: {report['drift'][0]}" if report.get("drift") else None


def as_text(grids: Sequence[Grid]) -> str:
    lines = []
    for grid in grids:
        lines.append("\n" + table(grid.cells()))
        lines += [
            "\n  ".join([f"\n{outcome.name}: {outcome.status}", *outcome.explanation])
            for outcome in grid.outcomes
            if outcome.explanation
        ]
    return "\n".join(lines)


def as_markdown(grids: Sequence[Grid]) -> str:
    def plain(text: str) -> str:
        return "".join(c if c.isalnum() or c in " ,.-" else f"&#{ord(c)};" for c in " ".join(text.split()))

    lines = []
    for grid in grids:
        head, *rows = ([plain(text) for text in row] for row in grid.cells())
        lines += [*(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows)), ""]
        bad = (outcome for outcome in grid.outcomes if outcome.status in BAD)
        lines += [
            *(f"- **{plain(outcome.name)}**: {'<br>'.join(map(plain, outcome.explanation))}" for outcome in bad),
            "",
        ]
    return "\n".join(lines)
