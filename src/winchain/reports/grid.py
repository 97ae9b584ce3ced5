"""One report for a matrix, merged from its cells' report.json files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from winchain.lock import matrix
from winchain.lock.workspace import Workspace
from winchain.runner.files import read_state
from winchain.words import duration, table

BAD = ("failed", "refused", "cancelled")


@dataclass(frozen=True)
class Outcome:
    """`status` is a report's, or left out, not run, or stale when the pins or options have changed since."""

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
        """The last axis across, and the others down."""
        *down, across = self.outcomes[0].axes
        rows: dict[str, list[Outcome]] = {}
        for it in self.outcomes:
            rows.setdefault(", ".join(f"{axis} {it.axes[axis]}" for axis in down), []).append(it)
        return [f"{across} {it.axes[across]}" for it in next(iter(rows.values()))], rows

    def cells(self) -> list[list[str]]:
        columns, rows = self.layout()
        return [[self.project, *columns], *([title, *(it.text for it in row)] for title, row in rows.items())]


def collect(workspace: Workspace, project: str) -> Grid:
    selections = {cell.name: cell for cell in workspace.cells(project)}
    outcomes = []
    for cell in matrix.combinations(workspace.config, project):
        name = f"{project}-{cell.label}"
        if name not in selections:
            reason = workspace.lock.matrices[project].cells[cell.label].excluded or ""
            outcomes.append(Outcome(name, cell.versions, "left out", reason=reason))
        elif not (report := read_state(workspace.root / "dist" / name / "report.json")):
            outcomes.append(Outcome(name, cell.versions, "not run"))
        elif report.get("inputs") != selections[name].fingerprint:
            outcomes.append(Outcome(name, cell.versions, "stale"))
        else:
            outcomes.append(Outcome(name, cell.versions, report["status"], report, report.get("reason", "")))
    return Grid(project, outcomes)


def as_text(grids: Sequence[Grid]) -> str:
    def lines() -> Iterator[str]:
        for grid in grids:
            yield "\n" + table(grid.cells())
            for it in (it for it in grid.outcomes if it.explanation):
                yield f"\n{it.name}: {it.status}" + "".join(f"\n  {line}" for line in it.explanation)

    return "\n".join(lines())


def as_markdown(grids: Sequence[Grid]) -> str:
    def plain(text: str) -> str:
        return "".join(c if c.isalnum() or c in " ,.-" else f"&#{ord(c)};" for c in " ".join(text.split()))

    def lines() -> Iterator[str]:
        for grid in grids:
            head, *rows = ([plain(text) for text in row] for row in grid.cells())
            yield from (f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))
            yield ""
            for it in (it for it in grid.outcomes if it.status in BAD):
                yield f"- **{plain(it.name)}**: {'<br>'.join(map(plain, it.explanation))}"
            yield ""

    return "\n".join(lines())
