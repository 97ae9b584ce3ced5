"""Decides how the compiles of any recipe reach sccache."""

from dataclasses import replace
from typing import Literal

from winchain.plan import WRAPPED
from winchain.plan.actions import Configure
from winchain.recipes import gcc_scripts
from winchain.recipes.recipe import Build, Work


def _is_cached(work: Work, build: Build[object]) -> bool:
    """Return whether the toolchain has sccache, and the work is not compiled with icx, which sccache does not know."""
    sycl = build.provided.sycl
    return build.provided.environment.compiler_cache and not (sycl and work.env.get("CXX") == sycl.cxx)


def _uses_msvc(build: Build[object]) -> bool:
    return bool(build.provided.cxx and build.provided.cxx.family == "msvc")


def applied_to(work: Work, build: Build[object]) -> Work:
    """Return the work with the scripts or the variables that its compiler needs for that."""
    if not _is_cached(work, build) or WRAPPED in work.files:
        return work
    if gcc_scripts.are_possible(build):
        return gcc_scripts.added_to(work, build)
    if _uses_msvc(build) and build.machines.other_processor:  # this machine could not run a front that cl builds
        launchers = {f"CMAKE_{language}_COMPILER_LAUNCHER": "sccache" for language in ("C", "CXX")}
        return replace(work, env={**launchers, **work.env})
    return work


def cl_front(work: Work, build: Build[object]) -> Literal["none", "launcher", "on-path"]:
    """Return how the program that stands before cl is found. Large CMake projects look for files beside their compiler."""
    if not (_is_cached(work, build) and _uses_msvc(build)) or build.machines.other_processor:
        return "none"
    uses_cmake = any(isinstance(step.action, Configure) and step.action.system == "cmake" for step in work.steps)
    return "launcher" if uses_cmake else "on-path"
