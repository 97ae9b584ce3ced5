"""The name that the files of a release start with. It says the project, version, cell, system and processor once each."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from winchain.errors import Unreachable
from winchain.lock.workspace import Selection
from winchain.store import git, places


def _tagged_version(selection: Selection, root: Path) -> str:
    source = places.source(root, selection.name, selection.project.source.path)
    with suppress(Unreachable):
        tags = git.run("tag", "--points-at", "HEAD", cwd=source).split() if git.holds(source) else []
        return max((found[1] for tag in tags if (found := re.fullmatch(r"v?(\d+(\.\w+)+)", tag))), default="")
    return ""


def version(selection: Selection, report: Mapping[str, Any], root: Path) -> str:
    """Return the wheel's version, the one in toolchains.toml, the build system's, or that of a git tag."""
    of_wheels = [Path(name).name.split("-")[1] for name in report["sha256"] if re.fullmatch(r"wheels/.+-.+\.whl", name)]
    stated = next(iter(of_wheels), None) or selection.project.release or report.get("project_version")
    return stated or _tagged_version(selection, root)


def stem(selection: Selection, report: Mapping[str, Any], release: str) -> str:
    wanted = selection.toolchain
    is_for_windows = wanted.target == "windows" or report.get("audit") is not None
    ending = ["windows" if is_for_windows else "linux", wanted.arch]
    first, *rest = selection.project_name.split("-")
    cell = selection.name.removeprefix(selection.project_name).split("-")
    said_elsewhere = {"", release, *ending}
    project, axes = ([word for word in words if word not in said_elsewhere] for words in (rest, cell))
    return "-".join(filter(None, (first, *project, release, *axes, *ending)))
