"""Writes GitHub workflows for the project in a folder."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from winchain import terminal
from winchain.config import names
from winchain.config.model import Project
from winchain.config.text import NAME
from winchain.errors import Refused, WinchainError
from winchain.files import traversal
from winchain.lock import gaps
from winchain.lock.workspace import Workspace
from winchain.store import git

_TEMPLATES = Path(__file__).with_name("templates")


def _project_in(root: Path) -> tuple[str, Project | None, Collection[str]]:
    """Return the project that the workflows build, with its name and its toolchain's components."""
    projects = names.listing(root / NAME)[0]
    name = next((name for name in projects if name.endswith("-windows")), projects[0] if projects else "PROJECT")
    with suppress(WinchainError, KeyError):
        config = Workspace.open(root).config
        return name, config.projects[name], config.toolchains[config.projects[name].toolchain].wants
    return name, None, ()


def _runner(name: str, components: Collection[str], linux_runners: bool) -> dict[str, str]:
    """Return the machine and the target. On Windows, GNU Make has no shell, so a project that needs it gets Linux."""
    if linux_runners and "wine" not in components:
        raise Refused(f"The toolchain of {name} has no wine, so Linux cannot test it.", 'Add wine = "10.*" to it.')
    if linux_runners or {"make", "wine"} <= set(components):
        target = "wine" if "msvc" in components else "local"
        return {"<runner>": "ubuntu-latest", "<target>": target, "<runners>": " --linux-runners"}
    return {"<runner>": "windows-2022", "<target>": "local", "<runners>": ""}


def _default_branches(root: Path) -> list[str]:
    """Return the branch that the remote repository starts on, or else the usual names."""
    with suppress(WinchainError):
        head = git.run("symbolic-ref", "--short", "refs/remotes/origin/HEAD", cwd=root).strip()
        return [re.sub(r"[+!]", r"\\\g<0>", head.removeprefix("origin/"))]  # GitHub reads it as a pattern
    return ["main", "master"]


def write(root: Path, linux_runners: bool) -> list[str]:
    """Write those that do not exist yet, and return their names."""
    name, project, components = _project_in(root)
    makes_wheels = project and project.recipe in ("wheel", "pytorch", "paddle")
    values = {
        "<name>": re.sub(r"[^\w-]", "", name),
        "<branches>": json.dumps(_default_branches(root)),
        "<pypi>\n": (_TEMPLATES / "pypi.yml.txt").read_text("utf-8") if makes_wheels else "",
        **_runner(name, components, linux_runners),
    }
    written = []
    for template in traversal.files(_TEMPLATES / "github", ".yml"):
        file = f".{template.relative_to(_TEMPLATES).as_posix()}"
        if os.path.lexists(root / file):
            terminal.say(f"{file} exists, and was left alone.")
        else:
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            text = re.sub("|".join(values), lambda found: values[found[0]], template.read_text("utf-8"))
            (root / file).write_text(text, "utf-8", newline="\n")
            written.append(file)
    return written


def warn_of_obstacles() -> None:
    """Warn of whatever would stop the workflows in their first run."""
    workspace = Workspace.open()
    if not workspace.config.tables.ci.install:
        terminal.warn(
            f'The workflows cannot install winchain yet. Add to {NAME}:\n  [ci]\n  install = "git+https://..."'
        )
    for gap in gaps.in_toolchains(workspace):
        terminal.warn(f"The workflows pass --locked, and {gap}. {gaps.WAY_OUT}")
