"""What the general recipes do with a folder of results: its libraries and licences, and its symbols."""

from dataclasses import replace
from typing import Literal

from winchain.plan import Step
from winchain.recipes import repairing
from winchain.recipes.recipe import Build
from winchain.store.tools import Install

Bundle = bool | Literal["all"]
BuildType = Literal["Release", "Debug", "RelWithDebInfo", "MinSizeRel"]
INSTALL = "@{out}/install"


def bundles(option: Bundle) -> Literal["none", "usual", "all"]:
    return "all" if option == "all" else "usual" if option else "none"


def finished(build: Build[object], step: Step, bundle: Bundle, is_mapped: bool = False) -> Step:
    """For a step that empties a folder and fills it. `is_mapped` says that no binary can name the builder's folders."""
    folder = step.remove[0]
    if build.provided.abi == "msvc":
        step = replace(step, symbols=folder)
    if not bundle:
        return step
    return replace(step, bundle=folder, bundles=bundles(bundle), without_paths="all" if is_mapped else "texts")


def helpers(build: Build[object], bundle: Bundle) -> list[Install]:
    return [repairing.tool(build.machines, for_wheels=False)] if bundle and not build.machines.for_windows else []
