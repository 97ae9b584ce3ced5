"""Pinned Windows toolchains, images and builds, as nox sessions and invoke tasks.

The names here, `winchain.sessions.register` and the tasks in `winchain.tasks` are the whole public API.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from winchain.components.plugin import Plugin, Release
    from winchain.errors import Failed, Refused, WinchainError
    from winchain.flags import Flags
    from winchain.plan import Step
    from winchain.recipes.recipe import Build, Recipe, Work
    from winchain.reports.report import Report
    from winchain.workflow import run

__version__ = "0.1.0"
__all__ = [
    "Build",
    "Failed",
    "Flags",
    "Plugin",
    "Recipe",
    "Refused",
    "Release",
    "Report",
    "Step",
    "WinchainError",
    "Work",
    "run",
]

# Loaded on first use, so that listing sessions and tasks stays quick.
_HOMES = {
    "components.plugin": ("Plugin", "Release"),
    "errors": ("Failed", "Refused", "WinchainError"),
    "flags": ("Flags",),
    "recipes.recipe": ("Build", "Recipe", "Work"),
    "reports.report": ("Report",),
    "plan": ("Step",),
    "workflow": ("run",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"winchain.{module}"), name)
        raise AttributeError(f"module 'winchain' has no attribute {name!r}")
