"""Debug information: the option `symbols`, and the advice for a build that has none."""

from dataclasses import replace

from winchain.config.model import Project
from winchain.flags import Flags
from winchain.quoting import for_this_shell
from winchain.recipes.recipe import Build, Work

_FOR_MSVC = {"_CL_": "/Z7", "_LINK_": "/DEBUG /OPT:REF /OPT:ICF"}  # /DEBUG alone would turn those two off
# scikit-build-core and pybind11 strip what they build for Release.
_FOR_BACK_ENDS = {"SKBUILD_CMAKE_BUILD_TYPE": "RelWithDebInfo", "SKBUILD_INSTALL_STRIP": "false"}
_FOR_DEBUGGING = {
    "cmake": "build-type=Debug",
    "meson": "build-type=Debug",
    "command": "symbols=true",
    "wheel": "symbols=true",
}


def is_wanted(build: Build[object]) -> bool:
    return getattr(build.options, "symbols", False) is True


def applied_to(work: Work, build: Build[object]) -> Work:
    """Return the work with the variables that the option needs. GCC gets its flag with those for reproducible builds."""
    if not is_wanted(build):
        return work
    if build.provided.abi != "msvc":
        return replace(work, env={**_FOR_BACK_ENDS, **work.env})
    added = {name: f"{work.added_env.get(name, '')} {flags}".lstrip() for name, flags in _FOR_MSVC.items()}
    return replace(work, added_env={**work.added_env, **added})


def way_to_lines(build: Build[object], project: str, flags: Flags) -> str:
    """Return the advice for a stack without lines: the same run, with debug information."""
    options = vars(build.options)
    if "symbols" not in options and "build_type" not in options:
        return "For files and lines, have the recipe compile with -g, or with /Z7 and link with /DEBUG."
    setting = "symbols=true" if "symbols" in options else "build-type=RelWithDebInfo"
    others = [each for each in flags.set or () if each.partition("=")[0] != setting.partition("=")[0]]
    words = ["winchain", "test", project, *(word for each in (*others, setting) for word in ("--set", each))]
    for name in ("on", "toolchain", "source", "filter"):
        words += [f"--{name}", str(getattr(flags, name))] if getattr(flags, name) else []
    return f"For files and lines, run: {for_this_shell(words)}"


def setting_for_debugging(project: Project, flags: Flags) -> str | None:
    """Return the value of --set that gives a project debug information, unless it has some or the user has chosen.

    The large projects' recipes get none, because a second build of those takes hours.
    """
    setting = _FOR_DEBUGGING.get(project.recipe, "")
    option = setting.partition("=")[0]
    is_chosen = any(each.removeprefix("options.").startswith(f"{option}=") for each in flags.set or ())
    has_some = project.options.get(option) in ("Debug", "RelWithDebInfo", True)
    return None if is_chosen or has_some else setting or None
