"""Any build that is a few commands, such as those of make, nmake and MSBuild.

They run in a copy of the source, and from scratch after any change: such tools write into their source, and few
makefiles name every header.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PureWindowsPath

from winchain.config.typed import Count, PathText
from winchain.plan import Step
from winchain.plan.actions import BuildInCopy
from winchain.recipes import cmake, command_lists, plain_names, results
from winchain.recipes.command_lists import Commands
from winchain.recipes.recipe import Build, Recipe, Work

_NO_SHELL = (
    "On Windows, GNU Make gives its commands to cmd.exe, and there is no sh, rm or cp. "
    "If the makefile needs those, build on Linux with gcc, or name their folder in the project's `extra-path`."
)


@dataclass(frozen=True)
class CommandOptions:
    build: Commands = ()
    test: Commands = ()
    keep: Mapping[PathText, tuple[PathText, ...]] = field(default_factory=dict)
    subdir: PathText | None = None
    timeout: Count | None = None
    test_timeout: Count | None = 1500
    bundle: results.Bundle = "all"
    symbols: bool = False


def _check(build: Build[CommandOptions]) -> None:
    options = build.options
    build.need_compiler()
    if not options.build:
        raise build.refuse("it has no command to build with.", 'Write, for example, options.build = [["make"]].')
    for folder in options.keep:
        if PureWindowsPath(folder).anchor or ".." in PureWindowsPath(folder).parts:
            raise build.refuse(f'"{folder}" is not a folder inside the result.', 'Name one such as "bin".', "keep")


def _building(build: Build[CommandOptions], folder: str) -> list[Step]:
    commands = build.options.build
    first, *later = command_lists.steps(build, "build", commands, folder, build.options.timeout)
    return [
        replace(first, rerun="on-edit", action=BuildInCopy(later_commands=repr(commands))),
        *(replace(step, rerun="on-edit", action=BuildInCopy(is_first=False)) for step in later),
    ]


def _work(build: Build[CommandOptions]) -> Work:
    options = build.options
    _check(build)
    folder = f"@{{source-copy}}/{options.subdir}" if options.subdir else "@{source-copy}"
    copies = {
        f"{folder}/{pattern}": f"{results.INSTALL}/{place}".removesuffix("/.")
        for place, patterns in options.keep.items()
        for pattern in patterns
    }
    keep = Step("keep", remove=[results.INSTALL], copy=copies, makes=list(copies), rerun="on-edit")
    work = Work(
        [
            *_building(build, folder),
            *([keep] if copies else []),
            *command_lists.tests(build, options.test, folder, options.test_timeout),
        ],
        {"install": "install"} if copies else {},
        cmake.env(build),
        notes=[_NO_SHELL] if build.machines.on_windows and any(argv[0] == "make" for argv in options.build) else [],
        bundling=results.bundling(options.bundle),
    )
    return plain_names.added_to(work, build)


RECIPE = Recipe(CommandOptions, _work)
