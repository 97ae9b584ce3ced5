"""The command matrix, which lists the cells for a person or a CI system, runs them, and merges their reports."""

import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from winchain import scheduling, terminal
from winchain.cli import Outcome, console
from winchain.cli.image import image
from winchain.config.model import Config
from winchain.errors import Refusal, Refused, suggest
from winchain.flags import Flags, tests_required
from winchain.lock.matrix import combinations
from winchain.lock.workspace import Workspace
from winchain.reports import grid, page
from winchain.reports.job_lists import cells, formats, kubernetes
from winchain.reports.job_lists.cells import Cell
from winchain.reports.report import BAD, NO_TESTS_FIX, Report
from winchain.store import places, results

FORMATS: dict[str, Callable[[Sequence[Cell], Config, bool], dict[str, Any]]] = {
    "github": formats.github,
    "azure": formats.azure,
    "gitlab": formats.gitlab,
    "kubernetes": kubernetes.jobs,
}


@dataclass(frozen=True)
class CellChoice:
    """The flags that choose among the cells."""

    project: str | None
    changed_since: str | None
    pairwise: bool
    images: bool
    cell: Sequence[str] | None  # only these
    linux_runners: bool

    def of(self, workspace: Workspace) -> list[Cell]:
        known = workspace.cell_names()
        for name in (name for name in self.cell or () if name not in known):
            raise Refused(f'There is no cell "{name}".', suggest(name, known))
        chosen = cells.choose(workspace, self.project, self.changed_since, self.pairwise)
        wanted = (cell for cell in chosen if not self.cell or cell.name in self.cell)
        return [replace(cell, prefers_linux=self.linux_runners) for cell in wanted]


def matrix(
    choice: CellChoice,
    format: str | None = None,
    run: bool = False,
    failed: bool = False,
    report: bool = False,
    json: bool = False,
    *,
    flags: Flags,
) -> Outcome:
    if format not in (None, "json") and (run or failed or report):
        raise Refused("--format lists jobs for another system to run.", "Leave out --run, --failed and --report.")
    if choice.linux_runners and not format:
        raise Refused("--linux-runners is for a list of jobs.", "Add --format, or use --on wine.")
    workspace = Workspace.open()
    if run or failed:
        return _run(workspace, choice, flags, failed)
    if format and format != "json":
        return _for_system(workspace, format, choice, json)
    return _report(workspace, choice, choice.of(workspace), flags) if report else _listing(workspace, choice)


def _versions(cell: dict[str, Any]) -> str:
    return ", ".join(f"{name} {version}" for name, version in cell["versions"].items())


def _why_none(workspace: Workspace, choice: CellChoice) -> str:
    if not workspace.config.matrices:
        return "There are no cells. A [matrix.PROJECT] table makes them."
    return f"No cell has changed since {choice.changed_since}." if choice.changed_since else "Every cell is left out."


def _listing(workspace: Workspace, choice: CellChoice) -> Outcome:
    chosen = choice.of(workspace)
    include: list[dict[str, Any]] = [
        {"session": f"test-{cell.name}", "project": cell.selection.project_name, "versions": cell.versions}
        | {"labels": [cell.system, *cell.needs]}
        for cell in (cells.distinct_images(chosen) if choice.images else chosen)
    ]
    excluded: list[dict[str, Any]] = [
        {"project": name, "versions": combination.versions, "reason": reason}
        for name in cells.matrices(workspace, choice.project)
        for combination in combinations(workspace.config, name)
        if (reason := workspace.lock.matrices[name].cells[combination.label].excluded)
    ]
    rows = [(entry["session"], _versions(entry), "") for entry in include]
    rows += [(f"({entry['project']}: left out)", _versions(entry), entry["reason"]) for entry in excluded]
    terminal.say(terminal.table(rows) if rows else _why_none(workspace, choice))
    return {"include": include, "excluded": excluded}, 0


def _for_system(workspace: Workspace, name: str, choice: CellChoice, as_json: bool) -> Outcome:
    if name not in FORMATS:
        raise Refused(f'There is no format "{name}".', suggest(name, ["json", *FORMATS]))
    chosen = choice.of(workspace)
    if not chosen:
        terminal.warn(_why_none(workspace, choice))
    document = FORMATS[name](chosen, workspace.config, choice.images)
    if not as_json and name in ("github", "azure"):
        print(json.dumps(document))  # one line, to go into a variable
    elif not as_json:
        import yaml  # slow to load

        print(yaml.safe_dump(json.loads(json.dumps(document)), sort_keys=False, width=200), end="")
    return console.Verbatim(document), 0


def _run(workspace: Workspace, choice: CellChoice, flags: Flags, only_failed: bool) -> Outcome:
    chosen = choice.of(workspace)
    if choice.images:
        push = bool(workspace.config.tables.images.registry)
        return {"images": [image(cell.name, flags=flags, push=push)[0] for cell in cells.distinct_images(chosen)]}, 0
    todo = chosen
    if only_failed:
        outcomes = [outcome for each in _grids(workspace, choice) for outcome in each.outcomes]
        done = {outcome.name for outcome in outcomes if _is_green(outcome, workspace, flags)}
        todo = [cell for cell in chosen if cell.name not in done]
    runs = [scheduling.QueuedRun("test", cell.name, scheduling.hosts_for(workspace, cell, flags.on)) for cell in todo]
    reports = scheduling.run_all(workspace, runs, replace(flags, on=None), lambda run, host: f"{run.project} on {host}")
    for cell, outcome in zip(todo, reports, strict=True):
        if "folder" not in outcome:  # it never started, or was killed
            with suppress(Refusal), results.reserved(workspace.root, cell.name) as kept:
                Report(**outcome, folder=str(kept.folder)).save()
    document, code = _report(Workspace.open(), choice, chosen, flags)
    return document, code or int(any(report["status"] in BAD for report in reports))


def _grids(workspace: Workspace, choice: CellChoice) -> list[grid.Grid]:
    if not workspace.config.matrices:
        raise Refused("There is no matrix to run or to report.", "A [matrix.PROJECT] table makes one.")
    return [grid.collect(workspace, name) for name in cells.matrices(workspace, choice.project)]


def _is_green(outcome: grid.Outcome, workspace: Workspace, flags: Flags) -> bool:
    if outcome.status != "skipped":
        return outcome.status == "passed"
    project, _ = workspace.cell_names()[outcome.name]
    return not tests_required(flags, workspace.config.projects[project].require_tests)


def _report(workspace: Workspace, choice: CellChoice, chosen: Sequence[Cell], flags: Flags) -> Outcome:
    """Write the matrix's report. It fails unless every chosen cell has passed and no other cell has failed."""
    grids, wanted = _grids(workspace, choice), {cell.name for cell in chosen}
    outcomes = [outcome for each in grids for outcome in each.outcomes]
    red = [
        outcome
        for outcome in outcomes
        if outcome.status in BAD or (outcome.name in wanted and not _is_green(outcome, workspace, flags))
    ]
    results.Results(folder := places.results(workspace.root, "matrix")).write("index.html", page.page(grids))
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary:
        with Path(summary).open("a", encoding="utf-8") as stream:
            stream.write(grid.as_markdown(grids))
    terminal.say(f"{grid.as_text(grids)}\n\n{folder / 'index.html'}")
    for outcome in red:
        console.annotate(outcome.name, "\n".join(outcome.explanation) or outcome.status)
    if red:
        counts = ", ".join(f"{count} {status}" for status, count in Counter(outcome.status for outcome in red).items())
        terminal.say(f"Not every cell has passed: {counts}. `winchain matrix --failed` runs those.")
        skipped = [outcome for outcome in red if outcome.status == "skipped"]
        for outcome in skipped:
            terminal.say(f"{outcome.name}: {outcome.reason.splitlines()[0]}")
        if skipped:
            terminal.say(NO_TESTS_FIX)
    elif not chosen:
        terminal.say(_why_none(workspace, choice))
    rows = [
        {
            "cell": outcome.name,
            "versions": outcome.axes,
            "status": outcome.status,
            "seconds": outcome.report.get("seconds"),
            "cause": outcome.finding.get("cause"),
        }
        for outcome in outcomes
    ]
    return {"cells": rows, "page": str(folder / "index.html")}, int(bool(red))
