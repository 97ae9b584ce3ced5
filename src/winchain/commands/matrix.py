"""matrix: lists the cells, for a person or a CI system; runs them; merges their reports."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from winchain import console, targets, words
from winchain.ci import cells, formats, kubernetes
from winchain.ci.cells import Cell
from winchain.commands import Outcome
from winchain.config.model import Config
from winchain.errors import Refused, suggest
from winchain.flags import Flags
from winchain.lock.workspace import Workspace
from winchain.reports import grid, page
from winchain.runner.files import write_json
from winchain.store import places

FORMATS: dict[str, Callable[[Sequence[Cell], Config, bool], dict[str, Any]]] = {
    "github": formats.github,
    "azure": formats.azure,
    "gitlab": formats.gitlab,
    "kubernetes": kubernetes.jobs,
}


@dataclass(frozen=True)
class Choice:
    project: str | None
    changed_since: str | None
    pairwise: bool
    images: bool

    def of(self, workspace: Workspace) -> list[Cell]:
        return cells.choose(workspace, self.project, self.changed_since, self.pairwise)


def _versions(cell: dict[str, Any]) -> str:
    return ", ".join(f"{name} {version}" for name, version in cell["versions"].items())


def listing(choice: Choice) -> Outcome:
    workspace = Workspace.open()
    chosen = choice.of(workspace)
    include: list[dict[str, Any]] = [
        {"session": f"test-{it.name}", "project": it.selection.project_name, "versions": it.versions}
        | {"labels": [it.system, *it.needs]}
        for it in (cells.distinct_images(chosen) if choice.images else chosen)
    ]
    excluded: list[dict[str, Any]] = [
        {"project": name, "versions": it.axes, "reason": it.reason}
        for name in cells.matrices(workspace, choice.project)
        for it in grid.collect(workspace, name).outcomes
        if it.status == "left out"
    ]
    rows = [(it["session"], _versions(it), "") for it in include]
    rows += [(f"({it['project']}: left out)", _versions(it), it["reason"]) for it in excluded]
    words.say(words.table(rows) if rows else "There are no cells. A [matrix.PROJECT] table makes them.")
    return {"include": include, "excluded": excluded}, 0


def for_system(name: str, choice: Choice, as_json: bool) -> Outcome:
    if name not in FORMATS:
        raise Refused(f'There is no format "{name}".', suggest(name, ["json", *FORMATS]))
    workspace = Workspace.open()
    document = FORMATS[name](choice.of(workspace), workspace.config, choice.images)
    if not as_json and name in ("github", "azure"):
        print(json.dumps(document))  # one line, to go into a variable
    elif not as_json:
        import yaml

        print(yaml.safe_dump(json.loads(json.dumps(document)), sort_keys=False, width=200), end="")
    return document, 0


def _hosts(workspace: Workspace, cell: Cell, on: str | None) -> list[str]:
    """Those that can take the cell. With none configured that can, its usual target."""

    def suits(name: str) -> bool:
        host = targets.host(name, workspace)
        engine = name == "docker" or bool(host and host.docker)
        if not host:
            return bool(cell.image) or not engine
        same_arch = ("arm64" in host.labels) == ("arm64" in cell.needs)
        return (bool(cell.image) or not engine) and same_arch and set(cell.needs) <= set(host.labels)

    fitting = list(filter(suits, targets.listed(on) if on else workspace.config.hosts))
    if on and not fitting:
        needs = ", ".join(cell.needs) or "a machine that is no Docker engine"
        raise Refused(f"None of {on} can take {cell.name}, which needs {needs}.", "Give a host those labels.")
    return fitting or [targets.default(cell.selection)]


def run(choice: Choice, flags: Flags, only_failed: bool) -> Outcome:
    from winchain.commands import image, parallel

    workspace = Workspace.open()
    chosen = choice.of(workspace)
    if choice.images:
        push = bool(workspace.config.images.registry)
        return {"images": [image.image(it.name, flags, push=push)[0] for it in cells.distinct_images(chosen)]}, 0
    if only_failed:
        outcomes = (
            it for name in cells.matrices(workspace, choice.project) for it in grid.collect(workspace, name).outcomes
        )
        done = {it.name for it in outcomes if it.status in ("passed", "skipped") and it.report["phase"] == "test"}
        chosen = [it for it in chosen if it.name not in done]
    runs = [parallel.Run("test", it.name, _hosts(workspace, it, flags.on)) for it in chosen]
    reports = parallel.run_all(workspace, runs, replace(flags, on=None), lambda it, host: f"{it.project} on {host}")
    for cell, outcome in zip(chosen, reports, strict=True):
        if "folder" not in outcome:  # it never started
            places.prepare(out := workspace.root / "dist" / cell.name)
            write_json(out / "report.json", outcome | {"inputs": cell.selection.fingerprint})
    return report(choice)


def report(choice: Choice) -> Outcome:
    workspace = Workspace.open()
    grids = [grid.collect(workspace, name) for name in cells.matrices(workspace, choice.project)]
    places.prepare(folder := workspace.root / "dist" / "matrix")
    (folder / "index.html").write_text(page.page(grids), "utf-8")
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as stream:
            stream.write(grid.as_markdown(grids))
    words.say(f"{grid.as_text(grids)}\n\n{folder / 'index.html'}")
    for it in (it for each in grids for it in each.outcomes if it.status in grid.BAD):
        console.annotate(it.name, "\n".join(it.explanation))
    rows = [
        {
            "cell": it.name,
            "versions": it.axes,
            "status": it.status,
            "seconds": it.report.get("seconds"),
            "cause": it.finding.get("cause"),
        }
        for each in grids
        for it in each.outcomes
    ]
    return {"cells": rows, "page": str(folder / "index.html")}, int(any(row["status"] in grid.BAD for row in rows))
