"""Job lists for GitHub Actions, Azure Pipelines and GitLab."""

import re
from collections.abc import Sequence
from typing import Any

from winchain.config.model import Config
from winchain.config.pins import digest
from winchain.config.text import Place
from winchain.errors import Refused
from winchain.reports.job_lists.cells import Cell, distinct_images
from winchain.terminal import warn

# Jobs in one matrix; for GitLab, in one pipeline on GitLab.com's free tier.
LIMITS = {"github": 256, "azure": 256, "gitlab": 500}


def allowed_name(name: str, forbidden: str, filler: str, longest: int) -> str:
    """Return a name that a CI system allows. A changed name gets a digest, so that no two become the same."""
    plain = re.sub(forbidden, filler, name)
    return name if plain == name and len(name) <= longest else f"{plain[: longest - 7]}{filler}{digest(name, length=6)}"


def requirement(config: Config) -> str:
    if not config.tables.ci.install:
        raise (Place(config.document) / "ci").refuse(
            "the jobs have to install winchain, which is on no index.", 'Add [ci] with install = "git+https://...".'
        )
    return config.tables.ci.install


def _within_limit(system: str, count: int) -> None:
    if count > LIMITS[system]:
        raise Refused(
            f"That is {count} jobs, and {system} allows {LIMITS[system]}.",
            "Use --pairwise, --changed-since or --project.",
        )


def images_first(cells: Sequence[Cell], config: Config) -> list[Cell]:
    """Return the cells whose images get a job of their own.

    Without a registry there are none, as no image could be passed on.
    """
    images = distinct_images(cells)
    if images and not config.tables.images.registry:
        warn("Each job will build its own image. To build each image once, add [images] with a registry.")
        return []
    return images


def _hosted(cell: Cell) -> str:
    if cell.system == "linux":
        return "ubuntu-latest"
    base = cell.selection.pins.get("windows")
    return "windows-2025" if base and base.version.startswith(("ltsc2025", "10.0.26100")) else "windows-2022"


def _runs_on(cell: Cell) -> list[str]:
    if cell.selection.project.runs_on or "gpu" in cell.needs or cell.is_large:
        return cell.needs if cell.selection.project.runs_on else ["self-hosted", cell.system, *cell.needs]
    return ["windows-11-arm" if "arm64" in cell.needs else _hosted(cell)]


def github(cells: Sequence[Cell], config: Config, images: bool) -> dict[str, Any]:
    chosen = images_first(cells, config) if images else cells
    _within_limit("github", len(chosen))
    rows = (
        {
            "cell": cell.name,
            "session": f"test-{cell.name}",
            "project": cell.selection.project_name,
            "versions": cell.versions,
        }
        | {"runs-on": _runs_on(cell), "provision": cell.needs_provision}
        | {"timeout-minutes": 1440 if cell.is_large else 360}
        for cell in chosen
    )
    return {"include": list(rows)}


def azure(cells: Sequence[Cell], config: Config, images: bool) -> dict[str, Any]:
    chosen = images_first(cells, config) if images else cells
    _within_limit("azure", len(chosen))
    return {
        allowed_name(f"job_{cell.name}", r"\W", "_", 100): {
            "cell": cell.name,
            "session": f"test-{cell.name}",
            **({"vmImage": _hosted(cell)} if _runs_on(cell) == [_hosted(cell)] else {}),
            "labels": ",".join([cell.system, *cell.needs]),
        }
        for cell in chosen
    }


def gitlab(cells: Sequence[Cell], config: Config, images: bool) -> dict[str, Any]:
    """Return a whole child pipeline, whose commands read the same in bash and in PowerShell."""
    builders = {cell.image: cell for cell in images_first(cells, config)}
    _within_limit("gitlab", len(cells) + len(builders) + 1)
    jobs: dict[str, Any] = {}

    def title(verb: str, cell: Cell) -> str:
        return allowed_name(f"{verb} {cell.name}", "$^", "-", 255)

    for cell in builders.values():
        script = [f"python -m winchain image {cell.name} --push"]
        jobs[title("image", cell)] = {"stage": "images", "tags": [cell.system], "script": script}
    for cell in cells:
        provision = [f"python -m winchain provision {cell.name} --yes --ignore-restart"] if cell.needs_provision else []
        jobs[title("test", cell)] = {
            "stage": "cells",
            "tags": [cell.system, *cell.needs],
            "needs": [title("image", builders[cell.image])] if cell.image in builders else [],
            "script": [*provision, f"python -m winchain test {cell.name}"],
            "artifacts": {
                "when": "always",
                "paths": [f"dist/{cell.name}"],
                "reports": {"junit": f"dist/{cell.name}/tests/*.xml"},
            },
        }
    named = "".join(f" --cell={cell.name}" for cell in cells)
    artifacts = {"when": "always", "paths": ["dist/matrix"]}
    report = {
        "stage": "report",
        "tags": [cells[0].system] if cells else [],  # where all runners have tags, a job without one waits for ever
        "when": "always",
        "script": [f"python -m winchain matrix --report{named}" if cells else "echo No cell was chosen."],
        "artifacts": artifacts,
    }
    default = {"before_script": [f"python -m pip install '{requirement(config)}'"]}
    return {
        "workflow": {"rules": [{"when": "always"}]},  # otherwise a merge request's child pipeline is empty
        "variables": {"GIT_SUBMODULE_STRATEGY": "recursive"},
        "stages": ["images", "cells", "report"],
        "default": default,
        **jobs,
        "report": report,
    }
