"""Activates a project's or a toolchain's environment on this machine, for a shell or an IDE."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from winchain import preparing
from winchain.agent.runner.environment import Shell
from winchain.agent.runner.execute import open_shell
from winchain.components import toolchain
from winchain.config.model import Toolchain
from winchain.config.pins import Pin
from winchain.flags import Flags
from winchain.lock import gaps
from winchain.lock.workspace import Selection, Workspace
from winchain.plan import Folders, Plan
from winchain.preparing import Planned
from winchain.store import places
from winchain.targets import wine
from winchain.targets.local import Local, unpack_tools

LISTS = (
    "PATH",
    "INCLUDE",
    "EXTERNAL_INCLUDE",
    "LIB",
    "LIBPATH",
    "CPATH",
    "LIBRARY_PATH",
    "CMAKE_PREFIX_PATH",
    "CMAKE_LIBRARY_PATH",
    "CMAKE_INCLUDE_PATH",
    "PKG_CONFIG_PATH",
)


def plan_here(workspace: Workspace, selection: Selection, flags: Flags) -> Planned:
    target = wine.WineTarget() if toolchain.runs_under_wine(selection.toolchain) else Local()
    return preparing.plan("configure", workspace, selection, target, flags)


def _folders(root: Path, name: str, source: str | None, attached: Mapping[str, Path]) -> Folders:
    work = places.work(root, name)
    places.prepare(work.parent)
    folder = places.source(root, name, source)
    return Folders(folder, work, places.results(root, name), places.tools(), attached)


def _opened(plan: Plan, folders: Folders, wanted: Toolchain, pins: Mapping[str, Pin], flags: Flags) -> Shell:
    unpack_tools(wanted, pins, flags, toolchain.platform_here(wanted))
    if toolchain.runs_under_wine(wanted):
        return wine.shell_for_linux(plan, folders, pins)
    return open_shell(plan, folders)


def of_project(planned: Planned, root: Path, flags: Flags) -> Shell:
    selection = planned.selection
    folders = _folders(root, selection.name, selection.project.source.path, preparing.attach(planned, root, flags))
    return _opened(planned.plan, folders, selection.toolchain, selection.pins, flags)


def _of_toolchain(workspace: Workspace, name: str, flags: Flags) -> Shell:
    wanted, pins = workspace.toolchain_pins(name)
    platform = toolchain.platform_here(wanted)
    preparing.check_platform(wanted, "this machine", platform)
    pins = gaps.record_pins(workspace, wanted, pins, platform, flags, with_image=False)
    provided = toolchain.provided(pins, toolchain.machines(wanted, platform))
    plan = Plan(name, [], provided.environment, files=provided.files, allow_drift=flags.allow_drift)
    return _opened(plan, _folders(workspace.root, name, None, {}), wanted, pins, flags)


def activated(workspace: Workspace, name: str, flags: Flags) -> Shell:
    """Return the environment of the project with this name, or else of the toolchain, on this machine."""
    if name in workspace.config.projects or name in workspace.cell_names():
        return of_project(plan_here(workspace, workspace.select(name), flags), workspace.root, flags)
    return _of_toolchain(workspace, name, flags)


def _is_list(name: str, value: str) -> bool:
    """Return whether the variable is a search path of this system. One for Wine's programs has other separators."""
    return name.upper() in LISTS and (sys.platform == "win32" or not value.startswith("Z:"))


def additions(shell: Shell) -> dict[str, str]:
    """Return the variables that the toolchain sets.

    Of a search path such as PATH, return only the toolchain's entries.
    """
    plain, added = Shell({}).env, {}
    for name, value in shell.env.items():
        if _is_list(name, value):
            usual = plain.get(name, "").split(os.pathsep)
            value = os.pathsep.join(entry for entry in value.split(os.pathsep) if entry and entry not in usual)
        if value and value != plain.get(name):
            added[name] = value
    return added


def on_top(name: str, value: str) -> str:
    """Return a variable's new value. A search path keeps the caller's entries after the toolchain's, each only once."""
    if not _is_list(name, value):
        return value
    entries: dict[str, str] = {}
    for entry in filter(None, [*value.split(os.pathsep), *os.environ.get(name, "").split(os.pathsep)]):
        entries.setdefault(os.path.normcase(os.path.normpath(entry)), entry)
    return os.pathsep.join(entries.values())
