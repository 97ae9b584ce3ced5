"""Writes GitHub workflows for the project in a folder."""

import os
import re
from contextlib import suppress
from pathlib import Path

from winchain import terminal
from winchain.config import names
from winchain.config.text import NAME
from winchain.errors import WinchainError
from winchain.files import traversal
from winchain.lock import gaps
from winchain.lock.workspace import Workspace

_TEMPLATES = Path(__file__).with_name("templates")


def _runner_of(project: str, root: Path) -> dict[str, str]:
    """On Windows, GNU Make has no shell and no Unix tools. So a project that needs it is built on Linux, if it can be."""
    with suppress(WinchainError, KeyError):
        config = Workspace.open(root).config
        wanted = config.toolchains[config.projects[project].toolchain]
        if {"make", "wine"} <= set(wanted.wants):
            return {"<runner>": "ubuntu-latest", "<target>": "wine" if "msvc" in wanted.wants else "local"}
    return {"<runner>": "windows-2022", "<target>": "local"}


def write(root: Path) -> list[str]:
    """Write those that do not exist yet, and return their names."""
    projects = names.listing(root / NAME)[0]
    project = next((name for name in projects if name.endswith("-windows")), projects[0] if projects else "PROJECT")
    written, values = [], {"<name>": re.sub(r"[^\w-]", "", project), **_runner_of(project, root)}
    for template in traversal.files(_TEMPLATES / "github", ".yml"):
        name = f".{template.relative_to(_TEMPLATES).as_posix()}"
        if os.path.lexists(root / name):
            terminal.say(f"{name} exists, and was left alone.")
        else:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            text = re.sub("|".join(values), lambda found: values[found[0]], template.read_text("utf-8"))
            (root / name).write_text(text, "utf-8", newline="\n")
            written.append(name)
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
