"""Decides how the compiles of any recipe reach sccache."""

from typing import Literal

from winchain.plan import WRAPPED
from winchain.plan.actions import Configure
from winchain.recipes import gcc_scripts
from winchain.recipes.recipe import Build, Work


def _is_cached(work: Work, build: Build[object]) -> bool:
    """Return whether the toolchain has sccache, and the work is not compiled with icx, which sccache does not know."""
    sycl = build.provided.sycl
    return build.provided.environment.compiler_cache and not (sycl and work.env.get("CXX") == sycl.cxx)


def applied_to(work: Work, build: Build[object]) -> Work:
    """Return the work with the scripts that lead GCC to sccache, if it needs them and has none yet."""
    if _is_cached(work, build) and WRAPPED not in work.files and gcc_scripts.are_possible(build):
        return gcc_scripts.added_to(work, build)
    return work


def cl_front(work: Work, build: Build[object]) -> Literal["none", "launcher", "on-path"]:
    """Return how the program that stands before cl is found. Large CMake projects look for files beside their compiler."""
    compiler = build.provided.cxx
    if not (_is_cached(work, build) and compiler and compiler.family == "msvc"):
        return "none"
    if build.machines.other_processor:  # this machine could not run a program that this cl builds
        return "none"
    uses_cmake = any(isinstance(step.action, Configure) and step.action.system == "cmake" for step in work.steps)
    return "launcher" if uses_cmake else "on-path"
